"""Locking a skill, numbering its versions, and changing what agents get.

Call `lock_skill` first: every other function that writes expects the lock to be held.
"""

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor
from kilearn_core.errors import Conflict
from kilearn_core.models import authored_by
from skills.evaluation.queries import latest_score
from skills.models import Action, Proposal, Release, Skill, Version
from skills.queries import only_project


def lock_skill(name: str) -> Skill | None:
    """Hold the name until the transaction ends, and return the skill as it is now."""
    # A new skill has no row yet, so competing proposals lock the oldest candidate of that name.
    oldest = Version.objects.filter(name=name).order_by("pk").values_list("pk")
    oldest.select_for_update(no_key=True).first()
    return Skill.objects.select_for_update(no_key=True).filter(name=name).first()


def create_skill_from(first: Version) -> Skill:
    try:
        with transaction.atomic():
            return Skill.objects.create(name=first.name, live=first)
    except IntegrityError:
        message = _("A skill named %(name)s was created just now. Change that one instead.")
        raise Conflict(message % {"name": first.name}) from None


def next_version_number(name: str) -> int:
    """Events refer to a number, so none is ever given twice, even after a rollback."""
    taken = Skill.objects.filter(name=name).aggregate(
        used=Max("versions__number", default=0), reserved=Max("numbers_reserved", default=0)
    )
    return int(max(taken.values())) + 1


def number_version(version: Version, *, skill: Skill, parent: Version | None) -> int:
    version.number = next_version_number(skill.name)
    version.skill, version.parent, version.released_at = skill, parent, timezone.now()
    version.save(update_fields=["number", "skill", "parent", "released_at"])
    return version.number


def publish(version: Version, *, skill: Skill, proposal: Proposal, actor: Actor) -> None:
    previous = proposal.base
    if previous is None:  # A new skill, perhaps under the name of a deleted one.
        skill.deleted_at, skill.deprecated_at, skill.deprecation_reason = None, None, ""
        skill.owner_id = proposal.project_id or only_project()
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
        project_id=proposal.project_id or skill.owner_id,
        before=_identify(previous) if previous else None,
        after={**_identify(version), "action": proposal.action},
    )


def change_state(skill: Skill, *, proposal: Proposal, actor: Actor) -> None:
    """Deprecate, undeprecate, delete or restore the skill."""
    before, now = _state(skill), timezone.now()
    match proposal.action:
        case Action.DEPRECATE:
            skill.deprecated_at, skill.deprecation_reason, verb = now, proposal.note, "deprecated"
        case Action.UNDEPRECATE:
            skill.deprecated_at, skill.deprecation_reason, verb = None, "", "undeprecated"
        case Action.DELETE:
            skill.deleted_at, verb = now, "deleted"
        case Action.RESTORE:
            skill.deleted_at, verb = None, "restored"
    skill.updated_at = now
    skill.save()
    record_audit(
        actor=actor,
        action=f"skill.{verb}",
        subject=skill,
        project_id=proposal.project_id or skill.owner_id,
        before=before,
        after={**_state(skill), "reason": proposal.note},
    )


def _identify(version: Version) -> dict[str, object]:
    return {"version": version.number, "digest": version.digest, "author": version.author_name}


def _state(skill: Skill) -> dict[str, bool]:
    return {"deprecated": skill.is_deprecated, "deleted": skill.is_deleted}
