"""One view of a chat message, whether it is in the OpenAI or the Anthropic shape.

Messages come from outside, so a field of the wrong type reads as absent.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from kilearn.text import parse_object
from learning.reports.times import parse_time

MAX_RECORD_ID_LENGTH = 100

ROLES = ("system", "developer", "user", "assistant", "tool", "function")

Json = dict[str, Any]


class MessageKind(TextChoices):
    SYSTEM = "system", _("System prompt")
    PROMPT = "prompt", _("User")
    COMMAND = "command", _("Slash command")
    REPLY = "reply", _("Agent")
    RESULT = "result", _("Tool result")
    INTERRUPT = "interrupt", _("Interrupt")
    COMPACTION = "compaction", _("Compaction")
    CONTEXT = "context", _("Added context")


class Mark(TextChoices):
    """Marks the messages that the learner reads first."""

    FAILURE = "failure", _("Failed")
    REJECTION = "rejection", pgettext_lazy("a tool call", "Rejected")
    CORRECTION = "correction", _("Correction")


class QueueStep(StrEnum):
    """What happened to a message that was typed while the agent worked."""

    ENQUEUE = "enqueue"
    DEQUEUE = "dequeue"  # It starts the next turn.
    REMOVE = "remove"  # It joins the turn that is running.
    ATTACH = "attach"  # The model is shown it.
    WITHDRAW = "popAll"  # The person took it back, to edit it.


class Place(NamedTuple):
    """Where the agent works. Each field is empty where the log does not say."""

    folder: str = ""
    branch: str = ""
    repository: str = ""


NOWHERE = Place()


@dataclass(slots=True)
class ParsedMessage:
    kind: MessageKind
    body: Json
    at: datetime | None = None
    record_id: str = ""  # The same in every file that holds the record.
    session: str = ""  # A resumed log repeats records of the session before it.
    by_subagent: bool = False
    place: Place = NOWHERE
    reply_id: str = ""  # One reply may span several messages.
    prompt_id: str = ""  # By which hooks know the turn.
    tokens: int = 0  # What the whole reply cost, without cache reads.
    queue_step: QueueStep | None = None


class ToolUse(NamedTuple):
    id: str
    tool: str
    input: Json


class ToolResult(NamedTuple):
    call_id: str
    text: str
    is_error: bool | None  # None where the shape has no flag, so that the text must be judged.


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_blocks(value: object) -> list[Json]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def content_text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (as_text(block.get("text")) for block in as_blocks(content))))


def tool_input(arguments: object) -> Json:
    """Arguments are an object, JSON text that may be invalid, or a custom tool's raw text."""
    if isinstance(arguments, str):
        parsed = parse_object(arguments)
        return {"input": arguments} if parsed is None else parsed
    return as_dict(arguments)


def text_of(message: Json) -> str:
    return content_text(message.get("content"))


def blocks_of(message: Json, *types: str) -> list[Json]:
    return [block for block in as_blocks(message.get("content")) if block.get("type") in types]


def calls_of(message: Json) -> list[ToolUse]:
    calls = [
        ToolUse(
            as_text(block.get("id")), as_text(block.get("name")), tool_input(block.get("input"))
        )
        for block in blocks_of(message, "tool_use")
    ]
    for call in as_blocks(message.get("tool_calls")):
        calls.append(_openai_call(call.get("id"), call.get("function") or call.get("custom")))
    if legacy := as_dict(message.get("function_call")):
        calls.append(_openai_call(legacy.get("name"), legacy))
    return calls


def _openai_call(call_id: object, function: object) -> ToolUse:
    fields = as_dict(function)
    arguments = fields.get("arguments", fields.get("input"))
    return ToolUse(as_text(call_id), as_text(fields.get("name")), tool_input(arguments))


def results_of(message: Json) -> list[ToolResult]:
    if message.get("role") in ("tool", "function"):
        call_id = as_text(message.get("tool_call_id") or message.get("name"))
        return [ToolResult(call_id, text_of(message), is_error=None)]
    return [
        ToolResult(as_text(block.get("tool_use_id")), text_of(block), block.get("is_error") is True)
        for block in blocks_of(message, "tool_result")
    ]


def content_id(stamp: object, content: str) -> str:
    """A record id for a record that has none."""
    return f"{stamp}-{sha256(content.encode(errors='replace')).hexdigest()[:16]}"


def time_or_none(value: object) -> datetime | None:
    """In UTC. A record is worth keeping even if its time cannot be read."""
    try:
        moment = parse_time(value)
        return moment and moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def check_message(message: Json) -> Json:
    if message.get("role") not in ROLES:
        raise ValueError(f"role must be one of {', '.join(ROLES)}")
    if not isinstance(message.get("content"), str | list | None):
        raise ValueError("content must be text, a list of parts, or null")
    return message


def read_message(message: Json) -> ParsedMessage:
    return ParsedMessage(kind_of(message), message)


def kind_of(message: Json) -> MessageKind:
    role = message.get("role")
    if role in ("system", "developer"):
        return MessageKind.SYSTEM
    if role == "assistant":
        return MessageKind.COMPACTION if blocks_of(message, "compaction") else MessageKind.REPLY
    if role != "user" or (results_of(message) and not text_of(message)):
        return MessageKind.RESULT
    return MessageKind.PROMPT
