"""Lessons whose evidence is what people told their agents, and not a failed call."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import Count, Max, Q

from kilearn_core.auth.actors import SYSTEM
from kilearn_core.auth.projects import lock_project
from learning.memory.duplicates import digest_of
from learning.memory.lessons.review import add_lesson, file_requests, update_request_of
from learning.memory.lessons.search import MAX_PROPOSED
from learning.memory.models import CORRECTION, DeletedEntry, Lesson, Sighting, Status
from learning.mistakes import Cost
from learning.transcripts.models import Message


def sighting_id(message: Message) -> str:
    """The same for a record that a resumed session's log repeats."""
    place = message.record_id or digest_of(f"{message.transcript.name} {message.position}")
    return f"{CORRECTION}:{place}"


@transaction.atomic
def add_correction_lesson(*, project_id: int, title: str, advice: str) -> Lesson | None:
    """A lesson that awaits its evidence. None if a reviewer deleted it, or too many wait."""
    lock_project(project_id)
    key = f"{CORRECTION}:{digest_of(advice)}"
    here = {"project": project_id, "digest": Lesson.digest_for(key)}
    if stored := Lesson.objects.filter(**here).first():
        return stored
    proposed = Lesson.objects.filter(project=project_id, status=Status.PROPOSED)
    if DeletedEntry.objects.filter(**here).exists() or proposed.count() >= MAX_PROPOSED:
        return None
    lesson = Lesson(project_id=project_id, key=key, mistake=CORRECTION, title=title)
    lesson.suggestion, lesson.has_remedy, lesson.is_worded_by_model = advice, True, True
    lesson.set_text(advice)
    add_lesson(actor=SYSTEM, lesson=lesson)
    return lesson


@transaction.atomic
def add_corrections(
    *, lesson_id: int, messages: Sequence[Message], repositories: Collection[str]
) -> None:
    """Add evidence. The lesson keeps its words, and whatever a reviewer decided."""
    if (lesson := Lesson.objects.select_for_update().filter(pk=lesson_id).first()) is None:
        return
    holds_in = {lesson.repository, *repositories} if lesson.session_count else set(repositories)
    sightings = (
        Sighting(
            lesson=lesson,
            event_id=sighting_id(message),
            session=message.transcript.name,
            position=message.position,
            occurred_at=message.at or message.transcript.last_message_at,
        )
        for message in messages
    )
    Sighting.objects.bulk_create(sightings, ignore_conflicts=True)
    totals = lesson.sightings.aggregate(
        sessions=Count("session", distinct=True), count=Count("pk"), last=Max("occurred_at")
    )
    lesson.session_count, lesson.last_seen_at = totals["sessions"], totals["last"]
    lesson.wasted_calls = totals["count"]  # Each correction undid at least one step.
    lesson.cost = Cost(lesson.session_count, lesson.wasted_calls, seconds=0, tokens=0).score
    repository = holds_in.pop() if len(holds_in) == 1 else ""
    if lesson.status == Status.PROPOSED and repository != lesson.repository:
        lesson.repository, lesson.revision = repository, lesson.revision + 1
        update_request_of(lesson)
    lesson.save()
    file_requests(lesson.project_id)


def latest_corrections(lesson: Lesson, count: int) -> list[Message]:
    """Read from the transcripts each time, so that a deleted transcript leaves no quotation."""
    sightings = lesson.sightings.exclude(position=None).order_by("-occurred_at")[:count]
    places = (Q(transcript__name=each.session, position=each.position) for each in sightings)
    messages = Message.objects.filter(reduce(or_, places, Q(pk=None)))
    return list(messages.filter(transcript__project=lesson.project_id).order_by("-at", "-pk"))
