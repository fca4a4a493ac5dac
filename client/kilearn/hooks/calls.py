"""Reports each tool call's outcome, and after a failure tells the lessons that match it.

Codex gives its hooks no exit code, so such a call is held until the session's log shows one.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from kilearn.coding_agents.profiles import CODEX_CLI
from kilearn.coding_agents.tool_calls import (
    OWN_TOOLS,
    ToolCall,
    codex_error,
    codex_result,
    output_of,
    tool_event,
)
from kilearn.errors import Refused
from kilearn.hooks import skill_uses
from kilearn.hooks.detaching import looks_failed, read_log_tail, was_never_run
from kilearn.hooks.hook import Hook
from kilearn.redaction import redact
from kilearn.text import one_line

CODEX_LOG_TAIL_BYTES = 2 * 2**20
LOG_WAIT_SECONDS = 5.0
LOG_POLL_SECONDS = 0.1

Event = dict[str, Any]


def before_call(hook: Hook) -> None:
    call = _call_of(hook)
    if call.tool.startswith(OWN_TOOLS):
        skill_uses.expect_agent_outcome(hook, call)


def after_call(hook: Hook) -> None:
    call, response = _call_of(hook), hook.payload.get("tool_response")
    if hook.payload.get("is_interrupt") or (
        isinstance(response, dict) and response.get("interrupted")
    ):
        return
    if call.tool.startswith(OWN_TOOLS):
        skill_uses.note_agent_outcome(hook, call)
        return
    call = call._replace(output=output_of(response) if call.command else "")
    if hook.event == "PostToolUseFailure":
        call = call._replace(error=str(hook.payload.get("error") or ""))
    elif hook.agent is CODEX_CLI:
        call = call._replace(error=codex_error(response), call_id=_id_in_log(hook, call))

    lacks_exit_code = call.error is None and codex_result(response)[0] is None
    if hook.agent is CODEX_CLI and call.command and lacks_exit_code:
        _hold(hook, call)
        event = _await_exit_code(hook, call)
    else:
        event = _report(hook, call, _times(hook))
    if event and event["outcome"] == "FAILURE":
        _tell_lessons(hook, event)


def after_batch(hook: Hook) -> None:
    for each in filter(was_never_run, hook.payload["tool_calls"]):
        call = _new_call(hook, each["tool_use_id"], each["tool_name"], each.get("tool_input"))
        if event := _report(hook, call._replace(error=each["tool_response"]), _times(hook)):
            _tell_lessons(hook, event)


def report_held_calls(hook: Hook, *, give_up: bool) -> dict[str, Event | None]:
    """Codex may keep a command's exit code from its hooks, and write it to its log a bit later."""
    with hook.session() as session:
        held = session.get("held_calls", {})
        results = {id_: _logged_result(hook.payload.get("transcript_path"), id_) for id_ in held}
        ready = {id_: held.pop(id_) for id_, result in results.items() if result or give_up}
    events = {}
    for call_id, (command, times) in ready.items():
        result = results[call_id]
        arguments, error = {"command": command}, codex_error(result)
        call = _new_call(hook, call_id, "Bash", arguments)._replace(error=error)
        call = call._replace(output=output_of(result))
        events[call_id] = _report(hook, call, times if result else times | {"outcome": "UNKNOWN"})
    return events


def _await_exit_code(hook: Hook, call: ToolCall) -> Event | None:
    """The held call's event. While its exit code is unknown, what its output suggests."""
    has_log = bool(hook.payload.get("transcript_path"))
    events = report_held_calls(hook, give_up=not has_log)
    # Nobody waits for this process, and the hooks of the turn's end may have run already.
    deadline = time.monotonic() + LOG_WAIT_SECONDS
    while not hook.is_awaited and _is_held(hook, call):
        time.sleep(LOG_POLL_SECONDS)
        report_held_calls(hook, give_up=time.monotonic() > deadline)
    if (event := events.get(call.call_id)) and event["outcome"] != "UNKNOWN":
        return event
    output = codex_result(hook.payload.get("tool_response"))[1]
    return tool_event(call._replace(error=output)) if looks_failed(output) else None


def _tell_lessons(hook: Hook, failure: Event) -> None:
    if not hook.is_awaited or hook.server.is_paused:
        return
    with suppress(Refused):  # Such as by a server that has no lessons yet.
        matches = hook.server.api.match_lessons(failure, subagent=hook.payload.get("agent_id"))
        if lessons := matches["lessons"]:
            heading = "Agents have made this mistake here before. The team's reviewed advice:"
            hook.notes += [heading, *(f"- {one_line(each['advice'])}" for each in lessons)]


def _id_in_log(hook: Hook, call: ToolCall) -> str:
    """Codex runs a shell's `apply_patch` as a call of its own, but logs only the shell's."""
    parent, log = hook.payload.get("parent_tool_use_id"), hook.payload.get("transcript_path")
    if not (parent and log and call.tool == "apply_patch"):
        return call.call_id
    # The calls of a script have a parent too, but are logged one by one.
    is_in_script = any(record.get("name") == "exec" for record in _logged_records(log, parent))
    return call.call_id if is_in_script else str(parent)


def _hold(hook: Hook, call: ToolCall) -> None:
    with hook.session() as session:
        session.setdefault("held_calls", {})[call.call_id] = [redact(call.command), _times(hook)]


def _is_held(hook: Hook, call: ToolCall) -> bool:
    with hook.session() as session:
        return call.call_id in session.get("held_calls", {})


def _report(hook: Hook, call: ToolCall, fields: dict[str, Any]) -> Event | None:
    if (event := tool_event(call, **fields)) is None:
        return None
    hook.server.report(event)
    if event["outcome"] != "FAILURE":
        skill_uses.note_uses_in(hook, call)
    return event


def _call_of(hook: Hook) -> ToolCall:
    payload = hook.payload
    call_id = str(payload.get("tool_use_id") or datetime.now(UTC))
    return _new_call(hook, call_id, str(payload["tool_name"]), payload.get("tool_input"))


def _new_call(hook: Hook, call_id: str, tool: str, arguments: Any) -> ToolCall:
    place: dict[str, Any] = hook.checkout._asdict() | {"cwd": str(hook.payload.get("cwd") or "")}
    return ToolCall(hook.agent.reports_as, hook.session_id, call_id, tool, arguments, **place)


def _times(hook: Hook) -> dict[str, Any]:
    ended, duration_ms = datetime.now(UTC), hook.payload.get("duration_ms", 0)
    is_plausible = isinstance(duration_ms, int | float) and 0 <= duration_ms < 2**31
    started = ended - timedelta(milliseconds=duration_ms if is_plausible else 0)
    return {"ts_start": started.isoformat(), "ts_end": ended.isoformat()}


def _logged_result(log_path: str | None, call_id: str) -> Any:
    """A shell call's result from the end of a Codex log, once the log says how it ended."""
    for record in _logged_records(log_path, call_id):
        with suppress(KeyError, TypeError):
            logged_id, result = _read_result(record)
            has_ended = codex_result(result)[0] is not None or codex_error(result)
            if has_ended and logged_id == call_id:
                return result
    return None


def _logged_records(log_path: str | None, call_id: str) -> Iterator[dict[str, Any]]:
    """Those at the end of a Codex log that mention the call, latest first."""
    for line in reversed(read_log_tail(log_path, CODEX_LOG_TAIL_BYTES).split(b"\n")):
        if call_id.encode() in line:
            with suppress(ValueError, KeyError, TypeError):  # The first and last lines may be cut.
                yield dict(json.loads(line)["payload"])


def _read_result(record: dict[str, Any]) -> tuple[str, Any]:
    """Codex logs a command's end in one of two record types, and its output afterwards."""
    if record["type"] == "item_completed":
        call_id, ending = record["item"]["id"], record["item"]
    elif record["type"] == "exec_command_end":
        call_id, ending = record["call_id"], record
    else:
        return record["call_id"], record["output"]
    return call_id, {"exit_code": ending["exit_code"], "output": ending.get("aggregated_output")}
