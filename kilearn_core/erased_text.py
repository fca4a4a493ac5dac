"""Finds an erased text without knowing it, and puts a mask in its place.

Texts are compared in a canonical form, without case, character width, escapes or punctuation.
So `Jane Doe` is found in `jane_doe`, in `JANE%20DOE` and across a line break.
"""

import html
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self, TypeVar, cast
from urllib.parse import unquote

from django.db.models import Field, Model

from kilearn_core.db.sql import fetch_all
from kilearn_core.db.tables import text_fields

MAX_OPENING_CHARS = 3

_SEPARATORS = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3002\u30fb]+")
_ESCAPE = re.compile(
    r"\\{1,8}(?:(?:ud[89ab][0-9a-f]{2}\\{1,8})?u[0-9a-f]{4}|(?-i:[nrt]))"
    r"|%(?:[0-7][0-9a-f]|[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3})|&#?[0-9a-z]{2,8};",
    re.IGNORECASE,
)
_CHARACTER = re.compile(".", re.DOTALL)
_ESCAPE_OR_CHARACTER = re.compile(f"{_ESCAPE.pattern}|.", re.DOTALL | re.IGNORECASE)
# kilearn reads these back as times.
_TIMES = ("ts_start", "ts_end", "started_at")

Json = TypeVar("Json")


def canonical(text: str) -> str:
    return _separated(_fold(text)).strip(" ")


def _separated(text: str) -> str:
    """With one space for each run of punctuation."""
    return _SEPARATORS.sub(" ", text)


def _fold(text: str) -> str:
    # Decomposed, because then a text folds to the same length as its characters do one by one.
    return unicodedata.normalize("NFKD", text).casefold()


def _unescape(found: re.Match[str]) -> str:
    if len(escape := found[0]) == 1:
        return escape
    if escape[0] != "\\":
        return unquote(escape) if escape[0] == "%" else html.unescape(escape)
    units = "".join(re.findall(r"(?i)u(....)", escape))
    return bytes.fromhex(units).decode("utf-16-be", "replace") or " "


def _digest(salt: str, text: str) -> str:
    return blake2b(f"{salt}{text}".encode(errors="replace"), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Needle:
    """A salted hash of a text. Its first few characters tell where the hash is worth trying."""

    opening: str
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, text: str, *, salt: str) -> Self:
        text = canonical(text)
        opening = text[: min(max(len(text) // 3, 1), MAX_OPENING_CHARS)]
        return cls(opening.partition(" ")[0], len(text), salt, _digest(salt, text))

    def is_in(self, text: str) -> bool:
        return _holds_any(text, [self])

    def is_in_any(self, row: Iterable[object]) -> bool:
        texts = [value for value in row if isinstance(value, str)]
        # One look at them all rules out most rows. What it finds may span two columns.
        return self.is_in(" ".join(texts)) and any(map(self.is_in, texts))

    def replace(self, text: str, mask: str) -> str:
        spans = []
        for view, units in _views(text):
            if self.opening in view and (found := self.starts_in(_separated(view))):
                starts, ends = _origins(text, units)
                spans += [(starts[at], ends[at + self.length - 1]) for at in found]
        kept, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                kept.append(text[position:start])
            position = max(position, end)
        return mask.join([*kept, text[position:]])

    def starts_in(self, text: str) -> list[int]:
        """Its places in a folded and separated text."""
        found, at = [], -1
        while (at := text.find(self.opening, at + 1)) >= 0:
            if _digest(self.salt, text[at : at + self.length]) == self.digest:
                found.append(at)
        return found


def _holds_any(text: str, needles: Sequence[Needle]) -> bool:
    for view, _units in _views(text):
        if likely := [needle for needle in needles if needle.opening in view]:
            separated = _separated(view)
            if any(needle.starts_in(separated) for needle in likely):
                return True
    return False


def _views(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    r"""With and without its escapes, since the `\n` in `C:\nancy` is none."""
    yield _fold(text), _CHARACTER
    may_have_escapes = "\\" in text or "%" in text or "&" in text
    if may_have_escapes and (unescaped := _ESCAPE.sub(_unescape, text)) != text:
        yield _fold(unescaped), _ESCAPE_OR_CHARACTER


def _origins(text: str, units: re.Pattern[str]) -> tuple[Sequence[int], Sequence[int]]:
    """Where in the text each character of its canonical form starts and ends."""
    starts, ends, after_separator = array("I"), array("I"), False
    for unit in units.finditer(text):
        for character in _fold(_unescape(unit)):
            is_separator = bool(_SEPARATORS.match(character))
            if not (is_separator and after_separator):
                starts.append(unit.start())
                ends.append(unit.end())
            after_separator = is_separator
    return starts, ends


def mask_for(erasure_id: int) -> str:
    """Numbered, so that two ids which differ by erased texts stay different."""
    return f"[ERASED-{erasure_id}]"


_ERASURES = """
    SELECT id, opening, length, salt, digest FROM kilearn_core_erasure
    WHERE project_id = %s ORDER BY id
"""


@dataclass(frozen=True, slots=True)
class Erased:
    """What was erased from a project. Whatever arrives passes through it before it is stored."""

    masks: Sequence[tuple[Needle, str]]
    has_rows: bool = False  # Whether a transcript or a key's data was erased.

    @classmethod
    def from_project(cls, project_id: int) -> Self:
        rows = fetch_all(_ERASURES, [project_id])
        masks = [(Needle(*needle), mask_for(pk)) for pk, *needle in rows if needle[0]]
        return cls(masks, has_rows=len(masks) < len(rows))

    def mask(self, value: Json) -> Json:
        """A text, or JSON data, with each erased text masked. The argument is not changed."""
        if not self.masks:
            return value
        # Almost nothing holds one, and one look at all its texts together tells.
        is_held = _holds_any(" ".join(_texts_in(value)), [needle for needle, _ in self.masks])
        return cast(Json, self._mask(value)) if is_held else value

    def mask_row(self, row: Model) -> dict[str, Any]:
        """Mask the fields of a row in memory, and return those that changed."""
        changes = {}
        for field in text_fields(row._meta.fields) if self.masks else ():
            value = getattr(row, field.attname)
            if (masked := self.mask(value)) != value:
                changes[field.attname] = _fitted(masked, field)
                setattr(row, field.attname, changes[field.attname])
        return changes

    def _mask(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                self._mask(key): item if key in _TIMES else self._mask(item)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._mask(item) for item in value]
        for needle, mask in self.masks:
            if isinstance(value, str):
                value = needle.replace(value, mask)
            elif type(value) is int and len(str(value)) == needle.length:
                value = mask if needle.is_in(str(value)) else value
        return value


def _texts_in(value: object) -> Iterator[str]:
    waiting = [value]
    for each in waiting:
        if isinstance(each, str | int):
            yield str(each)
        elif isinstance(each, dict):
            waiting += [*each, *each.values()]
        elif isinstance(each, list | tuple):
            waiting += each


def _fitted(value: Any, field: "Field[Any, Any]") -> Any:
    """A mask may be longer than what it hides."""
    return value[: field.max_length] if isinstance(value, str) else value
