"""Reads JSON that came from outside, within limits on its size and depth."""

import json
from typing import Any

from kilearn.text import MAX_JSON_VALUES, is_parsable_size
from kilearn_core.errors import Invalid, TooLarge

MAX_NESTING = 100


def parse_json(body: bytes) -> Any:
    """Read a request body. NaN and Infinity, which Python clients write, become null."""
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        if not is_parsable_size(text):
            raise TooLarge(f"The body holds over {MAX_JSON_VALUES:,} JSON values.", field="body")
        value = json.loads(text, parse_constant=lambda _: None)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.", field="body") from error
    if body.count(b"[") + body.count(b"{") > MAX_NESTING:
        _check_nesting(value)
    return value


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> Invalid:
    return Invalid(f"The body is nested more than {MAX_NESTING} levels deep.", field="body")
