"""The page that shows what is breaking."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kilearn_core.web.access import PageRequest
from learning.models import Outcome, Pattern
from learning.stats.trends import FailureStats, Totals, top5_coverages
from learning.views import figures
from learning.views.figures import pattern_rows
from learning.views.filters import Listing, Scope, ScopeForm, days_to_reach
from learning.views.ranking import Ranking, top_fives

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
    ranking, patterns, spans = Ranking(scope), Pattern.objects.all(), scope.spans(MAX_TREND_POINTS)
    coverage, previous_coverage, *by_span = top5_coverages(
        top_fives([scope, scope.previous, *spans])
    )
    coverages = dict(zip(spans, by_span, strict=True))
    unknown_trend, coverage_trend = figures.classification_trends(scope, coverages, this)
    shares = figures.shares_of(scope, this, previous)
    routine = [share for share in shares if share.is_routine]
    # A person resolved each regressed pattern, so it matters even if it is routine.
    notable = dict.fromkeys([Listing.TOP, Listing.NEW], patterns.without_routine())
    return {
        "previous": previous,
        "is_first_period": not previous.total.events,
        "failure_rate": _failure_rate(this.total),
        "previous_failure_rate": _failure_rate(previous.total),
        "coverage": coverage,
        "previous_coverage": previous_coverage,
        "chart": figures.cause_chart(scope, shares, this, previous),
        "unknown_trend": unknown_trend,
        "coverage_trend": coverage_trend,
        "causes": [share for share in shares if not share.is_routine],
        "largest_share": shares[0].failures,
        "routine_causes": routine,
        "routine_share": sum(share.failures for share in routine) / this.total.failures,
        "routine_patterns": routine
        and pattern_rows(ranking, Listing.TOP, patterns.routine(), stop=LISTED_ROUTINE),
        "failures_link": scope.link("learning:events", outcome=Outcome.FAILURE),
        "patterns": {
            listing.value: {
                "rows": pattern_rows(ranking, listing, notable.get(listing, patterns), stop=length),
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
