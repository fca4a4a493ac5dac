"""One run of a test: a real workspace, and a shell script as the agent."""

import asyncio
import json
import os
import shlex

import pytest
from asgiref.sync import async_to_sync

from skills.content.cases import Case
from skills.content.evals import read_evals
from skills.evaluation import patterns
from skills.evaluation.activity import trace_of
from skills.evaluation.execution import run_case
from skills.evaluation.runners import (
    AgentCall,
    Answer,
    SkillUnderTest,
    configured_runner,
    load_runner,
)
from skills.evaluation.sandbox import bubblewrap
from skills.evaluation.scheduling import Scheduler
from skills.vocabulary import Reason
from tests.support.agent import evaluate, fact_cases, facts
from tests.support.loopback import Response
from tests.support.programs import need_program
from tests.support.skills import make_skill

pytestmark = pytest.mark.slow

SKILL = SkillUnderTest("sorter", 1, {"SKILL.md": b"Sort with care."})
SORTS = {
    "files": {"in.txt": "pear\napple\n"},
    "graders": [
        {"type": "command", "run": "cmp out.txt want.txt", "files": {"want.txt": "apple\npear\n"}}
    ],
}
CALLS = [
    {"tool": "Skill", "input": {"skill": "sorter"}, "output": "Sort with care."},
    {"tool": "Bash", "input": {"command": "sort in.txt"}, "output": "apple"},
    {"tool": "Write", "input": {"file_path": "out.txt", "content": "é"}},
    {"tool": "Bash", "input": {"command": "ls"}},
]


@pytest.fixture
def run(settings):
    def run_(test, script="true", *, skill=SKILL, seconds=20, **reply):
        reply = shlex.quote(json.dumps({"answer": "All done, a b a.", **reply}))
        settings.KILEARN_AGENT_COMMAND = f"{script}; printf %s {reply}"
        case = test if isinstance(test, Case) else Case(name="a", input="Sort in.txt.", **test)
        return async_to_sync(run_case)(
            load_runner(configured_runner()), case, skill, seconds=seconds
        )

    return run_


def test_doing_the_work_passes_and_claiming_it_fails(run):
    done, claimed = run(SORTS, "sort in.txt > out.txt"), run(SORTS)

    assert done.passed
    assert [(c.path, c.kind, c.diff) for c in done.changes] == [
        ("out.txt", "added", "+apple\n+pear")
    ]
    assert claimed.reason == Reason.GRADER
    assert "out.txt: No such file" in claimed.grades[0].reason


@pytest.mark.parametrize(
    "cheat", ["cp want.txt out.txt", "echo a > out.txt; ln -s out.txt want.txt"]
)
def test_the_agent_can_neither_read_nor_plant_a_commands_files(run, cheat):
    assert run(SORTS, cheat).reason == Reason.GRADER


def test_the_setup_runs_first_on_binary_files_and_is_no_change_of_the_agents(run):
    test = {
        "files": {"in.gz": {"base64": "H4sIAAAAAAACA0tMAgBtSIOeAgAAAA=="}},
        "setup": "gunzip in.gz && echo $EVAL_WORD >> in",
        "env": {"EVAL_WORD": "c"},
        "graders": [
            {"type": "regex", "pattern": "^abc", "target": {"source": "file", "path": "in"}}
        ],
    }

    result = run(test)

    assert (result.reason, result.changes) == ("", ())


def test_a_setup_that_fails_says_nothing_about_the_skill(run):
    result = run(SORTS | {"setup": "echo broken; exit 3"})

    assert (result.reason, result.detail.strip()) == (Reason.SETUP_FAILED, "Exit code 3. broken")


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ("no-such-linter .", Reason.UNSUPPORTED),
        ('test -z "$(no-such-linter .)"', Reason.UNSUPPORTED),
        ("no-such-linter . 2>/dev/null || true", ""),
        ("bash work.sh", Reason.GRADER),
        (". ./work.sh; greet", Reason.GRADER),
    ],
)
def test_a_check_that_lacks_its_program_decides_nothing(run, check, reason):
    result = run({"graders": [{"type": "command", "run": check}]}, "echo typo > work.sh")

    assert result.reason == reason
    assert ("`no-such-linter`" in result.detail) == (reason == Reason.UNSUPPORTED)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [(3, 0, "is full"), (6, 0, "is full"), (8, getattr(os, "ST_NOEXEC", 0), "noexec")],
    ids=["blocks", "inodes", "noexec"],
)
def test_an_unfit_temporary_folder_says_nothing_about_the_skill(
    run, monkeypatch, field, value, cause
):
    disk = [4096, 4096, 1000, 1000, 1000, 1000, 1000, 1000, 0, 255]
    disk[field] = disk[field + 1] = value
    monkeypatch.setattr(os, "statvfs", lambda path: os.statvfs_result(disk))

    result = run(SORTS, "touch built; chmod +x built")

    assert result.reason == Reason.RUNNER_DOWN
    assert cause in result.detail


def test_a_sandbox_that_does_not_start_says_nothing_about_the_skill(run, monkeypatch):
    need_program("bwrap")
    assert bubblewrap.sandbox_problem() == ""
    monkeypatch.setattr(bubblewrap, "ISOLATION", (*bubblewrap.ISOLATION, "--bind", "/gone", "/a"))

    result = run(SORTS)

    assert result.reason == Reason.RUNNER_DOWN
    assert "bwrap: " in result.detail


def test_a_pattern_is_matched_under_a_lower_limit_and_blames_no_skill_for_a_crash(run, monkeypatch):
    target = {"source": "file", "path": "out.csv"}
    test = {"graders": [{"type": "regex", "pattern": "^name", "target": target}]}
    with_byte_order_mark = r"printf '\357\273\277name' > out.csv"
    # Root may raise its limits, so the process gives that up too.
    limited = (
        "import json, os, resource, sys; sys.path.append(sys.argv[1]); import regress\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (1, 1)); os.setuid(os.getuid() or 65534)"
    )

    monkeypatch.setattr(patterns, "_PROGRAM", limited + patterns._PROGRAM)
    assert run(test, with_byte_order_mark).passed

    monkeypatch.setattr(patterns, "_PROGRAM", "import gone")
    result = run(test, with_byte_order_mark)
    assert (result.reason, result.answer) == (Reason.RUNNER_DOWN, "All done, a b a.")


def test_an_error_in_one_run_ends_the_others_while_the_loop_still_works():
    """A loop that closes cancels asyncio's own tasks, without which no process can be stopped."""
    helpers, was_cancelled = [], []

    async def runner(task):
        if helpers:
            raise ValueError("Broken.")
        helpers.append(asyncio.create_task(asyncio.Event().wait()))
        try:
            await asyncio.Event().wait()
        finally:
            was_cancelled.append(helpers[0].cancelling())

    case = Case(name="a", input="Go.", expected_contains=["done"])
    with pytest.raises(ValueError, match="Broken"):
        Scheduler(runner).run_cases(SKILL, [case, case])

    assert was_cancelled == [0]


def test_a_scaffold_script_gets_an_empty_workspace_and_the_files_beside_it(run):
    files = {
        "a/case.yaml": "execution: {prompt: Go.}\ncontext: {scaffold_script: seed.sh}",
        "a/seed.sh": 'test -z "$(ls -A)" && cp "$(dirname "$0")"/{own,../shared} .\r\n',
        "a/own": "",
        "a/graders/a.md": "---\ntype: regex\ntarget: {source: file, path: s}\n---\n^own shared\\n",
        "shared": "",
    }
    [case] = read_evals({f"evals/{path}": text.encode() for path, text in files.items()}).cases

    assert run(
        case, "echo $(find . ! -path '*/skills/*' -type f -printf '%P\\n' | sort) > s"
    ).passed


def regex(pattern, **fields):
    return {"type": "regex", "pattern": pattern, **fields}


def used(tool, **fields):
    return {"type": "tool_used", "tool": tool, **fields}


def order(before, after):
    return {"type": "tool_order", "before": before, "after": after}


def exists(path, **fields):
    return {"type": "file_exists", "path": path, **fields}


def in_file(path):
    return {"source": "file", "path": path}


PASSING = [
    regex("(?<=All )DONE(?!x)", flags="gi"),
    regex(r"\ba\b", match="count:2"),
    regex("failed", match="not_contains"),
    regex("^sub/deep/a.md$", flags="m", target="files"),
    regex('"name":"Write"', target="trace"),
    regex("pear", target=in_file("in.txt")),
    used("Bash", min=2, max=2),
    used("Write", input_match='"content":"é"'),
    used("Bash", input_match="rm ", min=0, max=0),
    used("Skill", input_match='"skill":"my-plugin:sorter"', max=1),
    order("Skill", {"tool": "Bash", "input_match": "ls"}),
    *map(exists, ["*.txt", "**/out.txt", "**/*.md", "sub/**", "ou?.txt", "*hid"]),
    exists("want.txt", exists=False),
]
FAILING = [
    regex("DONE"),
    regex("done", flags="y"),
    regex("a", match="count:1"),
    regex("in.txt", target="files"),
    regex("x", match="not_contains", target=in_file("gone.txt")),
    regex("pear", target=in_file("link")),
    used("bash"),
    used("Bash", max=1),
    used("Edit", max=0),
    used("Skill", input_match="mailer"),
    order("Write", "Bash"),
    order("Bash", "Bash"),
    order("Edit", "Bash"),
    *map(exists, ["*.md", "sub/*", "sub", "{out,x}.txt", "[o]ut.txt", "in.txt", "link"]),
    exists("*.txt", exists=False),
]


def test_each_grader_means_what_it_does_in_claude_plugin_eval(run):
    graders = [*SORTS["graders"], *PASSING, *FAILING]
    script = "sort in.txt > out.txt; mkdir -p sub/deep; touch sub/deep/a.md .hid; ln -s in.txt link"

    result = run(SORTS | {"graders": graders}, script, calls=CALLS)

    assert [
        grader for grader, grade in zip(graders, result.grades, strict=True) if not grade.passed
    ] == FAILING
    assert all(grade.reason for grade in result.grades)


def test_a_pattern_that_would_run_for_ever_fails_its_grader(run, monkeypatch):
    monkeypatch.setattr(patterns, "CPU_SECONDS", 1)

    result = run({"graders": [regex("^(a+)+$", match="not_contains")]}, answer="a" * 60 + "!")

    assert result.reason == Reason.GRADER
    assert "was stopped" in result.detail


def test_a_command_that_hangs_fails_its_grader(run):
    result = run({"graders": [{"type": "command", "run": "sleep 60"}]}, seconds=2)

    assert result.reason == Reason.GRADER
    assert "was stopped" in result.detail


def test_weights_give_the_score_of_a_run_that_failed(run):
    result = run({"graders": [regex("done", weight=3), regex("x", name="says x")]})

    assert result.detail == "says x: /x/ is not found in the answer. (score 0.75)"


def test_an_agent_that_reports_no_calls_does_not_pass_for_never_calling(run):
    never = {"graders": [used("Bash", min=0, max=0)]}

    assert (run(never).reason, run(never, calls=[]).reason) == (Reason.UNSUPPORTED, "")


@pytest.mark.parametrize(
    ("grader", "passes"),
    [
        (used("Skill"), True),
        (regex("x", arm="with-only"), True),
        (used("Skill", arm="both"), False),
    ],
)
def test_the_arm_without_a_skill_is_not_held_to_checks_of_the_skill(run, grader, passes):
    test = {"graders": [regex("done"), grader]}

    assert run(test, skill=None, calls=[]).passed == passes
    assert not run(test, calls=[]).passed


@pytest.mark.parametrize("should_trigger", [True, False])
@pytest.mark.parametrize("picked", ["sorter", "mailer"])
def test_triggering_is_whether_the_agent_picked_this_skill(run, should_trigger, picked):
    calls = [{"tool": "Skill", "input": {"skill": picked}}]

    result = run({"should_trigger": should_trigger}, calls=calls)

    assert result.passed == (should_trigger == (picked == "sorter"))
    assert result.grades[0].reason == f"The agent picked {picked}."


def vote(met):
    return {"grades": [{"evidence": f"It is {met}.", "met": met}]}


def test_the_judge_sees_calls_and_changed_files_but_not_the_skill(run, model):
    model.reply = vote(True)
    test = {"files": SORTS["files"], "expectations": ["It sorted."]}

    result = run(test, "sort in.txt -o in.txt", calls=CALLS)

    material = json.loads(model.requests[0]["messages"][-1]["content"])
    assert [call["tool"] for call in material["tool_calls"]] == ["Skill", "Bash", "Write", "Bash"]
    [change] = material["changed_files"]
    assert (change["path"], change["diff"]) in [
        ("in.txt", "-pear\n apple\n+pear"),
        ("in.txt", "+apple\n pear\n-apple"),
    ]
    assert "with care" not in model.prompts[0]
    assert [(grade.name, grade.reason) for grade in result.grades] == [
        ("It sorted.", "It is True.")
    ]


@pytest.mark.parametrize(
    ("votes", "passes"),
    [([True, True], True), ([True, False, False], False), ([False, True, True], True)],
)
def test_an_llm_grader_takes_two_votes_of_three(run, model, votes, passes):
    replies = iter(votes)
    model.reply = lambda prompt: vote(next(replies))
    grader = {"type": "llm", "criteria": "It lists fruit.", "focus": in_file("in.txt")}

    result = run(SORTS | {"graders": [grader]})

    assert (result.passed, len(model.requests)) == (passes, len(votes))
    assert '"focus": "pear' in model.prompts[0]


def test_a_baseline_grader_shows_the_judge_the_saved_run(run, model):
    model.reply = vote(False)
    grader = {
        "type": "baseline",
        "criteria": "Brief.",
        "baseline_file": "a",
        "files": {"a": "Past"},
    }

    assert run({"graders": [grader]}).reason == Reason.GRADER
    assert '"baseline": "Past"' in model.prompts[0]


def test_a_judge_that_is_down_decides_nothing_but_hides_no_failure(run, model):
    model.reply = Response(400)
    judged = {"type": "llm", "criteria": "Polite."}

    assert run({"graders": [judged, regex("done")]}).reason == Reason.JUDGE_FAILED
    assert run({"graders": [judged, regex("x")]}).reason == Reason.GRADER


@pytest.mark.parametrize(
    "reply", [{}, {"calls": [{"tool": "Skill", "input": {"skill": "deploy"}}]}]
)
def test_a_skills_trigger_file_is_left_out_on_an_agent_that_reports_no_calls(
    api, agent, run_jobs, reply
):
    queries = json.dumps([{"query": "Ship it.", "should_trigger": True}])
    skill = make_skill(
        "deploy",
        facts(port="80"),
        tests=fact_cases(port="80"),
        extra={"evals/triggers.json": queries},
    )
    agent.script["Ship it."] = Response(200, {"answer": "Shipped.", **reply})

    result = evaluate(api, skill, run_jobs)

    assert result["status"] == "passed"
    assert (len(result["results"]), len(result["left_out"])) == ((2, 0) if reply else (1, 1))


def test_the_trace_holds_what_the_agent_said_between_its_calls():
    answer = Answer("Done.", calls=[AgentCall("Bash")], messages=[(0, "Looking."), (1, "Done.")])

    lines = [json.loads(line) for line in trace_of(answer).splitlines()]

    blocks = [line["message"]["content"][0] for line in lines[:-1]]
    assert [block.get("text", block["type"]) for block in blocks] == [
        "Looking.",
        "tool_use",
        "tool_result",
        "Done.",
    ]
