"""The events that every target is sent, as JSON or as OTLP."""

import random
import struct
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

DAY = 86_400
PROMPT_NAME = "deploy-checklist"


@dataclass(frozen=True)
class Event:
    """One agent outcome: ten attributes, about 600 bytes as JSON."""

    id: str
    at: float
    attributes: dict[str, str | int]
    error: str | None


def event_stream(seed: int = 1) -> Iterator[Event]:
    """Yield unique events spread over the last 29 days, 30% of them errors."""
    rng, now = random.Random(seed), time.time()
    while True:
        tool = f"tool-{rng.randrange(50)}"
        error = f"TimeoutError: {tool} gave no reply from upstream, code {rng.randrange(20)}"
        yield Event(
            id=rng.randbytes(16).hex(),
            at=now - rng.uniform(60, 29 * DAY),
            attributes={
                "agent": f"agent-{rng.randrange(20)}",
                "tool": tool,
                "action": f"action-{rng.randrange(10)}",
                "environment": rng.choice(["production", "staging"]),
                "run": rng.randbytes(8).hex(),
                "skill": PROMPT_NAME,
                "attempt": rng.randrange(1, 4),
                "duration_ms": rng.randrange(5, 5000),
                "task": "Roll out the billing service and confirm that it answers. " * 2,
                "summary": "Ran the command with the given arguments and read its output. " * 2,
            },
            error=error if rng.random() < 0.3 else None,
        )


def iso(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat()


def _varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def proto_field(number: int, value: bytes | str | int) -> bytes:
    """Encode one protobuf field: a varint for an int, length-delimited otherwise."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _span(event: Event) -> bytes:
    trace_id, start = bytes.fromhex(event.id), int(event.at * 1e9)
    end = start + int(event.attributes["duration_ms"]) * 10**6
    parts = [
        proto_field(1, trace_id),
        proto_field(2, trace_id[:8]),
        proto_field(5, event.attributes["tool"]),
    ]
    parts.append(struct.pack("<BQBQ", 7 << 3 | 1, start, 8 << 3 | 1, end))
    for key, value in event.attributes.items():
        any_value = proto_field(3 if isinstance(value, int) else 1, value)
        parts.append(proto_field(9, proto_field(1, key) + proto_field(2, any_value)))
    parts.append(
        proto_field(
            15,
            proto_field(2, event.error) + proto_field(3, 2) if event.error else proto_field(3, 1),
        )
    )
    return b"".join(parts)


def otlp(events: Iterable[Event]) -> bytes:
    """Encode an OTLP ExportTraceServiceRequest with one single-span trace per event."""
    return proto_field(
        1, proto_field(2, b"".join(proto_field(2, _span(event)) for event in events))
    )
