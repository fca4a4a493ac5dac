from typing import Annotated, Any, Literal

from django.http import HttpResponse
from django.utils.encoding import escape_uri_path
from ninja import Query, Router
from pydantic import AfterValidator, BaseModel, Field

from kilearn.text import MAX_JSON_VALUES, count_json_values
from kilearn_core.api import KeyRequest, Page, Problem, problem_response
from kilearn_core.auth.quotas import charge, check_quota
from kilearn_core.errors import Invalid, TooLarge
from learning.transcripts.compaction import BudgetTooSmall, compact
from learning.transcripts.messages import Json, check_message
from learning.transcripts.notes import summarise_with_model
from learning.transcripts.readers import read_line
from learning.transcripts.services import (
    Gap,
    Lines,
    StoredMessages,
    append_lines,
    append_messages,
    get_transcript,
    read_span,
)

router = Router(tags=["Transcripts"])

MAX_SENT_AT_ONCE = 10_000
MAX_VALUES_IN_LINES = 2**21  # More than a hook's largest request can hold.
MAX_READ_AT_ONCE = 1000

Position = Annotated[int, Field(ge=0, le=10**9)]


class MessagesIn(BaseModel):
    offset: Position = Field(description="The position of the first of these messages.")
    messages: list[Annotated[Json, AfterValidator(check_message)]] = Field(
        max_length=MAX_SENT_AT_ONCE
    )
    agent: str = Field("chat", pattern=r"^[^\x00]{1,100}$", description="Names it in events.")


class LinesIn(BaseModel):
    offset: Position = Field(description="How many lines of the log come before these.")
    lines: list[str] = Field(max_length=MAX_SENT_AT_ONCE)
    format: Literal["claude", "codex"]


class Appended(BaseModel):
    next_offset: int


class SpanQuery(BaseModel):
    start: Position = 0
    stop: Position | None = Field(None, description="The position after the last one wanted.")


class Budget(BaseModel):
    max_tokens: int = Field(ge=1, le=10**7)
    keep_latest: bool = Field(True, description="False lets a last exchange that is too large go.")


class DroppedSpan(BaseModel):
    start: int
    stop: int


class CompactedOut(BaseModel):
    messages: list[Json]
    dropped: DroppedSpan
    tokens: int


@router.post("/transcripts/{id}/messages", response={200: Appended, 409: Problem})
def add_messages(request: KeyRequest, id: str, body: MessagesIn) -> Appended | HttpResponse:
    """Add messages in the OpenAI or Anthropic shape. Sending a span twice changes nothing."""
    check_quota(request.auth.key_id)
    try:
        next_offset = append_messages(
            project_id=request.auth.project_id,
            key_id=request.auth.key_id,
            name=id,
            agent=body.agent,
            offset=body.offset,
            messages=body.messages,
        )
    except Gap as gap:
        return _gap_response(gap)
    charge(request.auth.key_id, size=len(request.body))
    return Appended(next_offset=next_offset)


@router.post("/transcripts/{id}/lines", response={200: Appended, 409: Problem})
def add_lines(request: KeyRequest, id: str, body: LinesIn) -> Appended | HttpResponse:
    """Add raw lines of a Claude Code or Codex log. A line that cannot be read is passed over."""
    check_quota(request.auth.key_id)
    counts = (count_json_values(line) for line in body.lines)
    if sum(count for count in counts if count <= MAX_JSON_VALUES) > MAX_VALUES_IN_LINES:
        raise TooLarge("These lines hold too many JSON values. Send fewer at once.", field="lines")
    lines = [read_line(line.encode(errors="replace"), body.format) for line in body.lines]
    try:
        appended = append_lines(
            request.auth.project_id,
            Lines(id, body.format, body.offset, lines),
            key_id=request.auth.key_id,
        )
    except Gap as gap:
        return _gap_response(gap)
    charge(request.auth.key_id, size=len(request.body))
    return Appended(next_offset=appended.next_offset)


@router.get("/transcripts/{id}/messages", response={200: Page[Json], 404: Problem})
def read_messages(request: KeyRequest, id: str, span: Query[SpanQuery]) -> dict[str, Any]:
    """Messages as they were sent, without secrets and without another key's memory."""
    transcript = get_transcript(request.auth.project_id, id)
    if span.stop is not None and span.stop < span.start:
        raise Invalid("stop cannot come before start.", field="stop")
    stop = min(transcript.message_count, 10**9 if span.stop is None else span.stop)
    page_stop = min(stop, span.start + MAX_READ_AT_ONCE)
    messages = read_span(transcript, span.start, page_stop, key_id=request.auth.key_id)
    next_page = f"{escape_uri_path(request.path)}?start={page_stop}&stop={stop}"
    return {
        "items": [message.body for message in messages],
        "next": next_page if page_stop < stop else None,
    }


@router.post("/transcripts/{id}/compact", response={200: CompactedOut, 404: Problem, 422: Problem})
def compact_transcript(request: KeyRequest, id: str, body: Budget) -> CompactedOut:
    """Messages that fit `max_tokens`. What is stored does not change."""
    transcript = get_transcript(request.auth.project_id, id)
    messages = StoredMessages(transcript, key_id=request.auth.key_id)
    try:
        compacted = compact(
            messages,
            transcript=id,
            max_tokens=body.max_tokens,
            summarise=summarise_with_model,
            keep_latest=body.keep_latest,
        )
    except BudgetTooSmall as error:
        way_out = " Or send keep_latest: false to drop that exchange." if error.head_fits else ""
        raise Invalid(
            "max_tokens is too small: the head (system prompt and first request) and the latest "
            f"exchange are kept whole, so this transcript needs at least {error.needed}.{way_out}",
            field="max_tokens",
        ) from None
    dropped = DroppedSpan(start=compacted.start, stop=compacted.stop)
    return CompactedOut(messages=compacted.messages, dropped=dropped, tokens=compacted.tokens)


def _gap_response(gap: Gap) -> HttpResponse:
    return problem_response(gap.status, str(gap), field=gap.field, next_offset=gap.next_offset)
