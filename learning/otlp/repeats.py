"""Counts an MCP call once when its spans come in different exports.

The agent's framework, the MCP client and the MCP server may each write a span for one call. The
first to arrive is stored.
"""

from datetime import timedelta
from typing import Any

from django.db.models.functions import Left

from kilearn_core.auth.actors import KeyActor
from kilearn_core.text import storable
from learning.events.corrections import complete_event
from learning.models import Event, ids
from learning.otlp.reports import MCP_TAGS
from learning.reports.times import parse_time

TRACE_ID_CHARS = 32
# An outer span ends at most this long after the one inside it.
MAX_DELAY = timedelta(minutes=1)

Report = dict[str, Any]


def without_stored_calls(actor: KeyActor, reports: list[Report]) -> list[Report]:
    calls = [
        each for each in reports if "tool" in each["tags"] and each["ts_start"] and each["ts_end"]
    ]
    if not calls:
        return reports
    stored: dict[tuple[str, str], list[Event]] = {}
    for event in _stored_around(actor.project_id, calls):
        stored.setdefault((event.event_id[:TRACE_ID_CHARS], event.signature_key), []).append(event)
    repeats = set()
    for call in calls:
        near = stored.get((call["event_id"][:TRACE_ID_CHARS], call["signature_key"]), [])
        if not (same := next((event for event in near if _is_same_call(event, call)), None)):
            continue
        repeats.add(call["event_id"])
        near.remove(same)
        if call.get("error_message") and not same.error_message:  # A server's span has no text.
            complete_event(actor=actor, event=same, report=call | {"tags": same.details["tags"]})
    return [report for report in reports if report["event_id"] not in repeats]


def _stored_around(project_id: int, calls: list[Report]) -> list[Event]:
    names = {(str(call["signature_key"]), str(call["intent_class"])) for call in calls}
    first, last = min(call["ts_start"] for call in calls), max(call["ts_end"] for call in calls)
    events = Event.objects.alias(trace=Left("event_id", TRACE_ID_CHARS)).filter(
        signature__in={ids.signature_id(project_id, *map(storable, name)) for name in names},
        occurred_at__range=(first, last + MAX_DELAY),
        trace__in={call["event_id"][:TRACE_ID_CHARS] for call in calls},
    )
    return list(events)


def _is_same_call(event: Event, call: Report) -> bool:
    """Spans of two layers, of which one lies inside the other."""
    layers = [
        set(MCP_TAGS.values()).intersection(each.get("tags") or ())
        for each in (event.details, call)
    ]
    start, end = parse_time(event.details.get("ts_start")), parse_time(event.details.get("ts_end"))
    if layers[0] == layers[1] or not (start and end):
        return False
    return bool(start <= call["ts_end"] and call["ts_start"] <= end)
