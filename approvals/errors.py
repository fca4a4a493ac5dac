from approvals.models import ApprovalRequest
from approvals.vocabulary import Phrase
from kilearn_core.errors import Conflict


class ApprovalRequired(Exception):
    """The change waits for a person. Raise it once the request is committed, or it is lost."""

    def __init__(self, request: ApprovalRequest) -> None:
        super().__init__(f"Request {request} waits for a reviewer.")
        self.request = request


class Stale(Conflict):
    """The change's base has changed, so it can no longer be applied as reviewed."""

    def __init__(self, reason: Phrase) -> None:
        super().__init__(str(reason))
        self.reason = reason


class AlreadyRejected(Conflict):
    """A reviewer has rejected the same text."""
