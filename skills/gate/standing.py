"""Whether a proposal still stands. Every writer locks in one order: skill, request, proposal."""

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from approvals.models import ApprovalRequest
from approvals.services import mark_stale, update_request, withdraw_request
from approvals.vocabulary import Phrase
from kilearn_core.auth.actors import SYSTEM
from skills.models import Action, Proposal, Skill, Stage, Version
from skills.risk import assess


def lock_skill(name: str) -> Skill | None:
    """Hold the name until the transaction ends, and return the skill as it is now."""
    # A new skill has no row yet, so its rivals queue on the oldest candidate of that name.
    oldest = Version.objects.filter(name=name).order_by("pk").values_list("pk")
    oldest.select_for_update(no_key=True).first()
    return Skill.objects.select_for_update(no_key=True).filter(name=name).first()


def lock_if_open(proposal: Proposal, *, name: str = "") -> bool:
    """Lock the proposal with its skill, and read both again."""
    skill = lock_skill(name or proposal.name)
    _request_of(proposal).select_for_update(no_key=True).values_list("pk").first()
    proposal.refresh_from_db()
    proposal.skill = skill
    return proposal.is_open


def find_conflict(proposal: Proposal, skill: Skill | None) -> Phrase | None:
    """Why the proposal cannot apply to the skill as it is now, if it cannot."""
    if skill is None:
        return None
    if proposal.base_id is None:
        if not skill.is_deleted:
            reason = gettext_noop("A skill named %(name)s exists. Change that one instead.")
        elif skill.is_limited:  # Taking the name over would show its versions to other projects.
            reason = gettext_noop("The name %(name)s is kept for a deleted skill. Choose another.")
        else:
            return None
    elif skill.is_deleted and proposal.action != Action.RESTORE:
        reason = gettext_noop("%(name)s has been deleted.")
    elif proposal.action == Action.RESTORE and not skill.is_deleted:
        reason = gettext_noop("%(name)s is not deleted.")
    elif proposal.base_id != skill.live_id:
        reason = gettext_noop("%(name)s has moved to version %(live)s. Propose again from there.")
    elif proposal.candidate_id == skill.live_id:
        reason = gettext_noop("Version %(live)s of %(name)s is already live.")
    elif proposal.action == Action.DEPRECATE and skill.is_deprecated:
        reason = gettext_noop("%(name)s is already deprecated.")
    elif proposal.action == Action.UNDEPRECATE and not skill.is_deprecated:
        reason = gettext_noop("%(name)s is not deprecated.")
    else:
        return None
    return Phrase(reason, {"name": skill.name, "live": skill.live.number})


def mark_competing_proposals_stale(skill: Skill) -> None:
    """After a change, each open proposal either turns stale or has its risk judged again."""
    for rival in Proposal.objects.open().filter(name=skill.name).order_by("pk"):
        rival.skill = skill
        if obstacle := find_conflict(rival, skill):
            mark_stale(_request_of(rival), obstacle)
            close_proposal(rival.pk, obstacle)
        elif rival.request:
            update_request(request=rival.request, assessment=assess(rival))


def abandon(proposal: Proposal, reason: Phrase) -> None:
    """kilearn cannot take the proposal any further."""
    if proposal.request:
        withdraw_request(request=proposal.request, actor=SYSTEM, reason=reason)
    close_proposal(proposal.pk, reason)


def close_proposal(proposal_id: int, reason: Phrase) -> None:
    Proposal.objects.filter(pk=proposal_id).update(
        stage=Stage.CLOSED, closed_reason=reason.to_json()
    )


def _request_of(proposal: Proposal) -> QuerySet[ApprovalRequest]:
    requests = ApprovalRequest.objects.all()
    return requests.filter(pk=proposal.request_id) if proposal.request_id else requests.none()
