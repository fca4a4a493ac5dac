"""Each pattern's own row: how often, how bad, first and last seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.backends.utils import CursorWrapper

from kilearn_core.search import fold
from learning.classification import message_fingerprint, pattern_title
from learning.models import Pattern
from learning.models.events import EXPIRED
from learning.reports.parsing import CheckedEvent, call_of, failure_text
from learning.reports.times import sql_time
from learning.stats.sql import Upsert, rows_by_id


def _take_new(column: str, when: str) -> str:
    return f"CASE WHEN {when} THEN excluded.{column} ELSE kept.{column} END"


# The earliest failure names the pattern, whenever it arrives.
_FROM_EARLIEST = ["first_seen", "title", "search_text", "message_fingerprint", "error_type"]
_MERGE = {
    "count": "kept.count + excluded.count",
    "severity": _take_new("severity", "excluded.severity > kept.severity"),
    "last_seen": _take_new("last_seen", "excluded.last_seen > kept.last_seen"),
}
# At one instant the text decides, in the order of code points as in Python.
_BY_CODE_POINT = 'COLLATE "C"' if connection.vendor == "postgresql" else ""
_NAMING = f"({{0}}.first_seen, {{0}}.error_type {_BY_CODE_POINT}, {{0}}.title {_BY_CODE_POINT})"
_EARLIER = f"{_NAMING.format('excluded')} < {_NAMING.format('kept')}"
_MERGE |= {column: _take_new(column, _EARLIER) for column in _FROM_EARLIEST}
_COLUMNS = ["id", "project_id", "rule_bucket", "rule_cause", "bucket", "root_cause", *_MERGE]
_ADD = Upsert(Pattern, _COLUMNS, key=["id"], merge=_MERGE)
_REPLACE = Upsert(
    Pattern, _COLUMNS, key=["id"], merge={column: f"excluded.{column}" for column in _MERGE}
)


@dataclass(slots=True)
class _Occurrences:
    earliest: CheckedEvent
    last_seen: datetime
    count: int = 0
    severity: int = 0

    def add(self, count: int, severity: int) -> None:
        self.count += count
        self.severity = max(self.severity, severity)

    def row(self) -> tuple[Any, ...]:
        first = self.earliest
        text = failure_text(first)
        title, expired = _title(first), first.details.get(EXPIRED) or {}
        return (
            *(first.pattern_id, first.project_id),
            *(first.bucket, first.cause) * 2,
            *(self.count, self.severity, sql_time(self.last_seen), sql_time(first.occurred_at)),
            title,
            fold(f"{title} {first.error_type}"),
            message_fingerprint(text) if text else expired.get("message_fingerprint", ""),
            first.error_type,
        )


def _title(failure: CheckedEvent) -> str:
    if expired := failure.details.get(EXPIRED):
        return str(expired["title"])
    text = failure_text(failure)
    return text and pattern_title(text, call_of(failure))


def _is_earlier(event: CheckedEvent, other: CheckedEvent) -> bool:
    if event.occurred_at != other.occurred_at:
        return event.occurred_at < other.occurred_at
    if event.error_type != other.error_type:
        return event.error_type < other.error_type
    return _title(event) < _title(other)


class Patterns:
    def __init__(self, *, from_scratch: bool = False) -> None:
        self.upsert = _REPLACE if from_scratch else _ADD
        self.seen: dict[int, _Occurrences] = {}

    def add(self, events: Iterable[CheckedEvent]) -> None:
        for event in events:
            if event.pattern_id is None:
                continue
            seen = self.seen.get(event.pattern_id)
            if seen is None:
                seen = self.seen[event.pattern_id] = _Occurrences(event, event.occurred_at)
            elif _is_earlier(event, seen.earliest):
                seen.earliest = event
            seen.add(1, event.severity)
            seen.last_seen = max(seen.last_seen, event.occurred_at)

    def save(self, cursor: CursorWrapper) -> None:
        self.upsert.run(cursor, [self.seen[pattern].row() for pattern in sorted(self.seen)])


def join_patterns(cursor: CursorWrapper, events: Iterable[CheckedEvent]) -> None:
    """Count failures in their patterns, and give them any bucket and cause a person assigned."""
    failures = [event for event in events if event.pattern_id is not None]
    if not failures:
        return
    patterns = Patterns()
    patterns.add(failures)
    patterns.save(cursor)
    select = "SELECT id, bucket, root_cause, is_assigned FROM learning_pattern"
    rows = rows_by_id(cursor, select, patterns.seen)
    stored = {pk: (bucket, cause, is_assigned) for pk, bucket, cause, is_assigned in rows}
    for failure in failures:
        failure.bucket, failure.cause, failure.is_assigned = stored[failure.pattern_id]
