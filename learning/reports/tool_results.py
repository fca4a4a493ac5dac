"""Tells whether a tool's result is an error, where the tool returned it and raised nothing."""

import re

from kilearn.coding_agents.tool_calls import codex_error
from kilearn.text import parse_object

# Only the opening is searched, which bounds the time that the expression can take.
OPENING_CHARS = 300

_FAILURE = re.compile(
    r"(?i)\A\W{0,3}(?:(?:[\w.]{0,60}(?:error|exception)|fatal|failed|failure|エラー|ошибка)[:：\]]"
    r"|traceback \(most|npm err|failed to |(?:an error|command) (?:occurred|failed)"
    r"|error (?:executing|running|while|calling))"
    r"|: (?:command not found|no such file or directory|permission denied)"
    r"|\b(?:exit (?:code|status)|exited with (?:code|status)):? -?[1-9]"
)


def error_in_result(text: str) -> str | None:
    """The text of the error, or None."""
    if (error := codex_error(text)) is not None:
        return error
    if (fields := parse_object(text)) is not None:
        failed = fields.get("error") or fields.get("success") is False
        return text if failed else None
    return text if _FAILURE.search(text[:OPENING_CHARS]) else None
