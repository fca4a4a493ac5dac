from datetime import datetime
from typing import Annotated, Any, Literal

from django.utils import timezone
from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, BeforeValidator, Field

from approvals.schemas import ApprovalRequiredOut
from kilearn.redaction import redact
from kilearn_core.api import KeyRequest, Page, Problem, Window, paginate
from kilearn_core.json_text import parse_json
from kilearn_core.search import fit_budget
from kilearn_core.text import storable
from learning.advice.replies import AdvisedLesson
from learning.memory import models
from learning.memory.models import MemoryEntry, MemoryKind, MemorySource, Occasion
from learning.memory.recall import load_entries, mark_recalled, measure_matches, recallable_entries
from learning.memory.services import remember
from learning.memory.telling import record_tellings, tell_after_failure
from learning.mistakes import Call
from learning.models.events import REPORTED_COLUMNS
from learning.reports.cleaning import refuse_secret_identifiers
from learning.reports.parsing import read_report
from learning.reports.schema import Label

router = Router(tags=["Memory"])


def _any_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class EntryIn(BaseModel):
    text: str = Field(description="At most 800 characters.")
    kind: Annotated[MemoryKind, BeforeValidator(_any_case)] = MemoryKind.FACT


class EntryOut(Schema):
    id: int
    text: str
    kind: MemoryKind
    status: models.Status = Field(description="Only the key that it came from gets a proposed one.")
    pinned: bool
    source: MemorySource
    author_name: str
    created_at: datetime


class RecallQuery(Window):
    q: str = Field("", max_length=10_000)
    budget: int | None = Field(None, ge=0, description="Characters of text, all entries together.")
    repository: Label = Field("", description="Leaves out the lessons of other repositories.")


class Recalled(Page[EntryOut]):
    left_out: int = Field(description="Matches that the budget had no room for.")


class MatchingLessons(Schema):
    lessons: list[AdvisedLesson]


class TellingsIn(BaseModel):
    lessons: list[Annotated[int, Field(ge=1, lt=2**63)]] = Field(max_length=1000)
    task_id: Label = ""
    occasion: Literal["start", "request"] = "start"


class TellingsOut(Schema):
    recorded: int


_EVENT_BODY = {"application/json": {"schema": {"$ref": "#/components/schemas/StoredEvent"}}}


@router.post(
    "/memory",
    response={201: EntryOut, 200: EntryOut, 202: ApprovalRequiredOut, 409: Problem, 422: Problem},
)
def add_entry(request: KeyRequest, body: EntryIn) -> Status[MemoryEntry]:
    """201 for a new entry, 200 for one already there, 202 if it trips the content scan.

    Other keys recall an agent's entry only once a reviewer approves it. A text that a reviewer
    has rejected or deleted gets 409.
    """
    entry, is_new = remember(
        actor=request.auth, project_id=request.auth.project_id, text=body.text, kind=body.kind
    )
    return Status(201 if is_new else 200, entry)


@router.get("/memory", response=Recalled)
def recall(request: KeyRequest, query: Query[RecallQuery]) -> dict[str, Any]:
    """The project's approved entries and this key's proposed ones that match `q`, best first."""
    matches = measure_matches(recallable_entries(request.auth, query.repository), query.q)
    fitting = (
        [pk for pk, _ in matches] if query.budget is None else fit_budget(matches, query.budget)
    )
    page = paginate(request, fitting, query)
    entries = load_entries(MemoryEntry.objects.all(), page["items"])
    mark_recalled(entries, by_search=bool(query.q.strip()))
    return {**page, "items": entries, "left_out": len(matches) - len(fitting)}


@router.post(
    "/lessons/match",
    response={200: MatchingLessons, 422: Problem},
    openapi_extra={"requestBody": {"required": True, "content": _EVENT_BODY}},
)
def match_lessons(request: KeyRequest, subagent: Label = "") -> dict[str, Any]:
    """The approved lessons for a failure, given as an event. The event is not stored.

    A `task_id` gets each lesson once, and so does each of its subagents.
    """
    project_id = request.auth.project_id
    event = read_report(parse_json(request.body), project_id=project_id, received_at=timezone.now())
    checked = {key: getattr(event, key) for key in (*REPORTED_COLUMNS, "call_id", "repository")}
    call = Call.from_report(event.details | checked)
    told = tell_after_failure(project_id=project_id, call=call, subagent=redact(subagent))
    return {"lessons": [{"id": each.pk, "title": each.title, "advice": each.text} for each in told]}


@router.post("/lessons/told", response={200: TellingsOut, 422: Problem})
def report_tellings(request: KeyRequest, body: TellingsIn) -> dict[str, int]:
    """Count the lessons that were put into an agent's context. `/lessons/match` counts its own."""
    refuse_secret_identifiers(task_id=body.task_id)
    recorded = record_tellings(
        project_id=request.auth.project_id,
        lesson_ids=body.lessons,
        session=storable(body.task_id),
        occasion=Occasion(body.occasion),
    )
    return {"recorded": recorded}
