"""Import Claude Code and Codex logs a batch of lines at a time, so that size costs no memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kilearn_core.errors import Refusal
from kilearn_core.transfer import Importer, ImportRun
from learning.transcripts import exported
from learning.transcripts.annotator import Annotator
from learning.transcripts.messages import without_repeats
from learning.transcripts.models import DeletedTranscript, Transcript
from learning.transcripts.readers import (
    LOG_AGENTS,
    READERS,
    Format,
    LogLine,
    parse_record,
    read_line,
)
from learning.transcripts.services import append_lines

LINES_TO_RECOGNISE = 200
BATCH_LINES = 500
BATCH_BYTES = 2 << 20
REPORTED_COUNTS = {
    "turn_count": "user turns",
    "call_count": "tool calls",
    "failure_count": "failed calls",
    "rejection_count": "rejections",
    "skill_use_count": "skill uses",
    "command_count": "slash commands",
    "interrupt_count": "interrupts",
    "compaction_count": "compactions",
}

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Log:
    path: Path
    format: str
    name: str  # The id that hooks send this log under, so that both add to one transcript.


def identify(path: Path) -> Log | None:
    if path.suffix.lower() != ".jsonl" or not path.is_file():
        return None
    with path.open("rb") as file:
        for record in filter(None, map(parse_record, islice(file, LINES_TO_RECOGNISE))):
            if session := READERS[Format.CODEX].session_of(record):
                return Log(path, Format.CODEX, session)
            if "message" in record and (session := READERS[Format.CLAUDE].session_of(record)):
                if record.get("isSidechain") and path.stem.startswith("agent-"):
                    return Log(path, Format.CLAUDE, f"{session}.{path.stem}")
                # A resumed session's log opens with lines that name the session before it.
                named = _UUID.fullmatch(path.stem)
                return Log(path, Format.CLAUDE, path.stem if named else session)
    return None


def load_logs(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        try:
            if log := identify(path):
                _load_log(log, run)
        except (OSError, Refusal) as error:
            run.fail(path, str(error))


def _load_log(log: Log, run: ImportRun) -> None:
    stored = Transcript.objects.filter(project_id=run.project.pk or 0, name=log.name)
    before = stored.first() or Transcript()
    if run.dry_run:
        added = _count_only(log, before.line_count, run)
    else:
        # Importing is how a deleted transcript is brought back on purpose.
        DeletedTranscript.objects.filter(project=run.project, name=log.name).delete()
        offset = before.line_count
        for lines in _batches(log, offset, run):
            append_lines(
                project_id=run.project.pk,
                name=log.name,
                log_format=log.format,
                offset=offset,
                lines=lines,
                is_import=True,
            )
            offset += len(lines)
        after = stored.first() or before
        counters = ["line_count", *REPORTED_COUNTS]
        added = {name: getattr(after, name) - getattr(before, name) for name in counters}

    change = "added" if before.pk is None else "extended" if added["line_count"] else "unchanged"
    run.count(f"transcripts {change}")
    for counter, label in REPORTED_COUNTS.items():
        if added[counter]:
            run.count(f"{label} in transcripts", added[counter])


def _count_only(log: Log, offset: int, run: ImportRun) -> dict[str, int]:
    annotator = Annotator(LOG_AGENTS[log.format], log.name)
    seen: set[str] = set()
    for lines in _batches(log, offset, run):
        annotator.counts["line_count"] += len(lines)
        for line in lines:
            for message in without_repeats(line.messages, seen):
                annotator.annotate(message, position=0)
        annotator.events.clear()
    return annotator.counts


def _batches(log: Log, offset: int, run: ImportRun) -> Iterator[list[LogLine]]:
    batch: list[LogLine] = []
    size = 0
    with log.path.open("rb") as file:
        total = log.path.stat().st_size
        # Offsets leave blank lines out, as a hook's do.
        numbered = ((number, raw) for number, raw in enumerate(file, start=1) if raw.strip())
        for number, raw in islice(numbered, offset, None):
            line = read_line(raw, log.format)
            if not line.is_readable and not raw.endswith(b"\n"):
                run.warn(f"{log.path}:{number}", "The last line is cut off, so it was left out.")
                break
            if not line.is_readable:
                run.fail(log.path, "This line is not a JSON object in UTF-8.", line=number)
            batch.append(line)
            size += len(raw)
            if len(batch) >= BATCH_LINES or size >= BATCH_BYTES:
                yield batch
                run.progress(log.path, file.tell(), total)
                batch, size = [], 0
    if batch:
        yield batch
    run.progress(log.path, total, total)


IMPORTERS = [
    Importer(exported.recognises, exported.load),
    Importer(recognises=lambda path: identify(path) is not None, load=load_logs),
]
