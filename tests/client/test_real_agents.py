"""The real Claude Code and Codex, connected to a real server, on a scripted model."""

import json
import subprocess
from pathlib import Path

import pytest
from django.db import connection

from learning import mistakes
from learning.memory.models import MemoryEntry, Telling
from learning.models import Event
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import count_uses, uses_by_version
from tests.support.lessons import TRIGGERS, approved_lesson, failure, make_lesson
from tests.support.programs import wait_for
from tests.support.scripted_model import INPUT_TOKENS, Call, Shell
from tests.support.server import KILEARN
from tests.support.skills import make_skill

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("online", "repository")]

APPROVED = "The settings are in `config.yaml`."
PROPOSED = "Create the settings with `make reset`."
MISTAKE = Shell("cat config.yml")
COMMANDS = {
    "claude": ["claude", "-p", "--allowedTools=Bash,Agent,mcp__kilearn"],
    # A person would trust these hooks on Codex's own screen.
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox=workspace-write"],
}
# The MCP server's start is half of a short session's work, and the hooks do not use it.
WITHOUT_MCP = {
    "claude": "--strict-mcp-config",
    "codex": "--config=mcp_servers.kilearn.enabled=false",
}


@pytest.fixture(autouse=True)
def lessons(online, project):
    approved_lesson(project, APPROVED, triggers=TRIGGERS)
    make_lesson(project, PROPOSED, triggers=TRIGGERS)


@pytest.fixture
def run(scripted_model, kilearn, repository):
    """Returns the requests that the model got."""
    with (Path.home() / ".codex/config.toml").open("a") as config:
        config.write(f'\n[projects."{repository}"]\ntrust_level = "trusted"\n')

    def run_agent(agent, script, *options, prompt="Read the settings.", exit_code=0, mcp=False):
        kilearn("connect", agent)
        scripted_model.script = script
        scripted_model.requests.clear()
        command = [*COMMANDS[agent], *options, *([] if mcp else [WITHOUT_MCP[agent]])]
        done = subprocess.run(command, input=prompt, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stdout + done.stderr
        assert not any(PROPOSED in request.text for request in scripted_model.seen)
        return scripted_model.seen

    return run_agent


def times_told(requests):
    return [request.text.count(APPROVED) for request in requests]


def after_the_lesson(steps):
    """A real model's second step takes longer than an async hook, even on a busy machine."""

    def script(request):
        if len(request.results) == 1:
            wait_for(Telling.objects.filter(occasion="failure").exists)
            connection.close()
        return steps

    return script


def replace_launcher(folder, monkeypatch, first_line):
    script = folder / "kilearn"
    script.write_text(f'#!/bin/sh\n{first_line}\nexec {KILEARN} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr("kilearn.connect.install.own_launcher", lambda: [str(script)])


def outcomes(count):
    wait_for(lambda: Event.objects.count() == count)
    return sorted(Event.objects.values_list("outcome", flat=True))


@pytest.mark.parametrize("agent", COMMANDS)
def test_a_lesson_is_told_at_the_start_and_once_after_its_mistake(run, agent):
    script = [Shell("cat other.txt"), MISTAKE, MISTAKE, Shell("true"), "Done."]

    requests = run(agent, script, mcp=agent == "claude")  # Codex has its own test with MCP.

    assert times_told(requests) == [1, 1, 2, 2, 2]
    assert outcomes(4) == ["FAILURE"] * 3 + ["SUCCESS"]
    assert set(Event.objects.values_list("repository", "branch")) == {("work", "main")}
    assert sorted(Telling.objects.values_list("occasion", flat=True)) == ["failure", "start"]


@pytest.mark.parametrize("agent", COMMANDS)
def test_a_failure_that_a_pipe_hid_gets_its_lesson(run, agent, project):
    command, advice = "python3 -c 'import yaml_settings' 2>&1 | tail -5", "Import `settings`."
    output = subprocess.check_output(command, shell=True, text=True)
    hidden = failure(call={"tool": "Bash", "input": {"command": command}}, error_message=output)
    approved_lesson(
        project, advice, triggers=mistakes.triggers_of(mistakes.Call.from_report(hidden))
    )

    script = after_the_lesson([Shell(command), Shell("sleep 1"), "Done."])
    told = [request.text.count(advice) for request in run(agent, script)]

    assert (told[0], told[2]) == (1, 2)
    assert told[1] == 2 or agent == "claude"
    assert outcomes(2) == ["FAILURE", "SUCCESS"]


def test_a_call_that_claude_code_finds_invalid_gets_its_lesson(run, project):
    call, advice = Call("Skill", {"skill": "deploy"}), "The skill is called `release`."
    invalid = failure(
        call={"tool": call.tool, "input": call.input}, error_message="Unknown skill: deploy"
    )
    approved_lesson(
        project, advice, triggers=mistakes.triggers_of(mistakes.Call.from_report(invalid))
    )

    requests = run("claude", after_the_lesson([call, Shell("sleep 1"), "Done."]))

    assert requests[-1].text.count(advice) == 2
    assert outcomes(2) == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize("agent", COMMANDS)
def test_a_subagent_starts_with_the_lessons(run, agent):
    task = "Check the deploy script."

    def script(request):
        if "Read the settings." not in request.text:
            return [MISTAKE, "Checked."]
        if not request.is_codex:
            arguments = {"description": "Check", "prompt": task, "run_in_background": False}
            return [Call("Agent", arguments), "Done."]
        targets = [json.loads(result)["agent_id"] for result in request.results[:1]]
        spawn = Call("spawn_agent", {"message": task}, "multi_agent_v1")
        return [spawn, Call("wait_agent", {"targets": targets}, "multi_agent_v1"), "Done."]

    requests = [each for each in run(agent, script) if "Read the settings." not in each.text]

    assert task in requests[0].text
    assert times_told(requests) == [1, 2]


@pytest.mark.parametrize("left_to", ["hook", "log"])
def test_no_outcome_is_lost_when_claude_code_exits_right_after_a_call(
    run, left_to, tmp_path, monkeypatch
):
    if left_to == "log":
        replace_launcher(tmp_path, monkeypatch, '[ "$3" = --detach ] && exit')
    options = ["--no-session-persistence"] if left_to == "hook" else []

    run("claude", [Shell("true")], "--max-turns=1", *options, exit_code=1)

    assert outcomes(1) == ["SUCCESS"]


@pytest.mark.parametrize("agent", COMMANDS)
def test_a_full_start_in_japanese_arrives_whole(run, agent, project):
    texts = [f"{number}. " + "設定ファイルの名前を確かめる。" * 48 for number in range(8)]
    for text in texts:
        approved_lesson(project, text)

    [request] = run(agent, ["Done."])

    assert all(text in request.text for text in texts)


def test_claude_code_is_told_again_after_compaction(run):
    said = [{"role": "user", "content": text} for text in ("Hello.", "/compact", "Go on.")]
    turns = "".join(json.dumps({"type": "user", "message": each}) + "\n" for each in said)
    streamed = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]

    last = run("claude", ["A summary."], *streamed, prompt=turns)[-1]

    assert "Go on." in last.text
    assert "Hello." not in last.text
    assert times_told([last]) == [1]


def test_codex_is_told_again_after_compaction(run):
    steps = iter([Shell("true"), "A summary.", "Done."])
    limit = f"--config=model_auto_compact_token_limit={INPUT_TOKENS}"

    requests = run("codex", lambda _: [next(steps)], limit)

    assert "A summary." in requests[-1].text
    assert times_told(requests) == [1, 1, 1]
    assert Telling.objects.count() == 2


def test_codex_waits_for_a_slow_mcp_server_and_may_write_through_it(run, tmp_path, monkeypatch):
    # The delay runs beside the server's start, so a busy machine does not add the two.
    late = f'[ "$1" = mcp ] && {{ (sleep 2; cat) | {KILEARN} mcp; exit; }}'
    replace_launcher(tmp_path, monkeypatch, late)
    remember = Call("remember", {"text": "Deploy on Mondays."}, "mcp__kilearn")

    run("codex", [remember, "Done."], mcp=True)

    assert MemoryEntry.objects.without_lessons().get().text == "Deploy on Mondays."


def test_a_patch_in_a_codex_command_has_the_id_that_the_log_gives_it(run):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x = 1\n*** End Patch"

    requests = run("codex", [Shell(f"apply_patch <<'X'\n{patch}\nX"), "Done."])

    assert outcomes(1) == ["SUCCESS"]
    assert Event.objects.get().call_id in requests[-1].text


def test_a_typed_skill_counts_once_when_its_log_is_imported_too(run, import_into_project):
    make_skill()
    run("claude", ["Sent."], prompt="/send-mail")
    wait_for(lambda: count_uses() == {"send-mail": 1})

    imported = import_into_project(Path.home() / ".claude/projects")

    assert imported.counts["skill uses in transcripts"] == 1
    assert list(uses_by_version("send-mail").items()) == [(1, UseCounts(without_outcome=1))]
