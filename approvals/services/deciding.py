from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.errors import Stale
from approvals.handlers import Decision, handler_for
from approvals.models import ApprovalRequest
from approvals.permissions import may_decide, needs_another_reviewer
from approvals.services.closing import already_ended, end_request
from approvals.services.filing import update_request
from approvals.vocabulary import Risk, Status
from kilearn.redaction import redact
from kilearn_core.actors import SYSTEM, Actor
from kilearn_core.errors import Conflict, Forbidden, Invalid, Refusal

MAX_COMMENT_LENGTH = 5000


@dataclass(frozen=True)
class Consent:
    """What the reviewer saw and agreed to."""

    revision: int
    risk_confirmed: bool
    in_bulk: bool


def approve_request(
    *,
    request: ApprovalRequest,
    actor: Actor,
    comment: str = "",
    revision: int | None = None,
    choices: Mapping[str, Any] | None = None,
    risk_confirmed: bool = True,
    in_bulk: bool = False,
) -> None:
    """Assess the change again and apply it. Decision, change and audit are one transaction.

    `revision` is the one that the reviewer read, by default that of `request`. A form passes
    `risk_confirmed`, which a HIGH request needs. Call this outside any transaction: a refusal may
    leave the request stale or riskier, and that has to be kept.
    """
    _require_reviewer(actor)
    decision = Decision(actor, _clean(comment), choices or {})
    consent = Consent(request.revision if revision is None else revision, risk_confirmed, in_bulk)
    try:
        refusal = _try_to_approve(request, decision, consent)
    except Stale as stale:
        end_request(request, Status.STALE, actor=SYSTEM, reason=stale.reason)
        if request.status == Status.STALE:
            raise
        raise already_ended(request) from None  # Its own approval is what moved the base.
    except Refusal:
        request.refresh_from_db()  # The handler refused, and the decision was rolled back.
        raise
    if refusal:
        raise refusal


def reject_request(*, request: ApprovalRequest, actor: Actor, comment: str) -> None:
    _require_reviewer(actor)
    if not (reason := _clean(comment)):
        raise Invalid(_("Say why you reject it, so that its author can learn."), field="comment")
    if not end_request(request, Status.REJECTED, actor=actor, comment=reason):
        raise already_ended(request)


def is_repeated_decision(
    *,
    request: ApprovalRequest,
    status: Status,
    actor: Actor,
    comment: str,
    choices: Mapping[str, Any] | None = None,
) -> bool:
    """Whether this person has already made this very decision, as when a form is sent twice."""
    return (
        (request.status, request.decided_by_id) == (status, actor.user_id)
        and request.comment == _clean(comment)
        and (
            status == Status.REJECTED
            or handler_for(request.kind).was_applied_with(request, choices or {})
        )
    )


@transaction.atomic
def _try_to_approve(
    request: ApprovalRequest, decision: Decision, consent: Consent
) -> Refusal | None:
    """Returns a refusal, rather than raising it, so that the new assessment is committed."""
    request.refresh_from_db()
    handler = handler_for(request.kind)
    if request.is_pending:
        update_request(request=request, assessment=handler.reassess(request))  # Locks the row.
    if refusal := _refusal(request, decision, consent):
        return refusal
    end_request(request, Status.APPROVED, actor=decision.actor, comment=decision.comment)
    handler.apply(request, decision)
    return None


def _refusal(request: ApprovalRequest, decision: Decision, consent: Consent) -> Refusal | None:
    if not request.is_pending:
        return already_ended(request)
    if not request.ready:
        return Conflict(_("There is no draft to read yet. It can be approved once there is."))
    if consent.in_bulk and (obstacle := _bulk_obstacle(request)):
        return Conflict(obstacle)
    if request.revision != consent.revision:
        return Conflict(_("Its text or its risk has changed since you opened it. Read it again."))
    if needs_another_reviewer(decision.actor, request):
        return Forbidden(_("This high-risk request is your own. Another reviewer must approve it."))
    if request.risk == Risk.HIGH and not consent.risk_confirmed:
        return Invalid(_("Its risk is high. Tick the confirmation to approve it."))
    if request.reason_prompt and not decision.comment:
        return Invalid(request.reason_prompt, field="comment")
    return None


def _bulk_obstacle(request: ApprovalRequest) -> str:
    """Why the request may be approved only on its own page, where all of this is shown."""
    if request.risk == Risk.HIGH:
        return _("High risks are approved one at a time.")
    if request.stored_findings:
        return _("Changes that the content scan flagged are approved one at a time.")
    if request.reason_prompt:
        return _("Changes whose tests regress or are still running are approved one at a time.")
    return handler_for(request.kind).side_effect(request)


def _require_reviewer(actor: Actor) -> None:
    if not may_decide(actor):
        raise Forbidden(_("Only a signed-in reviewer can decide a request."))


def _clean(comment: str) -> str:
    text = comment.replace("\x00", "").replace("\r\n", "\n").strip()
    if len(text) > MAX_COMMENT_LENGTH:
        message = _("A comment can have at most %(limit)s characters.")
        raise Invalid(message % {"limit": MAX_COMMENT_LENGTH}, field="comment")
    return redact(text)
