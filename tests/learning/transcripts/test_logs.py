import json
import tracemalloc

import pytest

from kilearn.coding_agents.tool_calls import (
    CLAUDE_CODE,
    ToolCall,
    event_id_for,
    skill_use_event,
    tool_event,
)
from learning.models import Event
from learning.transcripts import importers
from learning.transcripts.models import Message, Transcript
from tests.learning.transcripts.logs import (
    CLAUDE_COUNTS,
    CLAUDE_LOG,
    CODEX_COUNTS,
    CODEX_LOG,
    write_log,
)
from tests.support.erasing import erase
from tests.support.transcripts import (
    SESSION,
    claude_line,
    codex_call,
    codex_line,
    send_lines,
    shell,
    tool_use,
    user,
)

LOGS = [("claude", CLAUDE_LOG, CLAUDE_COUNTS), ("codex", CODEX_LOG, CODEX_COUNTS)]
each_log = pytest.mark.parametrize(("log_format", "log", "counts"), LOGS, ids=["claude", "codex"])


def stored(project):
    messages = Message.objects.filter(transcript__project=project).order_by("position")
    events = (
        Event.objects.filter(project=project).exclude(intent_class="use_skill").order_by("event_id")
    )
    return (
        list(messages.values_list("kind", "mark", "body", "stored_calls")),
        list(events.values_list("event_id", "outcome", "error_message")),
    )


@each_log
def test_a_log_gives_its_counts(api, log_format, log, counts):
    assert send_lines(api, log, log_format).json() == {"next_offset": len(log)}

    assert Transcript.objects.values(*counts).get() == counts
    assert Transcript.objects.get().folder == "/srv/till"


@pytest.mark.parametrize("written", ["2026-060t09:00+09:00", "2026-02-28T24:00Z", 1772323200000])
def test_a_records_time_is_read_as_an_events_is(api, written):
    send_lines(api, [claude_line(user("Hello"), timestamp=written)])

    assert Message.objects.get().at.isoformat() == "2026-03-01T00:00:00+00:00"


@pytest.mark.slow
@each_log
def test_a_log_sent_line_by_line_is_the_log_sent_whole(
    api, other_api, project, other_project, log_format, log, counts
):
    send_lines(other_api, log, log_format)
    for offset in range(len(log)):
        # Each request also repeats the line before, as a retry would.
        start = max(offset - 1, 0)
        send_lines(api, log[start : offset + 1], log_format, offset=start)

    assert stored(project) == stored(other_project)
    assert Transcript.objects.values(*counts).get(project=project) == counts


def test_only_real_faults_become_failure_events(api):
    send_lines(api, CLAUDE_LOG)

    assert Event.objects.count() == 4  # The rejected call never ran.
    failure = Event.objects.get(outcome="FAILURE").as_report()
    assert failure["error_message"] == "Exit code 1\npyton: command not found"
    assert str(failure["ts_end"]).startswith("2026-12-01")


def test_a_codex_prompt_counts_once_in_either_form_and_a_call_to_kilearn_is_no_event(api):
    def newer(text):
        item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        return codex_line("event_msg", type="item_completed", item=item)

    older = codex_line("event_msg", type="user_message", message="Fix the till")
    call, result = codex_call("c1", "recall", {}, "Nothing.")
    call = call.replace('"name":', '"namespace": "mcp__kilearn", "name":')
    send_lines(api, [older, newer("Fix the till"), newer("And test it"), call, result], "codex")

    prompts = Message.objects.filter(kind="prompt").order_by("position")
    assert [each.body["content"] for each in prompts] == ["Fix the till", "And test it"]
    assert not Event.objects.exists()


def test_a_call_that_claude_code_denied_is_no_failure_however_it_is_worded(api):
    call, result = tool_use("Bash", {"command": "mkdir a"}, "mkdir needs approval.", failed=True)
    send_lines(api, [claude_line(call), claude_line(result, toolDenialKind="user-rejected")])

    assert Transcript.objects.values_list("rejection_count", "failure_count").get() == (1, 0)
    assert not Event.objects.exists()


def test_a_codex_script_counts_by_its_commands_unless_it_fails_itself(api):
    def command(call_id, **ending):
        item = {"type": "CommandExecution", "id": call_id, "command": ["bash", "-lc", "make"]}
        return codex_line("event_msg", type="item_completed", item=item | ending)

    start, end = codex_call("c1", "exec", {}, "Script completed\nWall time 1 seconds\nOutput:\n")
    failed = command("exec-1", exit_code=2, aggregated_output="No targets.")
    refused = command("exec-2", exit_code=None, status="declined")
    broken = codex_call("c2", "exec", {}, "Script failed\nOutput:\nScript error:\nSyntaxError")
    send_lines(api, [start, failed, refused, end, *broken], "codex")

    assert dict(Event.objects.values_list("event_id", "error_message")) == {
        event_id_for(SESSION, "exec-1"): "Exit code 2\nNo targets.",
        event_id_for(SESSION, "c2"): "SyntaxError",
    }


def test_a_slow_codex_command_is_one_event_that_ends_with_its_last_poll(api):
    send_lines(api, CODEX_LOG, "codex")

    slow = Event.objects.get(event_id=event_id_for(SESSION, "slow"))
    assert (slow.outcome, slow.error_message) == ("FAILURE", "Exit code 1\n2 tests failed")
    assert not Event.objects.filter(intent_class="write_stdin").exists()
    assert Transcript.objects.get().title == "Fix the till"


def test_a_call_that_a_hook_reported_counts_once(api):
    call = ToolCall(CLAUDE_CODE, SESSION, "typo", "Bash", {"command": "pyton till.py"}, "Exit 1")
    assert api.post("/api/events", tool_event(call)).json()["accepted"] == 1

    send_lines(api, CLAUDE_LOG)

    assert Event.objects.filter(outcome="FAILURE").count() == 1


@each_log
def test_an_import_reports_a_skill_use_without_an_outcome(
    import_into_project, tmp_path, log_format, log, counts
):
    import_into_project(write_log(tmp_path / "log.jsonl", log))

    use = Event.objects.get(intent_class="use_skill").as_report()
    assert (use["outcome"], use["skill"]["name"]) == ("UNKNOWN", "tdd")
    assert str(use["ts_start"]).startswith("2026-12-01")


def test_a_skill_use_that_a_hook_reported_keeps_its_version(api, import_into_project, tmp_path):
    send_lines(api, CODEX_LOG[:5], "codex")
    use = skill_use_event(agent="codex", session_id=SESSION, name="tdd", version=3)
    assert api.post("/api/events", use).json()["accepted"] == 1

    import_into_project(write_log(tmp_path / "log.jsonl", CODEX_LOG + CODEX_LOG[3:5]))

    assert Event.objects.get(intent_class="use_skill").as_report()["skill"]["version"] == 3


def test_what_the_user_says_after_a_rejection_is_a_correction(api):
    send_lines(api, CLAUDE_LOG)

    marked = Message.objects.exclude(mark="").order_by("position")
    assert [message.mark for message in marked] == ["failure", "rejection", "correction"]
    assert marked.last().body["content"][1] == {"type": "text", "text": "[image]"}


def test_a_gap_is_refused_with_the_offset_to_send_from(api):
    send_lines(api, CLAUDE_LOG[:3])

    reply = send_lines(api, CLAUDE_LOG[5:], offset=5)

    assert (reply.status_code, reply.json()["next_offset"]) == (409, 3)


@pytest.mark.parametrize("log_format", ["claude", "codex"])
def test_odd_lines_are_passed_over(api, log_format):
    odd = [[], {}, None, 7, "\0\ud800", [{"type": []}], [{"type": "tool_use", "id": {}}]]
    records = [
        {"type": kind, "uuid": value, "timestamp": value, "cwd": value, "payload": payload}
        | {"message": {"content": value}}
        for value in odd
        for kind in ("user", "assistant", "response_item", "event_msg", value)
        for payload in (value, {"type": "function_call_output", "output": value, "cwd": value})
    ]
    lines = ["", "{", "[" * 5000, "null", *map(json.dumps, records)]

    assert send_lines(api, lines, log_format).json() == {"next_offset": len(lines)}


def test_a_hook_does_not_bring_back_a_deleted_transcript(api, admin):
    send_lines(api, CLAUDE_LOG[:9])
    erase(Transcript.objects.get())

    assert send_lines(api, CLAUDE_LOG).json() == {"next_offset": len(CLAUDE_LOG)}
    assert not Message.objects.exists()


@each_log
def test_an_import_goes_on_from_where_a_hook_stopped(
    api, import_into_project, tmp_path, log_format, log, counts
):
    send_lines(api, log[:8], log_format)
    path = write_log(tmp_path / "log.jsonl", log)

    assert import_into_project(path).counts["transcripts extended"] == 1
    assert import_into_project(path).counts == {"transcripts unchanged": 1}
    assert Transcript.objects.values(*counts).get() == counts


@each_log
def test_a_log_as_windows_saves_it_imports_the_same(
    other_api, project, other_project, import_into_project, tmp_path, log_format, log, counts
):
    send_lines(other_api, log, log_format)
    path = write_log(tmp_path / "LOG.JSONL", ["\ufeff" + log[0], *log[1:]], ending="\r\n\r\n")

    assert import_into_project(path).errors == []
    assert stored(project) == stored(other_project)


@each_log
def test_a_dry_run_reports_what_an_import_then_does(
    import_into_project, tmp_path, log_format, log, counts
):
    path = write_log(tmp_path / "log.jsonl", log)

    dry = import_into_project(path, dry_run=True)

    assert not Transcript.objects.exists()
    assert dry.counts == import_into_project(path).counts


def test_a_broken_line_is_named_and_a_cut_off_one_waits(import_into_project, tmp_path):
    first, last = claude_line(user("One")), claude_line(user("Two"))
    path = tmp_path / "log.jsonl"
    path.write_text(f"{first}\n\nnot json\n{last[:30]}")

    run = import_into_project(path)
    assert [where for where, _ in run.errors + run.warnings] == [f"{path}:3", f"{path}:4"]

    path.write_text(f"{first}\n\nnot json\n{last}\n")
    import_into_project(path)
    assert Transcript.objects.get().turn_count == 2


def test_a_subagents_file_is_a_transcript_of_its_own(import_into_project, tmp_path):
    write_log(tmp_path / f"{SESSION}.jsonl", [claude_line(user("Explore"))])
    lines = [claude_line(message, isSidechain=True) for message in shell("ls", call_id="sub")]
    write_log(tmp_path / "agent-a1.jsonl", lines)

    import_into_project(tmp_path)

    names = set(Transcript.objects.values_list("name", flat=True))
    assert names == {SESSION, f"{SESSION}.agent-a1"}
    assert Event.objects.get().event_id == event_id_for(SESSION, "sub")


@pytest.mark.slow
def test_an_import_holds_only_a_batch_in_memory(import_into_project, tmp_path, monkeypatch):
    monkeypatch.setattr(importers, "BATCH_BYTES", 100_000)
    messages = (message for _ in range(100) for message in shell("cat a", "x" * 50_000))
    path = write_log(tmp_path / "log.jsonl", map(claude_line, messages))

    tracemalloc.start()
    import_into_project(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert Transcript.objects.get().call_count == 100
    assert peak < path.stat().st_size / 2
