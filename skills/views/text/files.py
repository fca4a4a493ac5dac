"""A file's two states, laid out for reading within a budget, so that no page is ever slow."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape

from django.utils.safestring import SafeString
from django.utils.translation import gettext

from kilearn_core.scan.hidden import hidden_comment_lines
from skills.content.folders import SKILL_FILE
from skills.views.text.diff import Diff, DiffLine, split_lines
from skills.views.text.rendering import label_invisible

CONTEXT_LINES = 3
MIN_LINES_FOLDED = 4
# Roughly the characters of HTML on one page. A 150 kB file fits; the rest loads on request.
PAGE_BUDGET = 700_000
LINE_COST = 100
FOLD_COST = 3_000
FILE_COST = 10_000
COMPARED_LINE_COST = 5
# A file past either of these is offered as a download. Real ones are a tenth of the size.
MAX_BYTES_SHOWN = 2_000_000
MAX_LINES_SHOWN = 100_000
# Finding a longer file's code blocks is too slow, so comments in them are marked as hidden too.
MAX_LINES_PARSED = 10_000

_SIGNS = {"same": " ", "removed": "−", "added": "+"}
_WORD_TAGS = {"removed": "del", "added": "ins"}


@dataclass(frozen=True)
class Block:
    """A stretch of a file's lines: shown if it has `html`, else folded away."""

    start: int
    stop: int
    html: SafeString | None = None
    has_changes: bool = False

    @property
    def length(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class ComparedFile:
    """None stands for a file that is not there. Equal sides give a plain listing."""

    path: str
    old: bytes | None
    new: bytes | None
    was_executable: bool = False
    is_executable: bool = False

    @property
    def status(self) -> str:
        if self.old is None:
            return "added"
        if self.new is None:
            return "removed"
        return "same" if self.old == self.new and not self.changes_mode else "changed"

    @property
    def changes_mode(self) -> bool:
        return None not in (self.old, self.new) and self.was_executable != self.is_executable

    @property
    def content(self) -> bytes:
        """What would go live, or else what is removed."""
        return (self.old if self.new is None else self.new) or b""

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith((".md", ".markdown", ".mdx"))

    @cached_property
    def old_text(self) -> str | None:
        return _read(self.old)

    @cached_property
    def new_text(self) -> str | None:
        return _read(self.new)

    @property
    def is_binary(self) -> bool:
        return (self.old_text if self.new is None else self.new_text) is None

    @cached_property
    def is_too_large(self) -> bool:
        sides = (self.old or b"", self.new or b"")
        return any(len(s) > MAX_BYTES_SHOWN or s.count(b"\n") > MAX_LINES_SHOWN for s in sides)

    @cached_property
    def lines(self) -> Diff:
        if self.is_too_large or self.is_binary:
            return Diff([], [])
        return Diff(split_lines(self.old_text or ""), split_lines(self.new_text or ""))

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for run in self.lines.runs:
            counts[run.kind] += run.stop - run.start
        return counts

    @property
    def changes_line_endings(self) -> bool:
        """The lines are compared without their endings, so this is said apart."""
        if self.old == self.new or not self.old_text or not self.new_text:
            return False
        same_lines = self.counts["same"] == len(self.lines)
        return same_lines or ("\r\n" in self.old_text) != ("\r\n" in self.new_text)

    def folds(self) -> Iterator[Block]:
        """The long stretches of unchanged lines."""
        for kind, start, stop, _ in self.lines.runs:
            first = start + CONTEXT_LINES if start else start
            last = stop - CONTEXT_LINES if stop < len(self.lines) else stop
            if kind == "same" and last - first >= MIN_LINES_FOLDED:
                yield Block(first, last)

    def render(self, lines: Iterable[DiffLine]) -> SafeString:
        label = gettext("Hidden when rendered")
        note = f'<span class="diff-note">{escape(label)}</span>'
        rows = []
        for line in lines:
            hidden = line.new_number in self._comment_lines
            rows.append(
                f'<div class="diff-line diff-{line.kind}{" diff-hidden" if hidden else ""}"'
                f' data-old="{line.old_number or ""}" data-new="{line.new_number or ""}">'
                f'<span class="diff-sign">{_SIGNS[line.kind]}</span>'
                f"<span>{_mark_words(line)}{note if hidden else ''}</span></div>"
            )
        return SafeString(label_invisible("".join(rows)))

    @cached_property
    def _comment_lines(self) -> set[int]:
        text = self.new_text if self.is_markdown and self.new_text else ""
        return hidden_comment_lines(text, in_code_too=text.count("\n") > MAX_LINES_PARSED)


class Layout:
    """Hands out one page's budget to the files on it, first come, first served."""

    def __init__(self, budget: int = PAGE_BUDGET) -> None:
        self.remaining = budget

    def lay_out(self, file: ComparedFile) -> list[Block] | None:
        """The file's changes in their context, or None if the page has no room to start on it."""
        if self.remaining <= 0:
            return None
        blocks, position = [], 0
        for fold in file.folds() if file.status == "changed" else ():
            blocks += self._show(file, position, fold.start)
            if blocks and blocks[-1].html is None:
                return [*blocks[:-1], _fold(file, blocks[-1].start, len(file.lines))]
            blocks.append(fold)
            self.remaining -= FOLD_COST
            position = fold.stop
        blocks += self._show(file, position, len(file.lines))
        self.remaining -= FILE_COST + COMPARED_LINE_COST * len(file.lines)
        return blocks

    def unfold(self, file: ComparedFile, start: int, stop: int) -> list[Block]:
        """Lines that were folded away. The first is shown however long it is."""
        return self._show(file, start, min(stop, len(file.lines)), at_least=1)

    def _show(self, file: ComparedFile, start: int, stop: int, at_least: int = 0) -> list[Block]:
        lines: list[DiffLine] = []
        for line in file.lines.between(start, stop):
            if (cost := _cost(line)) > self.remaining and len(lines) >= at_least:
                break
            self.remaining -= cost
            lines.append(line)
        end = start + len(lines)
        shown = [Block(start, end, file.render(lines))] if lines else []
        if end >= stop:
            return shown
        self.remaining = 0
        return [*shown, _fold(file, end, stop)]


def compare_folders(
    old: Mapping[str, bytes],
    new: Mapping[str, bytes],
    was_executable: Collection[str] = (),
    executable: Collection[str] = (),
) -> list[ComparedFile]:
    """The files that differ, SKILL.md first."""
    files = (
        compare_file(path, old, new, was_executable, executable)
        for path in sorted(old.keys() | new.keys(), key=reading_order)
    )
    return [file for file in files if file.status != "same"]


def compare_file(
    path: str,
    old: Mapping[str, bytes],
    new: Mapping[str, bytes],
    was_executable: Collection[str],
    executable: Collection[str],
) -> ComparedFile:
    before, after = (
        path in marked or files.get(path, b"").startswith(b"#!")
        for files, marked in ((old, was_executable), (new, executable))
    )
    return ComparedFile(path, old.get(path), new.get(path), before, after)


def reading_order(path: str) -> tuple[bool, bool, str]:
    return path != SKILL_FILE, "/" in path, path


def _read(data: bytes | None) -> str | None:
    """The file as text, or None if it is binary. One stray byte or NUL must not hide a script."""
    text = (data or b"").decode(errors="replace")
    return None if "\0" in text and "\ufffd" in text else text


def _fold(file: ComparedFile, start: int, stop: int) -> Block:
    changed = any(run.kind != "same" for run in file.lines.runs_between(start, stop))
    return Block(start, stop, has_changes=changed)


def _cost(line: DiffLine) -> int:
    return LINE_COST + sum(len(piece.text) for piece in line.pieces)


def _mark_words(line: DiffLine) -> str:
    tag = _WORD_TAGS.get(line.kind)
    return "".join(
        f"<{tag}>{escape(text)}</{tag}>" if changed and text else escape(text)
        for text, changed in line.pieces
    )
