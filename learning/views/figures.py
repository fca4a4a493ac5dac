"""A period's figures as lists and charts, read from the daily counts."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.urls import reverse
from django.utils.translation import gettext as _

from kilearn_core.web.charts import Chart, ChartMarker, Series
from learning.classification import ROUTINE_CAUSES, Bucket
from learning.models import Outcome, Pattern, PatternStatus, Signature, Tally, TallyKind
from learning.models.patterns import PatternQuerySet
from learning.stats.trends import FailureStats, Totals, day_of, start_of
from learning.views.filters import NO_CAUSE, Listing, Scope
from learning.views.kinds import CAUSE_COLOURS, OTHER, kind_of
from learning.views.ranking import Ranking

MAX_LISTED = 10

Subject = TypeVar("Subject", Pattern, Signature)


def most_failing(model: type[Subject], tallies: QuerySet[Tally]) -> list[tuple[Subject, int]]:
    """The patterns that a signature met, or the signatures that a pattern hit, with how often."""
    field = model.__name__.lower()
    counted = tallies.filter(kind=TallyKind.PATTERN).values(field).annotate(n=Sum("failures"))
    most = model.objects.filter(pk__in=counted.order_by("-n", field).values(field)[:MAX_LISTED])
    times = Subquery(counted.filter(**{field: OuterRef("pk")}).values("n"))
    return [(each, each.times) for each in most.annotate(times=times).order_by("-times", "pk")]


MAX_SPARK_BARS = 30


class Similar(NamedTuple):
    """A search found the pattern by an error's shape, and in none of its failures."""

    failures_read: int | None  # None if all were read.
    full_search_link: str


class PatternRow(NamedTuple):
    pattern: Pattern
    failures: int
    previous: int
    is_new: bool
    history: list[int]
    similar: Similar | None = None


def pattern_rows(
    ranking: Ranking, listing: str, patterns: PatternQuerySet, *, start: int = 0, stop: int
) -> list[PatternRow]:
    scope = ranking.scope
    if listing in (Listing.RESOLVED, Listing.MUTED):
        ids = list(_of_any_period(scope, patterns.with_status(listing))[start:stop])
    elif listing == Listing.ALL:
        ids = ranking.sort(list(_of_any_period(scope, patterns)))[start:stop]
    else:
        ids = ranking.top(_narrow(scope, listing, patterns), stop)[start:]
    return _describe(scope, ids)


def _narrow(scope: Scope, listing: str, patterns: PatternQuerySet) -> PatternQuerySet:
    if listing == Listing.REGRESSED:
        return patterns.with_status(PatternStatus.REGRESSED)
    active = patterns.filter(is_muted=False).exclude(last_seen__lte=F("resolved_at"))
    return (
        active.filter(first_seen__gte=start_of(scope.first)) if listing == Listing.NEW else active
    )


def _of_any_period(scope: Scope, patterns: PatternQuerySet) -> QuerySet[Pattern, int]:
    """For the lists whose patterns have often stopped occurring."""
    if scope.agent or scope.reads_branch_days:
        patterns = patterns.filter(pk__in=scope.all_pattern_days().values("pattern"))
    return patterns.order_by("-last_seen", "pk").values_list("pk", flat=True)


def _sum_by_span(spans: Sequence[Scope], counts: Iterable[tuple[date, int]]) -> list[int]:
    firsts, sums = [span.first for span in spans], [0] * len(spans)
    for day, count in counts:
        sums[bisect(firsts, day) - 1] += count
    return sums


def _describe(scope: Scope, ids: list[int]) -> list[PatternRow]:
    patterns = Pattern.objects.select_related("project").in_bulk(ids)
    days = scope.pattern_days().filter(pattern__in=ids)
    earlier = scope.previous.pattern_days().filter(pattern__in=ids)
    previous = dict(earlier.values_list("pattern").annotate(Sum("count")))
    spans = scope.spans(MAX_SPARK_BARS)
    counts: dict[int, list[tuple[date, int]]] = defaultdict(list)
    for pk, day, count in days.values_list("pattern", "day", "count"):
        counts[pk].append((day, count))
    history = {pk: _sum_by_span(spans, counts[pk]) for pk in ids}
    since = start_of(scope.first)
    return [
        PatternRow(
            pattern,
            sum(history[pk]),
            previous.get(pk, 0),
            pattern.first_seen >= since,
            history[pk],
        )
        for pk in ids
        if (pattern := patterns.get(pk))
    ]


MAX_BARS = 92
MAX_CAUSES = 12
MAX_CHARTED_CAUSES = 7
MAX_LEGEND_CHARS = 40


class Share(NamedTuple):
    """The failures of a named bucket, or of one cause in the bucket `unknown`."""

    label: str
    colour: str
    filters: dict[str, str]
    failures: int
    previous: int
    link: str

    @property
    def is_routine(self) -> bool:
        return self.filters.get("cause") in ROUTINE_CAUSES


def shares_of(scope: Scope, this: FailureStats, previous: FailureStats) -> list[Share]:
    """Largest first. A main cause that has no colour of its own borrows one that is free."""
    now, before = _by_kind(this), _by_kind(previous)
    causes = [cause for (_bucket, cause), _count in now.most_common() if cause]
    main = causes[:MAX_CHARTED_CAUSES]
    free = (colour for cause, colour in CAUSE_COLOURS.items() if cause not in main)
    colours = {cause: CAUSE_COLOURS.get(cause) or next(free) for cause in main}
    shares = []
    for (bucket, cause), count in now.most_common():
        if not cause or cause in ROUTINE_CAUSES or cause in causes[:MAX_CAUSES]:
            label, colour = kind_of(bucket, cause)
            filters = {"bucket": bucket}
            if bucket == Bucket.UNKNOWN:
                filters["cause"] = cause or NO_CAUSE
            colour = colours.get(cause, OTHER) if cause else colour
            link = scope.link("learning:patterns", **filters)
            shares.append(Share(label, colour, filters, count, before[bucket, cause], link))
    return shares


def _by_kind(stats: FailureStats) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for (bucket, cause), count in stats.causes.items():
        counts[bucket, cause if bucket == Bucket.UNKNOWN else ""] += count
    return +counts


def cause_chart(
    scope: Scope, shares: Sequence[Share], this: FailureStats, previous: FailureStats
) -> Chart:
    """Routine failures stand on top, so that the others can be compared along the axis."""
    spans, events_page = scope.spans(MAX_BARS), reverse("learning:events")
    span_links = [events_page + span.query() for span in spans]

    def days_of(bucket: str, cause: str | None = None) -> Iterator[tuple[date, int]]:
        stored = "" if cause == NO_CAUSE else cause
        for (day, its_bucket, its_cause), count in this.daily_causes.items():
            if its_bucket == bucket and stored in (None, its_cause):
                yield day, count

    def failures_by_span(period: Scope, stats: FailureStats) -> list[int]:
        days = ((day, count) for (day, *_kind), count in stats.daily_causes.items())
        return _sum_by_span(period.spans(MAX_BARS), days)

    def bars(share: Share) -> Series:
        values = _sum_by_span(spans, days_of(**share.filters))
        filters = urlencode(share.filters)
        links = [f"{link}&{filters}" for link in span_links]
        return Series(share.label[:MAX_LEGEND_CHARS], values, colour=share.colour, links=links)

    charted = [share for share in shares if share.colour != OTHER]
    series = [bars(share) for share in charted if not share.is_routine]
    routine = [bars(share) for share in charted if share.is_routine]
    rest = [
        failures - sum(each.values[place] or 0 for each in (*series, *routine))
        for place, failures in enumerate(failures_by_span(scope, this))
    ]
    if any(rest):
        series.append(Series(_("Other causes"), rest, colour=OTHER))
    series += routine
    if previous.total.events:
        before = failures_by_span(scope.previous, previous)
        series.append(Series(_("Previous period"), before, colour="muted", style="comparison"))
    return Chart(
        _("Failures by cause"),
        [span.first for span in spans],
        series,
        links=[events_page + span.query(outcome=Outcome.FAILURE) for span in spans],
        last_day=scope.last,
    )


def pattern_chart(scope: Scope, pattern: Pattern) -> Chart:
    spans = scope.spans(MAX_BARS)
    days = scope.pattern_days().filter(pattern=pattern)
    resolved = pattern.resolved_at
    return Chart(
        _("Failures"),
        [span.first for span in spans],
        [
            Series(
                _("Failures"),
                _sum_by_span(spans, days.values_list("day").annotate(Sum("count"))),
                colour=kind_of(pattern.bucket, pattern.root_cause).colour,
                links=[span.link("learning:events", pattern=pattern.pk) for span in spans],
            )
        ],
        marks=[ChartMarker(day_of(resolved), _("Resolved"))] if resolved else [],
        last_day=scope.last,
    )


def classification_trends(
    scope: Scope, coverages: Mapping[Scope, float | None], this: FailureStats
) -> tuple[Chart, Chart]:
    """The unknown ratio and the top-5 coverage, with a point for each span in `coverages`."""
    spans = list(coverages)
    totals = [Totals.of([this.daily[day] for day in span.dates()]) for span in spans]

    def trend(title: str, values: Sequence[float | None], view: str, **filters: str) -> Chart:
        line, periods = Series(title, values, style="line"), [span.first for span in spans]
        links = [span.link(view, **filters) for span in spans]
        return Chart(
            title, periods, [line], unit="ratio", links=links, compact=True, last_day=scope.last
        )

    ratios = [each.unknown_ratio for each in totals]
    return (
        trend(_("Unknown ratio"), ratios, "learning:events", bucket=Bucket.UNKNOWN, cause=NO_CAUSE),
        trend(_("Top-5 pattern coverage"), list(coverages.values()), "learning:patterns"),
    )
