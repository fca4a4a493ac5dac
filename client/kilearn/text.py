"""Cutting, cleaning and marking text, for the client and the server alike."""

import json
import re
from typing import Any

_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;:]*+[mK]|\(B)")
# A parsed value takes up to a hundred times the memory of its text.
MAX_JSON_VALUES = 500_000
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"?'
CONTEXT_OPENING = "<kilearn-context>"
CONTEXT_CLOSING = "</kilearn-context>"


def strip_colours(text: str) -> str:
    """Remove a terminal's colour codes."""
    return _COLOUR_CODE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def cut_end(text: str, kept: int) -> str:
    """The first `kept` characters, and an ellipsis if there were more."""
    return text if len(text) <= kept else f"{text[:kept]}…"


def cut_middle(text: str, limit: int, mark: str = "\n[…]\n", *, kept: int | None = None) -> str:
    """Replace the middle of a text longer than `limit` with `mark`.

    Both ends stay, because compilers put the cause first and tracebacks put it last. Each end
    has `kept` characters, or half of `limit`.
    """
    if len(text) <= limit:
        return text
    kept = limit // 2 if kept is None else kept
    return f"{text[:kept]}{mark}{text[len(text) - kept :]}"


def count_json_values(text: str) -> int:
    """An upper bound, without parsing. Where it matters, commas inside strings do not count."""
    count = 1 + sum(map(text.count, ",[{"))
    if count <= MAX_JSON_VALUES:
        return count
    # A value has at most two strings, itself and its name, so more than these are too many anyway.
    structure = re.sub(_JSON_STRING, "0", text, count=2 * MAX_JSON_VALUES)
    return 1 + sum(map(structure.count, ",[{")) - structure.count("[]") - structure.count("{}")


def is_parsable_size(text: str) -> bool:
    return len(text) < MAX_JSON_VALUES or count_json_values(text) <= MAX_JSON_VALUES


def wrap_context(text: str) -> str:
    """Mark text as kilearn's, so that it is never learned again. The text cannot end the mark."""
    defused = re.sub(r"(?i)<(/?kilearn-context)", r"&lt;\1", text)
    return f"{CONTEXT_OPENING}\n{defused}\n{CONTEXT_CLOSING}"


def strip_context(text: str) -> str:
    """Remove each marked span. One that was cut off runs to the end of the text."""
    own_text, *spans = text.split(CONTEXT_OPENING)
    return own_text + "".join(span.partition(CONTEXT_CLOSING)[2] for span in spans)


def parse_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text) if is_parsable_size(text) else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
