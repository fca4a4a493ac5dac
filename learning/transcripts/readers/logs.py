"""A line of either agent's log, parsed and redacted."""

from dataclasses import dataclass, field, replace

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from kilearn.redaction import redact, redact_json
from kilearn_core.api import parse_json
from kilearn_core.errors import Invalid
from learning.transcripts.messages import Entry, Json
from learning.transcripts.readers import claude, codex


class Format(TextChoices):
    CLAUDE = "claude", "Claude Code"
    CODEX = "codex", "Codex"
    MESSAGES = "messages", _("Message list")


READERS = {Format.CLAUDE.value: claude, Format.CODEX.value: codex}


@dataclass(frozen=True)
class Line:
    entries: list[Entry] = field(default_factory=list)
    folder: str = ""
    is_readable: bool = True


def parse_record(line: bytes) -> Json | None:
    try:
        record = parse_json(line)
    except Invalid:
        return None
    return record if isinstance(record, dict) else None


def read_line(line: bytes, log_format: str) -> Line:
    if (record := parse_record(line)) is None:
        return Line(is_readable=False)
    reader = READERS[log_format]
    entries = [replace(entry, body=redact_json(entry.body)) for entry in reader.read_record(record)]
    return Line(entries, folder=redact(reader.folder_of(record)))
