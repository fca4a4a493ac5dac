"""Lessons in an export: their words, what people decided, and their evidence."""

from pathlib import Path
from typing import Annotated

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from kilearn.redaction import redact
from kilearn_core.auth.projects import lock_project
from kilearn_core.errors import Refusal, first_error
from kilearn_core.models import Project
from kilearn_core.text import storable
from kilearn_core.transfer import Importer, ImportRun, write_json_lines
from learning.importers.sources import importing, opens_with_mark
from learning.memory.lessons.review import add_lesson, file_requests
from learning.memory.models import (
    DeletedEntry,
    Lesson,
    LessonSearch,
    Occasion,
    Sighting,
    Status,
    Telling,
)
from learning.memory.services import clean_text, remove_entry
from learning.models import Event
from learning.models.vocabulary import MAX_NAME_LENGTH

MARK = "kilearn_lesson"

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(storable)]
Text = Annotated[str, Field(max_length=10_000), AfterValidator(lambda text: redact(storable(text)))]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Amount = Annotated[float, Field(ge=0, lt=2**53)]


class ExportedSighting(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    event_id: Name
    call_id: Name
    session: Name
    position: Count | None = None
    occurred_at: AwareDatetime


class ExportedTelling(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    occasion: Occasion
    session: Name
    subagent: Name
    told_at: AwareDatetime


class ExportedLesson(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    mistake: Annotated[Name, Field(max_length=30)]
    has_remedy: bool
    key: Name
    status: Status
    title: Text
    text: Text
    suggestion: Text
    is_worded_by_model: bool = False
    repository: Name
    triggers: list[Annotated[str, AfterValidator(storable)]]
    created_at: AwareDatetime
    approved_at: AwareDatetime | None
    last_seen_at: AwareDatetime | None
    failing: Text
    error: Text
    working: Text
    failing_event_id: Name
    working_event_id: Name
    bypasses: list[Text]
    session_count: Count
    wasted_calls: Count
    wasted_seconds: Amount
    wasted_tokens: Annotated[int, Field(ge=0, lt=2**63)]
    cost: Amount
    calls: list[ExportedSighting] = []
    told: list[ExportedTelling] = []


def write_lessons(project: Project, path: Path) -> int:
    lessons = Lesson.objects.filter(project=project).order_by("pk")
    return write_json_lines(path, map(_as_line, lessons))


def _as_line(lesson: Lesson) -> dict[str, object]:
    exported = ExportedLesson.model_validate(lesson)
    sightings = lesson.sightings.order_by("occurred_at", "event_id")
    exported.calls = [ExportedSighting.model_validate(each) for each in sightings]
    exported.told = list(map(ExportedTelling.model_validate, lesson.tellings.order_by("pk")))
    return {MARK: 1, **exported.model_dump(mode="json")}


def is_lesson_file(path: Path) -> bool:
    return opens_with_mark(path, MARK)


def load_lesson_files(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        with importing(path, run) as source:
            for line, record in source.masked_lines():
                try:
                    _load(ExportedLesson.model_validate(record), run)
                except ValidationError as error:
                    source.fail(line, str(first_error(error)))
                except Refusal as refusal:
                    source.fail(line, str(refusal))


@transaction.atomic
def _load(exported: ExportedLesson, run: ImportRun) -> None:
    here = {"project": run.project.pk or 0, "digest": Lesson.digest_for(exported.key)}
    lock_project(run.project.pk or 0)
    stored = Lesson.objects.filter(**here).first()
    # A running server may have found it again in the imported events, a moment ago.
    is_decided = exported.status != Status.PROPOSED or exported.text != exported.suggestion
    if DeletedEntry.objects.filter(**here).exists() or (
        stored and not (stored.is_untouched and is_decided)
    ):
        run.count("lessons unchanged")
        return
    lesson = Lesson(**exported.model_dump(exclude={"calls", "told"}))
    lesson.set_text(clean_text(exported.text))
    if lesson.status == Status.APPROVED and lesson.findings:
        lesson.status, lesson.approved_at = Status.PROPOSED, None
    run.count("lessons waiting for review" if lesson.status == Status.PROPOSED else "lessons added")
    if run.dry_run:
        return
    if stored:
        remove_entry(actor=run.actor, entry=stored)
    lesson.project = run.project
    add_lesson(actor=run.actor, lesson=lesson)
    _add_records(lesson, exported)
    file_requests(run.project.pk)
    LessonSearch.objects.filter(project=run.project).delete()  # So that it is measured again.


def _add_records(lesson: Lesson, exported: ExportedLesson) -> None:
    sightings = (Sighting(lesson=lesson, **each.model_dump()) for each in exported.calls)
    Sighting.objects.bulk_create(sightings, ignore_conflicts=True)
    # A signature's id depends on its project, so it is not exported.
    events = Event.objects.filter(project=lesson.project_id, event_id=OuterRef("event_id"))
    lesson.sightings.update(signature_id=Coalesce(Subquery(events.values("signature")), 0))
    tellings = (Telling(lesson=lesson, **each.model_dump()) for each in exported.told)
    Telling.objects.bulk_create(tellings, ignore_conflicts=True)


IMPORTERS = [Importer(recognises=is_lesson_file, load=load_lesson_files)]
