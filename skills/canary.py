"""Starting, judging and ending canaries. The approval that starts one covers either ending."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.notifications import notify
from approvals.services import may_decide
from approvals.vocabulary import Phrase
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM, Actor
from kilearn_core.errors import Conflict, Forbidden, Invalid
from kilearn_core.models import authored_by
from learning.stats.rates import UseCounts
from skills.canary_rules import Outcome, compare, control_uses
from skills.gate.releases import go_live
from skills.gate.standing import lock_skill, mark_competing_proposals_stale
from skills.models import Proposal, Skill, Version
from skills.models.canaries import Canary, Ending
from skills.queries import usage_of

DEFAULT_SHARE = 20
PATIENCE = timedelta(days=7)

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

_ENDINGS = {Outcome.SOUND: Ending.PROVED_SOUND, Outcome.WORSE: Ending.PROVED_WORSE}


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


@transaction.atomic
def settle_canary(name: str) -> None:
    """End the skill's canary if its outcomes have decided."""
    skill = lock_skill(name)
    canary = skill and _running(skill)
    if skill and canary and (ending := _ENDINGS.get(compare(*figures_of(canary)))):
        _end(canary, skill, ending, SYSTEM)


def review_canaries(*, skill: Skill | None = None) -> None:
    """End each running canary that is decided, and tell a reviewer of each that cannot be."""
    running = Canary.objects.filter(ended_at=None).select_related("control", "candidate")
    for canary in running.filter(skill=skill) if skill else running:
        outcome = compare(*figures_of(canary))
        if outcome in _ENDINGS:
            settle_canary(canary.candidate.name)
        elif canary.stalled_at:
            continue
        elif outcome == Outcome.DOUBTFUL:
            _hand_to_a_person(canary, DOUBTFUL)
        elif timezone.now() - canary.started_at >= PATIENCE:
            _hand_to_a_person(canary, STALLED)


@transaction.atomic
def end_canary(*, actor: Actor, canary: Canary, promote: bool) -> None:
    if not may_decide(actor):
        raise Forbidden(_("Only a signed-in reviewer can end a canary."))
    skill = lock_skill(canary.skill.name)
    canary.refresh_from_db()
    if skill is None or not canary.is_running:
        raise Conflict(_("This canary has already ended. Reload to see how."))
    _end(canary, skill, Ending.PROMOTED if promote else Ending.WITHDRAWN, actor)


def interrupt_canary(skill: Skill, *, actor: Actor) -> None:
    """Another change is about to move what the canary is compared with."""
    if canary := _running(skill):
        _end(canary, skill, Ending.INTERRUPTED, actor)


def _running(skill: Skill) -> Canary | None:
    return Canary.objects.get(candidate=skill.canary_id) if skill.canary_id else None


@transaction.atomic
def _hand_to_a_person(canary: Canary, message: str) -> None:
    """It keeps running, and still ends by itself should the outcomes come."""
    unreported = Canary.objects.filter(pk=canary.pk, ended_at=None, stalled_at=None)
    if unreported.update(stalled_at=timezone.now()):
        facts = {"name": canary.candidate.name, "number": canary.candidate.number}
        usage = usage_of(canary.candidate)
        figures = {"uses": usage.uses, "successes": usage.successes}
        record_audit(actor=SYSTEM, action="canary.stalled", subject=canary, after=figures)
        notify(Phrase(message, {**facts, **figures}), path=canary.get_absolute_url())


def _end(canary: Canary, skill: Skill, ending: Ending, actor: Actor) -> None:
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
    )
    if canary.was_promoted:
        go_live(canary.candidate, skill=skill, proposal=canary.proposal, actor=actor)
    elif ending == Ending.PROVED_WORSE:  # The same text may be waiting in another request.
        mark_competing_proposals_stale(skill)
