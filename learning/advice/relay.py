"""What may be passed on to an agent or a model."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from kilearn.text import one_line
from kilearn_core.scan import scan_text
from learning.models.ids import hashed_id

# The hooks of kilearn 0.1 took any similar command that worked for a fix, even `git push --force`.
_INFERRED = re.compile("Ran `.* instead of `", re.DOTALL)
# Windows puts direction marks into dates and names, and so into locators. They hide nothing.
_WITHOUT_MARKS = dict.fromkeys(map(ord, "\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}"))


@lru_cache(maxsize=16_384)
def may_relay(*texts: str) -> bool:
    """Whether one agent's words may be passed to another, which no person checks first."""
    return not scan_text("\n".join(texts).translate(_WITHOUT_MARKS))


class RelayedFix(NamedTuple):
    fix: str
    worked: int
    reviewed: bool


def hash_fix(fix: str) -> int:
    """Texts that differ only in white space are one fix."""
    return hashed_id(one_line(fix))


def relay_fixes(
    reported: Mapping[str, int], reviewed: Collection[tuple[int, str]], banned: Collection[int]
) -> Iterator[RelayedFix]:
    """Reviewers' fixes, then what is left of agents'. Every path to an agent goes through here.

    `reported` has how often each fix worked, best first. `reviewed` pairs the hash of a fix with
    the reviewer's text that replaces it.
    """
    worked = dict.fromkeys((text for _, text in reviewed), 0)
    if reviewed:
        by_hash: Counter[int] = Counter()
        for fix, times in reported.items():
            by_hash[hash_fix(fix)] += times
        for fix_hash, text in reviewed:
            worked[text] += by_hash[fix_hash]
    for text in sorted(worked, key=lambda text: (-worked[text], text)):
        yield RelayedFix(text, worked[text], reviewed=True)
    withheld = {*banned, *(fix_hash for fix_hash, _ in reviewed)}
    for fix, times in reported.items():
        is_withheld = _INFERRED.match(fix) or (withheld and hash_fix(fix) in withheld)
        if not is_withheld and may_relay(fix):
            yield RelayedFix(fix, times, reviewed=False)
