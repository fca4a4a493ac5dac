"""Text from outside, made fit to store."""

import re

from kilearn.text import one_line

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no lone surrogates."""
    return _UNSTORABLE.sub(lambda found: "" if found[0] == "\0" else "\ufffd", text)


def storable_line(text: str) -> str:
    return one_line(storable(text))
