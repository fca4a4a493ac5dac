"""Claude Code's session logs."""

from kilearn.coding_agents.tool_calls import DENIED, is_refusal
from kilearn_core.text import storable
from learning.transcripts.messages import (
    MAX_RECORD_ID_LENGTH,
    Entry,
    Json,
    MessageKind,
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


def session_of(record: Json) -> str:
    return as_text(record.get("sessionId"))


def folder_of(record: Json) -> str:
    return as_text(record.get("cwd"))


def read_record(record: Json) -> list[Entry]:
    role = record.get("type")
    content = _without_bulk(as_dict(record.get("message")).get("content"))
    if role not in ("user", "assistant") or not content:
        return []
    if record.get("toolDenialKind") and isinstance(content, list):
        content = list(map(_as_denied, content))
    body = {"role": role, "content": content}
    entry = Entry(
        kind=MessageKind.REPLY if role == "assistant" else _user_kind(record, body),
        body=body,
        at=time_or_none(record.get("timestamp")),
        record_id=storable(as_text(record.get("uuid")))[:MAX_RECORD_ID_LENGTH],
        session=session_of(record),
        by_subagent=record.get("isSidechain") is True,
    )
    return [entry]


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
    """Each permission check words its refusal in a way of its own."""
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
