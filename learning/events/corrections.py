"""Changes to stored events: an admin's data fixes, and late outcomes. The statistics follow."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.backends.utils import CursorWrapper

from kilearn.redaction import IDENTIFIERS
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, KeyActor, Role, require_role
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Invalid
from kilearn_core.text import storable
from learning.models import Event, Outcome
from learning.models.events import EXPIRED
from learning.reports.cleaning import cut_text
from learning.reports.parsing import CheckedEvent, read_report
from learning.stats.recount import (
    ids_to_recount,
    recount_soon,
    remove_events,
    reports_paused,
    rewrite_events,
)


def read_correction(event: Event, changes: Mapping[str, Any]) -> CheckedEvent:
    """What the event would become under today's rules. Raises `Invalid`."""
    sent = {**event.as_report(), **changes, "event_id": event.event_id}
    sent[EXPIRED] = event.details.get(EXPIRED) if sent["outcome"] == event.outcome else None
    if changes.get("error_message") or changes.get("intent"):  # It has details again.
        sent[EXPIRED] = None
    return read_in_place_of(event, sent)


def read_in_place_of(event: Event, report: dict[str, Any]) -> CheckedEvent:
    """As if the event's sender had sent this report then. Raises `Invalid`."""
    return read_report(
        report, project_id=event.project_id, received_at=event.received_at, key_id=event.key_id
    )


def fit_identifiers(report: dict[str, Any]) -> None:
    """After masking, since a mask may be longer than what it hides."""
    for name in IDENTIFIERS:
        report[name] = cut_text(report[name], getattr(Event, name).field.max_length)


def correct_event(*, actor: Actor, event: Event, changes: Mapping[str, Any]) -> None:
    """`changes` are fields of the report. It is checked, redacted and classified again."""
    require_role(actor, Role.ADMIN)
    with reports_paused() as cursor:
        _rewrite(cursor, actor, event, changes)


def record_late_outcomes(*, actor: KeyActor, reports: Sequence[dict[str, Any]]) -> None:
    """Give an outcome to each skill use that is stored as UNKNOWN under one of the reports' ids.

    So a use counts once, with its first outcome, in whichever order the reports arrive.
    """
    with_outcome = {
        storable(str(report.get("event_id"))): report
        for report in reversed(reports)
        if report["outcome"].strip().upper() != Outcome.UNKNOWN
    }
    waiting = Event.objects.filter(project=actor.project_id, outcome=Outcome.UNKNOWN)
    for use in waiting.filter(event_id__in=with_outcome):
        report = with_outcome[use.event_id]
        if "reported_skill" in use.details:  # It was not of that version, whatever exists by now.
            report = report | {"skill": use.details.get("skill")}
        elif not use.skill_name:
            continue
        with reports_paused() as cursor:
            if waiting.filter(pk=use.pk).exists():
                _rewrite(cursor, actor, use, report)


def record_late_endings(events: Sequence[CheckedEvent]) -> None:
    """Give an outcome to each tool call that was still running when it was stored as UNKNOWN."""
    ended = {
        event.event_id: event
        for event in reversed(events)
        if event.call_id and not event.skill_name and event.outcome != Outcome.UNKNOWN
    }
    if not ended:
        return
    waiting = Event.objects.filter(
        project=events[0].project_id, event_id__in=ended, outcome=Outcome.UNKNOWN, skill_name=""
    )
    if not waiting.exists():
        return
    with reports_paused() as cursor:
        calls = list(waiting)
        for call in calls:  # The ending may come from a branch of the session that made the call.
            ended[call.event_id].task_id = call.task_id
            ended[call.event_id].key_id = ended[call.event_id].key_id or call.key_id
        rewrite_events(cursor, {call.pk: ended[call.event_id] for call in calls})
        _recount_around([*calls, *(ended[call.event_id] for call in calls)])


def complete_event(*, actor: KeyActor, event: Event, report: Mapping[str, Any]) -> None:
    """Replace an event with a fuller report of the same thing, unless that report is invalid."""
    with suppress(Invalid), reports_paused() as cursor:
        _rewrite(cursor, actor, event, report)


def delete_events(*, actor: Actor, events: Iterable[Event]) -> None:
    require_role(actor, Role.ADMIN)
    with reports_paused() as cursor:
        deleted = list(Event.objects.filter(pk__in=[event.pk for event in events]))
        remove_events(cursor, [event.pk for event in deleted])
        for event in deleted:
            # None of its text: that may be the very thing that had to go.
            before = {"agent": event.agent, "outcome": event.outcome}
            record_audit(
                actor=actor,
                action="event.deleted",
                subject=event,
                project_id=event.project_id,
                before=before,
            )
        _recount_around(deleted)


def redate_events(*, actor: Actor, received_at: Mapping[int, datetime]) -> None:
    """Give events, by primary key, another time of arrival. None can have occurred after it."""
    with reports_paused() as cursor:
        events = list(Event.objects.filter(pk__in=received_at))
        for event in events:
            event.received_at = received_at[event.pk]
        corrected = {event.pk: read_correction(event, {}) for event in events}
        rewrite_events(cursor, corrected)
        record_audit(
            actor=actor, action="event.redated", subject="kilearn", after={"events": len(events)}
        )
        _recount_around([*events, *corrected.values()])


def _rewrite(cursor: CursorWrapper, actor: Actor, event: Event, changes: Mapping[str, Any]) -> None:
    old = Event.objects.get(pk=event.pk)
    corrected = read_correction(old, Erased.from_project(old.project_id).mask(dict(changes)))
    rewrite_events(cursor, {old.pk: corrected})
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
    _recount_around([old, corrected])


def _recount_around(events: Collection[Event | CheckedEvent]) -> None:
    recount_soon(*ids_to_recount(events))
