"""Reports each tool call's outcome.

Codex gives its hooks no exit code, so such a call is held until the session's log shows one.
"""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from kilearn.coding_agents.profiles import CODEX_CLI
from kilearn.coding_agents.tool_calls import (
    OWN_TOOLS,
    ToolCall,
    codex_error,
    codex_result,
    tool_event,
)
from kilearn.hooks import skill_uses
from kilearn.hooks.hook import Hook
from kilearn.redaction import redact

CODEX_LOG_TAIL_BYTES = 2 * 2**20


def before_call(hook: Hook) -> None:
    call = _call_of(hook)
    if call.tool.startswith(OWN_TOOLS):
        skill_uses.expect_agent_outcome(hook, call)
    elif hook.agent is CODEX_CLI:
        report_held_calls(hook, give_up=False)
        if call.command and call.is_edit:
            with hook.session() as session:
                session["patch_command"] = call.call_id


def after_call(hook: Hook) -> None:
    call, response = _call_of(hook), hook.payload.get("tool_response")
    if hook.payload.get("is_interrupt") or (
        isinstance(response, dict) and response.get("interrupted")
    ):
        return
    if call.tool.startswith(OWN_TOOLS):
        skill_uses.note_agent_outcome(hook, call)
        return
    if hook.event == "PostToolUseFailure":
        call = call._replace(error=str(hook.payload.get("error") or ""))
    elif hook.agent is CODEX_CLI:
        call = call._replace(error=codex_error(response), call_id=_id_in_log(hook, call))

    lacks_exit_code = call.error is None and codex_result(response)[0] is None
    if hook.agent is CODEX_CLI and call.command and lacks_exit_code:
        _hold(hook, call)
        report_held_calls(hook, give_up=not hook.payload.get("transcript_path"))
    else:
        _report(hook, call, _times(hook))


def report_held_calls(hook: Hook, *, give_up: bool) -> None:
    """Codex may keep a command's exit code from its hooks, and write it to its log a bit later."""
    with hook.session() as session:
        held = session.get("held_calls", {})
        results = {id_: _logged_result(hook.payload.get("transcript_path"), id_) for id_ in held}
        ready = {id_: held.pop(id_) for id_, result in results.items() if result or give_up}
    for call_id, (command, times) in ready.items():
        result = results[call_id]
        arguments, error = {"command": command}, codex_error(result)
        call = ToolCall(hook.agent.reports_as, hook.session_id, call_id, "Bash", arguments, error)
        _report(hook, call, times if result else times | {"outcome": "UNKNOWN"})


def _id_in_log(hook: Hook, call: ToolCall) -> str:
    """Codex runs a shell's `apply_patch` as a call of its own, but logs only the shell's."""
    if not (parent := hook.payload.get("parent_tool_use_id")):
        return call.call_id
    with hook.session() as session:
        return str(parent) if session.get("patch_command") == parent else call.call_id


def _hold(hook: Hook, call: ToolCall) -> None:
    with hook.session() as session:
        session.setdefault("held_calls", {})[call.call_id] = [redact(call.command), _times(hook)]


def _report(hook: Hook, call: ToolCall, fields: dict[str, Any]) -> None:
    if (event := tool_event(call, **fields)) is None:
        return
    hook.server.report(event)
    if event["outcome"] != "FAILURE":
        skill_uses.note_uses_in(hook, call)


def _call_of(hook: Hook) -> ToolCall:
    payload = hook.payload
    call_id = str(payload.get("tool_use_id") or datetime.now(UTC))
    tool, arguments = str(payload["tool_name"]), payload.get("tool_input")
    cwd = str(payload.get("cwd") or "")
    return ToolCall(hook.agent.reports_as, hook.session_id, call_id, tool, arguments, cwd=cwd)


def _times(hook: Hook) -> dict[str, Any]:
    ended, duration_ms = datetime.now(UTC), hook.payload.get("duration_ms", 0)
    is_plausible = isinstance(duration_ms, int | float) and 0 <= duration_ms < 2**31
    started = ended - timedelta(milliseconds=duration_ms if is_plausible else 0)
    return {"ts_start": started.isoformat(), "ts_end": ended.isoformat()}


def _logged_result(log_path: str | None, call_id: str) -> Any:
    """A shell call's result from the end of a Codex log, once the log says how it ended."""
    for line in reversed(_tail(log_path).split(b"\n")):
        if call_id.encode() not in line:
            continue
        with suppress(ValueError, KeyError, TypeError):  # The first and last lines may be cut.
            logged_id, result = _read_result(json.loads(line)["payload"])
            has_ended = codex_result(result)[0] is not None or codex_error(result)
            if has_ended and logged_id == call_id:
                return result
    return None


def _read_result(record: dict[str, Any]) -> tuple[str, Any]:
    """Codex logs a command's end in one of two record types, and its output afterwards."""
    if record["type"] == "item_completed":
        call_id, ending = record["item"]["id"], record["item"]
    elif record["type"] == "exec_command_end":
        call_id, ending = record["call_id"], record
    else:
        return record["call_id"], record["output"]
    return call_id, {"exit_code": ending["exit_code"], "output": ending.get("aggregated_output")}


def _tail(log_path: str | None) -> bytes:
    try:
        with Path(log_path or "").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - CODEX_LOG_TAIL_BYTES))
            return log.read()
    except OSError:
        return b""
