"""Claude Code's session logs."""

import re

from kilearn.coding_agents.tool_calls import DENIED, is_cancelled, is_denied_by_person, is_refusal
from kilearn_core.text import storable
from learning.transcripts.messages import (
    MAX_RECORD_ID_LENGTH,
    Json,
    MessageKind,
    ParsedMessage,
    Place,
    QueueStep,
    as_blocks,
    as_dict,
    as_text,
    content_id,
    text_of,
    time_or_none,
)

ROLES = ("user", "assistant")
INJECTED_OPENINGS = (
    *("<local-command-", "<bash-", "<task-notification>", "<system-reminder>", "<ide_"),
    *("<agent-notification>", "<teammate-message", "[SYSTEM NOTIFICATION"),
)
COMMAND_OPENINGS = ("<command-name>", "<command-message>")
SKILL_OPENING = "Base directory for this skill"
REASONING = ("thinking", "redacted_thinking")
# The other kinds of record hold nothing that was said or done.
KNOWN_KINDS = frozenset(
    {
        *(*ROLES, "attachment", "queue-operation", "system", "progress", "summary", "tag"),
        *("file-history-snapshot", "file-history-delta", "attribution-snapshot", "pr-link"),
        *("custom-title", "ai-title", "last-prompt", "agent-name", "agent-color", "agent-setting"),
        *("mode", "permission-mode", "worktree-state", "content-replacement", "cost-state"),
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
        *("call-started", "tools-used", "atis-latch"),
    }
)

_COMMAND_TAGS = re.compile(r"<command-(name|args)>([^<]*)")
_ADDED_CONTEXT = re.compile(
    r"(?s)(?:^|(?<=[>\n]))<(ide_\w{1,30}+|system-reminder)>.*?(?:</\1>\s*+|\Z)"
)
_QUEUE_STEPS = {step.value: step for step in QueueStep}


def session_of(record: Json) -> str:
    return as_text(record.get("sessionId"))


def place_of(record: Json) -> Place | None:
    folder, branch = as_text(record.get("cwd")), as_text(record.get("gitBranch"))
    return Place(folder, "" if branch == "HEAD" else branch) if folder else None


def unknown_kind(record: Json) -> str:
    return "" if (kind := as_text(record.get("type"))) in KNOWN_KINDS else kind


def read_record(record: Json) -> list[ParsedMessage]:
    role = record.get("type")
    if role not in ROLES:
        return _read_queued(record)
    said = as_dict(record.get("message"))
    if not (content := _without_bulk(said.get("content"))):
        return []
    if role == "assistant":
        reply = _message(record, MessageKind.REPLY, {"role": role, "content": content})
        reply.reply_id, reply.tokens = as_text(said.get("id")), _tokens_of(said)
        return [reply]
    if isinstance(content, list) and is_denied_by_person(record):
        content = list(map(_as_denied, content))
    return [_from_user(record, content)]


def slash_command_in(text: str) -> str:
    """The command as the user typed it. Blank if it has no arguments."""
    if text.startswith("/"):  # From the queue.
        return text if " " in text else ""
    tags = dict(_COMMAND_TAGS.findall(text))
    arguments = tags.get("args", "").strip()
    return f"{tags.get('name', '')} {arguments}".strip() if arguments else ""


def command_name_in(text: str) -> str:
    return str(dict(_COMMAND_TAGS.findall(text)).get("name", "")).strip().removeprefix("/")


def words_in_rejection(error: str) -> str:
    """What the user typed when rejecting a call."""
    return error.partition("the user said:\n")[2].strip()


def _read_queued(record: Json) -> list[ParsedMessage]:
    kind, attachment = record.get("type"), as_dict(record.get("attachment"))
    if kind == "attachment" and attachment.get("type") == "queued_command":
        step, content = QueueStep.ATTACH, attachment.get("prompt")
    elif kind == "queue-operation" and as_text(record.get("operation")) in _QUEUE_STEPS:
        step, content = _QUEUE_STEPS[record["operation"]], record.get("content")
    else:
        return []
    message = _from_user(record, _without_bulk(content))
    text = text_of(message.body).strip()
    if not text and step in (QueueStep.ENQUEUE, QueueStep.ATTACH):
        return []
    if attachment.get("isMeta") or attachment.get("commandMode") not in (None, "prompt"):
        message.kind = MessageKind.CONTEXT
    elif re.match(r"/[\w:-]++(?:\s|$)", text):
        message.kind = MessageKind.COMMAND
    message.queue_step = step
    message.record_id = message.record_id or content_id(message.at, text)
    return [message]


def _from_user(record: Json, content: str | list[Json]) -> ParsedMessage:
    body = {"role": "user", "content": content}
    if isinstance(content, list) and any(each.get("type") == "tool_result" for each in content):
        return _message(record, MessageKind.RESULT, body)
    if text_of(typed := {"role": "user", "content": _without_added_context(content)}).strip():
        body = typed
    return _message(record, _user_kind(record, text_of(body).lstrip()), body)


def _message(record: Json, kind: MessageKind, body: Json) -> ParsedMessage:
    copied_from = as_text(as_dict(record.get("forkedFrom")).get("sessionId"))
    return ParsedMessage(
        kind=kind,
        body=body,
        at=time_or_none(record.get("timestamp")),
        record_id=storable(as_text(record.get("uuid")))[:MAX_RECORD_ID_LENGTH],
        session=copied_from or session_of(record),
        by_subagent=record.get("isSidechain") is True,
        prompt_id=as_text(record.get("promptId")),
    )


def _tokens_of(reply: Json) -> int:
    usage = as_dict(reply.get("usage"))
    counts = map(usage.get, ("input_tokens", "cache_creation_input_tokens", "output_tokens"))
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def _user_kind(record: Json, text: str) -> MessageKind:
    if record.get("isCompactSummary"):
        return MessageKind.COMPACTION
    if text.startswith("[Request interrupted"):
        return MessageKind.INTERRUPT
    if record.get("isMeta") or record.get("isSidechain") or text.startswith(INJECTED_OPENINGS):
        return MessageKind.CONTEXT
    return MessageKind.COMMAND if text.startswith(COMMAND_OPENINGS) else MessageKind.PROMPT


def _without_added_context(content: str | list[Json]) -> str | list[Json]:
    """An editor puts the open file and the selection before what the person typed."""
    if isinstance(content, str):
        typed, spans = _ADDED_CONTEXT.subn("", content)
        return typed.strip() if spans else content
    blocks = (
        {**block, "text": _without_added_context(as_text(block["text"]))}
        if "text" in block
        else block
        for block in content
    )
    return [block for block in blocks if block.get("text") != ""]


def _as_denied(block: Json) -> Json:
    """Give every refusal by a person the same opening."""
    if not block.get("is_error") or is_refusal(text := text_of(block)) or is_cancelled(text):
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
