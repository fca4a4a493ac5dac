import re
from collections import defaultdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from approvals.handlers import collect_previews, collect_results
from approvals.models import ApprovalRequest
from approvals.services import Refusals, approve_requests, reject_requests
from approvals.views.forms import DecisionForm, HistoryFilter, QueueFilter
from approvals.vocabulary import RequestStatus
from kilearn_core.auth.actors import Role
from kilearn_core.errors import Invalid
from kilearn_core.scan.hidden import reveal
from kilearn_core.web.access import PageRequest, role_required

PAGE_SIZE = 50


@require_safe
def inbox(request: PageRequest) -> HttpResponse:
    filters = QueueFilter(request.GET)
    newest = ApprovalRequest.objects.aggregate(pk=Max("pk", default=0))["pk"]
    pending = filters.requests().pending().select_related("project").in_review_order()
    page = Paginator(pending, PAGE_SIZE).get_page(request.GET.get("page"))
    previews = collect_previews(list(page))
    context = {
        "filters": filters,
        "page": page,
        "rows": [(approval, *previews.get(approval.pk, ("", None))) for approval in page],
        "newest": newest,
        "shown": ",".join(str(approval.pk) for approval in page),
    }
    return render(request, "approvals/inbox.html", context)


@require_safe
def history(request: PageRequest) -> HttpResponse:
    filters = HistoryFilter(request.GET)
    ended = filters.requests().exclude(status=RequestStatus.PENDING)
    newest_first = ended.select_related("decided_by").order_by("-decided_at")
    page = Paginator(newest_first, PAGE_SIZE).get_page(request.GET.get("page"))
    results = collect_results(list(page))
    rows = [(approval, results.get(approval.pk)) for approval in page]
    context = {"filters": filters, "page": page, "rows": rows}
    return render(request, "approvals/history.html", context)


@require_safe
def inbox_news(request: PageRequest) -> HttpResponse:
    """Update the shown rows in place. New requests are only counted."""
    filters = QueueFilter(request.GET)
    newest = max(_numbers(request.GET.get("newest", "")), default=0)
    context = {
        "filters": filters,
        "approvals": ApprovalRequest.objects.filter(pk__in=_numbers(request.GET.get("shown", ""))),
        "arrived": filters.requests().pending().filter(pk__gt=newest).count(),
    }
    return render(request, "approvals/inbox_news.html", context)


@require_safe
def count(request: PageRequest) -> HttpResponse:
    return render(request, "approvals/nav_count.html")


@require_POST
@role_required(Role.REVIEWER)
def decide_selected(request: PageRequest) -> HttpResponse:
    try:
        _decide_selected(request)
    except Invalid as invalid:
        messages.error(request, str(invalid))
    return redirect(reverse("approvals:inbox") + QueueFilter(request.GET).query)


def _decide_selected(request: PageRequest) -> None:
    form, ids = DecisionForm(request.POST), _numbers(" ".join(request.POST.getlist("selected")))
    selected = list(ApprovalRequest.objects.filter(pk__in=ids).in_review_order())
    if not selected or not form.is_valid():
        raise Invalid(_("Select some requests, and then approve or reject them."))
    actor, comment = request.user.actor, form.cleaned_data["comment"]
    if form.cleaned_data["decision"] == "reject":
        refusals = reject_requests(requests=selected, actor=actor, comment=comment)
        done = len(selected) - len(refusals)
        summary = ngettext("Rejected %(count)s request.", "Rejected %(count)s requests.", done)
    else:
        revisions = {
            each: max(_numbers(request.POST.get(f"revision-{each.pk}", "")), default=each.revision)
            for each in selected
        }
        refusals = approve_requests(revisions=revisions, actor=actor, comment=comment)
        done = len(selected) - len(refusals)
        summary = ngettext("Approved %(count)s request.", "Approved %(count)s requests.", done)
    if done:
        messages.success(request, summary % {"count": done})
    _report_left_out(request, refusals)


def _report_left_out(request: PageRequest, refusals: Refusals) -> None:
    """One message for each reason, which names every request that it applies to."""
    by_reason = defaultdict(list)
    for approval, refusal in refusals.items():
        subject = Truncator(reveal(approval.heading)).chars(40)
        by_reason[str(refusal)].append(f"#{approval.pk} {subject}")
    for reason, names in by_reason.items():
        message = _("Left out: %(requests)s. %(reason)s")
        messages.warning(request, message % {"requests": ", ".join(names), "reason": reason})


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,18}", text)[:PAGE_SIZE]]
