"""Where every event enters.

A `Report`, as sent, becomes a `CheckedEvent` in `read_report`. That is stored as an `Event`, and
added to every statistic in the same transaction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

from kilearn_core.auth.actors import KeyActor
from kilearn_core.db.batching import Pooled, chunks
from kilearn_core.errors import Invalid
from learning.events.copies import join_copies
from learning.events.corrections import record_late_endings, record_late_outcomes
from learning.events.skill_versions import resolve_versions
from learning.models import Event
from learning.reports.parsing import COLUMNS, CheckedEvent, EventKey, read_report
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


def record_agent_events(*, actor: KeyActor, events: Sequence[object]) -> Receipt:
    """As `record_events`, for an agent's own reports, which may name the skills that it used."""
    uses = {
        index: sent
        for index, sent in enumerate(events)
        if isinstance(sent, dict) and sent.get("skill")
    }
    histories = resolve_versions(project_id=actor.project_id, uses=uses.values())
    receipt = record_events(project_id=actor.project_id, key_id=actor.key_id, events=events)
    if uses and receipt.duplicates:
        for rejection in receipt.rejected:
            uses.pop(rejection.index, None)
        record_late_outcomes(actor=actor, reports=list(uses.values()))
    for history in histories:
        history.uses_recorded()
    return receipt


def record_events(
    *, project_id: int, events: Iterable[object], key_id: int | None = None, dry_run: bool = False
) -> Receipt:
    """Store events, given as the API takes them. A bad report is named, and the rest are stored.

    Any number may be streamed through: each MAX_BATCH of them is one transaction.
    """
    receipt = Receipt()
    for batch in chunks(enumerate(events), MAX_BATCH):
        checked, rejected = check_reports(project_id, batch, key_id)
        receipt.rejected += rejected
        if dry_run:
            join_copies(checked)
            accepted = len(_not_stored(_first_of_each([checked])))
        else:
            accepted = store_events(checked)
        receipt.accepted += accepted
        receipt.duplicates += len(checked) - accepted
    return receipt


def check_reports(
    project_id: int, numbered: Iterable[tuple[int, object]], key_id: int | None = None
) -> tuple[list[CheckedEvent], list[Rejection]]:
    checked, rejected = [], []
    for index, sent in numbered:
        try:
            # Read afresh for each, so that events without a time keep their order.
            now = datetime.now(UTC)
            checked.append(read_report(sent, project_id=project_id, received_at=now, key_id=key_id))
        except Invalid as invalid:
            rejected.append(Rejection(index, invalid.field, str(invalid)))
    return checked, rejected


def store_events(checked: list[CheckedEvent]) -> int:
    """Store one project's events, and return how many were new."""
    join_copies(checked)
    if connection.in_atomic_block:  # They must commit with the caller's transaction.
        [accepted] = _store([checked])
    else:
        accepted = _store_with_others(checked)
    if accepted < len(checked):
        record_late_endings(checked)
    return accepted


def _store(batches: list[list[CheckedEvent]]) -> list[int]:
    """Store the batches in one transaction, and return how many of each were new."""
    new = _first_of_each(batches)
    # Repeats are rare, so try them all first. If any was there, undo and go on without it.
    while new:
        rows = [new[key].row() for key in sorted(new)]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(_INSERT_EVENT, rows)
            if cursor.rowcount == len(rows):
                _update_statistics(cursor, list(new.values()))
                break
            transaction.set_rollback(True)
        new = _not_stored(new)
    return [sum(new.get(event.key) is event for event in batch) for batch in batches]


# Writers take turns, and a transaction costs much the same for one event as for four.
_store_with_others = Pooled(_store)


def _first_of_each(batches: list[list[CheckedEvent]]) -> dict[EventKey, CheckedEvent]:
    checked: dict[EventKey, CheckedEvent] = {}
    for event in chain.from_iterable(batches):
        checked.setdefault(event.key, event)
    return checked


def _not_stored(checked: dict[EventKey, CheckedEvent]) -> dict[EventKey, CheckedEvent]:
    stored = Event.objects.filter(event_id__in={event_id for event_id, _ in checked})
    known = set(stored.values_list("event_id", "project_id"))
    return {key: event for key, event in checked.items() if key not in known}


def _update_statistics(cursor: CursorWrapper, events: Sequence[CheckedEvent]) -> None:
    claim_signatures(cursor, events)
    join_patterns(cursor, events)
    tallies, fixes, counts = Tallies(), Fixes(), Counts()
    tallies.add(events, to_stored=cursor)
    tallies.save(cursor)
    fixes.add(events)
    fixes.save(cursor, arrivals=events)
    counts.add(events)
    counts.save(cursor)
