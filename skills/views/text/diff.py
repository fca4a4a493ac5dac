"""Compare two texts line by line, and the lines that changed word by word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# An exact alignment takes one bit for each pair of items, so this is about 4 MB.
MAX_PAIRS_ALIGNED = 30_000_000
# Longer texts are aligned only if this few edits part them, which keeps the time linear.
MAX_EDITS_ALIGNED = 2_000
MAX_CHARACTERS_COMPARED_BY_WORD = 400_000
# Below this, a passage was rewritten, and marking the kept words would only distract.
MIN_SHARE_KEPT = 0.35

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese are compared by character.
_TAGS = r"\U000e0000-\U000e007f"  # A run of these spells a message, so it stays whole.
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|[{_TAGS}]+| +|.", re.DOTALL)


class Fragment(NamedTuple):
    text: str
    changed: bool


Kind = Literal["same", "removed", "added"]
_Marked = dict[Kind, list[list[Fragment]]]


@dataclass(slots=True)
class DiffLine:
    kind: Kind
    old_number: int | None
    new_number: int | None
    pieces: Sequence[Fragment]


class _Span(NamedTuple):
    same: bool
    old: slice
    new: slice


class LineRange(NamedTuple):
    """Lines of one kind, by their places in the diff."""

    kind: Kind
    start: int
    stop: int
    span: _Span


def split_lines(text: str) -> list[str]:
    """Only LF and CRLF end a line: other separators stay in it, to be shown by code point."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


class Diff:
    """Every line of both texts, in reading order. Past the limits it is coarser, never wrong.

    A page shows a small part of a long diff, so lines are made and words compared only when read.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.old, self.new = old, new
        self.runs: list[LineRange] = []
        self._budget = MAX_CHARACTERS_COMPARED_BY_WORD
        for span in _align(old, new):
            if span.same:
                self._add_run("same", span, span.new)
            else:
                self._add_run("removed", span, span.old)
                self._add_run("added", span, span.new)

    def __len__(self) -> int:
        return self.runs[-1].stop if self.runs else 0

    def __iter__(self) -> Iterator[DiffLine]:
        return self.between(0, len(self))

    def runs_between(self, start: int, stop: int) -> list[LineRange]:
        first = bisect_right(self.runs, start, key=attrgetter("stop"))
        return self.runs[first : bisect_left(self.runs, stop, key=attrgetter("start"))]

    def between(self, start: int, stop: int) -> Iterator[DiffLine]:
        for span, runs in groupby(self.runs_between(start, stop), key=attrgetter("span")):
            marked = None if span.same else self._mark_words(span)
            for kind, first, last, _ in runs:
                for offset in range(max(start - first, 0), min(stop, last) - first):
                    old, new = span.old.start + offset, span.new.start + offset
                    text = self.old[old] if kind == "removed" else self.new[new]
                    yield DiffLine(
                        kind,
                        None if kind == "added" else old + 1,
                        None if kind == "removed" else new + 1,
                        marked[kind][offset] if marked else [Fragment(text, False)],
                    )

    def _add_run(self, kind: Kind, span: _Span, side: slice) -> None:
        if length := side.stop - side.start:
            self.runs.append(LineRange(kind, len(self), len(self) + length, span))

    def _mark_words(self, span: _Span) -> _Marked | None:
        before, after = self.old[span.old], self.new[span.new]
        size = sum(map(len, before)) + sum(map(len, after)) + len(before) + len(after)
        if not before or not after or size > self._budget:
            return None
        self._budget -= size
        return _diff_words(before, after)


def _diff_words(before: Sequence[str], after: Sequence[str]) -> _Marked | None:
    old, new = _TOKEN.findall("\n".join(before)), _TOKEN.findall("\n".join(after))
    removed, added = [], []
    for span in _align(old, new):
        old_text, new_text = "".join(old[span.old]), "".join(new[span.new])
        # A space between two changed words belongs to the change.
        joins = old_text == " " and span.old.start > 0 and span.old.stop < len(old)
        removed.append(Fragment(old_text, joins or not span.same))
        added.append(Fragment(new_text, joins or not span.same))
    kept = sum(len(piece.text) for piece in added if not piece.changed)
    if kept < MIN_SHARE_KEPT * min(sum(map(len, before)), sum(map(len, after))):
        return None
    return {"removed": _break_into_lines(removed), "added": _break_into_lines(added)}


def _break_into_lines(pieces: Sequence[Fragment]) -> list[list[Fragment]]:
    lines: list[list[Fragment]] = [[]]
    for changed, run in groupby(pieces, key=lambda piece: piece.changed):
        first, *others = "".join(piece.text for piece in run).split("\n")
        lines[-1].append(Fragment(first, changed))
        lines += ([Fragment(text, changed)] for text in others)
    return lines


def _align(old: Sequence[str], new: Sequence[str]) -> Iterator[_Span]:
    """Spans that cover both sequences, alternately the same and different."""
    # rapidfuzz compares hashes, so number the items: a collision would hide a change.
    numbers: dict[str, int] = {}
    unused = count()
    left, right = (list(map(numbers.setdefault, side, unused)) for side in (old, new))
    if len(left) * len(right) <= MAX_PAIRS_ALIGNED:
        opcodes = Indel.opcodes(left, right)
    elif Levenshtein.distance(left, right, score_cutoff=MAX_EDITS_ALIGNED) <= MAX_EDITS_ALIGNED:
        opcodes = Levenshtein.opcodes(left, right, score_hint=MAX_EDITS_ALIGNED)
    else:
        yield _Span(False, slice(0, len(old)), slice(0, len(new)))
        return
    for same, group in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
        run = list(group)
        yield _Span(
            same,
            slice(run[0].src_start, run[-1].src_end),
            slice(run[0].dest_start, run[-1].dest_end),
        )
