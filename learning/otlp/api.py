import json
import zlib
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from ninja import Router
from ninja.decorators import decorate_view

from kilearn_core.api import KeyRequest
from kilearn_core.auth.quotas import charge, check_quota
from kilearn_core.db.batching import chunks
from kilearn_core.errors import Refusal, TooLarge
from learning.events.ingest import MAX_BATCH, record_agent_events
from learning.otlp.repeats import without_stored_calls
from learning.otlp.reports import reports_from

JSON, PROTOBUF = "application/json", "application/x-protobuf"
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

router = Router(tags=["opentelemetry"])


class Unsupported(Refusal):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


def _with_status_bodies(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """OTLP wants every error, a missing key too, as a `Status` in the encoding of the request."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        from learning.otlp import wire

        response = view(request, **arguments)
        if response["Content-Type"] == "application/problem+json":
            is_json, detail = (
                request.content_type != PROTOBUF,
                json.loads(response.content)["detail"],
            )
            response.content = wire.write_error(detail, is_json=is_json)
            response["Content-Type"] = JSON if is_json else PROTOBUF
        return response

    return answer


@router.post("/traces")
@decorate_view(_with_status_bodies)
def export_traces(request: KeyRequest) -> HttpResponse:
    """OTLP over HTTP. Replies are in the encoding of the request."""
    from learning.otlp import wire

    check_quota(request.auth.key_id)
    is_json = request.content_type != PROTOBUF
    content_type = JSON if is_json else PROTOBUF
    reports = list(reports_from(wire.read_spans(_read_body(request), is_json=is_json)))
    identified = [report for report in reports if report["event_id"]]
    rejections = []
    for batch in chunks(without_stored_calls(request.auth, identified), MAX_BATCH):
        receipt = record_agent_events(actor=request.auth, events=batch)
        # Not the body's size: it may be zipped, and most of its spans are not stored.
        charge(request.auth.key_id, events=receipt.accepted, size=len(repr(batch)))
        rejections += [rejection.message for rejection in receipt.rejected]
    rejections += ["A span needs a valid trace id and span id."] * (len(reports) - len(identified))
    return HttpResponse(wire.write_receipt(rejections, is_json=is_json), content_type=content_type)


def _read_body(request: KeyRequest) -> bytes:
    if request.content_type not in (JSON, PROTOBUF):
        raise Unsupported(f"Send the Content-Type {PROTOBUF} or {JSON}.")
    encoding = request.headers.get("Content-Encoding", "").lower()
    if encoding in ("", "identity"):
        return request.body
    if encoding not in ("gzip", "deflate"):
        raise Unsupported("The Content-Encoding may be gzip or deflate.")
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
    try:
        body = inflater.decompress(request.body, limit + 1)
    except zlib.error as error:
        raise Refusal(f"The body is not valid {encoding}: {error}.") from error
    if len(body) > limit:
        raise TooLarge(f"Unzipped, the body is over {limit >> 20} MB. Send smaller batches.")
    if not inflater.eof or inflater.unused_data:
        raise Refusal(f"The body is not one whole {encoding} stream.")
    return body
