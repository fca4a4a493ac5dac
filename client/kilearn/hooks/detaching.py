"""`kilearn hook --detach`: hands a finished call to a process that outlives the agent.

The agent may be waiting for this module, so it imports next to nothing. It waits for the other
process only where a lesson may be due, or where later hooks depend on the call.
"""

import json
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_PAYLOAD_BYTES = 32 * 2**20
MAX_INSPECTED_BYTES = 2**20
LOG_TAIL_BYTES = 2**17

_SIGNS_OF_FAILURE = (
    r"err(?:or|!)|fail|fatal|panic|exception|traceback|usage:|denied|missing|invalid|not found"
    r"|no such|no matches|cannot|can't|could not|unable to|un(?:known|recognized|expected)"
    r"|not recognized|issues?:|offense|\*\*\* |:\d+:\d+: |code'?:? [1-9]"
)


def detach() -> tuple[bytes, bool]:
    """Return the payload, and whether the agent will read a reply. Only the new process returns."""
    given = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    try:
        payload = json.loads(given if len(given) <= MAX_INSPECTED_BYTES else b"")
        is_batch = payload["hook_event_name"] == "PostToolBatch"
        if is_batch and not any(was_never_run(call) for call in payload["tool_calls"]):
            os._exit(0)
        is_awaited = is_batch or _needs_reply(payload)
    except Exception:  # It is too large to look at here, or the full hook says what is wrong.
        is_awaited = True
    try:
        _continue_in_new_process(is_awaited)
    except (AttributeError, OSError):  # Windows cannot fork, nor can a full machine.
        return given, True
    return given, is_awaited


def _continue_in_new_process(is_awaited: bool) -> None:
    finished, held_open = os.pipe()
    if os.fork():
        os.close(held_open)
        if is_awaited:
            os.read(finished, 1)
        os._exit(0)
    # An agent that exits kills its hooks' process groups and their descendants.
    os.setsid()
    if is_awaited and os.fork():
        os._exit(0)
    if not is_awaited:  # The agent waits until the hook's pipes are closed.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)


def was_never_run(call: "dict[str, Any]") -> bool:
    """Claude Code runs no hook of its own for a call that is invalid, or that a hook blocked."""
    response = call.get("tool_response")
    return isinstance(response, str) and response.startswith(("<tool_use_error>", "PreToolUse:"))


def looks_failed(output: str) -> bool:
    return re.search(_SIGNS_OF_FAILURE, output[-MAX_INSPECTED_BYTES:].lower()) is not None


def read_log_tail(path: str | None, size: int) -> bytes:
    try:
        with open(path or "", "rb") as log:  # noqa: PTH123
            log.seek(max(0, log.seek(0, os.SEEK_END) - size))
            return log.read()
    except OSError:
        return b""


def _needs_reply(payload: "dict[str, Any]") -> bool:
    tool, arguments = payload["tool_name"], payload.get("tool_input")
    command = str(arguments.get("command", "")) if isinstance(arguments, dict) else ""
    # A skill's use must be on record before the hooks that report it.
    if tool.startswith("mcp__kilearn__") or "SKILL.md" in command:
        return True
    response = payload.get("tool_response")
    if tool not in ("Bash", "PowerShell"):
        return isinstance(response, dict) and bool(response.get("isError"))
    may_hide_exit_code = any(mark in command for mark in "|;\n")
    if isinstance(response, dict) and "stdout" in response and "exit_code" not in response:
        return may_hide_exit_code  # This is Claude Code, where other failures have their own hook.
    code = _logged_exit_code(payload)
    if code != 0:
        return code is not None or looks_failed(str(response))
    if not (may_hide_exit_code and looks_failed(str(response))):
        return False
    from kilearn.coding_agents.outcomes import is_hidden_failure

    return is_hidden_failure(command, str(response))


def _logged_exit_code(payload: dict[str, str]) -> int | None:
    """Codex gives its hooks no exit code, but usually has logged one."""
    call_id = payload["tool_use_id"].encode()
    for line in reversed(
        read_log_tail(payload.get("transcript_path"), LOG_TAIL_BYTES).split(b"\n")
    ):
        _, has_code, rest = line.partition(b'"exit_code":')
        if has_code and b'"%b"' % call_id in line:
            code = rest.lstrip().partition(b",")[0].partition(b"}")[0]
            return int(code) if code.isdigit() else None
    return None
