"""Parse and redact one line of a coding agent's log. Each agent's format has a reader module.

Readers keep no state, so a log may be cut anywhere. Logs become messages in the Anthropic
shape, because that shape can flag a failed call.
"""

from dataclasses import dataclass, field

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from pydantic_core import from_json

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, CODEX
from kilearn.redaction import redact, redact_json
from kilearn.text import MAX_JSON_VALUES, is_parsable_size
from kilearn_core.errors import Refusal
from kilearn_core.json_text import parse_json
from kilearn_core.text import storable
from learning.transcripts.messages import Json, ParsedMessage, Place
from learning.transcripts.readers import claude, codex

MAX_KIND_CHARS = 60


class Format(TextChoices):
    CLAUDE = "claude", "Claude Code"
    CODEX = "codex", "Codex"
    MESSAGES = "messages", _("Message list")


READERS = {Format.CLAUDE.value: claude, Format.CODEX.value: codex}
LOG_AGENTS = {Format.CLAUDE.value: CLAUDE_CODE, Format.CODEX.value: CODEX}


@dataclass(slots=True)
class LogLine:
    messages: list[ParsedMessage] = field(default_factory=list)
    place: Place | None = None  # It holds for the lines after this one too.
    unknown_kind: str = ""
    is_readable: bool = True


def parse_record(line: bytes) -> Json | None:
    if len(line) >= MAX_JSON_VALUES and not is_parsable_size(line.decode("latin-1")):
        return None
    try:
        record = from_json(line, allow_inf_nan=False, cache_strings="keys")
    except ValueError:  # The slower parser also takes a BOM, NaN and half an emoji.
        try:
            record = parse_json(line)
        except Refusal:
            return None
    return record if isinstance(record, dict) else None


def read_line(line: bytes, log_format: str) -> LogLine:
    if (record := parse_record(line)) is None:
        return LogLine(is_readable=False)
    reader = READERS[log_format]
    messages = reader.read_record(record)
    for message in messages:
        message.body = redact_json(message.body)
    if kind := "" if messages else reader.unknown_kind(record):
        kind = storable(redact(kind))[:MAX_KIND_CHARS]
    return LogLine(messages, reader.place_of(record), kind)
