"""Credits each use of a fix to the failure that it answered.

A signature can fail in several ways. A use answers its own task's last failure there, if that is
recent and the task has not used the fix since. Any other use is a precaution against the failure
that brought the fix about: the signature's last one before the fix's first use. A fix that is
older than every failure goes to the signature's pattern while it has just one.

Credit depends on times alone, so an event that arrives late has the uses after it credited again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.backends.utils import CursorWrapper

from kilearn_core.db.sql import placeholders
from learning.models import Fix
from learning.models.ids import hashed_id
from learning.reports.parsing import CheckedEvent
from learning.reports.times import sql_time
from learning.stats.sql import Upsert, write_rows
from learning.stats.tallies import fix_named_by

REACH = timedelta(hours=1)
MAX_FAILURES_READ = 100

_ADD_TO_FIX = Upsert(
    Fix,
    ["id", "signature_id", "text", "worked", "first_used"],
    key=["id"],
    merge={
        "worked": "kept.worked + excluded.worked",
        "first_used": "CASE WHEN excluded.first_used < kept.first_used "
        "THEN excluded.first_used ELSE kept.first_used END",
    },
)
_ADD_USE = """
    INSERT INTO learning_fixuse (fix_id, signature_id, agent, task_id, used_at, looks_back_to)
    VALUES (%s, %s, %s, %s, %s, %s)
"""
_FIRST_FAILURE = """
    SELECT MIN(occurred_at) FROM learning_event WHERE signature_id = {} AND pattern_id IS NOT NULL
"""
_WITH_OPEN_CREDIT = f"""
    SELECT id FROM learning_signature signature WHERE id IN ({{}}) AND (
        EXISTS (SELECT 1 FROM learning_fixuse WHERE signature_id = signature.id AND used_at >= %s)
        OR (SELECT MIN(first_used) FROM learning_fix WHERE signature_id = signature.id)
            < ({_FIRST_FAILURE.format("signature.id")})
    )
"""  # noqa: S608
_CREDIT_FIXES = f"""
    UPDATE learning_fix AS fix SET pattern_id = COALESCE((
        SELECT pattern_id FROM learning_event
        WHERE signature_id = fix.signature_id AND pattern_id IS NOT NULL
            AND occurred_at <= fix.first_used
        ORDER BY occurred_at DESC, pattern_id DESC LIMIT 1
    ), (
        SELECT CASE WHEN MIN(pattern_id) = MAX(pattern_id) THEN MIN(pattern_id) END
        FROM learning_tally WHERE signature_id = fix.signature_id AND kind = 'pattern'
    )) WHERE signature_id = %s
        AND (first_used >= %s OR first_used < ({_FIRST_FAILURE.format("%s")}))
"""  # noqa: S608
_CREDIT_USES = f"""
    UPDATE learning_fixuse AS used SET pattern_id = (
        SELECT pattern_id FROM (
            SELECT pattern_id, occurred_at, task_id, agent FROM learning_event
            WHERE signature_id = used.signature_id AND pattern_id IS NOT NULL
                AND occurred_at BETWEEN used.looks_back_to AND used.used_at
            ORDER BY occurred_at DESC, pattern_id DESC, task_id DESC, agent DESC
            LIMIT {MAX_FAILURES_READ}
        ) failure
        WHERE task_id = used.task_id AND agent = used.agent AND NOT EXISTS (
            SELECT 1 FROM learning_fixuse earlier
            WHERE earlier.signature_id = used.signature_id
                AND earlier.used_at >= failure.occurred_at AND earlier.used_at < used.used_at
                AND earlier.fix_id = used.fix_id
                AND earlier.task_id = used.task_id AND earlier.agent = used.agent
        )
        ORDER BY occurred_at DESC, pattern_id DESC LIMIT 1
    ) WHERE signature_id = %s AND used_at BETWEEN %s AND %s
"""  # noqa: S608


class _FixUse(NamedTuple):
    signature: int
    text: str
    agent: str
    task_id: str
    at: datetime


class Fixes:
    """Call `save` after the events and tallies are stored, with their signatures locked."""

    def __init__(self) -> None:
        self.uses: list[_FixUse] = []

    def add(self, events: Iterable[CheckedEvent]) -> None:
        for event in events:
            if event.fix and event.outcome == "SUCCESS" and (text := fix_named_by(event)):
                signature = event.fix_signature_id or event.signature_id
                self.uses.append(
                    _FixUse(signature, text, event.agent, event.task_id, event.occurred_at)
                )

    def save(self, cursor: CursorWrapper, arrivals: Iterable[CheckedEvent] = ()) -> None:
        """A failure among `arrivals` may come before uses that are stored already."""
        changes: defaultdict[int, list[datetime]] = defaultdict(list)
        used_at: defaultdict[tuple[int, int, str], list[datetime]] = defaultdict(list)
        uses = []
        for signature, text, agent, task_id, at in self.uses:
            fix_id = hashed_id(f"{signature}\0{text}")
            used_at[fix_id, signature, text].append(at)
            uses.append((fix_id, signature, agent, task_id, sql_time(at), sql_time(at - REACH)))
            changes[signature].append(at)
        fixes = [(*fix, len(times), sql_time(min(times))) for fix, times in used_at.items()]
        _ADD_TO_FIX.run(cursor, fixes)
        write_rows(cursor, _ADD_USE, uses)
        for failure in _failures_that_move_credit(cursor, arrivals):
            changes[failure.signature_id].append(failure.occurred_at)
        since = [(each, sql_time(min(times)), each) for each, times in changes.items()]
        write_rows(cursor, _CREDIT_FIXES, since)
        spans = [(each, *span) for each, times in changes.items() for span in _reach_of(times)]
        write_rows(cursor, _CREDIT_USES, spans)


def _failures_that_move_credit(
    cursor: CursorWrapper, events: Iterable[CheckedEvent]
) -> list[CheckedEvent]:
    """The failures before a stored use, or under a fix that is older than every failure.

    Most are neither, and then this one read is all that they cost.
    """
    failures = [event for event in events if event.pattern_id is not None]
    if not failures:
        return []
    signatures = {failure.signature_id for failure in failures}
    earliest = sql_time(min(failure.occurred_at for failure in failures))
    cursor.execute(_WITH_OPEN_CREDIT.format(placeholders(len(signatures))), [*signatures, earliest])
    used = {signature for (signature,) in cursor.fetchall()}
    return [failure for failure in failures if failure.signature_id in used]


def _reach_of(times: list[datetime]) -> Iterator[tuple[str, str]]:
    """The spans whose uses can look back to any of these times, joined where they overlap."""
    start = last = min(times)
    for at in sorted(times):
        if at > last + REACH:
            yield sql_time(start), sql_time(last + REACH)
            start = at
        last = at
    yield sql_time(start), sql_time(last + REACH)
