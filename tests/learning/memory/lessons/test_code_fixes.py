"""A lint lesson shows the edit that fixed a finding, where a transcript holds one."""

import pytest

from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, Status
from learning.transcripts.models import Transcript
from tests.support.erasing import erase, tables_holding
from tests.support.transcripts import claude_line, send_lines, shell, tool_use

GO = "cart/{name}.go:7:2: Error return value is not checked (errcheck)\n\t{name}.Close()\n\t^"
RUFF = (
    "E711 Comparison to `None` should be `cond is None`\n --> cart/{name}.go:7:4\n  |\n"
    "7 | if {name} == None:\n  |    ^^^^\n"
)
ESLINT = "/shop/cart/{name}.go\n  7:5  error  '{name}' is never reassigned  prefer-const\n"
CHECKED = "{name}.Close()", "must({name}.Close())"


def lesson_from(api, project, printed, *edits, names=("tax", "price")):
    for name, (old, new) in zip(names, edits, strict=True):
        edit = {"old_string": f"a()\n\t{old}\nb()", "new_string": f"a()\n\t{new}\nb()"}
        edit = {key: text.replace("{name}", name) for key, text in edit.items()}
        messages = [
            *shell("make lint", error="Exit code 1\n" + printed.replace("{name}", name)),
            *tool_use("Edit", {"file_path": f"/shop/cart/{name}.go", **edit}, "Updated."),
            *shell("make lint", "0 issues."),
        ]
        lines = [
            claude_line(each, sessionId=name, cwd="/shop", timestamp=f"2026-12-01T10:00:0{at}Z")
            for at, each in enumerate(messages)
        ]
        assert send_lines(api, lines, name=name).status_code == 200
    search_lessons(project.pk)
    return Lesson.objects.get()


@pytest.mark.parametrize(
    ("printed", "edit"),
    [
        (GO, CHECKED),
        (RUFF, ("if {name} == None:", "if {name} is None:")),
        (ESLINT, ("let {name} = 1", "const {name} = 1")),
    ],
)
def test_the_shortest_fix_that_sessions_share_is_the_example(api, project, printed, edit):
    lesson = lesson_from(api, project, printed, edit, edit)

    before, after = (text.replace("{name}", "tax") for text in edit)
    assert lesson.text.endswith(f"In one fix, `{before}` became `{after}`.")
    assert (lesson.failing, lesson.working) == (before, after)


@pytest.mark.parametrize(
    "edits",
    [
        [CHECKED, ("{name}.Close()", "defer {name}.Close()")],
        [("other.Close()", "must(other.Close())")] * 2,
    ],
    ids=["each session did something else", "the edits are of another line"],
)
def test_a_doubtful_edit_is_no_example(api, project, edits):
    lesson = lesson_from(api, project, GO, *edits)

    assert ("became" in lesson.text, lesson.working) == (False, "")


def test_silencing_the_linter_is_shown_to_the_reviewer_and_never_advised(api, project):
    silenced = "{name}.Close()", "{name}.Close() //nolint:errcheck"

    lesson = lesson_from(api, project, GO, silenced, silenced)

    assert "nolint" not in lesson.text + lesson.working
    assert lesson.bypasses == ["nolint, added to the code"]


@pytest.mark.slow
def test_approved_code_goes_with_its_transcript_though_the_example_has_moved_on(api, project):
    private = "{name}.Close()", "must({name}.Close(), acme)"
    longer = "{name}.Close()", "must({name}.Close(), something)"
    assert "acme" in lesson_from(api, project, GO, private, longer).text
    Lesson.objects.update(status=Status.APPROVED)
    assert "acme" not in lesson_from(api, project, GO, CHECKED, names=["bag"]).suggestion
    lesson_from(api, project, GO, longer, names=["later"])
    # The same words are in other sessions' events, so only the code ties it to this transcript.
    lesson_from(api, project, GO.replace("{name}", "tax"), longer, names=["other"])

    erase(Transcript.objects.get(name="tax"))

    assert not tables_holding("acme")
