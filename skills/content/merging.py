"""Carry a change over to the version that overtook it, keeping both changes."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from skills.content.cases import Case
from skills.content.folders import Files, text_files

Value = TypeVar("Value")

_OPENING, _DIVIDER, _CLOSING = b"<<<<<<< live\n", b"=======\n", b">>>>>>> yours\n"
_CONFLICT_MARK = re.compile(rb"^(?:<<<<<<< live|>>>>>>> yours)\r?$", re.MULTILINE)


class _Edit(NamedTuple):
    start: int
    stop: int
    lines: tuple[bytes, ...]


def merge_files(base: Files, live: Files, proposed: Files) -> tuple[dict[str, bytes], list[str]]:
    """The merged folder, and the paths in conflict. There, text holds both sides between marks."""
    return _merge_entries(base, live, proposed, _merge_lines)


def merge_cases(
    base: Sequence[Case], live: Sequence[Case], proposed: Sequence[Case]
) -> tuple[list[Case], list[str]]:
    """The merged tests, and the names in conflict. There, the proposed side is taken."""
    old, theirs, ours = ({case.name: case for case in cases} for cases in (base, live, proposed))
    merged, conflicts = _merge_entries(old, theirs, ours, lambda _old, _theirs, case: (case, False))
    return list(merged.values()), conflicts


def count_conflict_marks(data: bytes) -> int:
    return len(_CONFLICT_MARK.findall(data))


def _merge_entries(
    base: Mapping[str, Value],
    live: Mapping[str, Value],
    proposed: Mapping[str, Value],
    merge_both: Callable[[Value | None, Value, Value], tuple[Value, bool]],
) -> tuple[dict[str, Value], list[str]]:
    merged, conflicts = dict(live), []
    for key in {**base, **proposed}:
        old, theirs, ours = base.get(key), live.get(key), proposed.get(key)
        if ours in (old, theirs):
            continue
        is_clean = theirs == old
        if ours is None:
            del merged[key]
        elif is_clean or theirs is None:
            merged[key] = ours
        else:
            merged[key], is_clean = merge_both(old, theirs, ours)
        if not is_clean:
            conflicts.append(key)
    return merged, conflicts


def _merge_lines(base: bytes | None, live: bytes, proposed: bytes) -> tuple[bytes, bool]:
    """The merged file, and whether it is free of conflicts."""
    sides = {"base": base or b"", "live": live, "proposed": proposed}
    if text_files(sides).keys() != sides.keys():
        return proposed, False
    if base is None:
        return _join([_OPENING, live, _DIVIDER, proposed, _CLOSING]), False
    lines = base.splitlines(keepends=True)
    theirs, ours = _find_edits(lines, live), _find_edits(lines, proposed)
    their_edits, our_edits = set(theirs), set(ours)
    merged: list[bytes] = []
    position, is_clean = 0, True
    for start, stop, edits in _group_overlapping(list(dict.fromkeys(theirs + ours))):
        merged += lines[position:start]
        if len(edits) == 1:
            merged += edits[0].lines
        else:
            their_lines, our_lines = (
                _apply([edit for edit in edits if edit in side], lines, start, stop)
                for side in (their_edits, our_edits)
            )
            merged += [_OPENING, *their_lines, _DIVIDER, *our_lines, _CLOSING]
            is_clean = False
        position = stop
    return _join(merged + lines[position:]), is_clean


def _group_overlapping(edits: list[_Edit]) -> list[tuple[int, int, list[_Edit]]]:
    groups: list[tuple[int, int, list[_Edit]]] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
        overlaps = groups and edit.start < groups[-1][1]
        start, stop, members = groups.pop() if overlaps else (edit.start, edit.stop, [])
        members.append(edit)
        groups.append((start, max(stop, edit.stop), members))
    return groups


def _apply(edits: list[_Edit], lines: list[bytes], start: int, stop: int) -> list[bytes]:
    changed: list[bytes] = []
    for edit in edits:
        changed += [*lines[start : edit.start], *edit.lines]
        start = edit.stop
    return changed + lines[start:stop]


def _join(lines: list[bytes]) -> bytes:
    # A file's last line may lack its line end, and no longer be last.
    ended = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in lines[:-1]]
    return b"".join(ended + lines[-1:])


def _find_edits(lines: list[bytes], changed: bytes) -> list[_Edit]:
    from rapidfuzz.distance import Indel

    new_lines = changed.splitlines(keepends=True)
    edits = []
    old_at = new_at = 0
    for same in Indel.opcodes(lines, new_lines).as_matching_blocks():
        if (same.a, same.b) != (old_at, new_at):
            edits.append(_Edit(old_at, same.a, tuple(new_lines[new_at : same.b])))
        old_at, new_at = same.a + same.size, same.b + same.size
    return edits
