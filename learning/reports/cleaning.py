"""Makes a report safe to store: text that both databases take, no secrets, a bounded size."""

import re
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from kilearn.excerpts import MAX_SCANNED_CHARS, excerpt
from kilearn.redaction import find_secret_identifier, redact_json, secret_refusal
from kilearn_core.errors import Invalid
from kilearn_core.redaction import may_hold_secret
from kilearn_core.text import storable
from learning.reports.schema import Report

MAX_TEXT_LENGTH = 8000
MAX_LIST_LENGTH = 200
MAX_FIELD_BYTES = 128 * 1024
MAX_NESTING = 100
CUT_MARK = " … [truncated] … "
_TOKEN_COUNT = re.compile(rb'"tokens":\d+')


def clean_report(sent: dict[str, Any]) -> dict[str, Any]:
    """`truncated` in the result lists the fields that were cut. Raises `Invalid`."""
    fields = {name: value for name, value in sent.items() if value is not None}
    # Encoding takes a tenth of the time of a walk, and shows that most reports need none.
    try:
        encoded = to_json(fields)
    except (PydanticSerializationError, ValueError):
        encoded = b""
    is_plain = 0 < len(encoded) <= MAX_TEXT_LENGTH and b"\\u0000" not in encoded
    if is_plain and encoded.count(b"[") + encoded.count(b"{") <= MAX_NESTING:
        return _redact(fields) if may_hold_secret(_without_false_hints(encoded)) else fields
    # One more than is kept, so that the cut is still noted.
    fields |= {
        name: value[-MAX_LIST_LENGTH - 1 :]
        for name, value in fields.items()
        if isinstance(value, list) and name in Report.model_fields
    }
    # Redact before the last cut, which could leave half a secret unrecognised.
    return _cut_fields(_redact(_scrub(fields, depth=0)))


def refuse_secret_identifiers(**identifiers: str) -> None:
    """For a query, whose parameters are named as in a report."""
    if may_hold_secret(storable(" ".join(identifiers.values()))):
        _redact(identifiers)


def cut_text(text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    return excerpt(text, limit, CUT_MARK)


def _without_false_hints(encoded: bytes) -> bytes:
    """Each call of a coding agent counts `tokens`, and many ids have the `sk-` of a model's key."""
    return _TOKEN_COUNT.sub(b"", encoded).replace(b"task-", b"ta-")


def _redact(fields: dict[str, Any]) -> dict[str, Any]:
    if place := find_secret_identifier(fields):
        raise Invalid(secret_refusal(place), field=place)
    return redact_json(fields)


def _scrub(value: Any, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise Invalid(f"An event may be nested {MAX_NESTING} levels deep.", field="event")
    if isinstance(value, dict):
        return {storable(key): _scrub(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrub(item, depth + 1) for item in value]
    return storable(cut_text(value, MAX_SCANNED_CHARS)) if isinstance(value, str) else value


def _cut_fields(fields: dict[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in fields.items() if name in Report.model_fields}
    unknown = {name: value for name, value in fields.items() if name not in known}
    kept = {name: _fit(_cut_texts(value)) for name, value in known.items()}
    kept |= _fit(_cut_texts(unknown))
    truncated = [name for name in known if kept[name] != known[name]]
    if any(kept.get(name) != value for name, value in unknown.items()):
        truncated.append("unknown fields")
    return kept | {"truncated": truncated} if truncated else kept


def _cut_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut_texts(item) for item in value]
    return cut_text(value) if isinstance(value, str) else value


def _fit(value: Any) -> Any:
    """A list keeps its end, where the outcome is. An oversized object becomes cut text."""
    if isinstance(value, list):
        value = value[-MAX_LIST_LENGTH:]
        while len(to_json(value)) > MAX_FIELD_BYTES:
            value = value[(len(value) + 3) // 4 :]
    elif isinstance(value, dict) and len(encoded := to_json(value)) > MAX_FIELD_BYTES:
        return {"truncated_json": cut_text(encoded.decode())}
    return value
