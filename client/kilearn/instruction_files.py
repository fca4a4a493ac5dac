"""Keeps the approved lessons in a marked block of AGENTS.md or CLAUDE.md."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from kilearn.errors import KilearnError
from kilearn.text import one_line

NAMES = ("AGENTS.md", "CLAUDE.md")
OPENING = "<!-- kilearn:lessons:start -->"
CLOSING = "<!-- kilearn:lessons:end -->"

_INTRODUCTION = (
    "<!-- Written by `kilearn lessons write`, which replaces any edit inside this block. -->",
    "## Mistakes that agents have repeated here",
    "",
)
_FENCED_CODE = r"^ {0,3}(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^ {0,3}(?P=fence)|\Z)"
# A marker inside fenced code is only an example of one.
_MARKER = re.compile(rf"(?m){_FENCED_CODE}|^[ \t]*(?P<marker>{OPENING}|{CLOSING})(?=[ \t]*\r?$)")


def default_file(root: Path) -> Path:
    return next((root / name for name in NAMES if (root / name).exists()), root / NAMES[0])


def write_lessons(file: Path, lessons: Sequence[str]) -> bool:
    """Return whether the file changed. Every byte outside the block stays."""
    before = file.read_bytes() if file.exists() else b""
    if b"\0" in before:
        raise KilearnError(f"{file} is not UTF-8 text, so nothing was changed.")
    bom = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    text = before.removeprefix(bom).decode(errors="surrogateescape")
    try:
        after = bom + _with_lessons(text, lessons).encode(errors="surrogateescape")
    except ValueError as error:
        raise KilearnError(f"{file} was not changed: {error}") from None
    if after == before:
        return False
    # In place, so that links and permissions stay. Not emptied first, since the disk may be full.
    with file.open("r+b" if before else "wb") as output:
        output.write(after)
        output.truncate()
    return True


def _with_lessons(text: str, lessons: Sequence[str]) -> str:
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    body = [*_INTRODUCTION, *map(_list_item, lessons)] if lessons else []
    block = newline.join([OPENING, *body, CLOSING])
    markers = _find_markers(text)
    if [found["marker"] for found in markers] == [OPENING, CLOSING]:
        return text[: markers[0].start("marker")] + block + text[markers[1].end() :]
    if markers:
        raise ValueError(f"it must hold {OPENING} and then {CLOSING}, once each.")
    if not lessons:
        return text
    gap = "" if not text else newline if text.endswith("\n") else newline * 2
    if not _find_markers(edited := text + gap + block + newline):
        raise ValueError("it ends inside a code fence that is never closed.")
    return edited


def _find_markers(text: str) -> list[re.Match[str]]:
    return [found for found in _MARKER.finditer(text) if found["marker"]]


def _list_item(advice: str) -> str:
    """One line, which opens no comment and imports no file, as `@path` would in CLAUDE.md."""
    line = one_line(advice).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    code_or_import = r"(?<![`\\])(`++)(?:.*?[^`])??\1(?!`)|(?<![\w\\])@"
    return "- " + re.sub(code_or_import, lambda found: found[0] if found[1] else "\\@", line)
