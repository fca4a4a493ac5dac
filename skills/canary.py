"""Starting, judging and ending canaries. The approval that starts one covers either ending."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.notifications import notify
from approvals.vocabulary import Phrase
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM, Actor
from kilearn_core.errors import Invalid
from kilearn_core.models import authored_by
from learning.stats.rates import UseCounts
from skills.canary_rules import CanaryResult, compare, control_uses
from skills.content.cases import files_for_agent
from skills.models import Proposal, Skill, Version
from skills.models.canaries import Canary, CanaryEnding
from skills.queries import usage_of
from skills.releases import publish

DEFAULT_SHARE = 20
STALL_TIMEOUT = timedelta(days=7)


PROMOTED = gettext_noop(
    "%(name)s v%(number)s is live after its canary: %(successes)s of %(uses)s uses succeeded."
)
WITHDRAWN = gettext_noop(
    "The canary of %(name)s v%(number)s was withdrawn: %(successes)s of %(uses)s uses succeeded."
)
STALLED = gettext_noop(
    "The canary of %(name)s v%(number)s has too little traffic to decide (uses so far: %(uses)s). "
    "It waits for a reviewer."
)
DOUBTFUL = gettext_noop(
    "The outcomes leave the canary of %(name)s v%(number)s in doubt: %(successes)s of %(uses)s "
    "uses succeeded. It waits for a reviewer."
)


_ENDINGS = {
    CanaryResult.SOUND: CanaryEnding.PROVED_SOUND,
    CanaryResult.WORSE: CanaryEnding.PROVED_WORSE,
}


def can_run_as_canary(proposal: Proposal) -> bool:
    """It needs a new text, and a version in use to compare it with."""
    return bool(
        proposal.writes_version
        and proposal.base_id
        and proposal.skill
        and not proposal.skill.is_deprecated
    )


def check_canary(proposal: Proposal, share: int) -> None:
    if not can_run_as_canary(proposal):
        raise Invalid(_("Only a new version of a skill that is in use can run as a canary."))
    if not 1 <= share <= 99:
        raise Invalid(_("A canary's share must be from 1 to 99 percent."), field="canary_share")


def start_canary(
    candidate: Version, *, skill: Skill, proposal: Proposal, share: int, actor: Actor
) -> None:
    earlier = usage_of(skill.live)
    Canary.objects.create(
        skill=skill,
        proposal=proposal,
        control=skill.live,
        candidate=candidate,
        share=share,
        earlier_uses=earlier.uses,
        earlier_successes=earlier.successes,
        **authored_by(actor),
    )
    skill.canary, skill.canary_share = candidate, share
    skill.save(update_fields=["canary", "canary_share"])
    record_audit(
        actor=actor,
        action="canary.started",
        subject=candidate,
        project_id=proposal.project_id,
        before={"version": skill.live.number},
        after={"version": candidate.number, "share": share},
    )


def figures_of(canary: Canary) -> tuple[UseCounts, UseCounts]:
    """The control's and the candidate's outcomes: so far, or as they stood at the end."""
    if canary.is_running:
        control = control_uses(total=usage_of(canary.control), earlier=canary.earlier)
        return control, usage_of(canary.candidate)
    return UseCounts(canary.control_uses, canary.control_successes), canary.candidate_usage


def running_canary(skill: Skill) -> Canary | None:
    return Canary.objects.get(candidate=skill.canary_id) if skill.canary_id else None


def check_outcomes(canary: Canary) -> CanaryEnding | None:
    """The ending that the outcomes call for, if any. A reviewer is told once of a stalled one."""
    outcome = compare(*figures_of(canary))
    if outcome in _ENDINGS or canary.stalled_at:
        return _ENDINGS.get(outcome)
    if outcome == CanaryResult.DOUBTFUL:
        _report_stalled(canary, DOUBTFUL)
    elif timezone.now() - canary.started_at >= STALL_TIMEOUT:
        _report_stalled(canary, STALLED)
    return None


def stop_canary(canary: Canary, skill: Skill, ending: CanaryEnding, actor: Actor) -> None:
    """Record the ending, and publish a promoted candidate. The caller holds the skill's lock."""
    control, candidate = figures_of(canary)
    canary.ended_at, canary.ending, canary.ended_by = timezone.now(), ending, actor.name
    canary.control_uses, canary.control_successes = control.uses, control.successes
    canary.candidate_uses, canary.candidate_successes = candidate.uses, candidate.successes
    canary.save()
    skill.canary, skill.canary_share = None, 0
    skill.save(update_fields=["canary", "canary_share"])

    figures = {"uses": candidate.uses, "successes": candidate.successes}
    record_audit(
        actor=actor,
        action="canary.promoted" if canary.was_promoted else "canary.withdrawn",
        subject=canary,
        project_id=canary.proposal.project_id,
        after={
            **figures,
            "control_uses": control.uses,
            "control_successes": control.successes,
            "ending": ending,
        },
    )
    facts = {**figures, "name": skill.name, "number": canary.candidate.number}
    notify(
        Phrase(PROMOTED if canary.was_promoted else WITHDRAWN, facts),
        path=canary.get_absolute_url(),
        project_id=canary.skill.owner_id,
    )
    if canary.was_promoted:
        publish(canary.candidate, skill=skill, proposal=canary.proposal, actor=actor)


def interrupt_canary(skill: Skill, *, actor: Actor) -> None:
    """Another change is about to move what the canary is compared with."""
    if canary := running_canary(skill):
        stop_canary(canary, skill, CanaryEnding.INTERRUPTED, actor)


def find_failed_canary(proposal: Proposal) -> Canary | None:
    """The latest canary that proved the proposed text worse, unless that text is live already."""
    if proposal.candidate is None or proposal.skill is None:
        return None
    failed = proposal.skill.canaries.filter(ending=CanaryEnding.PROVED_WORSE).order_by("-pk")
    if not failed.exists():  # As for most skills, and far cheaper to ask than the join below.
        return None
    words = _words_of(proposal.candidate)
    if proposal.base and words == _words_of(proposal.base):
        return None
    canaries = failed.select_related("candidate__folder")
    return next((canary for canary in canaries if _words_of(canary.candidate) == words), None)


def _words_of(version: Version) -> dict[str, list[bytes]]:
    """Other tests or other spacing do not make it another text."""
    return {path: data.split() for path, data in files_for_agent(version.files).items()}


@transaction.atomic
def _report_stalled(canary: Canary, message: str) -> None:
    """The canary keeps running, and still ends by itself if later outcomes decide."""
    unreported = Canary.objects.filter(pk=canary.pk, ended_at=None, stalled_at=None)
    if unreported.update(stalled_at=timezone.now()):
        facts = {"name": canary.candidate.name, "number": canary.candidate.number}
        usage = usage_of(canary.candidate)
        figures = {"uses": usage.uses, "successes": usage.successes}
        record_audit(actor=SYSTEM, action="canary.stalled", subject=canary, after=figures)
        notify(
            Phrase(message, {**facts, **figures}),
            path=canary.get_absolute_url(),
            project_id=canary.skill.owner_id,
        )
