"""Whatever an agent puts in an event, as JSON that is redacted and that the server takes."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum
from typing import Any

from kilearn.excerpts import MAX_SCANNED_CHARS, excerpt
from kilearn.redaction import find_secret_identifier, redact_json, secret_refusal

CUT_MARK = "[…]"
# Higher than the server's limits, so that the server does the exact cutting and marks it.
MAX_FIELD_BYTES = 2**20
MAX_TEXT_CHARS = 16_000
MAX_LIST_ITEMS = 400
MAX_DEPTH = 50


def to_json(value: object) -> str:
    """The quickest way to take a copy that the agent's later changes do not reach."""
    try:
        return _encode(value)
    except (ValueError, RecursionError):  # The value contains itself, or is nested too deeply.
        return _encode(_limit_depth(value))


def read_redacted(json_text: str) -> Any:
    return redact_json(_read(json_text))


def event_lines(json_text: str, warn: Callable[[str], None]) -> list[bytes]:
    """The event's line, cut if it is too large, or no line if an identifier holds a secret."""
    event = _read(json_text)
    if place := find_secret_identifier(event):
        warn(f"kilearn refused an event: {secret_refusal(place)}")
        return []
    if isinstance(error := event.get("error_message"), str):
        event["error_message"] = excerpt(error, MAX_SCANNED_CHARS)
    event = redact_json(event)  # Before the last cut, which could leave half a secret.
    if len(json_text) > MAX_FIELD_BYTES:
        event = _shorten(event)
        if huge := [name for name in event if len(_encode(event[name])) > MAX_FIELD_BYTES]:
            event |= dict.fromkeys(huge) | {"truncated": huge}
    return [_encode(event).encode()]


def _read(json_text: str) -> Any:
    value = json.loads(json_text, parse_constant=lambda _: None)
    may_be_deep = json_text.count("[") + json_text.count("{") > MAX_DEPTH
    return _limit_depth(value) if may_be_deep else value


def _as_json_value(value: object) -> object:
    if isinstance(value, datetime):
        # `datetime.now()` is local time, and the server would take it for UTC.
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):  # Such as `os.environ`, whose names give its secrets away.
        return dict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


_encode = json.JSONEncoder(default=_as_json_value, skipkeys=True).encode


def _limit_depth(value: Any, ancestors: tuple[int, ...] = ()) -> Any:
    if not isinstance(value, Mapping | list | tuple):
        return value
    if id(value) in ancestors or len(ancestors) == MAX_DEPTH:
        return CUT_MARK
    ancestors = (*ancestors, id(value))
    if isinstance(value, Mapping):
        return {key: _limit_depth(item, ancestors) for key, item in value.items()}
    return [_limit_depth(item, ancestors) for item in value]


def _shorten(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shorten(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shorten(item) for item in value[-MAX_LIST_ITEMS:]]
    return excerpt(value, MAX_TEXT_CHARS) if isinstance(value, str) else value
