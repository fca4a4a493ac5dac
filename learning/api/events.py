import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpResponse
from ninja import Query, Router
from pydantic import ConfigDict

from kilearn_core.api import KeyRequest, Page, Window, json_response, paginate
from kilearn_core.auth.actors import KeyActor
from kilearn_core.auth.quotas import charge, check_quota
from kilearn_core.errors import Invalid, NotFound, Refusal, TooLarge
from kilearn_core.json_text import parse_json
from kilearn_core.text import storable
from learning.events.ingest import (
    MAX_BATCH,
    Delivery,
    Receipt,
    record_agent_events,
    record_deliveries,
)
from learning.models import Event
from learning.reports.schema import Report

logger = logging.getLogger(__name__)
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
    check_quota(request.auth.key_id)
    events, is_batch = _read_reports(request.body)
    receipt = record_agent_events(actor=request.auth, events=events)
    charge(request.auth.key_id, events=receipt.accepted, size=len(request.body))
    if receipt.rejected and not is_batch:
        raise Invalid(receipt.rejected[0].message, field=receipt.rejected[0].field)
    return json_response(receipt)


def report_together(requests: Sequence[tuple[KeyActor, bytes]]) -> list[Receipt | None]:
    """`report_events` for several keys and bodies, with one commit.

    None stands for a request that must go to `report_events` alone, so that an error reaches
    only the request that caused it.
    """
    deliveries: dict[int, Delivery] = {}
    batches = set()
    for index, (actor, body) in enumerate(requests):
        with suppress(Refusal, OperationalError, InterfaceError):
            check_quota(actor.key_id)
            events, is_batch = _read_reports(body)
            deliveries[index] = Delivery(actor, events)
            if is_batch:
                batches.add(index)
    try:
        record_deliveries(list(deliveries.values()))
    except (Refusal, OperationalError, InterfaceError):
        pass
    except Exception:
        logger.exception("Cannot store %d requests together", len(requests))
    receipts: list[Receipt | None] = [None] * len(requests)
    for index, delivery in deliveries.items():
        if delivery.receipt and (index in batches or not delivery.receipt.rejected):
            receipts[index] = receipt = delivery.receipt
            charge(delivery.actor.key_id, events=receipt.accepted, size=len(requests[index][1]))
    return receipts


def _read_reports(body: bytes) -> tuple[list[object], bool]:
    """The reports, and whether they came as an array."""
    sent = parse_json(body)
    if not isinstance(sent, list):
        return [sent], False
    if len(sent) > MAX_BATCH:
        raise TooLarge(f"Send at most {MAX_BATCH} events at a time.", field="body")
    return sent, True


@router.get("/events", response=Page[StoredEvent])
def find_events(request: KeyRequest, call_id: str, window: Query[Window]) -> HttpResponse:
    """The event of the tool call that has this id in the agent's own log.

    An event that names no call goes by its `event_id`, as in a lesson's `calls`.
    """
    call_id, own = storable(call_id), Event.objects.filter(project_id=request.auth.project_id)
    events = own.of_calls([call_id])
    if not events.exists():
        events = own.filter(call_id="", event_id=call_id)
    page = paginate(request, events.newest_first(), window)
    return json_response(page | {"items": [_describe(event) for event in page["items"]]})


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
