"""Reading, adding to and deleting a transcript. Messages and their events commit together."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, CODEX
from kilearn.redaction import redact_json
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict, Invalid, NotFound
from kilearn_core.text import storable
from learning.events.ingest import record_events
from learning.transcripts.annotator import Annotator, State
from learning.transcripts.messages import Entry, Json, without_repeats
from learning.transcripts.models import MAX_NAME_LENGTH, DeletedTranscript, Message, Transcript
from learning.transcripts.readers.logs import Format, Line
from learning.transcripts.readers.plain import read_message
from learning.transcripts.signs import clip, request_of

CHUNK = 200


def get_transcript(project_id: int, name: str) -> Transcript:
    transcript = Transcript.objects.filter(project=project_id, name=name).first()
    if transcript is None:
        raise NotFound("This project has no transcript with that id.", field="id")
    return transcript


class StoredEntries(Sequence[Entry]):
    """A transcript's entries by position, fetched a chunk at a time: it may be 100 MB long."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.fetched: dict[int, Entry] = {}

    def __len__(self) -> int:
        return self.transcript.message_count

    def __getitem__(self, position: Any) -> Any:
        if position not in range(len(self)):
            raise IndexError(position)
        if position not in self.fetched:
            first = position - position % CHUNK
            chunk = self.transcript.messages.filter(position__range=(first, first + CHUNK - 1))
            self.fetched = {message.position: message.entry for message in chunk}
        if position not in self.fetched:
            raise NotFound("The transcript has just been deleted.", field="id")
        return self.fetched[position]


LOG_AGENTS = {Format.CLAUDE.value: CLAUDE_CODE, Format.CODEX.value: CODEX}
MAX_TITLE_CHARS = 200

# An app above this one that quotes transcripts adds the function that erases its quotations.
QUOTATION_ERASERS: list[Callable[[Transcript], None]] = []


class Gap(Conflict):
    def __init__(self, next_offset: int) -> None:
        super().__init__(f"That would leave a gap. Send from offset {next_offset}.", field="offset")
        self.next_offset = next_offset


def append_messages(
    *,
    project_id: int,
    name: str,
    agent: str,
    offset: int,
    messages: Sequence[Json],
    key_id: int | None = None,
) -> int:
    """Store those of `messages` that are new, and return the next offset."""
    bodies = [redact_json(message) for message in messages]
    with transaction.atomic():
        transcript = lock_transcript(project_id, name, Format.MESSAGES, agent, key_id)
        if offset > transcript.message_count:
            raise Gap(transcript.message_count)
        resent = transcript.messages.filter(position__range=(offset, offset + len(bodies) - 1))
        for position, stored in resent.values_list("position", "body"):
            if stored != bodies[position - offset]:
                raise Conflict(
                    f"Message {position} is already stored, and differs from this one. "
                    f"Send new messages from offset {transcript.message_count}.",
                    field="offset",
                )
        if new := bodies[transcript.message_count - offset :]:
            _store(transcript, [read_message(body) for body in new], key_id)
    return transcript.message_count


@transaction.atomic
def append_lines(
    *,
    project_id: int,
    name: str,
    log_format: str,
    offset: int,
    lines: Sequence[Line],
    key_id: int | None = None,
    report_skill_uses: bool = False,
) -> int:
    """Store those of a log's `lines` that are new, and return the next offset.

    In a live session the hooks report skill uses, since only they can tell the version.
    """
    if DeletedTranscript.objects.filter(project=project_id, name=name).exists():
        return offset + len(lines)
    transcript = lock_transcript(project_id, name, log_format, LOG_AGENTS[log_format], key_id)
    if offset > transcript.line_count:
        raise Gap(transcript.line_count)
    if new := lines[transcript.line_count - offset :]:
        transcript.line_count += len(new)
        folder = next((line.folder for line in new if line.folder), "")
        transcript.folder = transcript.folder or storable(folder)
        entries = _unseen(transcript, [entry for line in new for entry in line.entries])
        _store(transcript, entries, key_id, report_skill_uses=report_skill_uses)
    return transcript.line_count


@transaction.atomic
def delete_transcript(*, actor: Actor, transcript: Transcript) -> None:
    """Its events, memory and proposals stay, but no line that was quoted from it."""
    require_role(actor, Role.ADMIN)
    record_audit(
        actor=actor,
        action="transcript.deleted",
        subject=transcript,
        project_id=transcript.project_id,
        before={"messages": transcript.message_count},
    )
    DeletedTranscript.objects.create(project_id=transcript.project_id, name=transcript.name)
    for erase_quotations in QUOTATION_ERASERS:
        erase_quotations(transcript)
    transcript.delete()


def lock_transcript(
    project_id: int, name: str, transcript_format: str, agent: str, key_id: int | None = None
) -> Transcript:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        message = f"A transcript's id is at most {MAX_NAME_LENGTH} printable characters."
        raise Invalid(message, field="id")
    transcript, _ = Transcript.objects.select_for_update(no_key=True).get_or_create(
        project_id=project_id,
        name=name,
        defaults={"format": transcript_format, "agent": agent, "key_id": key_id},
    )
    if transcript.format != transcript_format:
        raise Conflict(
            f"This transcript has the format “{transcript.format}”. Use another id.", field="id"
        )
    return transcript


def _unseen(transcript: Transcript, entries: Sequence[Entry]) -> list[Entry]:
    ids = [entry.record_id for entry in entries if entry.record_id]
    seen = set(transcript.messages.filter(record_id__in=ids).values_list("record_id", flat=True))
    return list(without_repeats(entries, seen))


def _store(
    transcript: Transcript,
    entries: Sequence[Entry],
    key_id: int | None,
    *,
    report_skill_uses: bool = False,
) -> None:
    annotator = Annotator(transcript.agent, transcript.name, State(**transcript.annotator_state))
    Message.objects.bulk_create(
        _annotated(transcript, entry, position, annotator)
        for position, entry in enumerate(entries, start=transcript.message_count)
    )
    skill_uses = annotator.skill_uses if report_skill_uses else []
    record_events(project_id=transcript.project_id, events=annotator.events + skill_uses)

    if entries and key_id != transcript.key_id:
        transcript.key = None
    for counter, added in annotator.counts.items():
        setattr(transcript, counter, getattr(transcript, counter) + added)
    transcript.message_count += len(entries)
    transcript.annotator_state = annotator.state.model_dump()
    transcript.received_at = now = timezone.now()
    if entries:
        transcript.last_message_at = min(entries[-1].at or now, now)
    if not transcript.title:
        request = next(filter(None, map(request_of, entries)), "")
        transcript.title = storable(clip(request, MAX_TITLE_CHARS))
    transcript.save()


def _annotated(
    transcript: Transcript, entry: Entry, position: int, annotator: Annotator
) -> Message:
    annotation = annotator.annotate(entry, position)
    return Message(
        transcript=transcript,
        position=position,
        kind=entry.kind,
        mark=annotation.mark,
        by_subagent=entry.by_subagent,
        at=entry.at,
        record_id=entry.record_id,
        stored_calls=[call.model_dump() for call in annotation.finished],
        body=entry.body,
    )
