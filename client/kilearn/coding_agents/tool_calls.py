"""A coding agent's tool calls as events.

Hooks and transcript imports both come through here and arrive at the same `event_id`, so a call
that both report counts once.
"""

import hashlib
import json
import re
from itertools import islice
from typing import Any, NamedTuple

from kilearn.coding_agents import background, outcomes, shell
from kilearn.excerpts import MAX_SCANNED_CHARS, excerpt
from kilearn.redaction import redact, redact_json
from kilearn.text import cut_middle, parse_object, strip_colours, strip_context

CLAUDE_CODE = "claude-code"
CODEX = "codex"
UNMANAGED = "unmanaged"
DENIED = "[Denied]"  # Marks a refusal that only the log record shows.

SHELL_TOOLS = frozenset({"Bash", "PowerShell", "shell", "shell_command", "exec_command"})
EDIT_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch"})
OWN_TOOLS = "mcp__kilearn__"
MAX_INTENT_CHARS = 300
MAX_INPUT_CHARS = 2000
MAX_INPUT_ITEMS = 30
MAX_INPUT_DEPTH = 3
INTERRUPTED_EXIT_CODE = 130

# Parameters that hold a file's text or a message. An event keeps only their names.
BODY_PARAMETERS = frozenset(
    {"content", "old_string", "new_string", "edits", "new_source", "prompt", "plan", "todos"}
)

_CLAUDE_REFUSAL = (
    r"The user doesn't want to|\[Request interrupted|Interrupted by user"
    rf"|Claude requested permissions to |{re.escape(DENIED)}"
)
_CODEX_REFUSAL = (
    r"(?:patch|exec command) rejected|user rejected MCP tool call|MCP tool call cancelled"
    r"|aborted by user|approval request failed|exec_command failed[^\n]{0,400}?Rejected\("
    r"(?![^\n]{0,2000}?blocked by policy)"
)
_CANCELLED = r"\s*+(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel tool call)"
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}+")
_CODEX_FAILURES = (
    "failed in sandbox",
    "exec_command failed",
    "write_stdin failed",
    "apply_patch verification failed",
    "unsupported call: ",
)


class ToolCall(NamedTuple):
    agent: str
    session_id: str
    call_id: str
    tool: str
    input: Any  # As logged: an object, its JSON text, or raw text.
    error: str | None = None  # None when it succeeded.
    cwd: str = ""
    root: str = ""  # The top of the checkout, which paths are made relative to.
    repository: str = ""
    branch: str = ""
    tokens: int = 0  # What the model's turn cost that made this call.
    output: str = ""  # What a shell call printed, if it has no error.

    @property
    def arguments(self) -> dict[str, Any]:
        parsed = _as_object(self.input)
        return {"input": self.input} if parsed is None else parsed

    @property
    def command(self) -> str:
        """The command line of a shell call, without a `bash -lc` wrapper; else empty."""
        if self.tool not in SHELL_TOOLS:
            return ""
        arguments = self.arguments
        command = arguments.get("command") or arguments.get("cmd") or arguments.get("input") or ""
        if isinstance(command, list):
            is_wrapped = len(command) == 3 and command[1] in ("-lc", "-c", "-Command")
            command = command[2] if is_wrapped else " ".join(map(str, command))
        return str(command).strip()

    @property
    def is_edit(self) -> bool:
        return self.tool in EDIT_TOOLS or self.command.startswith("apply_patch")

    @property
    def intent_class(self) -> str:
        return "shell" if self.tool in SHELL_TOOLS else self.tool[:100]

    @property
    def signature_key(self) -> str:
        """Identifies the exact call: the program alone says little about whether it will fail."""
        if command := redact(cut_middle(self.command, MAX_SCANNED_CHARS)):
            program = re.sub(r"[^\w.-]+", "-", shell.program_of(command))[:40]
            return f"tool:shell/{program}/{_digest(command)[:12]}"
        arguments = json.dumps(self.arguments, sort_keys=True)
        return f"tool:{self.intent_class}/{_digest(arguments)[:12]}"


def tool_event(call: ToolCall, **fields: Any) -> dict[str, Any] | None:
    """The call's redacted event, or None if it never ran or was a call to kilearn itself.

    `fields` adds `ts_start` and the like.
    """
    # A Codex script is only the wrapping of its calls, which are reported one by one.
    is_wrapping = (call.agent, call.tool, call.error) == (CODEX, "exec", None)
    if is_wrapping or call.tool.startswith(OWN_TOOLS):
        return None
    command = call.command
    error = None if call.error is None else _clean_error(call.error)
    if error is not None and (is_refusal(error) or is_cancelled(error)):
        return None
    if error is not None and (exited := re.match(r"Exit code (\d{1,9})\b", error)):
        code = int(exited[1])
        if code == INTERRUPTED_EXIT_CODE:
            return None
        if outcomes.is_harmless_exit(command, code, error[exited.end() :]):
            error = None
    elif error is None and outcomes.is_hidden_failure(command, call.output):
        error = _clean_error(call.output)
    success = "UNKNOWN" if command and background.started_task(call.output) else "SUCCESS"
    event: dict[str, Any] = {
        "event_id": event_id_for(call.session_id, call.call_id),
        "task_id": call.session_id,
        "agent": call.agent,
        "intent": redact(_describe(call)[:MAX_SCANNED_CHARS])[:MAX_INTENT_CHARS],
        "intent_class": call.intent_class,
        "signature_key": call.signature_key,
        "outcome": success if error is None else "FAILURE",
        "call_id": call.call_id,
        "call": call_details(call),
    }
    known = {"repository": call.repository, "branch": call.branch}
    event |= {name: redact(value) for name, value in known.items() if value}
    if error is not None:
        event["error_message"] = excerpt(redact(error))
    return event | fields


def skill_use_event(
    *,
    agent: str,
    session_id: str,
    name: str,
    call_id: str = "",
    read_by: str = "",
    version: int | str = UNMANAGED,
    **fields: Any,
) -> dict[str, Any]:
    """One use of a skill, UNKNOWN unless `fields` gives an `outcome`.

    `call_id` is that of a `Skill` call or a prompt. Without one, as when Codex reads a SKILL.md in
    several parts, a session counts as one use, and `read_by` is the call that read it.
    """
    name = skill_name(name)
    if call_id or read_by:  # So that a copy of the session's history is not another use.
        fields = {"call_id": f"{call_id or read_by}/skill"} | fields
    return {
        "event_id": event_id_for(session_id, f"skill/{name}/{call_id}"),
        "task_id": session_id,
        "agent": agent,
        "intent_class": "use_skill",
        "signature_key": f"skill:{name}",
        "outcome": "UNKNOWN",
        "skill": {"name": name, "version": version},
    } | fields


def skill_name(invoked_as: str) -> str:
    """A plugin's copy is invoked as `plugin:name`."""
    return invoked_as.rpartition(":")[2]


def event_id_for(session_id: str, call_id: str) -> str:
    return _digest(f"{session_id}\0{call_id}")[:32]


def is_refusal(error: str) -> bool:
    """Whether a person stopped the call. A hook or a rule that blocks it makes it a failure."""
    return re.match(rf"\s*+(?:{_CLAUDE_REFUSAL}|{_CODEX_REFUSAL})", error) is not None


def is_denied_by_person(record: dict[str, Any]) -> bool:
    """Whether a record of Claude Code's log says so, whatever the wording of its result."""
    return record.get("toolDenialKind") not in (None, "", "permission-rule", "automode-blocked")


def is_unique_call_id(call_id: str) -> bool:
    """Whether it has a random part. Some models number their calls afresh: `call_1`."""
    return any(not (run.isalpha() and run.islower()) for run in _LONG_RUN.findall(call_id))


def is_cancelled(error: str) -> bool:
    """Whether the call was dropped because another, made at the same time, failed."""
    return re.match(_CANCELLED, error) is not None


def output_of(response: Any) -> str:
    """The `tool_response` that a hook is given for a shell call, as a `ToolCall.output`."""
    if not isinstance(response, dict) or "stdout" not in response:
        return codex_result(response)[1]
    if task_id := response.get("backgroundTaskId"):
        return f"{background.STARTED}{task_id}"
    return "\n".join(str(response[name]) for name in ("stdout", "stderr") if response.get(name))


def codex_result(output: Any) -> tuple[int | None, str]:
    """The exit code and the text of a Codex tool result. The code is None where it gives none."""
    if isinstance(output, list):
        output = "\n".join(str(part.get("text", "")) for part in output if isinstance(part, dict))
    if (fields := _as_object(output)) is not None:
        code = (_as_object(fields.get("metadata")) or fields).get("exit_code")
        parts = [fields[key] for key in ("output", "stdout", "stderr") if fields.get(key)]
        if isinstance(code, int):
            return code, "\n".join(map(str, parts))
        if fields.get("isError"):
            return 1, codex_result(fields.get("content"))[1]
        output = fields.get("text") or fields.get("output") or ""
    text = str(output or "")
    if denied := re.match(r"failed in sandbox .{0,200}?exit code: (\d{1,9}), stdout: ", text):
        return int(denied[1]), text[denied.end() :].replace(", stderr: ", "\n", 1).strip()
    header, has_header, body = text.replace("Final output:", "Output:", 1).partition("Output:")
    exited = re.search(r"(?m)^(?:Process exited with code|Exit code:?) (-?\d{1,9})$", header[:400])
    if exited and (has_header or exited.start() == 0):
        return int(exited[1]), (body if has_header else text[exited.end() :]).lstrip("\n")
    return None, text


def codex_error(output: Any) -> str | None:
    """A Codex tool result as a `ToolCall.error`, worded as Claude Code words it."""
    code, text = codex_result(output)
    if code:
        return f"Exit code {code}\n{text}"
    if text.startswith("Script failed\n"):
        return text.rpartition("Script error:\n")[2]
    text = re.sub(r"\AWall time: .*\n(?:Output:\n)?", "", text)
    has_failed = text.startswith(_CODEX_FAILURES) or re.match(_CODEX_REFUSAL, text)
    return text if code is None and has_failed else None


def _describe(call: ToolCall) -> str:
    """What the call did, without the source code that an edit holds."""
    if call.command and not call.is_edit:
        return call.command.partition("\n")[0]
    arguments = call.arguments
    patch = call.command or str(arguments.get("command") or arguments.get("input") or "")
    if call.is_edit and (file := re.search(r"(?m)^\*\*\* \w+ File: (.+)", patch)):
        return f"apply_patch {file[1]}"
    keys = ("file_path", "notebook_path", "pattern", "url", "skill", "description")
    subject = next((arguments[key] for key in keys if arguments.get(key)), "")
    return f"{call.tool} {subject}".strip()


def call_details(call: ToolCall) -> dict[str, Any]:
    """What a lesson needs to compare a failed call with one that worked."""
    if call.is_edit and (call.command or call.tool == "apply_patch"):
        arguments = {"file_path": _describe(call).removeprefix("apply_patch ")}
    elif call.command:
        arguments = {**call.arguments, "command": call.command}
        arguments = {name: arguments[name] for name in arguments if name not in ("cmd", "input")}
    else:
        arguments = {
            name: "…" if name in BODY_PARAMETERS else value
            for name, value in call.arguments.items()
        }
    details = {
        "tool": call.tool,
        # Redacted between the two cuts, since the second could leave half a secret.
        "input": _trim(redact_json(_trim(arguments, MAX_SCANNED_CHARS)), MAX_INPUT_CHARS),
        "cwd": redact(call.cwd),
        "root": redact(call.root),
        "tokens": call.tokens,
    }
    return {name: value for name, value in details.items() if value}


def _trim(value: Any, chars: int, depth: int = 0) -> Any:
    if isinstance(value, dict | list) and depth >= MAX_INPUT_DEPTH:
        return "…"
    if isinstance(value, dict):
        items = islice(value.items(), MAX_INPUT_ITEMS)
        return {name: _trim(item, chars, depth + 1) for name, item in items}
    if isinstance(value, list):
        return [_trim(item, chars, depth + 1) for item in value[:MAX_INPUT_ITEMS]]
    return cut_middle(value, chars) if isinstance(value, str) else value


def _clean_error(error: str) -> str:
    error = excerpt(strip_context(error), MAX_SCANNED_CHARS)
    return re.sub(r"</?tool_use_error>", "", strip_colours(error)).strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _as_object(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str) and value.startswith("{"):
        return parse_object(value)
    return value if isinstance(value, dict) else None
