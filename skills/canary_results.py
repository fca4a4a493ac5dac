"""What earlier canaries say about a proposal."""

from collections.abc import Sequence

from approvals.models import ApprovalRequest
from approvals.schemas import ApprovalResultOut
from skills.content.cases import files_for_agent
from skills.models import Proposal, Version
from skills.models.canaries import Canary, Ending


def find_failed_canary(proposal: Proposal) -> Canary | None:
    """The latest canary that proved the proposed text worse, unless that text is live already."""
    if proposal.candidate is None or proposal.skill is None:
        return None
    failed = proposal.skill.canaries.filter(ending=Ending.PROVED_WORSE).order_by("-pk")
    canaries = list(failed.select_related("candidate__folder"))
    if not canaries:
        return None
    words = _words_of(proposal.candidate)
    if proposal.base and words == _words_of(proposal.base):
        return None
    return next((canary for canary in canaries if _words_of(canary.candidate) == words), None)


def _words_of(version: Version) -> dict[str, list[bytes]]:
    """Other tests or other spacing do not make it another text."""
    return {path: data.split() for path, data in files_for_agent(version.files).items()}


def results_of(requests: Sequence[ApprovalRequest]) -> dict[int, ApprovalResultOut]:
    proposals = Proposal.objects.filter(request__in=requests, candidate__isnull=False)
    return {
        proposal.request_id: _result(proposal, version)
        for proposal in proposals.select_related("candidate", "edited", "canary")
        if proposal.request_id and (version := proposal.edited or proposal.candidate)
    }


def _result(proposal: Proposal, version: Version) -> ApprovalResultOut:
    canary = getattr(proposal, "canary", None)
    if canary is None:
        state, message = "released", f"{version} was released."
    elif canary.is_running:
        state, message = "canary", f"{version} runs as a canary on {canary.share}% of tasks."
    else:
        state = "promoted" if canary.was_promoted else "withdrawn"
        message = (
            f"The canary of {version} is over. {canary.get_ending_display()}. "
            f"{canary.candidate_successes} of {canary.candidate_uses} uses succeeded."
        )
    if proposal.edited:
        message = f"A reviewer edited the proposal before approving it. {message}"
    return ApprovalResultOut(
        state=state, version=version.number, edited=bool(proposal.edited), message=message
    )
