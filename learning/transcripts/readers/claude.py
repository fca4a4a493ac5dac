"""Claude Code's session logs."""

import re

from kilearn.coding_agents.tool_calls import DENIED, is_refusal
from kilearn_core.text import storable
from learning.transcripts.messages import (
    MAX_RECORD_ID_LENGTH,
    Json,
    MessageKind,
    ParsedMessage,
    as_blocks,
    as_dict,
    as_text,
    results_of,
    text_of,
    time_or_none,
)

INJECTED_OPENINGS = ("<local-command-", "<bash-", "<task-notification>", "<system-reminder>")
COMMAND_OPENINGS = ("<command-name>", "<command-message>")
REASONING = ("thinking", "redacted_thinking")

_COMMAND_TAGS = re.compile(r"<command-(name|args)>([^<]*)")


def session_of(record: Json) -> str:
    return as_text(record.get("sessionId"))


def folder_of(record: Json) -> str:
    return as_text(record.get("cwd"))


def read_record(record: Json) -> list[ParsedMessage]:
    role = record.get("type")
    content = _without_bulk(as_dict(record.get("message")).get("content"))
    if role not in ("user", "assistant") or not content:
        return []
    if record.get("toolDenialKind") and isinstance(content, list):
        content = list(map(_as_denied, content))
    body = {"role": role, "content": content}
    message = ParsedMessage(
        kind=MessageKind.REPLY if role == "assistant" else _user_kind(record, body),
        body=body,
        at=time_or_none(record.get("timestamp")),
        record_id=storable(as_text(record.get("uuid")))[:MAX_RECORD_ID_LENGTH],
        session=session_of(record),
        by_subagent=record.get("isSidechain") is True,
        cwd=folder_of(record),
        branch=as_text(record.get("gitBranch")),
        tokens=_tokens_of(record),
    )
    return [message]


def slash_command_in(text: str) -> str:
    """The command as the user typed it. Blank if it has no arguments."""
    tags = dict(_COMMAND_TAGS.findall(text))
    arguments = tags.get("args", "").strip()
    return f"{tags.get('name', '')} {arguments}".strip() if arguments else ""


def words_in_rejection(error: str) -> str:
    """What the user typed when rejecting a call."""
    return error.partition("the user said:\n")[2].strip()


def _tokens_of(record: Json) -> int:
    usage = as_dict(as_dict(record.get("message")).get("usage"))
    counts = map(usage.get, ("input_tokens", "cache_creation_input_tokens", "output_tokens"))
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def _user_kind(record: Json, body: Json) -> MessageKind:
    if results_of(body):
        return MessageKind.RESULT
    if record.get("isCompactSummary"):
        return MessageKind.COMPACTION
    text = text_of(body).lstrip()
    if text.startswith("[Request interrupted"):
        return MessageKind.INTERRUPT
    if record.get("isMeta") or record.get("isSidechain") or text.startswith(INJECTED_OPENINGS):
        return MessageKind.CONTEXT
    return MessageKind.COMMAND if text.startswith(COMMAND_OPENINGS) else MessageKind.PROMPT


def _as_denied(block: Json) -> Json:
    """Give every permission check's refusal the same opening."""
    if not block.get("is_error") or is_refusal(text := text_of(block)):
        return block
    return {**block, "content": f"{DENIED} {text}"}


def _without_bulk(content: object) -> str | list[Json]:
    """Leave out reasoning and attachments, which are large and cannot be searched for secrets."""
    if isinstance(content, str):
        return content
    return [_lighten(block) for block in as_blocks(content) if block.get("type") not in REASONING]


def _lighten(block: Json) -> Json:
    if block.get("type") in ("image", "document"):
        return {"type": "text", "text": f"[{block['type']}]"}
    if block.get("type") == "tool_result":
        return {**block, "content": _without_bulk(block.get("content"))}
    return block
