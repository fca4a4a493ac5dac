"""Message lists in the OpenAI or the Anthropic shape, which are kept as they are."""

from learning.transcripts.messages import Entry, Json, MessageKind, blocks_of, results_of, text_of

ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def check_message(message: Json) -> Json:
    if message.get("role") not in ROLES:
        raise ValueError(f"role must be one of {', '.join(ROLES)}")
    if not isinstance(message.get("content"), str | list | None):
        raise ValueError("content must be text, a list of parts, or null")
    return message


def read_message(message: Json) -> Entry:
    return Entry(kind_of(message), message)


def kind_of(message: Json) -> MessageKind:
    role = message.get("role")
    if role in ("system", "developer"):
        return MessageKind.SYSTEM
    if role == "assistant":
        return MessageKind.COMPACTION if blocks_of(message, "compaction") else MessageKind.REPLY
    if role != "user" or (results_of(message) and not text_of(message)):
        return MessageKind.RESULT
    return MessageKind.PROMPT
