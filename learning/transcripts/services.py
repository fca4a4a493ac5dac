"""Read and add to a transcript. Messages and their events commit together."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from kilearn.coding_agents.checkouts import find_checkout
from kilearn.redaction import redact_json
from kilearn_core.errors import Conflict, Invalid, NotFound
from kilearn_core.text import storable
from learning.events.ingest import record_events
from learning.transcripts.annotator import Annotator, State
from learning.transcripts.heuristics import clip, request_of
from learning.transcripts.messages import Json, ParsedMessage, read_message, without_repeats
from learning.transcripts.models import MAX_NAME_LENGTH, DeletedTranscript, Message, Transcript
from learning.transcripts.privacy import hide_memory
from learning.transcripts.readers import LOG_AGENTS, Format, LogLine

CHUNK = 200
MAX_TITLE_CHARS = 200


def get_transcript(project_id: int, name: str) -> Transcript:
    transcript = Transcript.objects.filter(project=project_id, name=name).first()
    if transcript is None:
        raise NotFound("This project has no transcript with that id.", field="id")
    return transcript


def read_span(
    transcript: Transcript, start: int, stop: int, *, key_id: int | None
) -> list[Message]:
    """The messages as this key may see them. Only the key that sent them sees memory in them."""
    span = transcript.messages.filter(position__gte=start, position__lt=stop)
    messages = list(span.order_by("position"))
    if transcript.key_id is None or transcript.key_id != key_id:
        for message in messages:
            message.body = hide_memory(message.body)
    return messages


class StoredMessages(Sequence[ParsedMessage]):
    """A transcript's messages by position, fetched a chunk at a time: it may be 100 MB long."""

    def __init__(self, transcript: Transcript, *, key_id: int | None) -> None:
        self.transcript = transcript
        self.key_id = key_id
        self.fetched: dict[int, ParsedMessage] = {}

    def __len__(self) -> int:
        return self.transcript.message_count

    def __getitem__(self, position: Any) -> Any:
        if position not in range(len(self)):
            raise IndexError(position)
        if position not in self.fetched:
            first = position - position % CHUNK
            chunk = read_span(self.transcript, first, first + CHUNK, key_id=self.key_id)
            self.fetched = {message.position: message.parsed for message in chunk}
        if position not in self.fetched:
            raise NotFound("The transcript has just been deleted.", field="id")
        return self.fetched[position]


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
    lines: Sequence[LogLine],
    key_id: int | None = None,
    is_import: bool = False,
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
        messages = _unseen(transcript, [message for line in new for message in line.messages])
        _store(transcript, messages, key_id, is_import=is_import)
    return transcript.line_count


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


def _unseen(transcript: Transcript, messages: Sequence[ParsedMessage]) -> list[ParsedMessage]:
    ids = [message.record_id for message in messages if message.record_id]
    seen = set(transcript.messages.filter(record_id__in=ids).values_list("record_id", flat=True))
    return list(without_repeats(messages, seen))


def _store(
    transcript: Transcript,
    messages: Sequence[ParsedMessage],
    key_id: int | None,
    *,
    is_import: bool = False,
) -> None:
    annotator = Annotator(transcript.agent, transcript.name, State(**transcript.annotator_state))
    if is_import:  # Any other log comes from another machine, whose folders are not ours.
        annotator.find_checkout = cache(find_checkout)
    Message.objects.bulk_create(
        _annotated(transcript, message, position, annotator)
        for position, message in enumerate(messages, start=transcript.message_count)
    )
    skill_uses = annotator.skill_uses if is_import else []
    record_events(project_id=transcript.project_id, events=annotator.events + skill_uses)

    if messages and key_id != transcript.key_id:
        transcript.key = None
    for counter, added in annotator.counts.items():
        setattr(transcript, counter, getattr(transcript, counter) + added)
    transcript.message_count += len(messages)
    transcript.annotator_state = annotator.state.model_dump()
    transcript.received_at = now = timezone.now()
    if messages:
        transcript.last_message_at = min(messages[-1].at or now, now)
    if not transcript.title:
        request = next(filter(None, map(request_of, messages)), "")
        transcript.title = storable(clip(request, MAX_TITLE_CHARS))
    transcript.save()


def _annotated(
    transcript: Transcript, message: ParsedMessage, position: int, annotator: Annotator
) -> Message:
    annotation = annotator.annotate(message, position)
    return Message(
        transcript=transcript,
        position=position,
        kind=message.kind,
        mark=annotation.mark,
        by_subagent=message.by_subagent,
        at=message.at,
        record_id=message.record_id,
        stored_calls=[call.model_dump() for call in annotation.finished],
        body=message.body,
    )
