"""Codex's rollout logs. Most items appear in two streams, and only one copy is read."""

import re
from collections.abc import Iterator
from datetime import datetime

from kilearn.coding_agents.checkouts import repository_name
from kilearn.coding_agents.tool_calls import ToolCall, codex_error, codex_result, is_unique_call_id
from learning.transcripts.messages import (
    Json,
    MessageKind,
    ParsedMessage,
    Place,
    ToolResult,
    as_blocks,
    as_dict,
    as_text,
    content_id,
    text_of,
    time_or_none,
    tool_input,
)

IDE_REQUEST_HEADING = "## My request for Codex:"
CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
HOSTED_CALLS = ("web_search_call", "tool_search_call")
SCRIPT_CALL_PREFIX = "exec-"
START_TOOL = "exec_command"
POLL_TOOL = "write_stdin"
# The other kinds of record, and of item, hold nothing that was said or done.
KNOWN_KINDS = frozenset(
    {
        *("session_meta", "turn_context", "event_msg", "compacted", "world_state"),
        *("token_usage_record", "dynamic_tools_updated", "security_risk_score", "id_allocation"),
        *("inter_agent_communication", "inter_agent_communication_metadata", "message"),
        *("reasoning", "agent_message", "tool_search_output", "image_generation_call"),
        *("ghost_snapshot", "compaction", "context_compaction", "compaction_trigger"),
        *("additional_tools", "configuration_update"),
    }
)

_STILL_RUNNING = re.compile(r"Process running with session ID (\d+)")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+)")


def session_of(record: Json) -> str:
    """Only the header names the session. In the oldest logs it is a bare `{id, timestamp}`."""
    if record.get("type") == "session_meta":
        return as_text(as_dict(record.get("payload")).get("id"))
    is_bare_header = "type" not in record and {"timestamp", "instructions"} <= record.keys()
    return as_text(record.get("id")) if is_bare_header else ""


def place_of(record: Json) -> Place | None:
    if record.get("type") not in ("session_meta", "turn_context"):
        return None
    payload = as_dict(record.get("payload"))
    git = as_dict(payload.get("git"))
    repository = repository_name(as_text(git.get("repository_url")))
    return Place(as_text(payload.get("cwd")), as_text(git.get("branch")), repository)


def unknown_kind(record: Json) -> str:
    item = as_dict(record.get("payload")) if record.get("type") == "response_item" else record
    return "" if (kind := as_text(item.get("type"))) in KNOWN_KINDS else kind


def read_record(record: Json) -> list[ParsedMessage]:
    if not (found := list(_messages(record))):
        return []
    at = time_or_none(record.get("timestamp"))
    return [ParsedMessage(kind, body, at, _record_id(kind, body, at)) for kind, body in found]


def running_process(result: ToolResult) -> str:
    """The process id, if the result says that its command is still running."""
    found = _STILL_RUNNING.search(result.text[:400].partition("Output:")[0])
    return found[1] if found else ""


def polled_process(call: ToolCall, result: ToolResult) -> str | None:
    """The id of the process that the call polled. None if it is no poll, or the poll failed."""
    if call.tool != POLL_TOOL or result.text.startswith(f"{POLL_TOOL} failed"):
        return None
    return str(call.arguments.get("session_id"))


def patched_files(patch: str) -> list[str]:
    return _PATCHED_FILE.findall(patch)


def _record_id(kind: MessageKind, body: Json, at: datetime | None) -> str:
    """Codex gives its records no ids."""
    for block in as_blocks(body["content"]):
        if is_unique_call_id(call_id := block.get("id") or block["tool_use_id"]):
            return content_id(kind.value, call_id)
    if at and kind is MessageKind.PROMPT:  # Some versions write it in two forms, a moment apart.
        return content_id(int(at.timestamp()), text_of(body))
    return content_id(at.timestamp(), repr(body)) if at else ""


def _messages(record: Json) -> Iterator[tuple[MessageKind, Json]]:
    stream, payload = record.get("type"), as_dict(record.get("payload"))
    if stream == "event_msg":
        yield from _shown_to_user(payload)
        yield from _run_by_script(as_dict(payload.get("item")))
    elif stream == "response_item":
        yield from _seen_by_model(payload)
    elif stream == "compacted":
        yield MessageKind.COMPACTION, _from_user(as_text(payload.get("message")) or "[Compacted]")
    elif stream == "message" and record.get("role") == "user":
        # The oldest logs have bare items, and so no other record of what the user typed.
        if (text := text_of(record)) and not text.startswith(("<", "# AGENTS.md")):
            yield MessageKind.PROMPT, _from_user(text)
    else:
        yield from _seen_by_model(record)


def _shown_to_user(event: Json) -> Iterator[tuple[MessageKind, Json]]:
    item = as_dict(event.get("item")) if event.get("type") == "item_completed" else {}
    if event.get("type") == "user_message" or item.get("type") == "UserMessage":
        prompt = text_of(item) if item else as_text(event.get("message"))
        typed = prompt.rpartition(IDE_REQUEST_HEADING)[2].strip()
        yield MessageKind.PROMPT, _from_user(typed or "[image]")
    elif event.get("type") == "turn_aborted" and event.get("reason") == "interrupted":
        yield MessageKind.INTERRUPT, _from_user("[Request interrupted by user]")


def _run_by_script(item: Json) -> Iterator[tuple[MessageKind, Json]]:
    """Newer models run commands from a script, and then only this stream has each one."""
    call_id = as_text(item.get("id"))
    has_run = item.get("type") == "CommandExecution" and item.get("exit_code") is not None
    if has_run and call_id.startswith(SCRIPT_CALL_PREFIX):
        arguments = {"command": item.get("command")}
        yield MessageKind.REPLY, _call(call_id, "shell", {"arguments": arguments})
        ending = {"exit_code": item.get("exit_code"), "output": item.get("aggregated_output")}
        yield MessageKind.RESULT, _output(call_id, ending)


def _seen_by_model(item: Json) -> Iterator[tuple[MessageKind, Json]]:
    kind = as_text(item.get("type"))
    call_id = as_text(item.get("call_id") or item.get("id")) or kind
    if kind == "message" and item.get("role") == "assistant" and (text := text_of(item)):
        yield MessageKind.REPLY, {"role": "assistant", "content": text}
    elif kind in CALLS:
        yield MessageKind.REPLY, _call(call_id, _tool_of(item), item)
    elif kind in OUTPUTS:
        yield MessageKind.RESULT, _output(call_id, item.get("output"))
    elif kind in HOSTED_CALLS:
        # These have a status in place of an output, and no model takes a call without a result.
        status = as_text(item.get("status"))
        yield MessageKind.REPLY, _call(call_id, kind.removesuffix("_call"), item)
        yield MessageKind.RESULT, _result(call_id, status, is_error=status == "failed")


def _tool_of(call: Json) -> str:
    """An MCP tool goes by the name that hooks are given."""
    name, namespace = as_text(call.get("name")) or "shell", as_text(call.get("namespace"))
    return f"{namespace.rstrip('_')}__{name}" if namespace.startswith("mcp__") else name


def _call(call_id: str, tool: str, item: Json) -> Json:
    arguments = item.get("arguments") or item.get("input") or item.get("action")
    block = {"type": "tool_use", "id": call_id, "name": tool, "input": tool_input(arguments)}
    return {"role": "assistant", "content": [block]}


def _output(call_id: str, output: object) -> Json:
    error = codex_error(output)
    text = codex_result(output)[1] if error is None else error
    return _result(call_id, text, is_error=error is not None)


def _result(call_id: str, text: str, *, is_error: bool) -> Json:
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
    return _from_user([block])


def _from_user(content: str | list[Json]) -> Json:
    return {"role": "user", "content": content}
