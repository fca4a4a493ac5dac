"""Makes copied history count once: a branched or resumed session repeats its parent's calls."""

from collections.abc import Hashable, Sequence
from datetime import datetime

from django.db.models import Q

from kilearn.coding_agents.tool_calls import is_unique_call_id
from learning.models import Event
from learning.reports.parsing import CheckedEvent


def join_copies(events: Sequence[CheckedEvent]) -> None:
    """Give each copy of another task's call the `event_id` of the original: a duplicate."""
    if not (calls := [event for event in events if event.call_id]):
        return
    numbered = [call for call in calls if not is_unique_call_id(call.call_id)]
    numbered_ids = {call.call_id for call in numbered}
    stored = Event.objects.of_calls({call.call_id for call in calls})
    if numbered:  # Every session may have a `call_1`.
        times = {call.occurred_at for call in numbered}
        stored = stored.filter(~Q(call_id__in=numbered_ids) | Q(occurred_at__in=times))
    rows = stored.values_list(
        "event_id", "task_id", "project_id", "agent", "call_id", "signature_key", "occurred_at"
    )
    originals = {_identity(*row[2:]): row[:2] for row in rows}
    for call in calls:
        identity = _identity(
            call.project_id, call.agent, call.call_id, call.signature_key, call.occurred_at
        )
        event_id, task_id = originals.setdefault(identity, (call.event_id, call.task_id))
        if task_id != call.task_id:
            call.event_id = event_id


def _identity(project: int, agent: str, call_id: str, signature: str, at: datetime) -> Hashable:
    # Codex gives copies the time of the copying, so the time counts only where the id says little.
    time = None if is_unique_call_id(call_id) else at
    # A shell call's signature ends with a digest of the command. The rest may differ by version.
    return project, agent, call_id, signature.rpartition("/")[2], time
