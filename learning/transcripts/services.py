"""Read and add to a transcript. Messages and their events commit together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from kilearn.redaction import find_secret_identifier, redact, redact_json, secret_refusal
from kilearn_core.auth.projects import lock_project
from kilearn_core.db.batching import chunks
from kilearn_core.db.sql import placeholders
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Conflict, Invalid, NotFound
from kilearn_core.text import storable
from learning.events.ingest import check_reports, store_events
from learning.reports.parsing import CheckedEvent
from learning.reports.times import sql_time
from learning.transcripts.annotator import Annotator, CheckoutFinder, State
from learning.transcripts.fields import exact_json
from learning.transcripts.heuristics import clip, request_of
from learning.transcripts.log_files import ReadPosition
from learning.transcripts.messages import Json, ParsedMessage, Place, read_message
from learning.transcripts.models import MAX_NAME_LENGTH, DeletedTranscript, Message, Transcript
from learning.transcripts.privacy import hide_memory
from learning.transcripts.queued import release_all, without_queue_copies
from learning.transcripts.readers import LOG_AGENTS, Format, LogLine

CHUNK = 200
MAX_TITLE_CHARS = 200
MAX_BOOKMARKS = 100
MAX_UNKNOWN_KINDS = 50

# Plain SQL, since building the statement from models takes longer than running it.
_INSERT_MESSAGE = (
    f"INSERT INTO {Message._meta.db_table} (transcript_id, position, kind, mark, by_subagent, at, "  # noqa: S608
    f"record_id, stored_calls, body) VALUES ({placeholders(9)})"
)


def get_transcript(project_id: int, name: str) -> Transcript:
    name = Erased.from_project(project_id).mask(name)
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
    erased = Erased.from_project(project_id)
    name, agent = erased.mask(name), erased.mask(agent)
    _check_name(name)
    bodies = [erased.mask(redact_json(message)) for message in messages]
    while True:  # As in `append_lines`, the slow part is done with no lock held.
        stored = Transcript.objects.filter(project=project_id, name=name).first()
        before = stored or Transcript(project_id=project_id, name=name, agent=agent)
        if stored:
            _check_format(stored, Format.MESSAGES)
        elif was_deleted(project_id, name):
            raise Conflict("This transcript was deleted for good. Use another id.", field="id")
        new = [read_message(body) for body in _not_yet_stored(before, offset, bodies)]
        annotator = Annotator(before.agent, name, State(**before.annotator_state))
        addition = _Addition(before, annotator, new)
        with transaction.atomic():
            now = lock_transcript(project_id, name, Format.MESSAGES, agent, key_id)
            if (now.message_count, now.agent) == (before.message_count, before.agent):
                if new:
                    addition.save(now, key_id)
                    _store_events(project_id, addition.events)
                return now.message_count
            transaction.set_rollback(True)


def _not_yet_stored(transcript: Transcript, offset: int, bodies: list[Json]) -> list[Json]:
    count = transcript.message_count
    if offset > count:
        raise Gap(count)
    if offset < count:
        resent = transcript.messages.filter(
            position__gte=offset, position__lt=min(offset + len(bodies), count)
        )
        for position, stored in resent.values_list("position", "body"):
            if stored != bodies[position - offset]:
                raise Conflict(
                    f"Message {position} is already stored, and differs from this one. "
                    f"Send new messages from offset {count}.",
                    field="offset",
                )
    return bodies[count - offset :]


@dataclass(frozen=True)
class Lines:
    """A run of lines from one log."""

    name: str
    format: str
    offset: int  # How many lines of the log come before these.
    lines: Sequence[LogLine]
    has_more: bool = False  # Whether the log's next lines follow at once.
    bookmark: ReadPosition | None = None  # Where these lines end in an imported file.

    @property
    def end(self) -> int:
        return self.offset + len(self.lines)


@dataclass(frozen=True)
class AppendResult:
    next_offset: int
    counts: Counter[str] = field(default_factory=Counter)


def append_lines(
    project_id: int,
    lines: Lines,
    *,
    key_id: int | None = None,
    checkouts: CheckoutFinder | None = None,
) -> AppendResult:
    """Store those of a log's records that are new. An import gives `checkouts`.

    In a live session the hooks report skill uses, since only they can tell the version.
    """
    lines = _masked(lines, Erased.from_project(project_id))
    while True:  # The lines are read with no lock held, and again if another writer came first.
        before = _stored_or_new(project_id, lines)
        if before.pk is None and was_deleted(project_id, lines.name):
            return AppendResult(lines.end)
        addition = _read_lines(before, lines, checkouts)
        with transaction.atomic():
            now = lock_transcript(project_id, lines.name, lines.format, before.agent, key_id)
            if (now.line_count, now.message_count) == (before.line_count, before.message_count):
                _advance(now, lines)
                counts = addition.save(now, key_id) + _store_events(project_id, addition.events)
                return AppendResult(now.line_count, counts)
            transaction.set_rollback(True)


class NewTranscript:
    """The first lines of an imported log that had no transcript a moment ago, ready to store."""

    def __init__(self, project_id: int, lines: Lines, checkouts: CheckoutFinder) -> None:
        self.lines = _masked(lines, Erased.from_project(project_id))
        _check_name(self.lines.name)
        self.transcript = _new_transcript(project_id, self.lines)
        self.addition = _read_lines(self.transcript, self.lines, checkouts)
        _advance(self.transcript, self.lines)


@transaction.atomic
def add_transcripts(project_id: int, new: Sequence[NewTranscript]) -> Counter[str]:
    """Raises `IntegrityError`, and stores nothing, if another writer has begun one of them."""
    counts = sum((each.addition.save(each.transcript, None) for each in new), Counter[str]())
    events = [event for each in new for event in each.addition.events]
    return counts + _store_events(project_id, events)


def _read_lines(before: Transcript, lines: Lines, checkouts: CheckoutFinder | None) -> "_Addition":
    if lines.offset > before.line_count:
        raise Gap(before.line_count)
    annotator = Annotator(before.agent, before.name, State(**before.annotator_state), checkouts)
    messages = _new_messages(before, lines, annotator.state, set())
    return _Addition(before, annotator, messages, with_skill_uses=checkouts is not None)


def _advance(transcript: Transcript, lines: Lines) -> None:
    transcript.line_count = max(transcript.line_count, lines.end)
    if lines.bookmark and list(lines.bookmark) not in transcript.bookmarks:
        transcript.bookmarks = [*transcript.bookmarks, lines.bookmark][-MAX_BOOKMARKS:]
    folders = (line.place.folder for line in lines.lines if line.place)
    transcript.folder = transcript.folder or storable(redact(next(filter(None, folders), "")))


def count_lines(project_id: int, batches: Iterable[Lines], counted: set[str]) -> Counter[str]:
    """What `append_lines` would add. `counted` has, and gets, the ids of records to leave out."""
    annotator = None
    for lines in batches:
        before = _stored_or_new(project_id, lines)
        annotator = annotator or Annotator(
            before.agent, before.name, State(**before.annotator_state)
        )
        for message in _new_messages(before, lines, annotator.state, counted):
            annotator.annotate(message, position=0)
            annotator.counts["message_count"] += 1
        annotator.events.clear()
    return annotator.counts if annotator else Counter()


def lock_transcript(
    project_id: int, name: str, transcript_format: str, agent: str, key_id: int | None = None
) -> Transcript:
    _check_name(name)
    transcript, _ = Transcript.objects.select_for_update(no_key=True).get_or_create(
        project_id=project_id,
        name=name,
        defaults={"format": transcript_format, "agent": agent, "key_id": key_id},
    )
    _check_format(transcript, transcript_format)
    return transcript


def _check_format(transcript: Transcript, wanted: str) -> None:
    if transcript.format != wanted:
        raise Conflict(
            f"This transcript has the format “{transcript.format}”. Use another id.", field="id"
        )


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        message = f"A transcript's id is at most {MAX_NAME_LENGTH} printable characters."
        raise Invalid(message, field="id")
    if find_secret_identifier({"task_id": name}):  # It becomes its events' task id.
        raise Invalid(secret_refusal("id"), field="id")


def _stored_or_new(project_id: int, lines: Lines) -> Transcript:
    for stored in Transcript.objects.filter(project=project_id, name=lines.name):
        return stored
    return _new_transcript(project_id, lines)


def _new_transcript(project_id: int, lines: Lines) -> Transcript:
    agent = LOG_AGENTS[lines.format]
    return Transcript(project_id=project_id, name=lines.name, format=lines.format, agent=agent)


def was_deleted(project_id: int, name: str) -> bool:
    return DeletedTranscript.objects.filter(project=project_id, name=name).exists()


def _masked(lines: Lines, erased: Erased) -> Lines:
    for line in lines.lines if erased.masks else ():
        line.place = line.place and Place(*erased.mask(list(line.place)))
        for message in line.messages:
            message.body = erased.mask(message.body)
            message.record_id = erased.mask(message.record_id)
    return replace(lines, name=erased.mask(lines.name))


def delete_transcript(transcript: Transcript) -> None:
    """In short transactions. Only its name stays, so that no hook or import sends it again."""
    pks = list(transcript.messages.values_list("pk", flat=True))
    for some in chunks(pks, CHUNK):
        Message.objects.filter(pk__in=some).delete()
    with transaction.atomic():
        DeletedTranscript.objects.create(project_id=transcript.project_id, name=transcript.name)
        Transcript.objects.filter(pk=transcript.pk).delete()


def _new_messages(
    transcript: Transcript, lines: Lines, state: State, seen: set[str]
) -> list[ParsedMessage]:
    """A record is known by its id, since two files of one session may differ in any line."""
    lines_known = transcript.line_count - lines.offset
    for line in lines.lines[max(lines_known, 0) :]:
        kind, counts = line.unknown_kind, state.unknown_records
        if kind and (kind in counts or len(counts) < MAX_UNKNOWN_KINDS):
            counts[kind] = counts.get(kind, 0) + 1
    messages = list(_located(lines.lines, state, lines_known))
    if transcript.message_count:
        ids = [message.record_id for message in messages if message.record_id]
        stored = transcript.messages.filter(record_id__in=ids)
        seen.update(stored.values_list("record_id", flat=True))
    if transcript.message_count and lines_known > 0:  # Earlier releases stored Codex's without ids.
        nameless = set(transcript.messages.filter(record_id="").values_list("at", "kind"))
        messages = [
            each for each in messages if not each.at or (each.at, each.kind) not in nameless
        ]
    messages = list(without_queue_copies(messages, state.queue, seen))
    new = []
    for message in messages if lines.has_more else messages + release_all(state.queue):
        if not message.record_id or message.record_id not in seen:
            seen.add(message.record_id)
            new.append(message)
    return new


def _located(lines: Sequence[LogLine], state: State, lines_known: int) -> Iterator[ParsedMessage]:
    """The lines' messages, each with its place. One with no id is known by its line's number."""
    for index, line in enumerate(lines):
        if (place := line.place) and place != state.place:
            if place.folder == state.place.folder and not place.branch:  # Codex names it once.
                place = state.place
            state.place = Place(*(storable(redact(text)) for text in place))
        for message in line.messages:
            message.place = state.place
            if message.record_id or index >= lines_known:
                yield message


class _Addition:
    """Messages and their events, made ready to store. This is the slow part, and needs no lock."""

    def __init__(
        self,
        transcript: Transcript,
        annotator: Annotator,
        messages: Sequence[ParsedMessage],
        *,
        with_skill_uses: bool = False,
    ) -> None:
        self.annotator, self.messages = annotator, messages
        numbered = enumerate(messages, start=transcript.message_count)
        self.rows = [self._row(message, position) for position, message in numbered]
        reports = [*annotator.events.values(), *(annotator.skill_uses if with_skill_uses else ())]
        self.events, _ = check_reports(transcript.project_id, enumerate(reports))

    def _row(self, message: ParsedMessage, position: int) -> tuple[Any, ...]:
        annotation = self.annotator.annotate(message, position)
        calls = [call.model_dump() for call in annotation.finished]
        return (
            *(position, str(message.kind), str(annotation.mark), message.by_subagent),
            *(message.at and sql_time(message.at), message.record_id),
            *(exact_json(calls), exact_json(message.body)),
        )

    def save(self, transcript: Transcript, key_id: int | None) -> Counter[str]:
        """All but the events, with the transcript locked or unsaved. Returns what was added."""
        messages, counts = self.messages, self.annotator.counts
        if messages and key_id != transcript.key_id:
            transcript.key = None
        counts["message_count"] = len(messages)
        for counter, added in counts.items():
            setattr(transcript, counter, getattr(transcript, counter) + added)
        transcript.annotator_state = self.annotator.state.model_dump()
        transcript.received_at = now = timezone.now()
        if messages:
            last = min(messages[-1].at or now, now)
            is_first = transcript.message_count == len(messages)
            transcript.last_message_at = last if is_first else max(last, transcript.last_message_at)
        if not transcript.title:
            request = next(filter(None, map(request_of, messages)), "")
            transcript.title = storable(clip(request, MAX_TITLE_CHARS))
        transcript.save()

        pk = transcript.pk
        with connection.cursor() as cursor:
            cursor.executemany(_INSERT_MESSAGE, [(pk, *row) for row in self.rows])
        for event in self.events:
            event.key_id = key_id
        return counts


def _store_events(project_id: int, events: list[CheckedEvent]) -> Counter[str]:
    if events and connection.features.has_select_for_update:
        # A session and its branch may arrive at once, and each must see the other's calls.
        lock_project(project_id)
    return Counter(duplicates=len(events) - store_events(events))
