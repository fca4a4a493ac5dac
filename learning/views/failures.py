"""The page that shows what is breaking."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kilearn_core.web.access import PageRequest
from learning.models import Outcome, Pattern
from learning.stats.trends import FailureStats, Totals, top5_coverage
from learning.views import figures
from learning.views.figures import PatternLists
from learning.views.filters import Listing, Scope, ScopeForm, days_to_reach

LISTED = {Listing.TOP: 10, Listing.NEW: 4, Listing.REGRESSED: 4}
LISTED_ROUTINE = 4
MAX_TREND_POINTS = 10


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    form = ScopeForm(request.GET)
    stats = form.scope.stats()
    if latest := None if stats.total.failures else form.moved_to_latest_failures():
        form, stats = latest, latest.scope.stats()
    shown = _figures(form.scope, stats) if stats.total.failures else _empty_period(form.scope)
    context = {"form": form, "this": stats, "shows_latest": bool(latest), **shown}
    return render(request, "learning/failures.html", context)


def _figures(scope: Scope, this: FailureStats) -> dict[str, Any]:
    previous = scope.previous.stats()
    lists = PatternLists(scope, Pattern.objects.all(), max_spans=MAX_TREND_POINTS)
    unknown_trend, coverage_trend = figures.classification_trends(lists, this)
    shares = figures.shares_of(scope, this, previous)
    routine = [share for share in shares if share.is_routine]
    # A person resolved each regressed pattern, so it matters even if it is routine.
    notable = dict.fromkeys([Listing.TOP, Listing.NEW], Pattern.objects.all().without_routine())
    return {
        "previous": previous,
        "is_first_period": not previous.total.events,
        "failure_rate": _failure_rate(this.total),
        "previous_failure_rate": _failure_rate(previous.total),
        "coverage": top5_coverage(lists.ranked),
        "previous_coverage": top5_coverage(scope.previous.ranked_patterns()),
        "chart": figures.cause_chart(scope, shares, this, previous),
        "unknown_trend": unknown_trend,
        "coverage_trend": coverage_trend,
        "causes": [share for share in shares if not share.is_routine],
        "largest_share": shares[0].failures,
        "routine_causes": routine,
        "routine_share": sum(share.failures for share in routine) / this.total.failures,
        "routine_patterns": routine
        and lists.rows(Listing.TOP, stop=LISTED_ROUTINE, among=Pattern.objects.all().routine()),
        "failures_link": scope.link("learning:events", outcome=Outcome.FAILURE),
        "patterns": {
            listing.value: {
                "rows": lists.rows(listing, stop=length, among=notable.get(listing)),
                "link": scope.link("learning:patterns", show=listing),
            }
            for listing, length in LISTED.items()
        },
    }


def _empty_period(scope: Scope) -> dict[str, Any]:
    latest = next(iter(scope.latest_failure_days()), None)
    return {"latest_failure": latest, "days_to_reach": latest and days_to_reach(latest)}


def _failure_rate(totals: Totals) -> float | None:
    return totals.failures / totals.events if totals.events else None
