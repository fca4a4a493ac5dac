"""The command runner, with real processes, and what becomes of them when the server stops."""

import json
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest

from kilearn_core.auth.actors import OPERATOR
from skills.content.cases import read_cases
from skills.models import Skill
from skills.services import create_skill
from tests.support.agent import evaluate, statuses
from tests.support.programs import wait_for
from tests.support.skills import make_skill, skill_files, skill_text

AGENT = Path(__file__).with_name("scripted_agent.py")


def cases(*tasks):
    return [{"name": task, "input": task, "expected_contains": ["done"]} for task in tasks]


class Command:
    """The agent cannot write outside its sandbox, so its processes are known by a mark."""

    def __init__(self, notes):
        self.notes = notes
        self.line = shlex.join([sys.executable, "-S", str(AGENT), str(notes)])

    def family(self):
        processes = psutil.process_iter(["cmdline"])
        return [each for each in processes if str(self.notes) in (each.info["cmdline"] or [])]

    def wait_for_children(self):
        wait_for(lambda: sum("-c" in each.info["cmdline"] for each in self.family()) >= 2)

    def has_ended(self):
        return not self.family() and not any(self.notes.parent.glob("kilearn-eval-*"))


@pytest.fixture
def command(tmp_path, settings):
    command = Command(tmp_path / "notes")
    command.notes.mkdir()
    settings.KILEARN_AGENT_COMMAND = command.line
    return command


def test_it_finds_only_the_skill_and_none_of_our_settings(
    api, command, run_jobs, monkeypatch, settings
):
    settings.KILEARN_SANDBOX_ENV = ["AGENT_TOKEN", "KILEARN_KEY"]
    monkeypatch.setenv("DATABASE_PASSWORD", "ours")
    monkeypatch.setenv("KILEARN_KEY", "ours")
    monkeypatch.setenv("AGENT_TOKEN", "its own")
    extra = {"scripts/run.sh": "#!/bin/sh\n", "evals/grading.json": "{}"}
    skill = make_skill("deploy", tests=cases("look around"), extra=extra)

    seen = json.loads(evaluate(api, skill, run_jobs)["results"][0]["answer"])

    assert seen["files"] == [
        f"{home}/skills/deploy/{path}"
        for home in (".agents", ".claude")
        for path in ("SKILL.md", "scripts/run.sh")
    ]
    assert "AGENT_TOKEN" in seen["environment"]
    assert "DATABASE_PASSWORD" not in seen["environment"]
    assert [name for name in seen["environment"] if name.startswith(("KILEARN", "DJANGO"))] == []


def test_it_may_send_output_to_devices(api, run_jobs, settings):
    settings.KILEARN_AGENT_COMMAND = "echo done 2>/dev/null </dev/zero >/dev/stdout"

    assert statuses(evaluate(api, make_skill(tests=cases("speak")), run_jobs)) == ["passed"]


def test_its_key_reaches_it_but_is_not_stored(api, run_jobs, settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "done-at-the-gateway")
    settings.KILEARN_AGENT_COMMAND = "echo $OPENAI_API_KEY"

    result = evaluate(api, make_skill("deploy", tests=cases("answer")), run_jobs)

    assert statuses(result) == ["passed"]
    assert "gateway" not in json.dumps(result)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["exit 75", "echo 'API Error: 529 Overloaded'; exit 1"])
def test_an_outage_at_its_provider_is_inconclusive(api, run_jobs, settings, ending):
    settings.KILEARN_AGENT_COMMAND = f"grep -q busy && {{ {ending}; }}; echo done"

    result = evaluate(api, make_skill("deploy", tests=cases("answer", "busy")), run_jobs)

    assert result["status"] == "inconclusive"


@pytest.mark.slow
def test_a_crash_or_a_flood_fails_only_its_case(api, command, run_jobs):
    skill = make_skill("deploy", tests=cases("leave children", "crash", "flood"))

    result = evaluate(api, skill, run_jobs)

    assert statuses(result) == ["passed", "error", "error"]
    assert result["results"][1]["reason"].endswith("Exit code 1. out of credit")
    assert command.has_ended()


def test_a_long_traceback_keeps_the_error_at_its_end(api, run_jobs, settings):
    settings.KILEARN_AGENT_COMMAND = "seq 400 >&2; echo 'No module named yaml' >&2; exit 1"

    result = evaluate(api, make_skill("deploy", tests=cases("answer")), run_jobs)

    assert result["results"][0]["reason"].endswith("No module named yaml")


def test_a_timeout_ends_its_children_too(api, command, run_jobs, settings):
    settings.KILEARN_EVAL_CASE_SECONDS = 2

    result = evaluate(api, make_skill("deploy", tests=cases("hang")), run_jobs)

    assert statuses(result) == ["timeout"]
    assert command.has_ended()


def test_a_missing_program_is_a_runner_that_is_down(api, run_jobs, settings, tmp_path):
    settings.KILEARN_AGENT_COMMAND = str(tmp_path / "missing")

    result = evaluate(api, make_skill("deploy", tests=cases("answer")), run_jobs)

    assert result["status"] == "inconclusive"
    assert "could not be reached" in result["results"][0]["reason"]


def test_stopping_or_killing_the_server_ends_the_agent_and_leaves_one_result(
    start_server, home, command
):
    def start():
        return start_server(KILEARN_AGENT_COMMAND=command.line, TMPDIR=str(command.notes.parent))

    server, key = start(), home.create_key(role="maintainer")
    skill = {"files": {"SKILL.md": skill_text("deploy")}, "tests": cases("answer", "hang")}
    server.client(key).post("/api/skills", json=skill).raise_for_status()
    location = server.client(key).post("/api/skills/deploy/evaluate").headers["Location"]

    command.wait_for_children()
    assert server.signal(signal.SIGINT) == 0
    wait_for(command.has_ended)

    server = start()
    command.wait_for_children()
    wait_for(lambda: server.client(key).get(location).json()["results"])
    server.kill()
    wait_for(command.has_ended)

    (command.notes / "carry on").touch()
    # Spares the test the seconds that the dead worker's lease has left.
    home.sql("UPDATE kilearn_core_job SET due_at = created_at WHERE status = 'running'")
    client = start().client(key)
    wait_for(lambda: client.get(location).json()["finished_at"])

    [result] = client.get("/api/evaluations").json()["items"]
    assert (result["status"], statuses(result)) == ("passed", ["passed", "passed"])
    assert client.get("/api/skills/deploy").json()["last_evaluation_score"] == 1.0


def test_a_skills_helper_is_executable_for_the_agent(api, run_jobs, settings):
    settings.KILEARN_AGENT_COMMAND = "sh -c .claude/skills/deploy/helper"
    files = skill_files("deploy", extra={"helper": "echo done"})
    create_skill(actor=OPERATOR, files=files, tests=read_cases(cases("run")), executable=["helper"])

    assert statuses(evaluate(api, Skill.objects.get(), run_jobs)) == ["passed"]
