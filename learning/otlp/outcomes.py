"""What a span says about how its tool or agent ended. Its status is only part of that."""

from typing import Any

from kilearn.text import parse_object
from learning.otlp.spans import TraceSpan
from learning.reports.tool_results import error_in_result

STATUS_OK, STATUS_ERROR = 1, 2

# Frameworks raise these to pause a run for a person, or to drop a call.
_PAUSES = ("ApprovalRequired", "CallDeferred", "GraphInterrupt", "NodeInterrupt", "CancelledError")


def is_unfinished(span: TraceSpan) -> bool:
    """Whether it waits for an approval or an answer, or was cancelled."""
    raised = span.text("error.type") or str(span.exception.get("exception.type") or "")
    if span.text("pydantic_ai.tool.deferral.name") or raised.endswith(_PAUSES):
        return True
    if span.kind != "agent":
        return False
    result = parse_object(span.text("final_result", "output.value")) or {}
    messages = result.get("messages")
    last = _fields(messages[-1]) if isinstance(messages, list) and messages else {}
    return {"calls", "approvals"} <= result.keys() or bool(last.get("tool_calls"))


def error_of(span: TraceSpan) -> str | None:
    """The error's text, which may be empty. None if the span did not fail."""
    returned = _returned_error(span) if span.kind == "tool" else None
    has_error = bool(span.exception or span.text("error.type"))
    if span.status == STATUS_ERROR or (span.status != STATUS_OK and has_error):
        return str(span.exception.get("exception.message") or span.status_message or returned or "")
    return returned


def _returned_error(span: TraceSpan) -> str | None:
    text = span.text("gen_ai.tool.call.result", "output.value")
    result = parse_object(text) or {}
    message = _fields(result.get("output", result))
    if message.get("type") != "tool":
        return error_in_result(text)
    content = str(message.get("content") or "")
    return content if message.get("status") == "error" else error_in_result(content)


def _fields(message: Any) -> dict[str, Any]:
    """Those of a LangChain message, which instrumentations wrap in `data` or `kwargs`."""
    fields = message.get("data", message.get("kwargs")) if isinstance(message, dict) else None
    return fields if isinstance(fields, dict) else {}
