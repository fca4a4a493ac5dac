"""What became of approved text, as the API tells its author."""

from collections.abc import Sequence

from approvals.models import ApprovalRequest
from approvals.schemas import ResultOut
from skills.models import Proposal, Version


def results_of(requests: Sequence[ApprovalRequest]) -> dict[int, ResultOut]:
    proposals = Proposal.objects.filter(request__in=requests, candidate__isnull=False)
    return {
        proposal.request_id: _result(proposal, version)
        for proposal in proposals.select_related("candidate", "edited", "canary")
        if proposal.request_id and (version := proposal.edited or proposal.candidate)
    }


def _result(proposal: Proposal, version: Version) -> ResultOut:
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
    return ResultOut(
        state=state, version=version.number, edited=bool(proposal.edited), message=message
    )
