"""Changes to stored events: an admin's data fixes, and late verdicts. The statistics follow."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.backends.utils import CursorWrapper

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from learning.jobs import recount_soon
from learning.models import Event, Outcome
from learning.reports.parsing import Entry, Fact, read_report
from learning.stats.recount import remove_events, reports_paused, rewrite_events


def read_correction(event: Event, changes: Mapping[str, Any]) -> Entry:
    """What the event would become under today's rules. Raises `Invalid`."""
    sent = {**event.as_report(), **changes, "event_id": event.event_id}
    return read_report(sent, project_id=event.project_id, received_at=event.received_at)


def correct_event(*, actor: Actor, event: Event, changes: Mapping[str, Any]) -> None:
    """`changes` are fields of the report. It is checked, redacted and classified again."""
    require_role(actor, Role.ADMIN)
    with reports_paused() as cursor:
        _rewrite(cursor, actor, event, changes)


def judge_use(*, actor: Actor, use: Event, verdict: Mapping[str, Any]) -> None:
    """Give an outcome to a skill's use that was reported as UNKNOWN. The first verdict stands."""
    with reports_paused() as cursor:
        if Event.objects.filter(pk=use.pk, outcome=Outcome.UNKNOWN).exists():
            _rewrite(cursor, actor, use, verdict)


def delete_events(*, actor: Actor, events: Iterable[Event]) -> None:
    require_role(actor, Role.ADMIN)
    with reports_paused() as cursor:
        doomed = list(Event.objects.filter(pk__in=[event.pk for event in events]))
        remove_events(cursor, [event.pk for event in doomed])
        for event in doomed:
            # None of its text: that may be the very thing that had to go.
            before = {"agent": event.agent, "outcome": event.outcome}
            record_audit(
                actor=actor,
                action="event.deleted",
                subject=event,
                project_id=event.project_id,
                before=before,
            )
        _recount_around(doomed)


def redate_events(*, actor: Actor, received_at: Mapping[int, datetime]) -> None:
    """Give events, by primary key, another time of arrival. None can have occurred after it."""
    with reports_paused() as cursor:
        events = list(Event.objects.filter(pk__in=received_at))
        for event in events:
            event.received_at = received_at[event.pk]
        entries = {event.pk: read_correction(event, {}) for event in events}
        rewrite_events(cursor, entries)
        record_audit(
            actor=actor, action="event.redated", subject="kilearn", after={"events": len(events)}
        )
        _recount_around([*events, *(entry.fact for entry in entries.values())])


def _rewrite(cursor: CursorWrapper, actor: Actor, event: Event, changes: Mapping[str, Any]) -> None:
    old = Event.objects.get(pk=event.pk)
    entry = read_correction(old, changes)
    rewrite_events(cursor, {old.pk: entry})
    event.refresh_from_db()
    before, after = old.as_report(), event.as_report()
    changed = [name for name in changes if before.get(name) != after.get(name)]
    record_audit(
        actor=actor,
        action="event.corrected",
        subject=old,
        project_id=old.project_id,
        after={"fields": sorted(changed)},  # Not their text, which may be what had to go.
    )
    _recount_around([old, entry.fact])


def _recount_around(events: Iterable[Event | Fact]) -> None:
    signatures, patterns = set(), set()
    for event in events:
        signatures.add(event.signature_id)
        if event.fix_signature_id:
            signatures.add(event.fix_signature_id)
        if event.pattern_id:
            patterns.add(event.pattern_id)
    recount_soon(signatures, patterns)
