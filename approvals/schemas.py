from datetime import datetime
from typing import Literal, Self

from django.http import HttpRequest
from pydantic import BaseModel, Field

from approvals.models import ApprovalRequest
from approvals.vocabulary import RequestStatus, Risk, Verdict
from kilearn_core.web.links import absolute_url


class ApprovalRequiredOut(BaseModel):
    """The body of every 202: nothing has changed yet, and a person will decide."""

    approval_required: Literal[True] = True
    id: int
    action: str
    risk: Risk
    reason: str
    url: str

    @classmethod
    def of(cls, approval: ApprovalRequest, request: HttpRequest) -> Self:
        return cls(
            id=approval.pk,
            action=approval.action,
            risk=Risk(approval.risk),
            reason=" ".join(map(str, approval.reasons)),
            url=absolute_url(approval.get_absolute_url(), request),
        )


class ApprovalResultOut(BaseModel):
    """What became of an approved change. An approval does not mean that it is live as written."""

    state: str = Field(description="released, canary, promoted or withdrawn")
    version: int | None
    edited: bool = Field(description="A reviewer's edit took the place of the proposed text.")
    message: str


class ApprovalOut(BaseModel):
    id: int
    status: RequestStatus
    action: str
    subject: str
    risk: Risk
    reasons: list[str]
    verdict: Verdict | None
    ready: bool
    comment: str
    result: ApprovalResultOut | None
    created_at: datetime
    decided_at: datetime | None
    url: str

    @classmethod
    def of(
        cls, approval: ApprovalRequest, request: HttpRequest, result: ApprovalResultOut | None
    ) -> Self:
        return cls(
            id=approval.pk,
            status=RequestStatus(approval.status),
            action=approval.action,
            subject=approval.subject,
            risk=Risk(approval.risk),
            reasons=list(map(str, approval.reasons)),
            verdict=Verdict(approval.verdict) or None,
            ready=approval.ready,
            comment=approval.outcome_note,
            result=result,
            created_at=approval.created_at,
            decided_at=approval.decided_at,
            url=absolute_url(approval.get_absolute_url(), request),
        )
