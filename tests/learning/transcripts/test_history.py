"""A log's calls and messages are each stored once, with their real outcome."""

import json
import threading
from contextlib import contextmanager
from itertools import chain, islice

import pytest

from learning.importers import sources
from learning.models import DailyCount, Event
from learning.transcripts import importers
from learning.transcripts.log_files import zstd
from learning.transcripts.models import Message, Transcript
from learning.transcripts.old_events import add_call_details
from tests.learning.transcripts.logs import CODEX_COUNTS, CODEX_LOG, write_log
from tests.support.core import signed_in
from tests.support.transcripts import (
    SESSION,
    TIME,
    assistant,
    claude_line,
    codex_call,
    codex_line,
    notification,
    send,
    send_lines,
    shell,
    tool_use,
    user,
)

CALL = "toolu_01Xq7RkPz3VbN8mL"
BRANCHES = [f"5e551011-0000-4000-8000-00000000000{number}" for number in (2, 3)]
LATER = "2026-12-01T11:00:00.000Z"
FAILED = "Exit code: 2\nOutput:\nNo targets."
STARTED = "Command running in background with ID: b7. Output is being written to: /nowhere"


def lines_of(*messages, **fields):
    return [claude_line(message, **fields) for message in messages]


def outcomes():
    return sorted(Event.objects.values_list("outcome", "error_message"))


def test_a_failure_behind_a_pipe_is_marked_and_a_probe_or_a_cancelled_call_is_not(api):
    cancelled = "<tool_use_error>Cancelled: parallel tool call Bash(a) errored</tool_use_error>"
    messages = shell("pytest | tail", "1 failed in 1s") + tool_use(
        "Read", {}, cancelled, failed=True
    )
    messages += tool_use("Bash", {"command": "grep -r x src"}, "Exit code 1", failed=True)
    send_lines(api, lines_of(*messages))

    assert outcomes() == [("FAILURE", "1 failed in 1s"), ("SUCCESS", "")]
    assert Transcript.objects.get().failure_count == Message.objects.exclude(mark="").count() == 1


POLLED = "<task_id>b7</task_id><status>failed</status><exit_code>2</exit_code><output>No.</output>"


@pytest.mark.parametrize("is_sent_apart", [False, True])
@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ([user(notification("b7", code=2))], ("FAILURE", "Exit code 2")),
        ([user(notification("b7", code=0))], ("SUCCESS", "")),
        ([user(notification("other", code=2))], ("UNKNOWN", "")),
        ([user(notification("b7", code=2).replace(">failed", ">killed"))], ("UNKNOWN", "")),
        (tool_use("TaskOutput", {"task_id": "b7"}, POLLED), ("FAILURE", "Exit code 2\nNo.")),
    ],
)
def test_a_background_command_has_the_outcome_that_comes_later(
    api, ending, expected, is_sent_apart
):
    log = lines_of(*shell("make", STARTED), *ending)
    if is_sent_apart:
        send_lines(api, log[:2])
        assert outcomes() == [("UNKNOWN", "")]
    send_lines(api, log)

    assert Event.objects.values_list("outcome", "error_message").get(intent="make") == expected
    counted = DailyCount.objects.values_list("outcome", flat=True)
    assert set(counted) == {outcome for outcome, _ in outcomes()}


def copied_history(session, call_id=CALL, **fields):
    skill = tool_use("Skill", {"skill": "tdd"}, call_id=f"{call_id}2")
    return lines_of(
        *shell("make", error="No.", call_id=call_id), *skill, sessionId=session, **fields
    )


@pytest.mark.parametrize("call_id", [CALL, "call_1"])
def test_a_branch_does_not_count_its_parents_calls_again(import_into_project, tmp_path, call_id):
    for session in (SESSION, *BRANCHES):
        write_log(tmp_path / f"{session}.jsonl", copied_history(session, call_id))

    import_into_project(tmp_path)

    assert [outcome for outcome, _ in outcomes()] == ["FAILURE", "SUCCESS", "UNKNOWN"]


@pytest.mark.slow
@pytest.mark.parametrize("has_threads", [False, True])
def test_two_processes_import_each_call_once(
    transactional_db, import_into_project, tmp_path, monkeypatch, capfd, has_threads
):
    second_process = importers.second_process

    @contextmanager
    def leaving_most_to_the_other(work, items):
        with second_process(work, items) as (taken, other):
            first = list(islice(taken, 2))
            assert other.result().counts["transcripts added"] >= 6
            yield chain(first, taken), other

    if has_threads:  # Then the second process is spawned, not forked.
        monkeypatch.setattr(threading, "active_count", lambda: 2)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(importers, "second_process", leaving_most_to_the_other)
    monkeypatch.setattr(importers, "MIN_PARALLEL_BYTES", 0)
    for number in range(8):
        session = f"5e551011-0000-4000-8000-00000000010{number}"
        own = lines_of(*shell(f"make {number}", call_id=f"{CALL}x{number}"), sessionId=session)
        write_log(tmp_path / f"{session}.jsonl", [*copied_history(session), *own, "not json"])

    run = import_into_project(tmp_path)

    assert (run.counts["transcripts added"], len(run.errors)) == (8, 8)
    assert Event.objects.count() == 3 + 8
    assert not capfd.readouterr().err


def test_an_import_joins_a_transcript_that_a_hook_began_meanwhile(
    api, import_into_project, tmp_path, monkeypatch
):
    log = copied_history(BRANCHES[0])
    path = write_log(tmp_path / f"{BRANCHES[0]}.jsonl", log)
    read_line = importers.read_line

    def read_after_a_hook(*arguments):
        send_lines(api, log[:2], name=BRANCHES[0])
        return read_line(*arguments)

    monkeypatch.setattr(importers, "read_line", read_after_a_hook)
    assert not import_into_project(path).errors

    transcript = Transcript.objects.get()
    assert (transcript.line_count, transcript.messages.count()) == (len(log), len(log))


def test_logs_stored_together_survive_one_that_another_sender_began(
    api, import_into_project, tmp_path, monkeypatch
):
    sessions = [f"5e551011-0000-4000-8000-00000000010{number}" for number in range(3)]
    for number, session in enumerate(sessions):
        own = lines_of(*shell(f"make {number}", call_id=f"{CALL}x{number}"), sessionId=session)
        write_log(tmp_path / f"{session}.jsonl", own)
    read_line = importers.read_line

    def read_after_another_sender(*arguments):
        send(api, [user("Hello")], name=sessions[1])
        return read_line(*arguments)

    monkeypatch.setattr(importers, "read_line", read_after_another_sender)
    [(where, reason)] = import_into_project(tmp_path).errors

    assert sessions[1] in where
    assert "has the format" in reason
    assert sorted(Event.objects.values_list("task_id", flat=True)) == sessions[::2]


def test_a_copied_failure_links_to_the_original_event(api, admin):
    for session in BRANCHES:
        send_lines(api, copied_history(session), name=session)
    copy = Message.objects.get(transcript__name=BRANCHES[1], mark="failure")
    link = (
        f"/transcripts/{copy.transcript_id}/events/{copy.finished_calls[0].event_id}/?call={CALL}"
    )

    original = Message.objects.get(transcript__name=BRANCHES[0], mark="failure")
    own_link = (
        f"/transcripts/{original.transcript_id}/events/{original.finished_calls[0].event_id}/"
    )

    assert signed_in(admin).get(own_link).url == signed_in(admin).get(link).url
    assert link in signed_in(admin).get(copy.transcript.get_absolute_url()).text
    assert signed_in(admin).get(link).url == Event.objects.get(outcome="FAILURE").get_absolute_url()


def test_sessions_that_number_their_calls_alike_are_no_copies(api):
    for session, time in zip(BRANCHES, (TIME, LATER), strict=True):
        send_lines(api, copied_history(session, "call_1", timestamp=time), name=session)

    assert Event.objects.filter(outcome="FAILURE").count() == 2


def test_a_codex_fork_counts_once_although_its_copies_have_new_times(api):
    call = codex_call("call_Xq7RkPz3VbN8mL", "shell", {"command": "make"}, FAILED)
    send_lines(api, call, "codex")
    send_lines(api, [line.replace(TIME, LATER) for line in call], "codex", name=BRANCHES[0])

    assert Event.objects.count() == 1


def test_events_from_before_call_ids_are_not_counted_again(import_into_project, tmp_path):
    import_into_project(write_log(tmp_path / f"{SESSION}.jsonl", copied_history(SESSION)))
    Event.objects.update(call_id="", details={})

    add_call_details(Transcript.objects.get(), Event.objects.all())
    import_into_project(write_log(tmp_path / f"{BRANCHES[0]}.jsonl", copied_history(BRANCHES[0])))

    assert Event.objects.count() == 3
    assert Event.objects.get(outcome="FAILURE").details["call"]["input"] == {"command": "make"}


@pytest.mark.parametrize("log_format", ["claude", "codex"])
def test_a_second_file_of_a_session_adds_the_records_that_are_new(
    import_into_project, tmp_path, log_format
):
    if log_format == "claude":
        header, calls = [], [lines_of(*shell(f"make {n}", error="No.")) for n in range(4)]
    else:
        header = [codex_line("session_meta", id=SESSION)]
        calls = [codex_call(f"c{n}", "shell", {"command": f"make {n}"}, FAILED) for n in range(4)]
    write_log(tmp_path / "a.jsonl", header + calls[0] + calls[1] + calls[2])
    write_log(tmp_path / "b.jsonl", header + calls[3] + calls[1])

    dry = import_into_project(tmp_path, dry_run=True)

    assert import_into_project(tmp_path).counts == dry.counts
    assert sorted(Event.objects.values_list("intent", flat=True)) == [f"make {n}" for n in range(4)]
    assert Transcript.objects.get().call_count == 4


def test_a_codex_log_that_was_stored_without_record_ids_is_not_stored_again(
    api, import_into_project, tmp_path
):
    send_lines(api, CODEX_LOG, "codex")
    Message.objects.exclude(kind="prompt").update(record_id="")

    import_into_project(write_log(tmp_path / "log.jsonl", CODEX_LOG))

    assert Transcript.objects.values(*CODEX_COUNTS).get() == CODEX_COUNTS


def test_a_second_import_reads_only_the_new_lines(import_into_project, tmp_path, monkeypatch):
    old, new = lines_of(user("One"), user("Two"))
    import_into_project(write_log(tmp_path / "log.jsonl", [old]))
    read, read_line = [], importers.read_line
    monkeypatch.setattr(
        importers, "read_line", lambda line, kind: read.append(line) or read_line(line, kind)
    )

    import_into_project(write_log(tmp_path / "log.jsonl", [old, new]))
    import_into_project(tmp_path)

    assert read == [f"{new}\n".encode()]
    assert Transcript.objects.get().turn_count == 2


TYPED = "No, use the other printer"


def queue(operation, content=None):
    record = {"type": "queue-operation", "operation": operation, "timestamp": TIME}
    return json.dumps(record | {"sessionId": SESSION, "content": content})


ENQUEUE, PROMPT = queue("enqueue", TYPED), claude_line(user(TYPED))
ATTACHED = json.dumps(
    {"type": "attachment", "uuid": "a1", "attachment": {"type": "queued_command", "prompt": TYPED}}
)


@pytest.mark.parametrize("is_sent_apart", [False, True])
@pytest.mark.parametrize(
    ("records", "count"),
    [
        ([ENQUEUE], 1),
        ([ATTACHED], 1),
        ([ENQUEUE, queue("remove")], 1),
        ([ENQUEUE, queue("remove"), ATTACHED], 1),
        ([ENQUEUE, ATTACHED, queue("remove", TYPED)], 1),
        ([ENQUEUE, queue("dequeue"), PROMPT], 1),
        ([ENQUEUE, PROMPT], 1),
        ([ENQUEUE, queue("remove"), PROMPT], 2),
        ([queue("enqueue", notification("b7", code=0)), queue("remove")], 0),
    ],
)
def test_what_a_person_types_while_the_agent_works_is_kept_once(
    api, import_into_project, tmp_path, records, count, is_sent_apart
):
    log = [claude_line(assistant("Working")), *records]
    for offset, line in enumerate(log if is_sent_apart else []):
        send_lines(api, [line], offset=offset)
    import_into_project(write_log(tmp_path / "log.jsonl", log))

    prompts = Message.objects.filter(kind="prompt")
    assert [(each.body["content"], each.mark) for each in prompts] == [
        (TYPED, "correction")
    ] * count


def test_a_queued_message_that_was_taken_back_is_left_out(api):
    send_lines(api, [queue("enqueue", "No, use"), queue("popAll", "No, use"), ENQUEUE])

    assert Message.objects.get().body["content"] == TYPED


def test_an_editors_context_is_not_what_the_person_typed(api):
    opened = {"type": "text", "text": "<ide_opened_file>The user opened a.py</ide_opened_file>"}
    selected = f"<ide_selection>Lines 1 to 2:\nx = 1</ide_selection>\n{TYPED}"
    typed = {"type": "text", "text": TYPED}
    send_lines(
        api, lines_of(assistant("Done"), user([opened]), user([opened, typed]), user(selected))
    )

    assert Transcript.objects.values_list("title", "turn_count").get() == (TYPED, 2)
    assert Message.objects.filter(mark="correction").count() == 2


def test_unknown_kinds_of_record_are_counted_and_named(import_into_project, tmp_path, admin):
    unknown = codex_line("response_item", type="telepathy_call")
    run = import_into_project(write_log(tmp_path / "log.jsonl", [*CODEX_LOG, unknown, unknown]))

    reported = {what: count for what, count in run.counts.items() if "unknown" in what}
    assert reported == {"log records of the unknown kind 'telepathy_call', not read": 2}
    assert (
        "telepathy_call: 2"
        in signed_in(admin).get(Transcript.objects.get().get_absolute_url()).text
    )


def test_a_packed_log_is_read_and_a_damaged_one_is_named(import_into_project, tmp_path):
    packed = zstd.compress("\n".join(CODEX_LOG).encode())
    (tmp_path / "whole.jsonl.zst").write_bytes(packed)
    (tmp_path / "cut.jsonl.zst").write_bytes(packed[:40])

    [(where, reason)] = import_into_project(tmp_path).errors

    assert (where, reason[:36]) == (
        str(tmp_path / "cut.jsonl.zst"),
        "This is not a whole Zstandard file: ",
    )
    assert Transcript.objects.values(*CODEX_COUNTS).get() == CODEX_COUNTS
    assert import_into_project(tmp_path / "whole.jsonl.zst").counts == {"transcripts unchanged": 1}


def test_a_line_over_the_limit_is_named_and_the_rest_imported(
    import_into_project, tmp_path, monkeypatch
):
    monkeypatch.setattr(sources, "MAX_LINE_BYTES", 1000)
    path = write_log(tmp_path / "log.jsonl", lines_of(user("x" * 5000), user("One")))

    assert import_into_project(path).errors == [(f"{path}:1", sources.LINE_TOO_LONG)]
    assert Transcript.objects.get().title == "One"


def test_a_call_records_its_repository_branch_and_cost(api, import_into_project, tmp_path):
    (tmp_path / "till/.git").mkdir(parents=True)
    (tmp_path / "till/.git/HEAD").touch()
    (tmp_path / "till/src/.git").mkdir(parents=True)  # Empty, as Codex's sandbox leaves it.
    reply = {"id": "msg_1", "usage": {"input_tokens": 30, "output_tokens": 12}}
    (first, ended), (second, also_ended) = shell("ls"), shell("pwd")
    place = {"cwd": str(tmp_path / "till/src"), "gitBranch": "tax"}
    log = lines_of(first | reply, second | reply, ended, also_ended, **place)
    import_into_project(write_log(tmp_path / "log.jsonl", log))

    git = {"branch": "main", "repository_url": "git@example.com:shop/app.git"}
    header = [
        codex_line("session_meta", cwd="/app", git=git),
        codex_line("turn_context", cwd="/app"),
    ]
    send_lines(
        api, header + codex_call("c1", "shell", {"command": "make"}, FAILED), "codex", name="b"
    )

    assert {
        event.intent: (
            event.repository,
            event.branch,
            *map(event.details["call"].get, ("root", "tokens")),
        )
        for event in Event.objects.all()
    } == {
        "ls": ("till", "tax", str(tmp_path / "till"), 42),
        "pwd": ("till", "tax", str(tmp_path / "till"), None),
        "make": ("shop/app", "main", "/app", None),
    }
