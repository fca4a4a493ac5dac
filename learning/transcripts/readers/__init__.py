"""Parse and redact one line of a coding agent's log. Each agent's format has a reader module.

Readers keep no state, so a log may be cut anywhere. Logs become messages in the Anthropic
shape, because that shape can flag a failed call.
"""

from dataclasses import dataclass, field, replace

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, CODEX
from kilearn.redaction import redact, redact_json
from kilearn_core.api import parse_json
from kilearn_core.errors import Invalid
from learning.transcripts.messages import Json, ParsedMessage
from learning.transcripts.readers import claude, codex


class Format(TextChoices):
    CLAUDE = "claude", "Claude Code"
    CODEX = "codex", "Codex"
    MESSAGES = "messages", _("Message list")


READERS = {Format.CLAUDE.value: claude, Format.CODEX.value: codex}
LOG_AGENTS = {Format.CLAUDE.value: CLAUDE_CODE, Format.CODEX.value: CODEX}


@dataclass(frozen=True)
class LogLine:
    messages: list[ParsedMessage] = field(default_factory=list)
    folder: str = ""
    is_readable: bool = True


def parse_record(line: bytes) -> Json | None:
    try:
        record = parse_json(line)
    except Invalid:
        return None
    return record if isinstance(record, dict) else None


def read_line(line: bytes, log_format: str) -> LogLine:
    if (record := parse_record(line)) is None:
        return LogLine(is_readable=False)
    reader = READERS[log_format]
    messages = [
        replace(message, body=redact_json(message.body)) for message in reader.read_record(record)
    ]
    return LogLine(messages, folder=redact(reader.folder_of(record)))
