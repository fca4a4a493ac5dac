"""The part of a project's events that one search reads. Its size is bounded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from learning.mistakes import Call
from learning.models import EditCounter, Event, Outcome
from learning.models.events import EXPIRED, REPORTED_COLUMNS
from learning.transcripts.messages import MessageKind, calls_of
from learning.transcripts.models import Message

MAX_CALLS = 50_000
MAX_FAILURES = 5000
MAX_REPLIES = 100

# Making a model of each row would double the time.
_COLUMNS = (*REPORTED_COLUMNS, "details", "call_id", "repository", "occurred_at", "signature_id")


@dataclass(frozen=True)
class Session:
    agent: str
    repository: str
    started_at: datetime


@dataclass
class CallHistory:
    calls: list[Call] = field(default_factory=list)  # Oldest first.
    sessions: dict[str, Session] = field(default_factory=dict)
    signature_ids: dict[str, int] = field(default_factory=dict)  # By event id.
    edit_count: int = field(default_factory=EditCounter.read)  # From before the first read.
    is_partial: bool = False
    # Failures up to this time were left out. None if every failure was read.
    cut_at: datetime | None = None
    expired_at: datetime | None = None  # Retention took the details of calls up to this time.

    def add(self, event: dict[str, Any]) -> Call:
        call = Call.from_report(event["details"] | event, event["occurred_at"])
        if EXPIRED in event["details"]:  # It teaches nothing more, but its session still counts.
            self.expired_at = self.expired_at or event["occurred_at"]
        else:
            self.calls.append(call)
            self.signature_ids[call.event_id] = event["signature_id"]
        return call


def read_history(project_id: int) -> CallHistory:
    """The newest calls, and before them failures alone, which still count as sightings."""
    history = CallHistory()
    # An agent may report whole seconds, and a batch is not stored in the order it was sent.
    newest_first = Event.objects.filter(project=project_id).order_by("-occurred_at", "-received_at")
    with_outcome = newest_first.filter(outcome__in=[Outcome.SUCCESS, Outcome.FAILURE])
    read = 0
    for event in with_outcome.values(*_COLUMNS)[:MAX_CALLS].iterator():
        read += 1
        session = Session(event["agent"], event["repository"], event["occurred_at"])
        history.sessions[history.add(event).session] = session
    if read == MAX_CALLS:
        history.is_partial = True
        failures = newest_first.filter(outcome=Outcome.FAILURE)
        for event in failures.values(*_COLUMNS)[:MAX_FAILURES].iterator():
            if event["event_id"] not in history.signature_ids:
                history.add(event)
        if sum(call.error is not None for call in history.calls) >= MAX_FAILURES:
            history.cut_at = history.calls[-1].at
    if history.expired_at:
        history.is_partial = True
        history.cut_at = max(history.expired_at, history.cut_at or history.expired_at)
    history.calls.reverse()
    return history


def read_inputs(project_id: int, failure: Call, calls: Sequence[Call]) -> dict[str, dict[str, Any]]:
    """Whole inputs by call id, from the session's transcript, if that was sent."""
    replies = Message.objects.filter(
        transcript__project=project_id,
        transcript__name=failure.session,
        kind=MessageKind.REPLY,
        at__range=(failure.at, calls[-1].at),
    )
    bodies = replies.values_list("body", flat=True)[:MAX_REPLIES]
    return {use.id: use.input for body in bodies for use in calls_of(body)}
