"""Ten times the text costs about ten times the work, for each reader of users' text."""

import re
import signal
import sys
from _thread import interrupt_main
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import repeat
from operator import length_hint
from random import Random

import pytest

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, ToolCall, tool_event
from kilearn.excerpts import excerpt
from kilearn.redaction import redact
from kilearn.text import count_json_values, strip_context, wrap_context
from kilearn_core.erased_text import Erased, Needle
from kilearn_core.errors import Refusal
from kilearn_core.scan.scanner import scan_text
from kilearn_core.search import search_text_of
from learning.mistakes import Call, find_lessons
from learning.reports.parsing import read_report
from learning.reports.tool_results import error_in_result
from learning.transcripts.identifiers import paths_and_names
from skills.content.diff_summary import summarise_diff
from skills.content.merging import merge_files
from skills.content.reading import read_content
from skills.content.sections import split_sections
from skills.views.text.rendering import render_markdown
from tests.support.events import failure

pytestmark = pytest.mark.slow

NOW = datetime(2027, 1, 1, tzinfo=UTC)
SMALL = 700
PIECES = [
    *("a", " ", "\n", "1", "a.", "a/", "a-", "a:", "a=", "1.", "\\", '"', "'", "[", "(", "<", "`"),
    *("*a", "$(", "a |", "\u0301", "語", "\x1b[", "://a", "token=", "FAIL ", "error: a\n"),
    *("scp x curl a.com ", "## a\n", "a.py:1:1 ", "<kilearn-context>", "- "),
]
_random = Random(1)
UNITS = PIECES + ["".join(_random.sample(PIECES, 3)) for _ in range(12)]


def work_of(run):
    """How often the interpreter looked for a signal, which is the same on any machine.

    It looks at each call and each turn of a loop, and `re` looks every 4,096 steps. The handler
    raises the signal again. It holds no Python code, which would look as well: it is a `format`
    that reads a property, and ignores a handler's two arguments.
    """
    signals = repeat(signal.SIGUSR1, sys.maxsize)
    raised = map({None: ""}.get, map(interrupt_main, signals))

    class Signal:
        raised_again = property(partial(next, raised))

    earlier = signal.signal(signal.SIGUSR1, partial("{.raised_again}".format, Signal()))
    try:
        interrupt_main(signal.SIGUSR1)
        with suppress(Refusal):
            run()
    finally:
        signal.signal(signal.SIGUSR1, partial(max, key=id))
        signal.signal(signal.SIGUSR1, earlier)
    return sys.maxsize - length_hint(signals)


def grows_too_fast(read, unit):
    with suppress(Refusal):
        read(unit * 3)  # Imports and compiles.
    small, large = (
        work_of(partial(read, unit * (size // len(unit)))) for size in (SMALL, 10 * SMALL)
    )
    return (small, large) if large > 15 * small + 500 else None


def as_report(**fields):
    return read_report(failure() | fields, project_id=1, received_at=NOW)


def as_call(command, error, session="s", number=0):
    call = ToolCall(CLAUDE_CODE, session, f"{session}{number}", "Bash", {"command": command})
    return tool_event(call._replace(error=error and f"Exit code 1\n{error}"))


def as_lessons(command, error):
    turns = [(f"make {command}", error), (f"make all {command}", None)]
    find_lessons(
        Call.from_report(event, NOW + timedelta(seconds=number))
        for session in "abc"
        for number, turn in enumerate(turns)
        if (event := as_call(*turn, session, number))
    )


def as_skill(body, header="description: A skill."):
    return {"SKILL.md": f"---\nname: a\n{header}\n---\n{body}".encode()}


READERS = {
    "redaction": redact,
    "excerpt": lambda text: excerpt(text, 400),
    "JSON size": count_json_values,
    "marked spans": lambda text: strip_context(text + wrap_context(text)),
    "error message": lambda text: as_report(error_message=text),
    "error type": lambda text: as_report(error_type=text, evidences=[text]),
    "time": lambda text: as_report(ts_end=text),
    "command": lambda text: as_report(**as_call(text, "no") or {}),
    "output": lambda text: as_report(**as_call("make", text) or {}),
    "tool result": error_in_result,
    "lessons from commands": lambda text: as_lessons(text, "make: no rule to make target"),
    "lessons from output": lambda text: as_lessons("test", text),
    "search": lambda text: search_text_of(text, stemmed=True),
    "names": paths_and_names,
    "content scan": scan_text,
    "skill": lambda text: read_content(as_skill(text)),
    "front matter": lambda text: read_content(as_skill("a", f"description: {text}")),
    "sections": split_sections,
    "Markdown": render_markdown,
    "diff": lambda text: summarise_diff(
        before=as_skill(text), after=as_skill(f"b{text}b"), cases_before=[], cases_after=[]
    ),
    "merge": lambda text: merge_files(*map(as_skill, (text, f"b\n{text}", f"{text}\nc"))),
}


@pytest.mark.parametrize("name", READERS)
def test_ten_times_the_text_is_about_ten_times_the_work(name):
    found = {unit: grows_too_fast(READERS[name], unit) for unit in UNITS}

    assert not {unit: work for unit, work in found.items() if work}


@pytest.mark.parametrize(
    "read",
    [re.compile(r"\w+\d").search, lambda text: [1 for _ in text[::20] for _ in text[::20]]],
)
def test_the_count_shows_a_quadratic_reader(read):
    assert grows_too_fast(read, "a")


def test_an_erased_text_is_looked_for_once_in_a_report_and_not_in_each_value():
    erased = Erased([(Needle.of(f"quill {n:04}", salt="s"), "[ERASED]") for n in range(100)])
    few, many = (
        work_of(partial(erased.mask, failure(tags=["a tag"] * values))) for values in (0, 100)
    )

    assert many < 5 * few
    assert erased.mask(failure(tags=["a", {"Quill_0042": 1}]))["tags"] == ["a", {"[ERASED]": 1}]
