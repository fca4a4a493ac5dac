"""Cuts a tool's long output so that what it found stays: errors, failed tests, lint rules."""

import re
from collections.abc import Iterator
from itertools import islice

from kilearn.text import cut_middle, strip_colours

MAX_EXCERPT_CHARS = 8000
GAP = "\n[…]\n"
# Redaction reads this much of an output. It comes before the last cut, which could halve a secret.
MAX_SCANNED_CHARS = 100_000

_MAX_PASSAGES_READ = 100_000
_WINDOW_CHARS = 1 << 18
_LINES_AFTER_A_FINDING = 2
# Each alternative begins with a plain character, which lets `re` skip ahead to it.
_FINDING = re.compile(
    r"FAIL|\(fail\)|✗|✕|✖|✘|×|●|━━|panic(?::|ked)|fatal:|CONFLICT|Traceback|: error|  error  "
    r"|:\d++:\d++[: ]|\(\d++,\d++\):|error(?:\[| [A-Z]++\d)|\^-*+\^? SC\d|┃ \[| • |\| P: "
    r"|\n(?:not ok |E   |error|rspec |[A-Z]{1,5}\d{3,4} | *+\d++\) )"
)
_MENTION = re.compile(
    r"rror|RROR|xception|ail(?:ed|ure)|ot (?:found|recog|set)|o (?:such|match)|enied|efused|:\d++: "
    r"|nknown|nrecog|llegal|nvalid|issing|annot|imed out|sage:|eformat|\*\*\* |arning"
)
_NUMBER = re.compile(r"\d++")


def excerpt(text: str, limit: int = MAX_EXCERPT_CHARS, mark: str = GAP) -> str:
    """At most `limit` characters: both ends of the text, and the findings between them.

    With no findings, `mark` stands for the middle. Takes linear time and bounded memory.
    """
    if len(text) <= limit:
        return text
    each_end = limit // 4
    head_end = text.rfind("\n", each_end // 2, each_end) + 1 or each_end
    tail_start = text.find("\n", -each_end, -each_end // 2) + 1 or len(text) - each_end
    room = limit - 2 * each_end - len(GAP)

    kept: list[tuple[int, str]] = []
    seen: set[str] = set()
    for sign in (_FINDING, _MENTION):
        passages = _passages(text, head_end, tail_start, sign, limit // 16)
        for position, passage in islice(passages, _MAX_PASSAGES_READ):
            # A log repeats its noise with other times and ids, and would fill the room with it.
            shapes = _NUMBER.sub("", passage).split("\n")
            if shapes[0] in seen:
                continue
            if len(passage) + len(GAP) > room:
                break
            kept.append((position, passage))
            seen.update(shapes)
            room -= len(passage) + len(GAP)
    if not kept:
        return cut_middle(text, limit, mark, kept=(limit - len(mark)) // 2)
    middle = [passage for _, passage in sorted(kept)]
    return GAP.join([text[:head_end].removesuffix("\n"), *middle, text[tail_start:]])


def _passages(
    text: str, start: int, end: int, sign: re.Pattern[str], longest: int
) -> Iterator[tuple[int, str]]:
    """Each line that holds the sign, with its position. A finding brings the lines below it."""
    lines_after = _LINES_AFTER_A_FINDING if sign is _FINDING else 0
    while start < end:
        stop = min(end, start + _WINDOW_CHARS)
        stop = text.rfind("\n", start, stop) + 1 or stop
        window, position = f"\n{strip_colours(text[start:stop])}\n", 0
        while found := sign.search(window, position):
            first = window.rfind("\n", 0, found.start() + 1) + 1
            position = window.find("\n", found.end())
            for _ in range(lines_after):
                following = window.find("\n", position + 1)
                if following < 0 or sign.search(window, position, following):
                    break
                position = following
            first = max(first, found.start() - longest // 2)
            yield start + first, cut_middle(window[first:position].rstrip(), longest, " […] ")
        start = stop
