"""The command runner, with real processes, and what becomes of them when the server stops."""

import json
import os
import shlex
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from skills.evaluation.runners.command import workspace
from tests.support.agent import evaluate, statuses
from tests.support.programs import wait_for
from tests.support.skills import make_skill, skill_text

AGENT = Path(__file__).with_name("scripted_agent.py")


def cases(*tasks):
    return [{"name": task, "input": task, "expected_contains": ["done"]} for task in tasks]


class Command:
    def __init__(self, notes):
        self.notes = notes
        self.line = shlex.join([sys.executable, "-S", str(AGENT), str(notes)])

    def take_family(self):
        """Wait until the agent has started its children, and return who and where they are."""
        note = self.notes / "family.json"
        wait_for(note.exists)
        family = json.loads(note.read_text())
        note.unlink()
        return family


def has_ended(family):
    return not any(map(psutil.pid_exists, family["pids"])) and not Path(family["folder"]).exists()


@pytest.fixture
def command(tmp_path, settings):
    command = Command(tmp_path)
    settings.KILEARN_AGENT_COMMAND = command.line
    return command


def test_it_finds_only_the_skill_and_none_of_our_settings(api, command, run_jobs, monkeypatch):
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
    assert [name for name in seen["environment"] if name.startswith(("KILEARN", "DJANGO"))] == []


def test_a_crash_or_a_flood_fails_only_its_case(api, command, run_jobs):
    skill = make_skill("deploy", tests=cases("leave children", "crash", "flood"))

    result = evaluate(api, skill, run_jobs)

    assert statuses(result) == ["passed", "error", "error"]
    assert result["results"][1]["reason"].endswith("Exit code 1. out of credit")
    assert has_ended(command.take_family())


def test_a_timeout_ends_its_children_too(api, command, run_jobs, settings):
    settings.KILEARN_EVAL_CASE_SECONDS = 2

    result = evaluate(api, make_skill("deploy", tests=cases("hang")), run_jobs)

    assert statuses(result) == ["timeout"]
    assert has_ended(command.take_family())


def test_folders_that_a_killed_process_left_are_removed_but_not_those_in_use(
    api, command, run_jobs, monkeypatch, tmp_path
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with workspace() as in_use:
        left, unrelated = tmp_path / "kilearn-eval-left", tmp_path / "other"
        for folder in (left, unrelated, Path(in_use)):
            (folder / "skills").mkdir(parents=True)
            os.utime(folder, (0, 0))

        evaluate(api, make_skill("deploy", tests=cases("answer")), run_jobs)

        assert list(tmp_path.glob("kilearn-eval-*")) == [Path(in_use)]
        assert unrelated.exists()


def test_a_missing_program_is_a_runner_that_is_down(api, run_jobs, settings, tmp_path):
    settings.KILEARN_AGENT_COMMAND = str(tmp_path / "missing")

    result = evaluate(api, make_skill("deploy", tests=cases("answer")), run_jobs)

    assert result["status"] == "inconclusive"
    assert "could not be reached" in result["results"][0]["reason"]


def test_stopping_or_killing_the_server_ends_the_agent_and_leaves_one_result(
    start_server, home, command
):
    def start():
        return start_server(KILEARN_AGENT_COMMAND=command.line)

    server, key = start(), home.create_key(role="maintainer")
    skill = {"files": {"SKILL.md": skill_text("deploy")}, "tests": cases("answer", "hang")}
    server.client(key).post("/api/skills", json=skill).raise_for_status()
    location = server.client(key).post("/api/skills/deploy/evaluate").headers["Location"]

    family = command.take_family()
    assert server.signal(signal.SIGINT) == 0
    wait_for(lambda: has_ended(family))

    server = start()
    family = command.take_family()
    wait_for(lambda: server.client(key).get(location).json()["results"])
    server.kill()
    wait_for(lambda: has_ended(family))

    (command.notes / "carry on").touch()
    with closing(sqlite3.connect(home.home / "kilearn.sqlite3")) as store, store:
        # Spares the test the seconds that the dead worker's lease has left.
        store.execute("UPDATE kilearn_core_job SET due_at = created_at WHERE status = 'running'")
    client = start().client(key)
    wait_for(lambda: client.get(location).json()["finished_at"])

    [result] = client.get("/api/evaluations").json()["items"]
    assert (result["status"], statuses(result)) == ("passed", ["passed", "passed"])
    assert client.get("/api/skills/deploy").json()["last_evaluation_score"] == 1.0
