"""What hooks pick up from an agent's own log files."""

import json
from pathlib import Path

import pytest

from learning.models import Event
from learning.transcripts.models import Transcript
from tests.support.programs import wait_for
from tests.support.transcripts import claude_line, codex_line, notification, tool_use, user

pytestmark = [pytest.mark.usefixtures("online"), pytest.mark.slow]


def append(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("a") as log:
        log.writelines(f"{line}\n" for line in lines)


def failed(call_id, error, **fields):
    call, result = tool_use("Read", {"path": "a"}, error, failed=True, call_id=call_id)
    return claude_line(call), claude_line(result, **fields)


def outcomes():
    return {
        call_id: (outcome, error)
        for call_id, outcome, error in Event.objects.values_list(
            "call_id", "outcome", "error_message"
        )
    }


def test_calls_that_ran_no_hook_are_reported_without_the_transcript(session):
    claude = session(transcript_path="s1.jsonl")
    append("s1.jsonl", *failed("before", "From the session that was resumed"))
    claude.send("SessionStart")
    append(
        "s1.jsonl",
        *failed("invalid", "<tool_use_error>InputValidationError: token=abc12345</tool_use_error>"),
        *failed("blocked", "PreToolUse:Read hook error: No", toolDenialKind="permission-rule"),
        *failed("refused", "It needs approval.", toolDenialKind="user-rejected"),
    )
    append("s1/subagents/workflows/w1/agent-a.jsonl", *failed("sub", "File does not exist."))

    claude.send("Stop")
    claude.send("SessionEnd")

    assert outcomes() == {
        "invalid": ("FAILURE", "InputValidationError: token=[REDACTED]"),
        "blocked": ("FAILURE", "PreToolUse:Read hook error: No"),
        "sub": ("FAILURE", "File does not exist."),
    }
    assert not Transcript.objects.exists()


def test_a_background_command_gets_its_outcome_when_it_ends(session):
    claude = session(transcript_path="s1.jsonl")
    claude.run("make", tool_response={"stdout": "", "backgroundTaskId": "b7"})
    started = "Command running in background with ID: b7."
    call = tool_use("Bash", {"command": "make"}, started, call_id="call-1")
    append("s1.jsonl", *map(claude_line, call))
    claude.send("Stop")
    assert outcomes() == {"call-1": ("UNKNOWN", "")}

    Path("b7.output").write_text("make: *** No targets.")
    notice = notification("b7", code=2, output_file=Path("b7.output").resolve())
    append("s1.jsonl", json.dumps({"type": "queue-operation", "content": notice}))
    claude.send("Stop")

    assert outcomes() == {"call-1": ("FAILURE", "Exit code 2\nmake: *** No targets.")}


def test_a_hook_sees_a_failure_behind_a_pipe(session):
    session().run("pytest | tail", tool_response={"stdout": "1 failed in 0.1s", "stderr": ""})

    assert outcomes() == {"call-1": ("FAILURE", "1 failed in 0.1s")}


def test_every_subagents_log_is_sent(session, kilearn):
    for path, session_id in [
        ("s1.jsonl", "s1"),
        ("s1/subagents/workflows/w1/agent-deep.jsonl", "s1"),
        ("agent-beside.jsonl", "s1"),
        ("agent-other.jsonl", "s2"),
        ("elsewhere/agent-named.jsonl", "s1"),
    ]:
        append(path, claude_line(user("Go"), sessionId=session_id))
    kilearn("connect", "claude", "--transcripts")

    claude = session(transcript_path="s1.jsonl")
    claude.send("SubagentStop", agent_transcript_path="elsewhere/agent-named.jsonl")

    expected = {"s1", "s1.agent-deep", "s1.agent-beside", "s1.agent-named"}
    wait_for(lambda: set(Transcript.objects.values_list("name", flat=True)) == expected)


def test_a_codex_subagents_log_is_sent_under_its_own_id(session, kilearn):
    parent, child, other = (f"5e551011-0000-4000-8000-00000000000{n}" for n in range(3))
    for thread, source in [(parent, {}), (child, {"parent_thread_id": parent}), (other, {})]:
        append(f"rollout-2026-{thread}.jsonl", codex_line("session_meta", id=thread, source=source))
    kilearn("connect", "codex", "--transcripts")

    session(parent, "codex", transcript_path=f"rollout-2026-{parent}.jsonl").send("Stop")

    wait_for(lambda: set(Transcript.objects.values_list("name", flat=True)) == {parent, child})
