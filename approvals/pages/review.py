from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.handlers import handler_for
from approvals.models import ApprovalRequest
from approvals.pages.forms import DecisionForm, QueueFilter
from approvals.pages.queue import neighbours, redirect_after_decision
from approvals.permissions import may_decide, may_withdraw, needs_another_reviewer
from approvals.services import approve_request, reject_request, withdraw_request
from approvals.services.deciding import is_repeated_decision
from approvals.vocabulary import Status
from kilearn_core.access import PageRequest
from kilearn_core.actors import Role, require_role
from kilearn_core.errors import Conflict, Invalid, Refusal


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
    if "awaits_draft" in request.GET and approval.ready:  # There was nothing to read so far.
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
    require_role(actor, Role.REVIEWER)
    if not form.is_valid():
        raise Invalid(_("The form could not be read. Choose Approve or Reject again."))
    status = Status.REJECTED if form.cleaned_data["decision"] == "reject" else Status.APPROVED
    comment = form.cleaned_data["comment"]
    choices = {**handler_for(approval.kind).choices_from_form(request.POST), **edits}
    try:
        if status == Status.REJECTED:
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
    can_decide = approval.is_pending and may_decide(actor)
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
