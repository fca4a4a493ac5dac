"""Rules that recognise a shell command, an unflagged failure, a request and a correction."""

import json
import re

from kilearn.coding_agents.tool_calls import SHELL_TOOLS, ToolCall
from kilearn.text import cut_end, strip_context
from learning.reports.tool_results import error_in_result
from learning.transcripts.messages import (
    MessageKind,
    ParsedMessage,
    ToolResult,
    ToolUse,
    results_of,
    text_of,
)
from learning.transcripts.readers.claude import slash_command_in, words_in_rejection

OTHER_SHELL_TOOLS = frozenset(
    {
        *("bash", "sh", "terminal", "exec", "run", "run_command", "run_shell"),
        *("run_shell_command", "run_terminal_cmd", "execute_bash", "execute_command"),
    }
)


# Only the opening is searched, which bounds the time that any expression here can take.
OPENING_CHARS = 300

_CORRECTION = re.compile(
    r"(?i)\A\W{0,3}(?:no[,.!]|nope\b|not (?:the|that|this|like)\b|don'?t\b|do not\b|never\b"
    r"|stop\b|wait[,.!]|wrong\b|actually\b|нет[,.!]|не (?:так|надо|нужно)|いや|不对|不要"
    r"|bukan\b|jangan\b)"
    r"|\b(?:(?:that|this|it)(?:'s| is) (?:wrong|incorrect|not)|not acceptable|instead"
    r"|i (?:said|meant|told you)|you (?:should have|forgot)|неправильно|вместо)\b"
    r"|違[ういく]|ではなく|じゃなく"
)


def as_tool_call(call: ToolUse, *, agent: str = "", session: str = "") -> ToolCall:
    is_other_shell = call.tool not in SHELL_TOOLS and call.tool.lower() in OTHER_SHELL_TOOLS
    has_command = "command" in call.input or "cmd" in call.input
    tool = "shell" if is_other_shell and has_command else call.tool
    return ToolCall(agent, session, call.id, tool, call.input)


def command_of(call: ToolUse) -> str:
    return as_tool_call(call).command


def error_of(result: ToolResult) -> str | None:
    """The text of a failed call, or None."""
    if result.is_error is not None:
        return result.text if result.is_error else None
    return error_in_result(result.text)


def reads_as_correction(text: str) -> bool:
    return bool(_CORRECTION.search(text[:OPENING_CHARS]))


def request_of(message: ParsedMessage) -> str:
    """What the user typed. Blank for a message that the user did not type."""
    text = strip_context(text_of(message.body)).strip()
    if message.kind == MessageKind.COMMAND:
        return slash_command_in(text)
    return text if message.kind == MessageKind.PROMPT else ""


def correction_in(message: ParsedMessage) -> str:
    """What the user typed, as a message or when rejecting a call."""
    rejections = (words_in_rejection(result.text) for result in results_of(message.body))
    return " ".join(filter(None, dict.fromkeys([*rejections, request_of(message)])))


def clip(text: str, length: int) -> str:
    """One line of at most `length` characters, without what kilearn itself had put there."""
    line = " ".join(strip_context(text).split(maxsplit=length + 1)[: length + 1])
    return line if len(line) <= length else cut_end(line, max(length - 1, 0))


def describe_call(call: ToolUse) -> str:
    return command_of(call) or f"{call.tool} {json.dumps(call.input, ensure_ascii=False)}"
