"""Masks a text in stored events, or removes them permanently. Each step is a short transaction."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from kilearn.coding_agents.tool_calls import is_unique_call_id
from kilearn_core.db.batching import chunks
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Invalid
from learning.advice.relay import hash_fix
from learning.events.corrections import fit_identifiers, read_in_place_of
from learning.events.rebuild import follow_moves
from learning.models import BannedFix, Event, ids
from learning.models.events import ErasedEvent
from learning.reports.parsing import CheckedEvent
from learning.stats.recount import (
    ids_to_recount,
    recount_in_steps,
    remove_events,
    reports_paused,
    rewrite_events,
)

EVENTS_PER_STEP = 250


@dataclass
class EventEraser:
    """Call `recount` at the end: a recount after each step would read the same events again."""

    signature_ids: set[int] = field(default_factory=set)
    pattern_ids: set[int] = field(default_factory=set)

    def remove(self, pks: Iterable[int]) -> None:
        for some in chunks(pks, EVENTS_PER_STEP):
            with reports_paused() as cursor:
                events = list(Event.objects.filter(pk__in=some).defer("details", "action_trace"))
                marks = [
                    ErasedEvent(pk=mark, project_id=event.project_id)
                    for event in events
                    for mark in _marks_of(event)
                ]
                ErasedEvent.objects.bulk_create(marks, ignore_conflicts=True)
                remove_events(cursor, some)
            self._note(events)

    def mask(self, pks: Iterable[int], erased: Erased) -> None:
        for some in chunks(pks, EVENTS_PER_STEP):
            with reports_paused() as cursor:
                events = list(Event.objects.filter(pk__in=some).select_related("pattern"))
                masked = {event.pk: new for event in events if (new := _masked(event, erased))}
                unreadable = [event.pk for event in events if event.pk not in masked]
                rewrite_events(cursor, masked)
                remove_events(cursor, unreadable)
                pairs = [(event, masked[event.pk]) for event in events if event.pk in masked]
                follow_moves(cursor, pairs)
                for fixes in {(old.project_id, old.fix, new.fix) for old, new in pairs}:
                    _pass_on_ban(*fixes)
            self._note([*events, *masked.values()])

    def recount(self) -> None:
        recount_in_steps(self.signature_ids, self.pattern_ids)

    def _note(self, events: Collection[Event | CheckedEvent]) -> None:
        signature_ids, pattern_ids = ids_to_recount(events)
        self.signature_ids |= signature_ids
        self.pattern_ids |= pattern_ids


def without_erased(events: Sequence[CheckedEvent]) -> list[CheckedEvent]:
    marks = [mark for event in events for mark in _marks_of(event)]
    erased = ErasedEvent.objects.in_bulk(marks).keys()
    return [event for event in events if erased.isdisjoint(_marks_of(event))]


def _marks_of(event: Event | CheckedEvent) -> list[int]:
    """A branch of a session repeats its calls under other event ids."""
    names = [f"event\0{event.event_id}"]
    if event.call_id and is_unique_call_id(event.call_id):
        names.append(f"call\0{event.agent}\0{event.call_id}")
    return [ids.hashed_id(f"{event.project_id}\0{name}") for name in names]


def _masked(event: Event, erased: Erased) -> CheckedEvent | None:
    """None if it is no valid report with the mask in it."""
    report = erased.mask(event.as_report())
    fit_identifiers(report)
    twins = Event.objects.filter(project=event.project_id, event_id=report["event_id"])
    if report["event_id"] != event.event_id and twins.exists():
        report["event_id"] = f"erased-{event.pk}"
    try:
        return read_in_place_of(event, report)
    except Invalid:
        return None


def _pass_on_ban(project_id: int, old: str, new: str) -> None:
    """A ban names its fix by a hash, which the mask changes."""
    bans = BannedFix.objects.filter(project=project_id)
    if old != new and bans.filter(fix_hash=hash_fix(old)).exists():
        bans.get_or_create(project_id=project_id, fix_hash=hash_fix(new))
