"""Give a candidate its number, and make a version live. The caller holds the skill's lock."""

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor
from kilearn_core.errors import Conflict
from kilearn_core.models import authored_by
from skills.evaluation.queries import latest_score
from skills.gate.standing import mark_competing_proposals_stale
from skills.models import Action, Proposal, Release, Skill, Version


def create_skill_from(first: Version) -> Skill:
    try:
        with transaction.atomic():
            return Skill.objects.create(name=first.name, live=first)
    except IntegrityError:
        message = _("A skill named %(name)s was created just now. Change that one instead.")
        raise Conflict(message % {"name": first.name}) from None


def number_version(version: Version, *, skill: Skill, parent: Version | None) -> None:
    """Events refer to a number, so none is ever given twice, even after a rollback."""
    last = skill.versions.aggregate(last=Max("number", default=0))["last"]
    version.number = max(last, skill.numbers_reserved) + 1
    version.skill, version.parent, version.released_at = skill, parent, timezone.now()
    version.save(update_fields=["number", "skill", "parent", "released_at"])


def go_live(version: Version, *, skill: Skill, proposal: Proposal, actor: Actor) -> None:
    previous = proposal.base
    if previous is None:  # A new skill, perhaps under the name of a deleted one.
        skill.deleted_at, skill.deprecated_at, skill.deprecation_reason = None, None, ""
        skill.pass_threshold = Skill._meta.get_field("pass_threshold").get_default()
    skill.live, skill.updated_at = version, timezone.now()
    skill.last_evaluation_score = latest_score(version)
    skill.save()
    Release.objects.create(
        skill=skill,
        version=version,
        previous=previous,
        action=proposal.action,
        proposal=proposal,
        **authored_by(actor),
    )
    record_audit(
        actor=actor,
        action="skill.rolled_back" if proposal.action == Action.ROLLBACK else "skill.released",
        subject=skill,
        project_id=proposal.project_id,
        before=_identify(previous) if previous else None,
        after={**_identify(version), "action": proposal.action},
    )
    mark_competing_proposals_stale(skill)


def _identify(version: Version) -> dict[str, object]:
    return {"version": version.number, "digest": version.digest, "author": version.author_name}
