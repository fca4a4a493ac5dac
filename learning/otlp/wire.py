"""OTLP's two encodings. Import it only when a trace arrives: protobuf is slow to load."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.internal.wire_format import (
    WIRETYPE_FIXED32,
    WIRETYPE_FIXED64,
    WIRETYPE_LENGTH_DELIMITED,
    WIRETYPE_VARINT,
)
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from kilearn_core.errors import Invalid, Refusal, TooLarge
from kilearn_core.json_text import parse_json
from kilearn_core.text import storable
from learning.otlp.spans import TraceSpan

TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8

MAX_SPANS, MAX_FIELDS = 25_000, 2_000_000
MAX_UNCOUNTED_BYTES = 2**19

_FIXED_BYTES = {WIRETYPE_FIXED32: 4, WIRETYPE_FIXED64: 8}
_SCALARS = frozenset({"string_value", "int_value", "double_value", "bool_value"})
# Half an emoji, as an exporter leaves it when it cuts a long value.
_SURROGATE = re.compile(rb"(?i)\\ud[89a-f]|\xed[\xa0-\xbf]")
_JSON_IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")


def read_spans(body: bytes, *, is_json: bool) -> list[TraceSpan]:
    export = ExportTraceServiceRequest() if is_json else _lenient_request()()
    try:
        if not is_json:
            if len(body) > MAX_UNCOUNTED_BYTES:
                _refuse_floods(body)
            export.ParseFromString(body)
        elif body:
            document = parse_json(body)
            if not isinstance(document, dict):
                raise Invalid("It is not a JSON object.")
            if _SURROGATE.search(body):
                document = json.loads(storable(json.dumps(document, ensure_ascii=False)))
            _recode_ids(document)
            json_format.ParseDict(document, export, ignore_unknown_fields=True)
    except (DecodeError, json_format.Error, Invalid, OverflowError, TypeError, ValueError) as error:
        raise Refusal(f"This is not an OTLP trace export. {ascii(str(error))[1:300]}") from error
    if sum(len(s.spans) for group in export.resource_spans for s in group.scope_spans) > MAX_SPANS:
        raise _too_large()
    spans = []
    for group in export.resource_spans:
        resource = _scalars(group.resource.attributes)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            raised = [event for event in span.events if _text(event.name) == "exception"]
            spans.append(
                TraceSpan(
                    trace_id=_hex_id(span.trace_id, TRACE_ID_BYTES),
                    span_id=_hex_id(span.span_id, SPAN_ID_BYTES),
                    parent_id=span.parent_span_id.hex(),
                    name=_text(span.name),
                    is_server=span.kind == Span.SPAN_KIND_SERVER,
                    started_ns=span.start_time_unix_nano,
                    ended_ns=span.end_time_unix_nano,
                    status=span.status.code,
                    status_message=_text(span.status.message),
                    attributes=_scalars(span.attributes),
                    exception=_scalars(raised[-1].attributes) if raised else {},
                    resource=resource,
                )
            )
    return spans


def write_receipt(rejections: list[str], *, is_json: bool) -> bytes:
    receipt = ExportTraceServiceResponse()
    if rejections:
        receipt.partial_success.rejected_spans = len(rejections)
        receipt.partial_success.error_message = rejections[0]
    return _encode(receipt, is_json=is_json)


def write_error(message: str, *, is_json: bool) -> bytes:
    return _encode(Status(message=message), is_json=is_json)


def _encode(message: Message, *, is_json: bool) -> bytes:
    encoded: bytes = (
        json_format.MessageToJson(message, indent=None).encode()
        if is_json
        else message.SerializeToString()
    )
    return encoded


def _refuse_floods(body: bytes) -> None:
    """Count the fields before parsing: an empty span takes two bytes here, and 200 in memory."""
    position = spans = fields = 0
    open_messages = [(len(body), ExportTraceServiceRequest.DESCRIPTOR)]
    while position < len(body):
        while position >= open_messages[-1][0]:
            open_messages.pop()
        tag, position = _varint(body, position)
        number, kind = divmod(tag, 8)
        if kind == WIRETYPE_VARINT:
            _, position = _varint(body, position)
        elif kind != WIRETYPE_LENGTH_DELIMITED:
            position += _FIXED_BYTES.get(kind, 0)
        else:
            size, position = _varint(body, position)
            field = open_messages[-1][1].fields_by_number.get(number)
            if field and (inner := field.message_type):
                open_messages.append((position + size, inner))
                spans += inner is Span.DESCRIPTOR
            else:
                position += size
        fields += 1
        if spans > MAX_SPANS or fields > MAX_FIELDS:
            raise _too_large()


def _varint(body: bytes, start: int) -> tuple[int, int]:
    """Its value, and the position after it."""
    value = 0
    for index, byte in enumerate(body[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise DecodeError("A number has no end.")


def _too_large() -> TooLarge:
    return TooLarge(
        f"An export may hold {MAX_SPANS:,} spans and {MAX_FIELDS:,} fields. Send smaller batches."
    )


@cache
def _lenient_request() -> Any:
    """The request's class with bytes for strings: protobuf refuses all for one split character."""
    pool, request = descriptor_pool.DescriptorPool(), ExportTraceServiceRequest.DESCRIPTOR

    def add(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            add(dependency)
        copy = FileDescriptorProto.FromString(file.serialized_pb)
        for message in copy.message_type:
            for field in (
                field for each in (message, *message.nested_type) for field in each.field
            ):
                if field.type == FieldDescriptorProto.TYPE_STRING:
                    field.type = FieldDescriptorProto.TYPE_BYTES
        pool.Add(copy)

    add(request.file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(request.full_name))


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _recode_ids(node: Any) -> None:
    """OTLP's JSON has ids in hex, which protobuf would read as base64 without a complaint."""
    if isinstance(node, list):
        for item in node:
            _recode_ids(item)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name in _JSON_IDS:
                node[name] = ""
                with suppress(TypeError, ValueError):
                    node[name] = b64encode(bytes.fromhex(value)).decode()
            elif name != "attributes":
                _recode_ids(value)


def _hex_id(value: bytes, length: int) -> str:
    return value.hex() if len(value) == length and any(value) else ""


def _scalars(attributes: Iterable[KeyValue]) -> dict[str, Any]:
    return {
        _text(attribute.key): _text(getattr(attribute.value, kind))
        for attribute in attributes
        if (kind := attribute.value.WhichOneof("value") or "") in _SCALARS
    }
