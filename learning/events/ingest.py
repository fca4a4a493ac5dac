"""Stores reported events, and brings every statistic up to date in the same transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

from kilearn_core.db.batching import Pooled, chunks
from kilearn_core.errors import Invalid
from learning.models import Event
from learning.reports.parsing import COLUMNS, Entry, Fact, Key, read_report
from learning.stats.counts import Counts
from learning.stats.fixes import Fixes
from learning.stats.patterns import join_patterns
from learning.stats.sql import upsert_sql
from learning.stats.tallies import Tallies, claim_signatures

MAX_BATCH = 1000

_INSERT_EVENT = upsert_sql(Event, COLUMNS, key=["event_id", "project_id"], merge={})


@dataclass(frozen=True, slots=True)
class Rejection:
    index: int
    field: str
    message: str


@dataclass(slots=True)
class Receipt:
    accepted: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = field(default_factory=list)


def record_events(*, project_id: int, events: Iterable[object], dry_run: bool = False) -> Receipt:
    """Store events, given as the API takes them. A bad one is named, and the rest are stored.

    Any number may be streamed through: each MAX_BATCH of them is one transaction.
    """
    receipt = Receipt()
    for batch in chunks(enumerate(events), MAX_BATCH):
        entries = []
        for index, sent in batch:
            try:
                # Read afresh for each, so that events without a time keep their order.
                now = datetime.now(UTC)
                entries.append(read_report(sent, project_id=project_id, received_at=now))
            except Invalid as invalid:
                receipt.rejected.append(Rejection(index, invalid.field, str(invalid)))
        if dry_run:
            accepted = len(_unknown(_first_of_each([entries])))
        elif connection.in_atomic_block:  # They must commit with the caller's transaction.
            [accepted] = _store([entries])
        else:
            accepted = _store_with_others(entries)
        receipt.accepted += accepted
        receipt.duplicates += len(entries) - accepted
    return receipt


def _store(batches: list[list[Entry]]) -> list[int]:
    """Store the batches in one transaction, and return how many of each were new."""
    new = _first_of_each(batches)
    # Repeats are rare, so try them all first. If any was there, undo and go on without it.
    while new:
        rows = [new[key].row() for key in sorted(new)]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(_INSERT_EVENT, rows)
            if cursor.rowcount == len(rows):
                _summarise(cursor, [entry.fact for entry in new.values()])
                break
            transaction.set_rollback(True)
        new = _unknown(new)
    return [sum(new.get(entry.key) is entry for entry in batch) for batch in batches]


# Writers take turns, and a transaction costs much the same for one event as for four.
_store_with_others = Pooled(_store)


def _first_of_each(batches: list[list[Entry]]) -> dict[Key, Entry]:
    entries: dict[Key, Entry] = {}
    for entry in chain.from_iterable(batches):
        entries.setdefault(entry.key, entry)
    return entries


def _unknown(entries: dict[Key, Entry]) -> dict[Key, Entry]:
    stored = Event.objects.filter(event_id__in={event_id for event_id, _ in entries})
    known = set(stored.values_list("event_id", "project_id"))
    return {key: entry for key, entry in entries.items() if key not in known}


def _summarise(cursor: CursorWrapper, facts: Sequence[Fact]) -> None:
    claim_signatures(cursor, facts)
    join_patterns(cursor, facts)
    tallies, fixes, counts = Tallies(), Fixes(), Counts()
    tallies.add(facts, to_stored=cursor)
    tallies.save(cursor)
    fixes.add(facts)
    fixes.save(cursor, arrivals=facts)
    counts.add(facts)
    counts.save(cursor)
