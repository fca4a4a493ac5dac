"""What moved between last week and this one, read from the daily counts."""

from dataclasses import dataclass
from datetime import date, timedelta
from heapq import nlargest
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum

from learning.models import (
    ALL_AGENTS,
    DailyCount,
    Outcome,
    Pattern,
    PatternDay,
    PatternStatus,
)
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import skill_days_since
from learning.stats.trends import first_of_last, start_of, today
from skills.models import Skill
from skills.views.usage import WEEK_DAYS

LISTED = 5
# Muted patterns are dropped after ranking, so more are ranked than are listed.
RANKED = 100
MIN_FAILURES_TO_RISE = 3
MIN_FAILURES_TO_FALL = 5
RISE, FALL = 2, 0.25


class WeekTotals(NamedTuple):
    events: int
    failures: int


@dataclass(frozen=True)
class Weeks:
    """The last seven days, and the seven before."""

    start: date
    this: WeekTotals
    last: WeekTotals

    @property
    def last_start(self) -> date:
        return self.start - timedelta(days=WEEK_DAYS)

    @property
    def traffic(self) -> float:
        """This week's events relative to last week's. Failures are expected to follow it."""
        return self.this.events / self.last.events if self.last.events else 1.0


@dataclass(frozen=True)
class PatternChange:
    pattern: Pattern
    last: int
    this: int
    is_new: bool


@dataclass(frozen=True)
class SkillDrop:
    skill: Skill
    last: UseCounts
    this: UseCounts


def read_weeks() -> Weeks:
    start = first_of_last(WEEK_DAYS)
    days = DailyCount.objects.filter(day__range=(first_of_last(2 * WEEK_DAYS), today()))
    sums = days.values_list("day").annotate(
        events=Sum("count"), failures=Sum("count", filter=Q(outcome=Outcome.FAILURE), default=0)
    )
    this = _total([counts for day, *counts in sums if day >= start])
    return Weeks(start, this, _total([counts for day, *counts in sums if day < start]))


def pattern_changes(weeks: Weeks) -> tuple[list[PatternChange], list[PatternChange]]:
    """The patterns that regressed, appeared or rose, and those that were resolved or fell."""
    days = PatternDay.objects.filter(agent=ALL_AGENTS, day__gte=weeks.last_start)
    sums = days.values_list("pattern").annotate(
        last=Sum("count", filter=Q(day__lt=weeks.start), default=0),
        this=Sum("count", filter=Q(day__gte=weeks.start), default=0),
    )
    counts = {pk: (last, this) for pk, last, this in sums}
    recent = Pattern.objects.filter(last_seen__gte=start_of(weeks.last_start))
    routine = set(recent.routine().values_list("pk", flat=True))
    rises, falls = {}, {}
    for pk, (last, this) in counts.items():
        if pk in routine:
            continue
        expected = last * weeks.traffic
        # The page shows both counts, so they must have moved the way that it says.
        if this > last and this >= max(MIN_FAILURES_TO_RISE, RISE * expected):
            rises[pk] = this - expected
        elif this < last and expected >= MIN_FAILURES_TO_FALL and this <= FALL * expected:
            falls[pk] = expected - this

    since = start_of(weeks.start)
    regressed = Pattern.objects.with_status(PatternStatus.REGRESSED).filter(last_seen__gte=since)
    resolved = Pattern.objects.with_status(PatternStatus.RESOLVED).filter(resolved_at__gte=since)
    worse = [*regressed.order_by("-last_seen")[:LISTED], *_ranked(rises, PatternStatus.OPEN)]
    better = [
        *resolved.order_by("-resolved_at")[:LISTED],
        *_ranked(falls, PatternStatus.OPEN, PatternStatus.RESOLVED),
    ]

    def describe(patterns: list[Pattern]) -> list[PatternChange]:
        return [
            PatternChange(pattern, *counts.get(pattern.pk, (0, 0)), pattern.first_seen >= since)
            for pattern in dict.fromkeys(patterns)
        ]

    return describe(worse), describe(better)


def frequent_patterns() -> QuerySet[Pattern]:
    """What a week with no news shows, such as any week after an import of old logs."""
    patterns = Pattern.objects.with_status(PatternStatus.OPEN).without_routine()
    return patterns.order_by("-count", "pk")[:LISTED]


def skill_drops(weeks: Weeks) -> list[SkillDrop]:
    """Skills that succeed less often than last week, by more than chance explains."""
    before, since = Q(day__lt=weeks.start), Q(day__gte=weeks.start)
    days = skill_days_since(weeks.last_start)
    sums = days.values_list("skill_name").annotate(
        last_uses=Sum("uses", filter=before, default=0),
        last_successes=Sum("successes", filter=before, default=0),
        this_uses=Sum("uses", filter=since, default=0),
        this_successes=Sum("successes", filter=since, default=0),
    )
    uses = {name: (UseCounts(*counts[:2]), UseCounts(*counts[2:])) for name, *counts in sums}
    drops = {name: drop for name, pair in uses.items() if (drop := _drop(*pair))}
    worst = nlargest(RANKED, drops, key=drops.__getitem__)
    skills = Skill.objects.offered().in_bulk(worst, field_name="name")
    return [SkillDrop(skills[name], *uses[name]) for name in worst if name in skills][:LISTED]


def _total(days: list[list[int]]) -> WeekTotals:
    return WeekTotals(sum(events for events, _ in days), sum(failures for _, failures in days))


def _drop(last: UseCounts, this: UseCounts) -> float:
    """The gap between the two intervals, or 0 if they overlap."""
    before, now = last.interval, this.interval
    return max(before[0] - now[1], 0) if before and now else 0


def _ranked(sizes: dict[int, float], *statuses: PatternStatus) -> list[Pattern]:
    largest = nlargest(RANKED, sizes, key=sizes.__getitem__)
    patterns = Pattern.objects.in_bulk(largest)
    found = (patterns[pk] for pk in largest if pk in patterns)
    return [pattern for pattern in found if pattern.status in statuses][:LISTED]
