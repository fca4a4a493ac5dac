"""A period's figures as lists and charts, read from the daily counts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from functools import cached_property
from typing import NamedTuple, TypeVar

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.utils.translation import gettext as _

from kilearn_core.web.charts import Chart, ChartMarker, Series
from learning.classification import Bucket
from learning.models import Outcome, Pattern, PatternDay, PatternStatus, Signature, Tally, TallyKind
from learning.models.patterns import PatternQuerySet
from learning.stats.trends import ALL_PATTERNS, FailureStats, Totals, start_of, top5_coverage
from learning.views.filters import NO_CAUSE, Listing, Scope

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


class PatternRow(NamedTuple):
    pattern: Pattern
    failures: int
    previous: int
    is_new: bool
    history: list[int]


class PatternLists:
    """Ranks the period's patterns once, however many lists a page draws from them."""

    def __init__(self, scope: Scope, patterns: PatternQuerySet) -> None:
        self.scope, self.patterns = scope, patterns

    def rows(self, listing: str, *, start: int = 0, stop: int) -> list[PatternRow]:
        if listing in (Listing.RESOLVED, Listing.MUTED):
            ids = list(
                _resolved_or_muted(self.scope, self.patterns.with_status(listing))[start:stop]
            )
        else:
            wanted = set(_narrow(self.scope, listing, self.patterns).values_list("pk", flat=True))
            ids = [pk for pk in self.ranked if pk in wanted][start:stop]
        return _describe(self.scope, ids)

    @cached_property
    def ranked(self) -> dict[int, int]:
        return self.scope.ranked_patterns(ALL_PATTERNS)


def _narrow(scope: Scope, listing: str, patterns: PatternQuerySet) -> PatternQuerySet:
    if listing == Listing.REGRESSED:
        return patterns.with_status(PatternStatus.REGRESSED)
    active = patterns.filter(is_muted=False).exclude(last_seen__lte=F("resolved_at"))
    return (
        active.filter(first_seen__gte=start_of(scope.first)) if listing == Listing.NEW else active
    )


def _resolved_or_muted(scope: Scope, patterns: PatternQuerySet) -> QuerySet[Pattern, int]:
    """These patterns have often stopped occurring, so the period does not limit them."""
    if scope.agent:
        hit = PatternDay.objects.filter(agent=scope.agent).values("pattern")
        patterns = patterns.filter(pk__in=hit)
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
MAX_TREND_POINTS = 10
MAX_CAUSES = 12


class Share(NamedTuple):
    """A bucket's or a cause's failures."""

    name: str
    failures: int
    previous: int
    link: str


def bucket_chart(scope: Scope, this: FailureStats, previous: FailureStats) -> Chart:
    spans = scope.spans(MAX_BARS)
    series = [
        Series(
            str(bucket.label),
            [sum(this.daily[day].buckets[bucket] for day in span.dates()) for span in spans],
            colour=bucket.value,
            links=[span.link("learning:events", bucket=bucket) for span in spans],
        )
        for bucket in Bucket
        if this.total.buckets[bucket]
    ]
    if previous.total.events:
        before = [
            sum(previous.daily[day].failures for day in span.dates())
            for span in scope.previous.spans(MAX_BARS)
        ]
        series.append(Series(_("Previous period"), before, colour="muted", style="comparison"))
    return Chart(
        _("Failures by bucket"),
        [span.first for span in spans],
        series,
        links=[span.link("learning:events", outcome=Outcome.FAILURE) for span in spans],
    )


def pattern_chart(scope: Scope, pattern: Pattern) -> Chart:
    spans = scope.spans(MAX_BARS)
    counts = dict(scope.pattern_days().filter(pattern=pattern).values_list("day", "count"))
    resolved = pattern.resolved_at
    return Chart(
        _("Failures"),
        [span.first for span in spans],
        [
            Series(
                _("Failures"),
                [sum(counts.get(day, 0) for day in span.dates()) for span in spans],
                colour=pattern.bucket,
                links=[span.link("learning:events", pattern=pattern.pk) for span in spans],
            )
        ],
        marks=[ChartMarker(resolved.astimezone(UTC).date(), _("Resolved"))] if resolved else [],
    )


def classification_trends(scope: Scope, this: FailureStats) -> tuple[Chart, Chart]:
    """The unknown ratio and the top-5 coverage. Each point has its own top five."""
    spans = scope.spans(MAX_TREND_POINTS)
    totals = [Totals.of([this.daily[day] for day in span.dates()]) for span in spans]
    coverages = [top5_coverage(span.ranked_patterns()) for span in spans]

    def trend(title: str, values: Sequence[float | None], view: str, **filters: str) -> Chart:
        line, periods = Series(title, values, style="line"), [span.first for span in spans]
        links = [span.link(view, **filters) for span in spans]
        return Chart(title, periods, [line], unit="ratio", links=links, compact=True)

    ratios = [each.unknown_ratio for each in totals]
    return (
        trend(_("Unknown ratio"), ratios, "learning:events", bucket=Bucket.UNKNOWN, cause=NO_CAUSE),
        trend(_("Top-5 pattern coverage"), coverages, "learning:patterns"),
    )


def bucket_shares(scope: Scope, this: FailureStats, previous: FailureStats) -> list[Share]:
    """Largest first, but `unknown` last, where its causes can follow it."""
    shares = [
        Share(name, count, previous.total.buckets[name], _patterns(scope, bucket=name))
        for name, count in this.total.buckets.items()
    ]
    return sorted(shares, key=lambda share: (share.name == Bucket.UNKNOWN, -share.failures))


def unknown_causes(scope: Scope, this: FailureStats, previous: FailureStats) -> list[Share]:
    """What the failures that fit no named bucket were. The name "" stands for no cause."""
    return [
        Share(
            cause,
            count,
            previous.causes[bucket, cause],
            _patterns(scope, bucket=bucket, cause=cause or NO_CAUSE),
        )
        for (bucket, cause), count in this.causes.most_common()
        if bucket == Bucket.UNKNOWN and count
    ][:MAX_CAUSES]


def _patterns(scope: Scope, **filters: str) -> str:
    return scope.link("learning:patterns", **filters)
