"""The edit that fixed a lint finding. Events hold no code, so it is read from elsewhere."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from learning.mistakes.bypasses import suppression_in
from learning.mistakes.calls import Call
from learning.mistakes.grouping import FoundSighting
from learning.mistakes.quoting import MAX_CODE_CHARS, without_root
from learning.mistakes.symptoms import Symptom, symptoms_of

MAX_SIGHTINGS_READ = 12
MAX_EDIT_LINES = 200
SOURCE_LINES = 10  # A linter that prints the code does so within so many lines of its finding.

# Given a failure and some later calls of its session, it returns their whole inputs by call id.
InputReader = Callable[[Call, Sequence[Call]], Mapping[str, Mapping[str, Any]]]

_TOKEN = re.compile(r"\w+")
_PLACE = re.compile(r"\d:\d|\.\w+:\d")  # Where the next finding is.
_OWN_PLACE = re.compile(r"^\n *--> .*")
_GUTTER = re.compile(r"^[ >]*\d+ [|│]")
_QUOTED_NAME = re.compile(r"""['"`](\w+)['"`]""")
_COMMENT = re.compile(r"^(?://|#|/?\*|--).*| (?://|#) .*")


class CodeFix(NamedTuple):
    sighting: FoundSighting
    call: Call
    before: str
    after: str

    @property
    def is_readable(self) -> bool:
        """Short, and with nothing left out."""
        texts = self.before, self.after
        return all(0 < len(text) <= MAX_CODE_CHARS and "..." not in text for text in texts)

    @property
    def new_words(self) -> set[str]:
        return set(_TOKEN.findall(self.after)) - set(_TOKEN.findall(self.before))


def find_code_fix(sightings: Sequence[FoundSighting], read: InputReader) -> CodeFix | None:
    """A short fix that another session or the linter itself bears out. Sightings are oldest first.

    An edit that only silences the linter is noted as a bypass instead.
    """
    latest = {each.call.session: each for each in sightings if _edits_after(each)}
    fixes = [
        fix for each in list(latest.values())[-MAX_SIGHTINGS_READ:] for fix in _fixes(each, read)
    ]
    seen = {(word, fix.call.session) for fix in fixes for word in fix.new_words}
    sessions = Counter(word for word, _session in seen)

    def support(fix: CodeFix) -> int:
        asked = set(_TOKEN.findall(fix.sighting.symptom.message))
        return max((sessions[word] - 1 + (word in asked) for word in fix.new_words), default=0)

    return max(
        (fix for fix in fixes if fix.is_readable and support(fix)),
        key=lambda fix: (support(fix), -len(fix.before + fix.after)),
        default=None,
    )


def _edits_after(sighting: FoundSighting) -> list[Call]:
    """Those of the flagged file. Some linters name it only in a heading."""
    named = sighting.symptom.file or sighting.call.error or ""
    edits = (
        call for call in sighting.later if call.is_edit and call.context.path and not call.failed
    )
    return [call for call in edits if PureWindowsPath(call.context.path).name in named]


def _fixes(sighting: FoundSighting, read: InputReader) -> Iterator[CodeFix]:
    edits = _edits_after(sighting)
    inputs = read(sighting.call, edits)
    for call in edits:
        for old, new in _changed_lines(inputs.get(call.id, {})):
            if suppression := suppression_in(" ".join(new), " ".join(old)):
                if sighting.symptom.subject.partition(" ")[0] in " ".join(new):
                    sighting.recovery.bypasses.add(suppression)
            elif _is_flagged(old, sighting):
                yield CodeFix(sighting, call, _one_line(old), _one_line(new))


def _changed_lines(edit: Mapping[str, Any]) -> Iterator[tuple[list[str], list[str]]]:
    old, new = (
        [line.strip() for line in str(edit.get(key, "")).splitlines()[:MAX_EDIT_LINES]]
        for key in ("old_string", "new_string")
    )
    for change, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if change in ("replace", "insert"):
            yield old[start:end], new[new_start:new_end]


def _is_flagged(lines: list[str], sighting: FoundSighting) -> bool:
    """Whether the finding is about these lines, and no other rule's finding is."""
    call = sighting.call
    rules = {s.trigger for s in symptoms_of(call) if s.line and _points_at(s, lines, call)}
    return rules == {sighting.symptom.trigger}


def _points_at(symptom: Symptom, lines: list[str], call: Call) -> bool:
    """By the code that the linter prints below its finding, or else by the name that it quotes."""
    _, _, below = without_root(call.error or "", call).partition(symptom.line)
    after = _OWN_PLACE.sub("", below).splitlines()[1:SOURCE_LINES]
    own = list(takewhile(lambda line: not _PLACE.search(line), after))
    if any("^" in line or _GUTTER.match(line) for line in own):
        printed = {_GUTTER.sub("", line).strip() for line in own}
        return any(line in printed and _TOKEN.search(line) for line in lines)
    names = set(_QUOTED_NAME.findall(symptom.message))
    return not names.isdisjoint(_TOKEN.findall(" ".join(lines)))


def _one_line(lines: list[str]) -> str:
    return " ".join(filter(None, (_COMMENT.sub("", line) for line in lines)))
