"""Reports what only Claude Code's log shows, when a turn ends. The log itself stays here.

No hook runs for a call that fails validation or is blocked, nor when a background command ends.
And an exit in the middle of a turn can kill the async hooks of its last calls.
"""

import json
import mmap
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kilearn.coding_agents import background
from kilearn.coding_agents.tool_calls import ToolCall, is_denied_by_person, tool_event
from kilearn.excerpts import MAX_SCANNED_CHARS
from kilearn.hooks.detaching import read_log_tail
from kilearn.hooks.hook import Hook
from kilearn.hooks.transcripts import session_logs

MAX_SCANNED_BYTES = 32 * 2**20
MAX_LINE_BYTES = 4 * 2**20
LAST_CALLS = 10

# Only the lines that hold one of these are parsed.
_MARKS = (b'"is_error":true', b'"is_error": true', b"<exit_code>", b"<task-notification>")

Record = dict[str, Any]


def skip_earlier_history(hook: Hook) -> None:
    """A resumed session's failures would be counted without the calls that worked."""
    with hook.session() as session, suppress(OSError):
        for name, path in session_logs(hook).items():
            session.setdefault("scanned", {}).setdefault(name, path.stat().st_size)


def report_logged_calls(hook: Hook) -> None:
    for name, path in session_logs(hook).items():
        with hook.session() as session:
            start = session.get("scanned", {}).get(name, 0)
        with suppress(OSError, ValueError):  # It is not there yet, or empty.
            end = _scan(hook, path, start)
            with hook.session() as session:
                session.setdefault("scanned", {})[name] = end


def _scan(hook: Hook, path: Path, start: int) -> int:
    """Returns where the next scan starts. The agent may still be writing the last line."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
        end = log.rfind(b"\n") + 1
        start = max(start if start <= end else 0, end - MAX_SCANNED_BYTES)
        reported = set()
        records = [(record, False) for record in _records_with(log, _MARKS, start, end)]
        if hook.event == "SessionEnd":  # Nothing is left here if the turn came to its end.
            last = deque(_records_with(log, [b'"tool_use_id"'], start, end), LAST_CALLS)
            records += [(record, True) for record in last]
        for record, with_successes in records:
            with suppress(AttributeError, KeyError, TypeError):  # A record of another shape.
                for call_id, error, output in _outcomes_in(log, record, with_successes):
                    if call_id not in reported and (found := _find_call(hook, log, call_id)):
                        reported.add(call_id)
                        call = found[0]._replace(error=error, output=output)
                        times = {"ts_start": found[1], "ts_end": record.get("timestamp")}
                        if event := tool_event(call, **times):
                            hook.server.report(event)
    return end


def _outcomes_in(
    log: mmap.mmap, record: Record, with_successes: bool
) -> Iterator[tuple[str, str | None, str]]:
    """Each with its call's id, its error and its output."""
    queued = record.get("content") or record.get("attachment", {}).get("prompt")
    notice = _text_of(queued or record.get("message", {}).get("content"))
    endings = list(background.notified_endings(notice))
    for result in _blocks_of(record, "tool_result"):
        text = _text_of(result.get("content"))
        if not result.get("is_error"):
            endings += filter(None, [background.read_ending(text)])
            if with_successes:
                yield result["tool_use_id"], None, text
        elif not text.startswith("Exit code ") and not is_denied_by_person(record):
            yield result["tool_use_id"], text, ""
    for ending in endings:
        error, output = ending.error, ending.output
        if not output and Path(ending.output_file).name == f"{ending.task_id}.output":
            output = read_log_tail(ending.output_file, MAX_SCANNED_CHARS).decode(errors="replace")
            error = error and f"{error}\n{output}"
        if call_id := _call_that_started(log, ending.task_id):
            yield call_id, error, output


def _call_that_started(log: mmap.mmap, task_id: str) -> str:
    for record in _records_with(log, [f"ID: {task_id}".encode()], 0, len(log)) if task_id else ():
        for result in _blocks_of(record, "tool_result"):
            if background.started_task(_text_of(result.get("content"))) == task_id:
                return str(result["tool_use_id"])
    return ""


def _find_call(hook: Hook, log: mmap.mmap, call_id: str) -> tuple[ToolCall, str | None] | None:
    """The call, and when it began."""
    marks = [f'"id":{space}{json.dumps(call_id)}'.encode() for space in ("", " ")]
    for record in _records_with(log, marks, max(0, len(log) - MAX_SCANNED_BYTES), len(log)):
        for block in _blocks_of(record, "tool_use"):
            if block["id"] == call_id:
                call = ToolCall(
                    hook.agent.reports_as, hook.session_id, call_id, block["name"], block["input"]
                )
                cwd = str(record.get("cwd") or "")
                return call._replace(cwd=cwd, **hook.checkout._asdict()), record.get("timestamp")
    return None


def _records_with(log: mmap.mmap, marks: Iterable[bytes], start: int, end: int) -> Iterator[Record]:
    for mark in marks:
        position = start
        while (found := log.find(mark, position, end)) >= 0:
            first, position = log.rfind(b"\n", 0, found) + 1, log.find(b"\n", found) + 1 or end
            if position - first <= MAX_LINE_BYTES:
                with suppress(ValueError, RecursionError):
                    yield json.loads(log[first:position])


def _blocks_of(record: Record, kind: str) -> list[Record]:
    is_message = record.get("type") in ("user", "assistant")
    content = record["message"]["content"] if is_message else None
    return [each for each in content if each["type"] == kind] if isinstance(content, list) else []


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(block["text"]) for block in content if "text" in block)
    return str(content or "")
