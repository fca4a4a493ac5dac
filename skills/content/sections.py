"""A learned skill grows by dated sections. This tells them apart, and finds the repeats."""

import hashlib
import re
from typing import NamedTuple

from kilearn.text import one_line
from kilearn_core.search import fold

_UPDATE_HEADING = re.compile(
    r"^(?:---[ \t]*\n(?:[ \t]*\n)*)?(## Update [—–-][^\n]*)$", re.MULTILINE | re.IGNORECASE
)


class Section(NamedTuple):
    heading: str  # Empty for the first one.
    text: str


def split_sections(body: str) -> list[Section]:
    first, *rest = _UPDATE_HEADING.split(body.replace("\r\n", "\n"))
    updates = zip(rest[::2], rest[1::2], strict=True)
    return [Section(heading.strip(), text.strip()) for heading, text in [("", first), *updates]]


def join_sections(sections: list[Section]) -> str:
    parts = (f"{heading}\n\n{text}".strip() for heading, text in sections)
    return "\n\n---\n\n".join(filter(None, parts))


def section_key(text: str) -> str:
    """Equal for texts that differ only in letter case, character width or spacing."""
    return hashlib.sha256(one_line(fold(text)).encode()).hexdigest()
