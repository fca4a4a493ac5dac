from datetime import datetime
from typing import Annotated, Any

from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, BeforeValidator, Field

from approvals.schemas import ApprovalRequiredOut
from kilearn_core.api import KeyRequest, Page, Problem, Window, paginate
from kilearn_core.search import fit_budget
from learning.memory import models
from learning.memory.models import MemoryEntry, MemoryKind, MemorySource
from learning.memory.recall import mark_recalled, measure_matches
from learning.memory.services import remember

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


class Recalled(Page[EntryOut]):
    left_out: int = Field(description="Matches that the budget had no room for.")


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
    matches = measure_matches(MemoryEntry.objects.current().visible_to(request.auth), query.q)
    fitting = (
        [pk for pk, _ in matches] if query.budget is None else fit_budget(matches, query.budget)
    )
    page = paginate(request, fitting, query)
    found = MemoryEntry.objects.in_bulk(page["items"])
    entries = [found[pk] for pk in page["items"] if pk in found]
    mark_recalled(entries, by_search=bool(query.q.strip()))
    return {**page, "items": entries, "left_out": len(matches) - len(fitting)}
