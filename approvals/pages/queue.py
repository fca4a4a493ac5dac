"""Moving through the pending requests, within the filters that the reviewer chose."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.models import ApprovalQuerySet, ApprovalRequest
from approvals.pages.forms import QueueFilter


def comes_after(approval: ApprovalRequest) -> Q:
    """The counterpart of `in_review_order`."""
    return (
        Q(risk__gt=approval.risk)
        | Q(risk=approval.risk, created_at__gt=approval.created_at)
        | Q(risk=approval.risk, created_at=approval.created_at, pk__gt=approval.pk)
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
            "subject": Truncator(approval.subject).chars(80),
        },
    )
    filters = QueueFilter(request.GET)
    before, after = neighbours(approval, filters)
    if following := after.first() or before.first():
        query = f"{filters.query}&unread=1" if filters.query else "?unread=1"
        return redirect(following.get_absolute_url() + query)
    return redirect(reverse("approvals:inbox") + filters.query)
