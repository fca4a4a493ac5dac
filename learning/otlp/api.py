import zlib
from http import HTTPStatus

from django.conf import settings
from django.http import HttpResponse
from ninja import Router

from kilearn_core.api import KeyRequest
from kilearn_core.errors import Refusal, TooLarge
from learning.events.ingest import record_agent_events
from learning.otlp.spans import reports_from

JSON, PROTOBUF = "application/json", "application/x-protobuf"
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

router = Router(tags=["opentelemetry"])


class Unsupported(Refusal):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


@router.post("/traces")
def export_traces(request: KeyRequest) -> HttpResponse:
    """OTLP over HTTP. Replies, errors too, are in the encoding of the request."""
    from learning.otlp import wire

    is_json = request.content_type != PROTOBUF
    content_type = JSON if is_json else PROTOBUF
    try:
        spans = wire.read_spans(_read_body(request), is_json=is_json)
    except Refusal as refusal:
        error = wire.write_error(str(refusal), is_json=is_json)
        return HttpResponse(error, content_type=content_type, status=refusal.status)
    reports = list(reports_from(spans))
    identified = [report for report in reports if report["event_id"]]
    receipt = record_agent_events(actor=request.auth, events=identified)
    rejections = [rejection.message for rejection in receipt.rejected]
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
