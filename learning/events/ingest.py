"""Where every event enters.

A `Report`, as sent, becomes a `CheckedEvent` in `read_report`. That is stored as an `Event`, and
added to every statistic in the same transaction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from django.db import transaction
from django.db.backends.utils import CursorWrapper

from kilearn_core.auth.actors import KeyActor
from kilearn_core.db.batching import chunks
from kilearn_core.db.sql import prepared_cursor
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Invalid
from learning.events.copies import join_copies
from learning.events.corrections import record_late_endings, record_late_outcomes
from learning.events.erasing import without_erased
from learning.events.skill_versions import resolve_versions
from learning.models import Event
from learning.models.events import EXPIRED
from learning.reports.parsing import COLUMNS, CheckedEvent, EventKey, read_report
from learning.stats.counts import Counts
from learning.stats.fixes import Fixes
from learning.stats.patterns import join_patterns
from learning.stats.sql import Upsert
from learning.stats.tallies import Tallies, claim_signatures

MAX_BATCH = 1000

_INSERT_EVENT = Upsert(Event, COLUMNS, key=["event_id", "project_id"], merge={})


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


@dataclass(slots=True)
class Delivery:
    """The reports of one request from an agent. They may name the skills that it used."""

    actor: KeyActor
    events: Sequence[object]
    receipt: Receipt | None = None  # Set once nothing is left to do for them.


def record_agent_events(*, actor: KeyActor, events: Sequence[object]) -> Receipt:
    """Store up to MAX_BATCH of an agent's reports."""
    [receipt] = record_deliveries([Delivery(actor, events)])
    return receipt


def record_deliveries(deliveries: Sequence[Delivery]) -> list[Receipt]:
    """Store them in one transaction, which costs much the same for one report as for several."""
    histories, erased = set(), {}
    for project_id in {each.actor.project_id for each in deliveries}:
        erased[project_id] = Erased.from_project(project_id)
        own = (each.events for each in deliveries if each.actor.project_id == project_id)
        histories |= resolve_versions(project_id=project_id, uses=chain.from_iterable(own))
    checks = [
        check_reports(actor.project_id, enumerate(events), actor.key_id, erased[actor.project_id])
        for actor, events in ((each.actor, each.events) for each in deliveries)
    ]
    receipts, repeated = [], []
    counts = _store([checked for checked, _ in checks])
    for delivery, (checked, rejected), accepted in zip(deliveries, checks, counts, strict=True):
        duplicates = len(delivery.events) - len(rejected) - accepted
        receipts.append(receipt := Receipt(accepted, duplicates, rejected))
        if receipt.duplicates:
            repeated.append((delivery, checked, receipt))
        else:
            delivery.receipt = receipt
    for delivery, checked, receipt in repeated:
        record_late_endings(checked)
        if uses := _uses_among(delivery.events, receipt.rejected):
            record_late_outcomes(actor=delivery.actor, reports=uses)
        delivery.receipt = receipt
    for history in histories:
        history.uses_recorded()
    return receipts


def _uses_among(events: Sequence[object], rejected: list[Rejection]) -> list[dict[str, Any]]:
    invalid = {rejection.index for rejection in rejected}
    return [
        sent
        for index, sent in enumerate(events)
        if index not in invalid
        and isinstance(sent, dict)
        and (sent.get("skill") or sent.get("reported_skill"))
    ]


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
        receipt.duplicates += len(batch) - len(rejected) - accepted
    return receipt


def check_reports(
    project_id: int,
    numbered: Iterable[tuple[int, object]],
    key_id: int | None = None,
    erased: Erased | None = None,
) -> tuple[list[CheckedEvent], list[Rejection]]:
    """What was erased is masked, or left out of both lists."""
    checked, rejected, erased = [], [], erased or Erased.from_project(project_id)
    for index, sent in numbered:
        if key_id and isinstance(sent, dict):  # Only an export may say that an event has expired.
            sent.pop(EXPIRED, None)
        try:
            # Read afresh for each, so that events without a time keep their order.
            now = datetime.now(UTC)
            checked.append(
                read_report(
                    erased.mask(sent), project_id=project_id, received_at=now, key_id=key_id
                )
            )
        except Invalid as invalid:
            rejected.append(Rejection(index, invalid.field, str(invalid)))
    return without_erased(checked) if erased.has_rows else checked, rejected


def store_events(checked: list[CheckedEvent]) -> int:
    """Store one project's events, and return how many were new."""
    [accepted] = _store([checked])
    if accepted < len(checked):
        record_late_endings(checked)
    return accepted


def _store(batches: list[list[CheckedEvent]]) -> list[int]:
    """Store the batches in one transaction, and return how many of each were new."""
    stored = join_copies(list(chain.from_iterable(batches)))
    new = {key: event for key, event in _first_of_each(batches).items() if key not in stored}
    # Other repeats are rare, so try them all. If any was there, undo and go on without it.
    while new:
        rows = [new[key].row() for key in sorted(new)]
        with transaction.atomic(), prepared_cursor() as cursor:
            if _INSERT_EVENT.run(cursor, rows) == len(rows):
                _update_statistics(cursor, list(new.values()))
                break
            transaction.set_rollback(True)
        new = _not_stored(new)
    return [sum(new.get(event.key) is event for event in batch) for batch in batches]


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
