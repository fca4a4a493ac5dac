"""A period's figures as lists and charts, read from the daily counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple, TypeVar

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.urls import reverse
from django.utils.translation import gettext as _

from kilearn_core.web.charts import Chart, ChartMarker, Series
from learning.classification import ROUTINE_CAUSES, Bucket
from learning.models import Outcome, Pattern, PatternStatus, Signature, Tally, TallyKind
from learning.models.patterns import PatternQuerySet
from learning.stats.trends import (
    ALL_PATTERNS,
    FailureStats,
    Totals,
    day_of,
    start_of,
    top5_coverages,
)
from learning.views.filters import NO_CAUSE, Listing, Scope
from learning.views.kinds import CAUSE_COLOURS, OTHER, kind_of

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


class PatternLists:
    """Ranks the period's patterns once, however many lists a page draws from them."""

    def __init__(self, scope: Scope, patterns: PatternQuerySet, *, max_spans: int = 1) -> None:
        self.scope, self.patterns, self.spans = scope, patterns, scope.spans(max_spans)

    def rows(
        self, listing: str, *, start: int = 0, stop: int, among: PatternQuerySet | None = None
    ) -> list[PatternRow]:
        patterns = self.patterns if among is None else self.patterns & among
        if listing in (Listing.RESOLVED, Listing.MUTED):
            ids = list(_of_any_period(self.scope, patterns.with_status(listing))[start:stop])
        elif listing == Listing.ALL:
            latest = _of_any_period(self.scope, patterns)
            ids = sorted(latest, key=lambda pk: -self.ranked.get(pk, 0))[start:stop]
        else:
            wanted = set(_narrow(self.scope, listing, patterns).values_list("pk", flat=True))
            ids = [pk for pk in self.ranked if pk in wanted][start:stop]
        return _describe(self.scope, ids)

    @cached_property
    def ranked_by_span(self) -> list[dict[int, int]]:
        return [span.ranked_patterns(ALL_PATTERNS) for span in self.spans]

    @cached_property
    def ranked(self) -> dict[int, int]:
        if len(self.spans) == 1:
            return self.ranked_by_span[0]
        failures: Counter[int] = Counter()
        for ranked in self.ranked_by_span:
            failures.update(ranked)
        by_id = sorted(failures)
        return {pk: failures[pk] for pk in sorted(by_id, key=failures.__getitem__, reverse=True)}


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


def _describe(scope: Scope, ids: list[int]) -> list[PatternRow]:
    patterns = Pattern.objects.select_related("project").in_bulk(ids)
    days = scope.pattern_days().filter(pattern__in=ids)
    earlier = scope.previous.pattern_days().filter(pattern__in=ids)
    previous = dict(earlier.values_list("pattern").annotate(Sum("count")))
    spans = scope.spans(MAX_SPARK_BARS)
    bar_of = {day: bar for bar, span in enumerate(spans) for day in span.dates()}
    history: dict[int, list[int]] = defaultdict(lambda: [0] * len(spans))
    for pk, day, count in days.values_list("pattern", "day", "count"):
        history[pk][bar_of[day]] += count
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

    def count(day: date, bucket: str, cause: str | None = None) -> int:
        if cause is None:
            return this.daily[day].buckets[bucket]
        return this.daily_causes[day, bucket, "" if cause == NO_CAUSE else cause]

    def bars(share: Share) -> Series:
        values = [sum(count(day, **share.filters) for day in span.dates()) for span in spans]
        links = [events_page + span.query(**share.filters) for span in spans]
        return Series(share.label[:MAX_LEGEND_CHARS], values, colour=share.colour, links=links)

    charted = [share for share in shares if share.colour != OTHER]
    series = [bars(share) for share in charted if not share.is_routine]
    routine = [bars(share) for share in charted if share.is_routine]
    rest = [
        sum(this.daily[day].failures for day in span.dates())
        - sum(each.values[place] or 0 for each in (*series, *routine))
        for place, span in enumerate(spans)
    ]
    if any(rest):
        series.append(Series(_("Other causes"), rest, colour=OTHER))
    series += routine
    if previous.total.events:
        before = [
            sum(previous.daily[day].failures for day in span.dates())
            for span in scope.previous.spans(MAX_BARS)
        ]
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
    counts = dict(days.values_list("day").annotate(Sum("count")))
    resolved = pattern.resolved_at
    return Chart(
        _("Failures"),
        [span.first for span in spans],
        [
            Series(
                _("Failures"),
                [sum(counts.get(day, 0) for day in span.dates()) for span in spans],
                colour=kind_of(pattern.bucket, pattern.root_cause).colour,
                links=[span.link("learning:events", pattern=pattern.pk) for span in spans],
            )
        ],
        marks=[ChartMarker(day_of(resolved), _("Resolved"))] if resolved else [],
        last_day=scope.last,
    )


def classification_trends(lists: PatternLists, this: FailureStats) -> tuple[Chart, Chart]:
    """The unknown ratio and the top-5 coverage. Each point has its own top five."""
    scope, spans = lists.scope, lists.spans
    totals = [Totals.of([this.daily[day] for day in span.dates()]) for span in spans]
    coverages = top5_coverages(lists.ranked_by_span)

    def trend(title: str, values: Sequence[float | None], view: str, **filters: str) -> Chart:
        line, periods = Series(title, values, style="line"), [span.first for span in spans]
        links = [span.link(view, **filters) for span in spans]
        return Chart(
            title, periods, [line], unit="ratio", links=links, compact=True, last_day=scope.last
        )

    ratios = [each.unknown_ratio for each in totals]
    return (
        trend(_("Unknown ratio"), ratios, "learning:events", bucket=Bucket.UNKNOWN, cause=NO_CAUSE),
        trend(_("Top-5 pattern coverage"), coverages, "learning:patterns"),
    )
