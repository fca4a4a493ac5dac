"""Several decisions at once. Each stands or falls alone."""

from collections.abc import Mapping

from approvals.models import ApprovalRequest
from approvals.services.deciding import approve_request, is_repeated_decision, reject_request
from approvals.vocabulary import Status
from kilearn_core.actors import Actor
from kilearn_core.errors import Conflict, Refusal

Refusals = dict[ApprovalRequest, Refusal]


def reject_requests(*, requests: list[ApprovalRequest], actor: Actor, comment: str) -> Refusals:
    refusals: Refusals = {}
    for request in requests:
        try:
            reject_request(request=request, actor=actor, comment=comment)
        except Conflict as conflict:
            refusals[request] = conflict
    return _without_repeats(refusals, Status.REJECTED, actor, comment)


def approve_requests(
    *, revisions: Mapping[ApprovalRequest, int], actor: Actor, comment: str
) -> Refusals:
    """`revisions` maps each request to the revision that the reviewer saw."""
    refusals: Refusals = {}
    for request, revision in revisions.items():
        try:
            approve_request(
                request=request, actor=actor, comment=comment, revision=revision, in_bulk=True
            )
        except Refusal as refusal:
            refusals[request] = refusal
    return _without_repeats(refusals, Status.APPROVED, actor, comment)


def _without_repeats(refusals: Refusals, status: Status, actor: Actor, comment: str) -> Refusals:
    return {
        request: refusal
        for request, refusal in refusals.items()
        if not is_repeated_decision(request=request, status=status, actor=actor, comment=comment)
    }
