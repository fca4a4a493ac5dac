"""The review screen, and moving from one pending request to the next."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.errors import ApprovalRequired
from approvals.handlers import handler_for
from approvals.models import ApprovalQuerySet, ApprovalRequest
from approvals.services import (
    approve_request,
    is_repeated_decision,
    may_decide,
    may_withdraw,
    needs_another_reviewer,
    reject_request,
    withdraw_request,
)
from approvals.views.forms import DecisionForm, QueueFilter
from approvals.vocabulary import RequestStatus
from kilearn_core.auth.actors import Role, require_role
from kilearn_core.errors import Conflict, Invalid, Refusal
from kilearn_core.web.access import PageRequest


def comes_after(approval: ApprovalRequest) -> Q:
    """The counterpart of `in_review_order`."""
    alike = Q(risk=approval.risk, kind=approval.kind)
    return (
        Q(risk__gt=approval.risk)
        | Q(risk=approval.risk, kind__lt=approval.kind)
        | alike & Q(created_at__gt=approval.created_at)
        | alike & Q(created_at=approval.created_at, pk__gt=approval.pk)
    )


def neighbours(
    approval: ApprovalRequest, filters: QueueFilter
) -> tuple[ApprovalQuerySet, ApprovalQuerySet]:
    """The pending requests before this one and after it, each in review order."""
    others = filters.requests().pending().exclude(pk=approval.pk).in_review_order()
    return others.exclude(comes_after(approval)), others.filter(comes_after(approval))


def redirect_after_decision(request: HttpRequest, approval: ApprovalRequest) -> HttpResponse:
    """Say what was decided, and open the next request, else a skipped one, else the inbox.

    The next one opens as `unread`: a second click or key press may still be on its way.
    """
    messages.success(
        request,
        _("%(status)s: request %(id)s, %(subject)s.")
        % {
            "status": approval.get_status_display(),
            "id": approval.pk,
            "subject": Truncator(approval.heading).chars(80),
        },
    )
    filters = QueueFilter(request.GET)
    before, after = neighbours(approval, filters)
    if following := after.first() or before.first():
        query = f"{filters.query}&unread=1" if filters.query else "?unread=1"
        return redirect(following.get_absolute_url() + query)
    return redirect(reverse("approvals:inbox") + filters.query)


def leads_to_review(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """If the view asks for something that has to wait, open its request."""

    @wraps(view)
    def wrapper(request: PageRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except ApprovalRequired as required:
            messages.info(request, _("This change needs approval. It is now in the inbox."))
            return redirect(required.request)

    return wrapper


@require_http_methods(["GET", "HEAD", "POST"])
def review(request: PageRequest, approval_id: int) -> HttpResponse:
    approval = get_object_or_404(ApprovalRequest, pk=approval_id)
    if request.method != "POST":
        return _render(request, approval)
    try:
        decide_from_form(request, approval)
    except (Conflict, Invalid) as refusal:
        return _render(request, approval, refusal)
    return redirect_after_decision(request, approval)


@require_POST
def withdraw(request: PageRequest, approval_id: int) -> HttpResponse:
    approval = get_object_or_404(ApprovalRequest, pk=approval_id)
    withdraw_request(request=approval, actor=request.user.actor)
    return redirect(approval)


@require_safe
def review_news(request: PageRequest, approval_id: int) -> HttpResponse:
    """Says that the request has changed, and leaves it to the reader when to reload."""
    approval = get_object_or_404(ApprovalRequest, pk=approval_id)
    # There was nothing to read so far.
    if "awaits_draft" in request.GET and (approval.ready or not approval.is_pending):
        return HttpResponseClientRefresh()
    context = {
        "approval": approval,
        "filters": QueueFilter(request.GET),
        "revised": request.GET.get("revision") != str(approval.revision),
    }
    return render(request, "approvals/review_news.html", context)


def decide_from_form(request: PageRequest, approval: ApprovalRequest, **edits: Any) -> None:
    """Make the posted decision. `edits` are further choices for the request's handler."""
    actor, form = request.user.actor, DecisionForm(request.POST)
    require_role(actor, Role.REVIEWER, approval.owner_id)
    if not form.is_valid():
        raise Invalid(_("The form could not be read. Choose Approve or Reject again."))
    status = (
        RequestStatus.REJECTED
        if form.cleaned_data["decision"] == "reject"
        else RequestStatus.APPROVED
    )
    comment = form.cleaned_data["comment"]
    choices = {**handler_for(approval.kind).choices_from_form(request.POST), **edits}
    try:
        if status == RequestStatus.REJECTED:
            reject_request(request=approval, actor=actor, comment=comment)
        else:
            approve_request(
                request=approval,
                actor=actor,
                comment=comment,
                revision=form.cleaned_data["revision"],
                choices=choices,
                risk_confirmed=form.cleaned_data["risk_confirmed"],
            )
    except Conflict:
        if not is_repeated_decision(
            request=approval, status=status, actor=actor, comment=comment, choices=choices
        ):
            raise


def _render(
    request: PageRequest, approval: ApprovalRequest, refusal: Refusal | None = None
) -> HttpResponse:
    actor, handler = request.user.actor, handler_for(approval.kind)
    filters = QueueFilter(request.GET)
    before, after = neighbours(approval, filters)
    can_decide = approval.is_pending and may_decide(actor, approval.owner_id)
    revised = request.POST.get("revision", str(approval.revision)) != str(approval.revision)
    lacks_reason = refusal and refusal.field == "comment"
    context = {
        **handler.review_context(approval, request),
        "approval": approval,
        "filters": filters,
        "previous_approval": before.last(),
        "next_approval": after.first(),
        "can_decide": can_decide,
        "can_withdraw": approval.is_pending and may_withdraw(actor, approval),
        "needs_another_reviewer": can_decide and needs_another_reviewer(actor, approval),
        "typed_comment": request.POST.get("comment", ""),
        "refusal": str(refusal or ""),
        "intended": request.POST.get("decision") if lacks_reason else "",
        "unread": revised or "unread" in request.GET,
        "risk_confirmed": not revised and "risk_confirmed" in request.POST,
    }
    return render(request, handler.review_template, context)
