"""Makes copied history count once: a branched or resumed session repeats its parent's calls."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from itertools import chain

from kilearn.coding_agents.tool_calls import is_unique_call_id
from kilearn_core.db.sql import Row, fetch_all, in_utc, placeholders
from learning.reports.parsing import CheckedEvent, EventKey
from learning.reports.times import sql_time

# SQLite uses a partial index only if the query repeats its condition.
_READ = (
    "SELECT event_id, task_id, project_id, agent, call_id, signature_key, occurred_at "
    "FROM learning_event WHERE call_id > ''"
)


def join_copies(events: Sequence[CheckedEvent]) -> set[EventKey]:
    """Give each copy of another task's call the `event_id` of the original: a duplicate.

    Returns the keys of the stored events that it came across.
    """
    if not (calls := [event for event in events if event.call_id and not _is_span(event)]):
        return set()
    stored = _stored_alike(calls)
    originals = {
        _identity(project, agent, call_id, signature, in_utc(at)): (event_id, task_id)
        for event_id, task_id, project, agent, call_id, signature, at in stored
    }
    for call in calls:
        identity = _identity(
            call.project_id, call.agent, call.call_id, call.signature_key, call.occurred_at
        )
        event_id, task_id = originals.setdefault(identity, (call.event_id, call.task_id))
        if task_id != call.task_id:
            call.event_id = event_id
    return {(event_id, project) for event_id, _, project, *_ in stored}


def _is_span(event: CheckedEvent) -> bool:
    """A span is written when its call runs, so it is never copied history."""
    return "otlp" in (event.details.get("tags") or ())


def _stored_alike(calls: Sequence[CheckedEvent]) -> list[Row]:
    unique = {call.call_id for call in calls if is_unique_call_id(call.call_id)}
    numbered = [call for call in calls if call.call_id not in unique]
    rows = _stored_with(call_id=unique) if unique else []
    if numbered:  # Every session may have a `call_1`.
        times = {sql_time(call.occurred_at) for call in numbered}
        rows += _stored_with(call_id={call.call_id for call in numbered}, occurred_at=times)
    return rows


def _stored_with(**values: set[str]) -> list[Row]:
    tests = (f"{column} IN ({placeholders(len(each))})" for column, each in values.items())
    return fetch_all(" AND ".join([_READ, *tests]), list(chain(*values.values())))


def _identity(project: int, agent: str, call_id: str, signature: str, at: datetime) -> Hashable:
    # Codex gives copies the time of the copying, so the time counts only where the id says little.
    time = None if is_unique_call_id(call_id) else at
    # A shell call's signature ends with a digest of the command. The rest may differ by version.
    return project, agent, call_id, signature.rpartition("/")[2], time
