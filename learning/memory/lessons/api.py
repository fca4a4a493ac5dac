from typing import Any

from django.db.models import Prefetch
from django.http import HttpRequest
from ninja import Query, Router, Schema
from pydantic import Field

from kilearn_core.api import KeyRequest, Page, Window, paginate
from kilearn_core.text import storable
from kilearn_core.web.links import absolute_url
from learning.memory.models import Lesson, LessonQuerySet, Sighting, Status

router = Router(tags=["Memory"])


class LessonOut(Schema):
    id: int
    status: Status
    title: str
    advice: str
    calls: list[str] = Field(description="The ids of the tool calls that made the mistake.")
    sessions: int
    url: str
    repository: str = Field(description="Empty if it holds in the whole project.")
    wasted_calls: int
    wasted_seconds: int
    wasted_tokens: int


class LessonQuery(Window):
    status: Status | None = None
    repository: str = Field("", description="Leaves out the lessons of other repositories.")


@router.get("/lessons", response=Page[LessonOut])
def list_lessons(request: KeyRequest, query: Query[LessonQuery]) -> dict[str, Any]:
    """The project's lessons, costliest first. An agent key gets only the approved ones."""
    lessons = Lesson.objects.filter(project=request.auth.project_id)
    lessons = lessons.for_repository(storable(query.repository))
    if not request.auth.is_human:
        lessons = lessons.approved()
    if query.status:
        lessons = lessons.filter(status=query.status)
    page = paginate(request, with_calls(lessons), query)
    return {**page, "items": [describe_lesson(lesson, request) for lesson in page["items"]]}


def with_calls(lessons: LessonQuerySet) -> LessonQuerySet:
    calls = Sighting.objects.filter(position=None)
    oldest_first = calls.order_by("occurred_at", "call_id").only("lesson", "call_id")
    return lessons.costliest_first().prefetch_related(Prefetch("sightings", oldest_first))


def describe_lesson(lesson: Lesson, request: HttpRequest | None = None) -> dict[str, Any]:
    return {
        "id": lesson.pk,
        "status": lesson.status,
        "title": lesson.title,
        "advice": lesson.text,
        "calls": [sighting.call_id for sighting in lesson.sightings.all()],
        "sessions": lesson.session_count,
        "url": absolute_url(lesson.get_absolute_url(), request),
        "repository": lesson.repository,
        "wasted_calls": lesson.wasted_calls,
        "wasted_seconds": round(lesson.wasted_seconds),
        "wasted_tokens": lesson.wasted_tokens,
    }
