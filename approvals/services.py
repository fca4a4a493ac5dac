"""Every write to a request: filing, deciding, withdrawing and expiring it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.functional import lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.errors import AlreadyRejected, Stale
from approvals.handlers import Decision, handler_for
from approvals.models import ApprovalQuerySet, ApprovalRequest
from approvals.notifications import notify
from approvals.vocabulary import Assessment, Phrase, RequestStatus, Risk
from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM, Actor, ActorKind, Role
from kilearn_core.db.duplicates import make_fingerprint, save_or_find_duplicate
from kilearn_core.errors import Conflict, Forbidden, Invalid, Refusal, TooMany
from kilearn_core.models import ApiKey, User, authored_by
from kilearn_core.text import storable

EXPIRED = gettext_noop("Nobody decided within %(days)s days.")
WAITS = gettext_noop("%(risk)s risk: %(action)s %(subject)s, from %(author)s, waits for review.")

MAX_COMMENT_LENGTH = 5000

Refusals = dict[ApprovalRequest, Refusal]


# Who may


def may_decide(actor: Actor, owner_id: int | None) -> bool:
    return actor.kind == ActorKind.PERSON and actor.has_role(Role.REVIEWER, owner_id)


def needs_another_reviewer(actor: Actor, request: ApprovalRequest) -> bool:
    """Nobody approves their own or their key's HIGH request, unless there is nobody else to ask."""
    if request.risk != Risk.HIGH:
        return False
    author_id = request.author_key.person_id if request.author_key else request.author_user_id
    if author_id != actor.user_id:
        return False
    reviewers = User.objects.filter(
        Q(role__in=[Role.REVIEWER, Role.ADMIN])
        | Q(memberships__role=Role.REVIEWER, memberships__project=request.owner_id),
        is_active=True,
    )
    return reviewers.exclude(username=actor.name).exists()


def may_withdraw(actor: Actor, request: ApprovalRequest) -> bool:
    return actor.kind == ActorKind.SYSTEM or request.is_by(actor)


# Ending


@transaction.atomic
def end_request(
    request: ApprovalRequest,
    status: RequestStatus,
    *,
    actor: Actor,
    comment: str = "",
    reason: Phrase | None = None,
) -> bool:
    """End it if it is still pending. The UPDATE is the check, so of two callers one wins."""
    pending = ApprovalRequest.objects.pending().filter(pk=request.pk)
    ended = pending.update(
        status=status,
        decided_at=timezone.now(),
        decided_by=actor.user_id,
        comment=comment,
        stored_closing_reason=reason.to_json() if reason else None,
    )
    request.refresh_from_db()
    if not ended:
        return False
    record_audit(
        actor=actor,
        action=f"request.{status}",
        subject=request,
        project_id=request.project_id,
        before={"status": RequestStatus.PENDING},
        after={"status": status, "risk": request.risk, "comment": request.outcome_note},
    )
    if status != RequestStatus.APPROVED:
        handler_for(request.kind).closed(request)
    return True


def already_ended(request: ApprovalRequest) -> Conflict:
    message = _("Request %(id)s is no longer pending. Its status is “%(status)s”.")
    return Conflict(message % {"id": request.pk, "status": request.get_status_display()})


def withdraw_request(
    *, request: ApprovalRequest, actor: Actor, reason: Phrase | None = None
) -> None:
    if not may_withdraw(actor, request):
        raise Forbidden(_("Only its author can withdraw a request. A reviewer can reject it."))
    if not end_request(request, RequestStatus.WITHDRAWN, actor=actor, reason=reason):
        raise already_ended(request)


def mark_stale(requests: QuerySet[ApprovalRequest], reason: Phrase) -> None:
    """Close the pending ones among `requests`, because their base has changed."""
    for request in requests.filter(status=RequestStatus.PENDING).order_by("pk"):
        end_request(request, RequestStatus.STALE, actor=SYSTEM, reason=reason)


def expire_requests() -> None:
    days = settings.KILEARN_REQUEST_EXPIRY_DAYS
    cutoff = timezone.now() - timedelta(days=days)
    reason = Phrase(EXPIRED, {"days": f"{days:g}"})
    for request in ApprovalRequest.objects.pending().filter(created_at__lte=cutoff):
        end_request(request, RequestStatus.EXPIRED, actor=SYSTEM, reason=reason)


# Filing


@transaction.atomic
def file_request(
    *,
    actor: Actor,
    kind: str,
    action: str,
    subject: str,
    fingerprint: str,
    assessment: Assessment,
    title: str = "",
    content_digest: str = "",
    project_id: int | None = None,
) -> tuple[ApprovalRequest, bool]:
    """Put a change in the inbox, or find it already there. The flag says whether it is new.

    Requests with one `fingerprint` are the same request. `content_digest` stands for the proposed
    text, if there is one, so that a rejection outlasts the version that it was made against.
    """
    project_id = project_id or actor.project_id
    request = ApprovalRequest(
        owner_id=handler_for(kind).owner_of(subject, project_id),
        kind=kind,
        action=action,
        subject=subject,
        title=title,
        project_id=project_id,
        # Scoped by project, because a key cannot read another project's request.
        fingerprint=make_fingerprint(kind, action, subject, project_id, fingerprint),
        content_digest=content_digest,
        **authored_by(actor),
    )
    request.set_assessment(assessment)
    if actor.key_id:  # One filing at a time for each key, so that the key's limit is exact.
        ApiKey.objects.select_for_update(no_key=True).get(pk=actor.key_id)
    duplicates = ApprovalRequest.objects.pending().filter(fingerprint=request.fingerprint)
    if duplicate := duplicates.first():
        return duplicate, False
    if actor.kind != ActorKind.PERSON:  # A person may undo a mistaken rejection.
        refuse_rejected_text(
            kind=kind,
            subject=subject,
            content_digest=content_digest,
            project_id=project_id,
            owner_id=request.owner_id,
        )
    _refuse_when_full(request)
    if duplicate := save_or_find_duplicate(request.save, duplicates):
        return duplicate, False
    _audit_and_notify(request, actor)
    return request, True


@transaction.atomic
def update_request(
    *,
    request: ApprovalRequest,
    assessment: Assessment,
    content_digest: str | None = None,
    subject: str | None = None,
    title: str | None = None,
) -> None:
    """Bring a pending request up to date, when its draft arrives or its evaluation moves on.

    Something drafted from a topic gets its real `subject` only with the draft.
    """
    request.refresh_from_db(from_queryset=ApprovalRequest.objects.select_for_update())
    if not request.is_pending:
        return
    text_changed = content_digest not in (None, request.content_digest)
    if text_changed or assessment.risk.rank > Risk(request.risk).rank:
        request.revision += 1
    if content_digest is not None:
        request.content_digest = content_digest
    request.title = title or request.title
    if subject and subject != request.subject:
        request.subject = subject
        request.owner_id = handler_for(request.kind).owner_of(subject, request.project_id)
    request.set_assessment(assessment)
    request.save()


def was_rejected(*, kind: str, subject: str, content_digest: str) -> bool:
    return _rejections(kind, subject, content_digest).exists()


def _rejections(kind: str, subject: str, content_digest: str) -> ApprovalQuerySet:
    return ApprovalRequest.objects.exclude(content_digest="").filter(
        kind=kind, subject=subject, content_digest=content_digest, status=RequestStatus.REJECTED
    )


def refuse_rejected_text(
    *, kind: str, subject: str, content_digest: str, project_id: int | None, owner_id: int | None
) -> None:
    """Only the project that decides counts: another may have rejected a skill of the same name."""
    rejections = _rejections(kind, subject, content_digest)
    rejected = rejections.filter(Q(owner=owner_id) | Q(owner=None)).last()
    if rejected is None:
        return
    if rejected.project_id != project_id:  # The comment belongs to that project.
        raise AlreadyRejected(_("A reviewer has rejected this text. Propose something different."))
    raise AlreadyRejected(
        _("A reviewer rejected this text in request %(id)s, saying: %(comment)s")
        % {"id": rejected.pk, "comment": rejected.comment}
    )


def _refuse_when_full(request: ApprovalRequest) -> None:
    """Limit keys and kilearn itself, which can flood the inbox. People have no limit."""
    if request.author_kind in (ActorKind.PERSON, ActorKind.OPERATOR):
        return
    limit = settings.KILEARN_MAX_PENDING_PER_KEY
    waiting = ApprovalRequest.objects.pending().filter(
        author_kind=request.author_kind,
        author_key=request.author_key_id,
        project=request.project_id,
    )
    # Waiting lessons must not hold up a skill's repair.
    if request.author_kind == ActorKind.SYSTEM:
        waiting = waiting.filter(kind=request.kind)
    if waiting.count() >= limit:
        raise TooMany(
            _(
                "%(author)s already has %(limit)s requests waiting for review, which is the limit. "
                "Withdraw one, or wait for a decision."
            )
            % {"author": request.author_name, "limit": limit}
        )


def _audit_and_notify(request: ApprovalRequest, actor: Actor) -> None:
    facts = {"risk": request.risk, "action": request.action, "subject": request.subject}
    record_audit(
        actor=actor,
        action="request.filed",
        subject=request,
        project_id=request.project_id,
        after={"status": request.status, "risk": request.risk},
    )
    notify(
        Phrase(WAITS, {**facts, "author": actor.name}),
        path=lazy(request.get_absolute_url, str)(),  # So that a command need not load every URL.
        project_id=request.owner_id,
    )


# Deciding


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
    _require_reviewer(actor, request)
    decision = Decision(actor, _clean_comment(comment), choices or {})
    consent = Consent(request.revision if revision is None else revision, risk_confirmed, in_bulk)
    try:
        refusal = _try_to_approve(request, decision, consent)
    except Stale as stale:
        end_request(request, RequestStatus.STALE, actor=SYSTEM, reason=stale.reason)
        if request.status == RequestStatus.STALE:
            raise
        raise already_ended(request) from None  # Its own approval is what moved the base.
    except Refusal:
        request.refresh_from_db()  # The handler refused, and the decision was rolled back.
        raise
    if refusal:
        raise refusal


def reject_request(*, request: ApprovalRequest, actor: Actor, comment: str) -> None:
    _require_reviewer(actor, request)
    if not (reason := _clean_comment(comment)):
        raise Invalid(_("Say why you reject it, so that its author can learn."), field="comment")
    if not end_request(request, RequestStatus.REJECTED, actor=actor, comment=reason):
        raise already_ended(request)


def is_repeated_decision(
    *,
    request: ApprovalRequest,
    status: RequestStatus,
    actor: Actor,
    comment: str,
    choices: Mapping[str, Any] | None = None,
) -> bool:
    """Whether this person has already made this very decision, as when a form is sent twice."""
    return (
        (request.status, request.decided_by_id) == (status, actor.user_id)
        and request.comment == _clean_comment(comment)
        and (
            status == RequestStatus.REJECTED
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
    end_request(request, RequestStatus.APPROVED, actor=decision.actor, comment=decision.comment)
    handler.apply(request, decision)
    return None


def _refusal(request: ApprovalRequest, decision: Decision, consent: Consent) -> Refusal | None:
    if not request.is_pending:
        return already_ended(request)
    if not request.ready:
        return Conflict(_("There is no draft to read yet. It can be approved once there is."))
    if consent.in_bulk and (reason := _bulk_refusal_reason(request)):
        return Conflict(reason)
    if request.revision != consent.revision:
        return Conflict(_("Its text or its risk has changed since you opened it. Read it again."))
    if needs_another_reviewer(decision.actor, request):
        return Forbidden(_("This high-risk request is your own. Another reviewer must approve it."))
    if request.risk == Risk.HIGH and not consent.risk_confirmed:
        return Invalid(_("Its risk is high. Tick the confirmation to approve it."))
    if request.reason_prompt and not decision.comment:
        return Invalid(request.reason_prompt, field="comment")
    return None


def _bulk_refusal_reason(request: ApprovalRequest) -> str:
    """Why the request may be approved only on its own page, where all of this is shown."""
    if request.risk == Risk.HIGH:
        return _("High risks are approved one at a time.")
    if request.stored_findings:
        return _("Changes that the content scan flagged are approved one at a time.")
    if request.reason_prompt:
        return _("Changes whose tests regress or are still running are approved one at a time.")
    return handler_for(request.kind).side_effect(request)


def _require_reviewer(actor: Actor, request: ApprovalRequest) -> None:
    if not may_decide(actor, request.owner_id):
        raise Forbidden(_("Only a signed-in reviewer of the owning project can decide a request."))


def _clean_comment(comment: str) -> str:
    text = storable(comment).replace("\r\n", "\n").strip()
    if len(text) > MAX_COMMENT_LENGTH:
        message = _("A comment can have at most %(limit)s characters.")
        raise Invalid(message % {"limit": MAX_COMMENT_LENGTH}, field="comment")
    return redact(text)


# Deciding several at once


def reject_requests(*, requests: list[ApprovalRequest], actor: Actor, comment: str) -> Refusals:
    refusals: Refusals = {}
    for request in requests:
        try:
            reject_request(request=request, actor=actor, comment=comment)
        except (Conflict, Forbidden) as refusal:
            refusals[request] = refusal
    return _without_repeats(refusals, RequestStatus.REJECTED, actor, comment)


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
    return _without_repeats(refusals, RequestStatus.APPROVED, actor, comment)


def _without_repeats(
    refusals: Refusals, status: RequestStatus, actor: Actor, comment: str
) -> Refusals:
    return {
        request: refusal
        for request, refusal in refusals.items()
        if not is_repeated_decision(request=request, status=status, actor=actor, comment=comment)
    }
