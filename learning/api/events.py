from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Router
from pydantic import ConfigDict

from kilearn_core.api import KeyRequest, json_response, parse_json
from kilearn_core.errors import Invalid, NotFound, TooLarge
from kilearn_core.text import storable
from learning.events.ingest import MAX_BATCH, Receipt, record_agent_events
from learning.models import Event
from learning.reports.schema import Report

router = Router()


class StoredEvent(Report):
    """What was reported, with what kilearn made of it."""

    model_config = ConfigDict(extra="allow")

    occurred_at: datetime
    received_at: datetime
    bucket: str | None
    bucket_reason: str | None
    rules_version: int
    pattern_id: str | None
    reported: dict[str, Any]


# The body is read by hand, so that one bad event does not refuse its batch. The reference takes
# the shapes of its parts from StoredEvent.
_REPORT = Report.model_json_schema(ref_template="#/components/schemas/{model}")
del _REPORT["$defs"]
_BODY = {"anyOf": [_REPORT, {"type": "array", "items": _REPORT, "maxItems": MAX_BATCH}]}


@router.post(
    "/events",
    response=Receipt,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}
    },
)
def report_events(request: KeyRequest) -> HttpResponse:
    """Report one event, or an array of up to 1,000. They are committed before the reply."""
    sent = parse_json(request.body)
    is_batch = isinstance(sent, list)
    if is_batch and len(sent) > MAX_BATCH:
        raise TooLarge(f"Send at most {MAX_BATCH} events at a time.", field="body")
    receipt = record_agent_events(actor=request.auth, events=sent if is_batch else [sent])
    if receipt.rejected and not is_batch:
        raise Invalid(receipt.rejected[0].message, field=receipt.rejected[0].field)
    return json_response(receipt)


@router.get("/events", response=list[StoredEvent])
def find_events(request: KeyRequest, call_id: str) -> HttpResponse:
    """The event of the tool call that has this id in the agent's own log."""
    events = Event.objects.filter(project_id=request.auth.project_id).of_calls([storable(call_id)])
    return json_response([_describe(event) for event in events.newest_first()[:MAX_BATCH]])


@router.get("/events/{path:event_id}", response=StoredEvent)
def get_event(request: KeyRequest, event_id: str) -> HttpResponse:
    """The event, with its bucket and the rule that chose it."""
    events = Event.objects.filter(project_id=request.auth.project_id, event_id=storable(event_id))
    event = events.select_related("pattern").first()
    if event is None:
        raise NotFound("This project has no event with that id.", field="event_id")
    return json_response(_describe(event))


def _describe(event: Event) -> dict[str, Any]:
    report = event.as_report()
    return {
        **report,
        "error_type": event.error_type,
        "root_cause": event.cause,
        "reported": {name: report.get(name, "") for name in ("error_type", "root_cause")},
        "occurred_at": event.occurred_at,
        "received_at": event.received_at,
        "bucket": event.bucket or None,
        "bucket_reason": event.bucket_reason or None,
        "rules_version": event.rules_version,
        "pattern_id": event.pattern_id and str(event.pattern_id),
    }
