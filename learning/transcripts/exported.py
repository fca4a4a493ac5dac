"""kilearn's own transcript files: a line about the transcript, then a line for each message.

They are read back as they were stored, and give no events: an export has those already, and a
resumed session's would come out under other ids.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from django.db import transaction
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from kilearn.redaction import redact, redact_json
from kilearn_core.errors import Conflict, Invalid, Refusal, first_error
from kilearn_core.models import Project
from kilearn_core.text import storable
from kilearn_core.transfer import ImportRun, file_stem, write_json_lines
from learning.importers.sources import SourceFile, importing, opens_with_mark
from learning.transcripts.annotator import FinishedCall, State
from learning.transcripts.messages import (
    MAX_RECORD_ID_LENGTH,
    Json,
    Mark,
    MessageKind,
    check_message,
)
from learning.transcripts.models import Message, Transcript
from learning.transcripts.readers import Format
from learning.transcripts.services import lock_transcript, was_deleted

MARK = "kilearn_transcript"
BATCH_MESSAGES = 200

_Count = Annotated[int, Field(ge=0, le=10**9)]
_Text = Annotated[str, AfterValidator(storable), AfterValidator(redact)]


class _Heading(BaseModel):
    name: Annotated[str, AfterValidator(storable)]
    format: Format
    agent: Annotated[str, Field(max_length=100), AfterValidator(storable)]
    title: _Text
    folder: _Text
    last_message_at: AwareDatetime
    received_at: AwareDatetime
    message_count: _Count
    line_count: _Count
    turn_count: _Count
    call_count: _Count
    failure_count: _Count
    rejection_count: _Count
    skill_use_count: _Count
    command_count: _Count
    interrupt_count: _Count
    compaction_count: _Count
    annotator_state: State  # With this and `line_count`, a hook can go on where it left off.


class _Line(BaseModel):
    position: _Count
    kind: MessageKind
    mark: Mark | None = None
    at: AwareDatetime | None = None
    by_subagent: bool = False
    record_id: Annotated[str, Field(max_length=MAX_RECORD_ID_LENGTH), AfterValidator(storable)] = ""
    finished_calls: list[FinishedCall] = []
    message: Annotated[Json, AfterValidator(check_message)]


def write_transcripts(project: Project, folder: Path) -> int:
    transcripts = Transcript.objects.filter(project=project)
    for transcript in transcripts.iterator(BATCH_MESSAGES):
        heading = {name: getattr(transcript, name) for name in _Heading.model_fields}
        messages = transcript.messages.order_by("position").iterator(BATCH_MESSAGES)
        path = folder / f"{file_stem(transcript.name)}.jsonl"
        write_json_lines(path, chain([{MARK: heading}], map(_as_line, messages)))
    return transcripts.count()


def _as_line(message: Message) -> dict[str, Any]:
    return {
        "position": message.position,
        "kind": message.kind,
        "mark": message.mark or None,
        "at": message.at,
        "by_subagent": message.by_subagent,
        "record_id": message.record_id,
        "finished_calls": message.stored_calls,
        "message": message.body,
    }


def recognises(path: Path) -> bool:
    return opens_with_mark(path, MARK)


def load(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        with importing(path, run) as source:
            reader = _Reader(source)
            try:
                run.count(f"transcripts {_load(reader, run)}")
            except ValidationError as error:
                source.fail(reader.line, str(first_error(error)))
            except Refusal as refusal:
                source.fail(reader.line, str(refusal))


class _Reader:
    """Stops at the first fault, since every later message would move to another position."""

    def __init__(self, source: SourceFile) -> None:
        self.records, self.line = source.masked_lines(), 1

    def heading(self) -> _Heading:
        return _Heading.model_validate(self._next().get(MARK))

    def message(self, position: int) -> Message:
        line = _Line.model_validate(self._next())
        if line.position != position:
            raise Invalid(f"Message {position} should come here, so reading stops.")
        return Message(
            **line.model_dump(include={"position", "kind", "at", "by_subagent", "record_id"}),
            mark=line.mark or "",
            stored_calls=redact_json([call.model_dump() for call in line.finished_calls]),
            body=redact_json(line.message),
        )

    def _next(self) -> Json:
        if (found := next(self.records, None)) is None:
            raise Invalid("The file ends before the last message of the transcript.")
        self.line, record = found
        return record


def _load(reader: _Reader, run: ImportRun) -> str:
    heading = reader.heading()
    stored = Transcript.objects.filter(project=run.project.pk or 0, name=heading.name).first()
    if not stored and was_deleted(run.project.pk or 0, heading.name):
        return "left out, since they were deleted"
    known = min(stored.message_count, heading.message_count) if stored else 0
    for position in range(known):
        last = reader.message(position)
    if stored and known and stored.messages.get(position=known - 1).body != last.body:
        raise Conflict(f"This project has another transcript with the id {heading.name}.")
    if stored and known == heading.message_count:
        return "unchanged"
    for start, messages in _batches(reader, known, heading.message_count):
        if not run.dry_run:
            _store(run.project, heading, start, messages)
    return "extended" if stored else "added"


def _batches(reader: _Reader, start: int, stop: int) -> Iterator[tuple[int, list[Message]]]:
    """At least one, so that a transcript with no messages is stored too."""
    for first in range(start, max(stop, 1), BATCH_MESSAGES):
        yield first, [reader.message(at) for at in range(first, min(first + BATCH_MESSAGES, stop))]


@transaction.atomic
def _store(project: Project, heading: _Heading, start: int, messages: list[Message]) -> None:
    transcript = lock_transcript(project.pk, heading.name, heading.format, heading.agent)
    if transcript.message_count != start:
        raise Conflict("The transcript grew during the import. Import it again.")
    for message in messages:
        message.transcript = transcript
    Message.objects.bulk_create(messages)
    changes: Json = {"message_count": start + len(messages)}
    if changes["message_count"] == heading.message_count:
        changes = heading.model_dump()
    Transcript.objects.filter(pk=transcript.pk).update(**changes, key=None)
