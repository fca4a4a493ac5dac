"""The page that shows what is breaking."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kilearn_core.web.access import PageRequest
from learning.models import DailyCount, Outcome, Pattern
from learning.stats.trends import FailureStats, Totals, top5_coverage
from learning.views import figures
from learning.views.figures import PatternLists
from learning.views.filters import Listing, Scope, ScopeForm, days_to_reach

LISTED = {Listing.TOP: 8, Listing.NEW: 4, Listing.REGRESSED: 4}


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    form = ScopeForm(request.GET)
    stats = form.scope.stats()
    context = _figures(form.scope, stats) if stats.total.failures else _empty_period(form.scope)
    return render(request, "learning/failures.html", {"form": form, "this": stats, **context})


def _figures(scope: Scope, this: FailureStats) -> dict[str, Any]:
    previous = scope.previous.stats()
    unknown_trend, coverage_trend = figures.classification_trends(scope, this)
    lists = PatternLists(scope, Pattern.objects.all())
    return {
        "previous": previous,
        "failure_rate": _failure_rate(this.total),
        "previous_failure_rate": _failure_rate(previous.total),
        "coverage": top5_coverage(lists.ranked),
        "previous_coverage": top5_coverage(scope.previous.ranked_patterns()),
        "chart": figures.bucket_chart(scope, this, previous),
        "unknown_trend": unknown_trend,
        "coverage_trend": coverage_trend,
        "buckets": figures.bucket_shares(scope, this, previous),
        "causes": figures.unknown_causes(scope, this, previous),
        "failures_link": scope.link("learning:events", outcome=Outcome.FAILURE),
        "patterns": {
            listing.value: {
                "rows": lists.rows(listing, stop=length),
                "link": scope.link("learning:patterns", show=listing),
            }
            for listing, length in LISTED.items()
        },
    }


def _empty_period(scope: Scope) -> dict[str, Any]:
    """Points to older failures, such as those of logs that were just imported."""
    older = DailyCount.objects.filter(outcome=Outcome.FAILURE, day__lt=scope.first, count__gt=0)
    if scope.project_id:
        older = older.filter(project=scope.project_id)
    if scope.agent:
        older = older.filter(agent=scope.agent)
    latest = older.order_by("-day").values_list("day", flat=True).first()
    return {"latest_failure": latest, "days_to_reach": latest and days_to_reach(latest)}


def _failure_rate(totals: Totals) -> float | None:
    return totals.failures / totals.events if totals.events else None
