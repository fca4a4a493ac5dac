"""Failure trends over a period, from the daily counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any

from django.utils import timezone

from kilearn_core.auth.scoping import scoped_actor
from kilearn_core.db.sql import Row, fetch_all, placeholders
from learning.classification import Bucket, is_low_information
from learning.models import ALL_AGENTS, Outcome

MAX_DAYS = 3650


def day_of(moment: datetime) -> date:
    """Counts, filters and pages share one zone: `KILEARN_TIME_ZONE`."""
    return moment.astimezone(timezone.get_default_timezone()).date()


def today() -> date:
    return day_of(timezone.now())


def first_of_last(days: int) -> date:
    """The first of the last `days` days, today included."""
    return today() - timedelta(days=days - 1)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_default_timezone()).astimezone(UTC)


TOP_PATTERNS = 5
ALL_PATTERNS = 2**62

_COUNT_EVENTS = """
    SELECT day, outcome, bucket, root_cause, SUM(count) FROM learning_dailycount
    WHERE day BETWEEN %s AND %s {} GROUP BY day, outcome, bucket, root_cause
"""
_RANK_PATTERNS = """
    SELECT pattern_id, SUM(count) AS failures FROM learning_patternday
    WHERE day BETWEEN %s AND %s {} GROUP BY pattern_id ORDER BY failures DESC, pattern_id LIMIT %s
"""
_COUNT_IN_BRANCHES = """
    SELECT day, outcome, COALESCE(bucket, ''), COALESCE(root_cause, ''), SUM(events) FROM (
        SELECT day, outcome, pattern_id, SUM(count) AS events FROM learning_branchday
        WHERE day BETWEEN %s AND %s {} GROUP BY day, outcome, pattern_id
    ) days LEFT JOIN learning_pattern ON id = pattern_id GROUP BY day, outcome, bucket, root_cause
"""
_RANK_IN_BRANCHES = _RANK_PATTERNS.replace("patternday", "branchday").replace(
    "{}", "AND outcome = 'FAILURE' {}"
)
_CONDITIONS = {"person_id": "key_id IN (SELECT id FROM kilearn_core_apikey WHERE person_id = %s)"}
_READ_CAUSES = "SELECT id, bucket, root_cause FROM learning_pattern WHERE id IN ({})"

_BUCKETS, _OUTCOMES = Bucket.values, Outcome.values


@dataclass(slots=True)
class Totals:
    events: int = 0
    failures: int = 0
    low_information: int = 0
    buckets: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_BUCKETS, 0))

    def add(self, bucket: str, root_cause: str, count: int) -> None:
        self.events += count
        if bucket:
            self.failures += count
            self.buckets[bucket] += count
            if is_low_information(bucket=bucket, root_cause=root_cause):
                self.low_information += count

    @classmethod
    def of(cls, parts: Sequence["Totals"]) -> "Totals":
        return cls(
            sum(part.events for part in parts),
            sum(part.failures for part in parts),
            sum(part.low_information for part in parts),
            {bucket: sum(part.buckets[bucket] for part in parts) for bucket in _BUCKETS},
        )

    @property
    def unknown_ratio(self) -> float | None:
        """The share of failures that have neither a bucket nor a cause."""
        return self.low_information / self.failures if self.failures else None


@dataclass(slots=True)
class FailureStats:
    total: Totals
    daily: dict[date, Totals]
    outcomes: dict[str, int]
    causes: Counter[tuple[str, str]]  # By (bucket, root cause).
    daily_causes: Counter[tuple[date, str, str]] = field(default_factory=Counter)


def failure_stats(
    *,
    first: date,
    last: date,
    project_id: int | None = None,
    agent: str = ALL_AGENTS,
    repository: str = "",
    branch: str = "",
    key_id: int | None = None,
    person_id: int | None = None,
) -> FailureStats:
    daily = {first + timedelta(days=n): Totals() for n in range((last - first).days + 1)}
    stats = FailureStats(Totals(), daily, dict.fromkeys(_OUTCOMES, 0), Counter())
    narrow = _given(repository=repository, branch=branch, key_id=key_id, person_id=person_id)
    sql = _COUNT_IN_BRANCHES if narrow else _COUNT_EVENTS
    named = _given(agent=agent) | narrow
    rows = _count(sql, first, last, project_id=project_id, **named)
    for day, outcome, bucket, root_cause, count in rows:
        stats.total.add(bucket, root_cause, count := int(count))
        daily[day].add(bucket, root_cause, count)
        stats.outcomes[outcome] += count
        if bucket:
            stats.causes[bucket, root_cause] += count
            stats.daily_causes[day, bucket, root_cause] += count
    return stats


def rank_patterns(
    *,
    first: date,
    last: date,
    project_id: int | None = None,
    agent: str = ALL_AGENTS,
    repository: str = "",
    branch: str = "",
    key_id: int | None = None,
    person_id: int | None = None,
    limit: int = TOP_PATTERNS,
    among: Sequence[int] | None = None,
) -> dict[int, int]:
    """Failures by pattern id, most first. Without `among`, it reads the whole period."""
    sql, named = _RANK_PATTERNS, {"agent": agent}
    if narrow := _given(repository=repository, branch=branch, key_id=key_id, person_id=person_id):
        sql, named = _RANK_IN_BRANCHES, _given(agent=agent) | narrow
    rows = _count(sql, first, last, limit, project_id=project_id, among=among, **named)
    return {pk: int(failures) for pk, failures in rows}


def top5_coverage(ranked: Mapping[int, int]) -> float | None:
    """Of the top five patterns' failures, the share that is understood."""
    return top5_coverages([ranked])[0]


def top5_coverages(rankings: Sequence[Mapping[int, int]]) -> list[float | None]:
    ids = list({pk for ranked in rankings for pk in islice(ranked, TOP_PATTERNS)})
    rows = fetch_all(_READ_CAUSES.format(placeholders(len(ids))), ids) if ids else []
    coverages = []
    for ranked in rankings:
        top, own = Totals(), set(islice(ranked, TOP_PATTERNS))
        for pk, bucket, root_cause in rows:
            if pk in own:
                top.add(bucket, root_cause, ranked[pk])
        coverages.append(None if top.unknown_ratio is None else 1 - top.unknown_ratio)
    return coverages


def _given(**names: Any) -> dict[str, Any]:
    return {column: name for column, name in names.items() if name}


def _count(
    sql: str,
    first: date,
    last: date,
    *later: int,
    among: Sequence[int] | None = None,
    **filters: Any,
) -> list[Row]:
    given = {column: value for column, value in filters.items() if value is not None}
    conditions = "".join(f" AND {_CONDITIONS.get(column) or f'{column} = %s'}" for column in given)
    params = [first.isoformat(), last.isoformat(), *given.values()]
    actor = scoped_actor()
    for column, ids in (
        ("project_id", actor.project_ids if actor else None),
        ("pattern_id", among),
    ):
        if ids is None:
            continue
        if not ids:
            return []
        conditions += f" AND {column} IN ({placeholders(len(ids))})"
        params += ids
    return fetch_all(sql.format(conditions), [*params, *later])
