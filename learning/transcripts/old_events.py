"""Events that were stored before events had call ids get theirs from their transcript.

Without one, a branch of their session would count them again. A migration uses this module, so it
imports no models.
"""

from collections.abc import Iterator
from typing import Any

from kilearn.coding_agents.tool_calls import ToolCall, call_details, event_id_for
from kilearn_core.db.batching import chunks
from kilearn_core.text import storable
from learning.reports.cleaning import clean_report
from learning.transcripts.annotator import skill_uses_of
from learning.transcripts.heuristics import as_tool_call
from learning.transcripts.messages import calls_of

CHUNK = 200


def add_call_details(transcript: Any, events: Any) -> None:
    """`events` is a queryset of all events."""
    lacking = events.filter(project=transcript.project_id, call_id="").only(
        "task_id", "event_id", "details"
    )
    for chunk in chunks(_finished_calls(transcript), CHUNK):
        made_at = dict(chunk)
        for event in lacking.filter(event_id__in=made_at):
            for call in made_at[event.event_id]:
                if event_id_for(event.task_id, call.call_id) != event.event_id:
                    continue
                call = call._replace(session_id=event.task_id)
                _add(events, event, call_id=call.call_id, call=call_details(call))
                for use in skill_uses_of(call):
                    for stored in lacking.filter(event_id=use["event_id"]):
                        _add(events, stored, call_id=use["call_id"])


def _finished_calls(transcript: Any) -> Iterator[tuple[str, list[ToolCall]]]:
    """Each event's id, with the calls of the message that it came from."""
    made: dict[int, list[ToolCall]] = {}
    place = {"cwd": transcript.folder, "root": transcript.folder}
    rows = transcript.messages.order_by("position").values_list("position", "body", "stored_calls")
    for position, body, finished_calls in rows.iterator(CHUNK):
        if calls := [as_tool_call(call)._replace(**place) for call in calls_of(body)]:
            made[position] = calls
        for finished in finished_calls:
            yield finished["event_id"], made.get(finished["position"], [])


def _add(events: Any, event: Any, **fields: Any) -> None:
    call_id = storable(fields["call_id"])[: event._meta.get_field("call_id").max_length]
    events.filter(pk=event.pk).update(call_id=call_id, details=event.details | clean_report(fields))
