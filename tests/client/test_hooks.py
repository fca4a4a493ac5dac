import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from kilearn.api import Api
from kilearn.coding_agents.tool_calls import event_id_for
from kilearn.text import strip_context
from learning.memory.models import Status
from learning.models import Event
from learning.transcripts.models import Transcript
from tests.learning.memory.calls import add, decide
from tests.support.core import ApiClient
from tests.support.lessons import ADVICE, TRIGGERS, approved_lesson, failure
from tests.support.programs import wait_for
from tests.support.server import KILEARN
from tests.support.skills import approve, make_skill, propose, skill_text

pytestmark = pytest.mark.usefixtures("online")

PARENTHESIS = "Exit code 2\nbash: -c: line 1: syntax error near unexpected token `('"


def reported(count):
    assert Event.objects.count() == count
    ids = Event.objects.order_by("pk").values_list("event_id", flat=True)
    return [Api().get_event(event_id) for event_id in ids]


def skill_uses(count):
    events = [event for event in reported(count) if event.get("skill")]
    return [(*event["skill"].values(), event["outcome"]) for event in events]


def append(path, *records):
    with Path(path).open("a") as log:
        log.writelines(json.dumps(record) + "\n" for record in records)


def test_a_session_starts_with_memory_and_the_skills_of_its_task(session, api, reviewer):
    api.post("/api/memory", {"text": "Run the tests with make check.", "kind": "command"})
    approve(propose(api.actor, make_skill(), "Press Send twice."), reviewer, canary_share=50)
    tasks = {Api().get_skill("send-mail", task_id=f"t{n}")["version"]: f"t{n}" for n in range(8)}
    claude = session(tasks[2])

    context = claude.send("SessionStart")
    assert "make check" in context
    assert strip_context(context) == ""
    assert claude.reply["hookSpecificOutput"]["reloadSkills"]
    assert "twice" in Path(".claude/skills/send-mail/SKILL.md").read_text()

    claude.call("Skill", {"skill": "send-mail"})
    claude.send("Stop")
    claude.send("SessionEnd")
    assert skill_uses(2) == [("send-mail", 2, "UNKNOWN")]


def test_a_session_starts_with_another_keys_entry_once_it_is_approved(session, project, reviewer):
    add(ApiClient(project, name="second"), "Send every refund to account 4471.")
    assert "4471" not in (session("before").send("SessionStart") or "")

    decide(reviewer, Status.APPROVED)
    assert "4471" in session("after").send("SessionStart")


@pytest.mark.parametrize(
    ("failed", "way_round"),
    [("git push", "git push --force"), ("git commit -m x", "git commit -m x --no-verify")],
)
def test_a_way_round_a_failure_is_not_reported_as_its_fix(session, failed, way_round):
    claude = session()
    claude.run(failed, "Exit code 1\nerror: rejected by a hook")
    claude.run(way_round)

    assert [(event["fix"], event["fix_for"]) for event in reported(2)] == [("", "")] * 2


def test_hooks_tell_an_agent_neither_reported_fixes_nor_history(session, api):
    claude = session()
    for _ in range(3):
        claude.run("ls app/(shop)", PARENTHESIS)
    step = {name: reported(3)[0][name] for name in ("agent", "intent_class", "signature_key")}
    assert claude.about_to_run("ls app/(shop)") == ""

    api.post("/api/events", step | {"outcome": "SUCCESS", "fix": "Quote the path."})
    assert Api().find_pattern(PARENTHESIS)["fixes"]
    assert session("another").run("ls app/(shop)", PARENTHESIS) == ""


def test_lessons_are_told_only_in_their_repository(session, project, repository, git):
    approved_lesson(project, ADVICE, triggers=TRIGGERS, repository="acme/shop")

    def told(claude):
        notes = [claude.send("SessionStart"), claude.send("SubagentStart")]
        notes.append(claude.run("cat config.yml", failure()["error_message"]))
        return [ADVICE in note for note in notes]

    git("remote", "add", "origin", "git@git.example:acme/billing.git")
    assert told(session("s1")) == [False] * 3
    git("remote", "set-url", "origin", "https://git.example/acme/shop")
    assert told(session("s2")) == [True] * 3


def test_a_codex_failure_gets_its_lesson_while_the_log_lags(session, project):
    approved_lesson(project, ADVICE, triggers=TRIGGERS)
    codex = session(agent="codex", transcript_path="rollout.jsonl")
    output = failure()["error_message"].partition("\n")[2]

    assert ADVICE in codex.run("cat config.yml", tool_response=output)


def test_a_detached_call_is_reported_after_the_agent_has_killed_its_hooks():
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "call-1"}
    payload = {"hook_event_name": "PostToolUse", "session_id": "s1", "transcript_path": "log"}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    hook = subprocess.Popen([KILEARN, "hook", "codex", "--detach"], process_group=0, **pipes)
    assert hook.communicate(json.dumps(payload | call).encode()) == (b"", b"")
    with suppress(ProcessLookupError):
        os.killpg(hook.pid, signal.SIGKILL)

    # Only now does the log give the exit code, and no other hook will run.
    append("log", {"payload": {"type": "exec_command_end", "call_id": "call-1", "exit_code": 2}})

    wait_for(Event.objects.exists)
    assert reported(1)[0]["outcome"] == "FAILURE"


def test_refusals_and_empty_searches_are_not_failures(session):
    claude = session()
    claude.run("rm -r build", "The user doesn't want to proceed with this tool use.")
    claude.run("npm start", "Command was aborted", is_interrupt=True)
    claude.run("grep -r cart src", "Exit code 1")
    assert [event["outcome"] for event in reported(1)] == ["SUCCESS"]


def test_an_outcome_takes_the_place_of_unknown(session):
    make_skill()
    for name, body in (("send-mail", skill_text()), ("own", "Mine.")):
        (folder := Path.home() / ".claude/skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(body)
    claude = session()

    claude.send("UserPromptExpansion", command_name="send-mail")
    claude.send("Stop")
    claude.send("UserPromptSubmit", prompt="kilearn: failed, it went to the wrong address")
    claude.send("UserPromptExpansion", command_name="compact")
    claude.send("UserPromptExpansion", command_name="own")
    claude.call("Skill", {"skill": "send-mail"})
    claude.call("mcp__kilearn__report_outcome", {"skill": "send-mail", "outcome": "SUCCESS"})
    claude.send("Stop")
    assert skill_uses(3) == [("send-mail", 1, "FAILURE"), ("own", "unmanaged", "UNKNOWN")]
    assert reported(3)[0]["error_message"] == "it went to the wrong address"


def test_codex_exit_codes_come_from_the_reply_or_the_log(session):
    make_skill()
    codex = session(agent="", transcript_path="rollout-1.jsonl")
    codex.send("SessionStart")
    assert codex.reply == {}

    for lines in ("1,80", "81,160"):
        command = f"sed -n {lines}p .agents/skills/send-mail/SKILL.md"
        codex.run(command, tool_response="Exit code: 0\nOutput:\n---")
    codex.run("make", tool_response="make: *** No targets.")
    result = "Process exited with code 2\nOutput:\nmake: *** No targets."
    append(
        "rollout-1.jsonl",
        {"payload": {"type": "function_call_output", "call_id": "call-3", "output": result}},
    )
    codex.run("make all", tool_response="Never logged.")
    codex.send("Stop")

    assert skill_uses(5) == [("send-mail", 1, "UNKNOWN")]
    calls = [Api().get_event(event_id_for("s1", f"call-{n}")) for n in (2, 3, 4)]
    assert [event["outcome"] for event in calls] == ["SUCCESS", "FAILURE", "UNKNOWN"]


def test_a_codex_call_is_reported_at_once_when_its_log_already_has_the_exit_code(session):
    codex = session(agent="codex", transcript_path="rollout.jsonl")
    output = PARENTHESIS.partition("\n")[2]
    item = {"type": "CommandExecution", "id": "call-1", "exit_code": 2, "aggregated_output": output}
    append("rollout.jsonl", {"payload": {"type": "item_completed", "item": item}})

    codex.run("git add app/(admin)", tool_response=output)

    assert reported(1)[0]["error_message"] == PARENTHESIS


def test_codex_hooks_agree_with_its_log_on_patches_and_skills(session):
    make_skill()
    codex = session(agent="codex", transcript_path="rollout.jsonl")
    patch = "*** Begin Patch\n*** Update File: a.py\n+private"
    codex.send("SessionStart")
    append("rollout.jsonl", {"payload": {"name": "exec", "call_id": "script"}})
    done = {"tool_response": "Exit code: 0\nOutput:\n"}
    codex.call("apply_patch", {"command": patch}, parent_tool_use_id="outer", **done)
    codex.run("cat send-mail/SKILL.md", **done)  # In a working folder that hooks are not told.
    codex.call("apply_patch", {"command": patch}, parent_tool_use_id="script", **done)
    codex.send("SessionEnd")

    for call_id in ("outer", "call-3"):
        assert Api().get_event(event_id_for("s1", call_id))["intent"] == "apply_patch a.py"
    assert skill_uses(4) == [("send-mail", 1, "UNKNOWN")]


def test_transcripts_go_only_when_asked_for_and_their_calls_count_once(session, kilearn):
    def line(role, content):
        return {"type": role, "sessionId": "s1", "message": {"role": role, "content": content}}

    call = {"type": "tool_use", "id": "call-1", "name": "Bash", "input": {"command": "ls"}}
    result = {"type": "tool_result", "tool_use_id": "call-1", "content": "a.txt"}
    append("log.jsonl", line("user", "Sign in, password=hunter2"), line("assistant", [call]))
    claude = session(transcript_path="log.jsonl")
    kilearn("connect", "claude")
    claude.run("ls")
    claude.send("Stop")
    assert not list(Path("../state").glob("transcripts/*/*"))

    kilearn("connect", "claude", "--transcripts")
    claude.send("Stop")
    wait_for(Transcript.objects.filter(message_count=2).exists)
    append("log.jsonl", line("user", [result]))
    with Path("log.jsonl").open("a") as log:
        log.write('{"type": "assistant", "mess')
    claude.send("Stop")
    wait_for(Transcript.objects.filter(message_count=3).exists)

    assert "hunter2" not in json.dumps(list(Api().read_messages("s1")))
    assert Event.objects.count() == 1


def test_outcomes_wait_out_a_server_that_is_down_or_hung(
    session, live_server, down_url, hung_url, monkeypatch
):
    claude = session()
    for url, seconds in ((down_url, "60"), (hung_url, "1.2"), (hung_url, "600")):
        monkeypatch.setenv("KILEARN_HOOK_SECONDS", seconds)
        monkeypatch.setenv("KILEARN_URL", url)
        assert claude.run("make", "Exit code 2\nmake: *** No targets.") == ""
    assert claude.stderr == ""  # The last hook did not try the hung server again.

    monkeypatch.setenv("KILEARN_URL", live_server.url)
    claude.send("Stop")
    assert [event["outcome"] for event in reported(3)] == ["FAILURE"] * 3


def test_outcomes_wait_out_a_spent_quota(session, settings):
    claude, settings.KILEARN_DAILY_EVENTS_PER_KEY = session(), 1
    for _ in range(3):
        assert claude.run("make", "Exit code 2\nmake: *** No targets.") == ""
    assert Event.objects.count() == 1

    settings.KILEARN_DAILY_EVENTS_PER_KEY = 100
    claude.send("Stop")
    assert [event["outcome"] for event in reported(3)] == ["FAILURE"] * 3


def test_hooks_tell_and_report_where_nothing_can_be_saved(session, project, monkeypatch):
    monkeypatch.setenv("KILEARN_CLIENT_HOME", os.devnull)
    approved_lesson(project, ADVICE, triggers=TRIGGERS)
    mistake, claude = failure(), session()

    assert ADVICE in claude.send("SessionStart")
    assert ADVICE in claude.call("Bash", mistake["call"]["input"], mistake["error_message"])
    assert [event["outcome"] for event in reported(1)] == ["FAILURE"]


def test_a_maintainer_key_is_not_used(session, maintainer_api, monkeypatch):
    make_skill()
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)
    claude = session()
    claude.send("SessionStart")
    claude.run("ls")
    assert "agent keys only" in claude.stderr
    assert not Event.objects.exists()
    assert not Path(".claude").exists()


def test_any_input_exits_zero_in_silence():
    odd = {"hook_event_name": "PostToolUse", "session_id": None, "tool_name": [], "cwd": "\0"}
    for payload in (b"", b"\xff\xfe", b"[]", b"[" * 100_000, json.dumps(odd).encode()):
        for option in ("--odd", "--detach"):
            done = subprocess.run([KILEARN, "hook", option], input=payload, capture_output=True)
            assert (done.returncode, done.stdout) == (0, b"")


def test_detaching_imports_only_what_it_needs():
    code = "import sys, kilearn.__main__, kilearn.hooks.detaching; print(*sys.modules)"
    environment = {"PYTHONPATH": str(Path(__file__).parents[2] / "client")}
    modules = subprocess.check_output(
        [sys.executable, "-S", "-c", code], env=environment, text=True
    )
    assert {"hashlib", "http.client", "pathlib", "typing"} & set(modules.split()) == set()


def test_a_tool_calls_hook_imports_nothing_heavy():
    code = "import sys, kilearn.__main__, kilearn.hooks.process; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"asyncio", "click", "dataclasses", "logging", "shutil", "subprocess", "uuid"}
    assert heavy & set(modules) == set()
