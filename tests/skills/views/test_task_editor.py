"""The editor's files, graders and trials."""

import json
import shlex

import pytest
from playwright.sync_api import expect

from skills.models import Skill
from skills.models.evaluations import Evaluation, Trial
from tests.skills.views.forms import submit
from tests.support.core import signed_in
from tests.support.skills import make_skill, propose
from tests.support.threads import at_once

EDIT = "/skills/send-mail/tests/edit/"
PDF = b"%PDF-1.7\n\xe2\xe3\0"
GRADERS = [
    {"type": "command", "run": "cmp out want\n", "files": {"want": "\na\r\n"}},
    {
        "type": "regex",
        "pattern": " a\nb",
        "flags": "i",
        "match": "count:2",
        "weight": 0.5,
        "target": {"source": "file", "path": "out"},
    },
    {"type": "file_exists", "path": "*.log", "exists": False, "arm": "both"},
    {"type": "tool_used", "tool": "Bash", "input_match": "rm ", "min": 0, "max": 0},
    {"type": "tool_order", "before": "Read", "after": {"tool": "Edit", "input_match": "a"}},
    {"type": "llm", "criteria": "Brief.", "focus": "trace"},
    {"type": "baseline", "criteria": "Brief.", "baseline_file": "a", "files": {"a": "{}"}},
]
TASK = {
    "name": "sorts",
    "input": "Sort in.txt into out.txt.",
    "files": {"in.pdf": {"base64": "JVBERi0xLjcK4uMA"}, "in.txt": "pear\r\napple\n"},
    "setup": "git init\n",
    "graders": GRADERS,
    "should_trigger": False,
    "runs": 2,
    "allowed_tools": ["Bash(git:*)"],
    "env": {"EVAL_A": "b=c"},
}


def live():
    return Skill.objects.get().live


@pytest.fixture
def sorting_agent(settings):
    reply = {"answer": "Sorted.", "calls": [{"tool": "Bash", "input": {"command": "sort in.txt"}}]}
    settings.KILEARN_AGENT_COMMAND = f"sort in.txt > out.txt; echo {shlex.quote(json.dumps(reply))}"


def test_an_edit_leaves_every_other_part_of_a_task_as_it_was(person):
    make_skill(tests=[TASK])
    names = {f"tests-0-graders-{number}-name": f"g{number}" for number in range(len(GRADERS))}

    submit(person, EDIT, names)

    named = [grader | {"name": f"g{number}"} for number, grader in enumerate(GRADERS)]
    assert live().tests == [TASK | {"graders": named}]


def test_files_and_graders_are_renamed_removed_and_added(person):
    make_skill(tests=[TASK | {"graders": GRADERS[:1]}])
    changes = {
        "files-0-path": "docs/in.pdf",
        "files-1-DELETE": "on",
        "files-nb-path": "a.txt",
        "files-nb-text": "one\r\ntwo",
        "files-blank-path": "",
        "graders-0-DELETE": "on",
        "graders-na-type": "tool_used",
        "graders-na-tool": "Bash",
        "graders-na-max": "0",
        "should_trigger": "",
        "runs": "",
    }

    submit(person, EDIT, {f"tests-0-{key}": value for key, value in changes.items()})

    [case] = live().cases
    assert case.workspace == {"docs/in.pdf": PDF, "a.txt": b"one\ntwo"}
    assert live().tests[0]["graders"] == [{"type": "tool_used", "tool": "Bash", "min": 0, "max": 0}]
    assert (case.should_trigger, case.runs) == (None, None)


def test_blank_rows_are_in_each_readers_language(person):
    make_skill()

    english, japanese = (person.get(EDIT, headers={"Accept-Language": it}) for it in ("en", "ja"))

    assert ("Tool order" in english.text, "Tool order" in japanese.text) == (True, False)


def test_files_past_the_rows_of_a_page_are_kept(person, monkeypatch):
    monkeypatch.setattr("skills.views.cases.forms.FILE_ROWS_PER_PAGE", 2)
    files = {name: name for name in "abc"}
    make_skill(tests=[{"name": "a", "input": "Go.", "files": files}])

    assert "1 more file stays" in person.get(EDIT).text
    submit(person, EDIT, {"tests-0-files-0-text": "z"})

    assert live().tests[0]["files"] == files | {"a": "z"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"files-0-path": "../a"}, "must stay inside"),
        ({"files-0-path": "in.txt"}, "Another file has this path"),
        ({"files-0-path": "IN.txt"}, "cannot both be written"),
        ({"graders-1-pattern": "(a"}, "not a JavaScript regular expression"),
        ({"graders-0-run": ""}, "Field required"),
        ({"graders-0-files-0-path": ""}, "Give the file a path"),
        ({"runs": "99"}, "less than or equal to 50"),
        ({"env": "PATH=."}, "EVAL_"),
    ],
)
def test_a_task_that_cannot_be_saved_says_why(person, change, message):
    make_skill(tests=[TASK])

    page = submit(person, EDIT, {f"tests-0-{key}": value for key, value in change.items()})

    assert message in page.text
    assert live().number == 1


@pytest.mark.slow
def test_a_trial_runs_once_and_leaves_no_trace_on_the_skill(
    person, viewer, sorting_agent, run_jobs
):
    make_skill(tests=[{"name": "a", "input": "Go.", "files": {"in.txt": "b\na\n"}, "runs": 3}])
    typed = {"try": "tests-0", "tests-0-expected_contains": "unsorted"}

    submit(person, EDIT, typed)
    submit(person, EDIT, typed)
    url = f"/skills/-/trials/{Trial.objects.get().pk}/"
    assert person.get(url, headers={"HX-Request": "true"}).status_code == 204
    run_jobs()

    assert "does not contain “unsorted”" in person.get(url).text
    assert signed_in(viewer).get(url).status_code == 403
    assert (live().number, Evaluation.objects.count()) == (1, 0)


@pytest.mark.slow
def test_a_trial_that_cannot_start_says_why(person):
    make_skill(tests=[TASK])

    assert "nothing to run the tests on" in submit(person, EDIT, {"try": "tests-0"}).text
    assert "Write the test first" in submit(person, EDIT, {"try": "tests-1"}).text
    assert "Least runs:" in submit(person, EDIT, {"try": "tests-0", "tests-0-runs": "x"}).text


def test_the_reviewer_sees_a_tests_commands_as_scripts_and_can_open_its_files(api, person, skill):
    proposal = propose(api.actor, skill, "Sort.", tests=[TASK])

    page = person.get(proposal.get_absolute_url()).text

    assert "adds or changes a script: tests[sorts].setup, tests[sorts].graders[1].run" in page
    assert page.count(">Script<") == 2
    query = {"path": "/tests[sorts].files/in.pdf", "view": "download"}
    assert person.get(f"/skills/-/files/{proposal.candidate_id}/", query).content == PDF


def test_the_tests_page_names_what_cannot_be_run(person, agent):
    evals = {"evals": [{"prompt": "Wave.", "expected_output": "A wave."}, {"prompt": "Bare."}]}
    make_skill(tests=[TASK], extra={"evals/evals.json": json.dumps(evals)})

    page = person.get("/skills/send-mail/tests/").text

    assert "It cannot be run: it needs a workspace" in page
    assert "A wave." in page
    assert "it has neither expectations nor an expected_output" in page


def test_a_task_is_written_tried_refused_and_saved_in_a_browser(
    page, check_page, sorting_agent, run_jobs
):
    make_skill()
    page.goto(EDIT)
    page.get_by_label("Name", exact=True).fill("sorts")
    page.get_by_label("Task for the agent").fill(TASK["input"])
    page.get_by_text("Workspace", exact=True).click()
    uploads = {"in.txt": b"pear\napple\n", "in.pdf": PDF, "empty": b""}
    page.get_by_label("Upload files").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in uploads.items()]
    )
    page.get_by_text("Graders", exact=True).click()
    page.get_by_role("button", name="Command", exact=True).dblclick()
    grader = page.get_by_role("group", name="Command")
    grader.get_by_label("must exit with 0").fill("diff out.txt want.txt")
    grader.get_by_role("button", name="Write a file").click()
    grader.get_by_label("Path").fill("want.txt")
    grader.get_by_label("Text").fill("apple\npear\n")

    page.get_by_role("button", name="Try once").click()
    expect(page.get_by_text("The agent is working on it")).to_be_visible()
    at_once(run_jobs)  # In another thread, as Playwright runs an event loop in this one.
    expect(page.get_by_text("exited with 0")).to_be_visible()
    expect(page.locator(".run-diff")).to_contain_text("+apple")
    expect(page.locator(".run-calls")).to_contain_text("sort in.txt")
    check_page(page)

    page.get_by_role("button", name="Pattern", exact=True).click()
    page.get_by_label("regular expression").fill("(a")
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.get_by_text("is not a JavaScript regular expression")).to_be_visible()
    check_page(page)
    page.get_by_label("regular expression").fill("Sorted")
    page.get_by_role("button", name="Save as a new version").click()

    expect(page.get_by_text("send-mail v2 is live.")).to_be_visible()
    [case] = live().cases
    assert case.workspace == uploads
    assert live().tests[0]["graders"] == [
        {"type": "command", "run": "diff out.txt want.txt", "files": {"want.txt": "apple\npear\n"}},
        {"type": "regex", "pattern": "Sorted"},
    ]
