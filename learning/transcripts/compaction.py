"""Fit a transcript into a token budget.

The head and the tail are kept whole. One note, written by the model or by rules, replaces the
messages between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from learning.transcripts.heuristics import request_of
from learning.transcripts.messages import (
    Json,
    MessageKind,
    ParsedMessage,
    calls_of,
    results_of,
)
from learning.transcripts.notes import extract_facts, least_note_tokens, write_note
from learning.transcripts.tokens import estimate_tokens

# Of a longer span, the note is written from its first and its latest messages.
NOTED_FIRST = 200
NOTED_LATEST = 1000
MIN_TOKENS_WORTH_A_SUMMARY = 20
MAX_HEAD_MESSAGES = 100
NOTE_SHARE = 0.25
MAX_NOTE_TOKENS = 800

Summariser = Callable[[Sequence[ParsedMessage], int], str]


@dataclass(frozen=True)
class Compacted:
    messages: list[Json]
    start: int
    stop: int

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.messages))


def compact(
    messages: Sequence[ParsedMessage],
    *,
    transcript: str,
    max_tokens: int,
    summarise: Summariser | None,
    keep_latest: bool = True,
) -> Compacted:
    """`summarise(span, tokens)` may give "", and then the note is extracted."""
    least = least_note_tokens(transcript, len(messages))
    plan = plan_compaction(
        messages, max_tokens=max_tokens, least_note_tokens=least, keep_latest=keep_latest
    )
    opening = [messages[position] for position in range(plan.start)]
    head = [message.body for message in opening]
    tail = [messages[position].body for position in range(plan.stop, len(messages))]
    dropped = range(plan.start, plan.stop)
    if not dropped:
        return Compacted(head + tail, plan.start, plan.stop)

    noted = [*dropped[:NOTED_FIRST], *dropped[NOTED_FIRST:][-NOTED_LATEST:]]
    span = [messages[position] for position in noted]
    facts = extract_facts(span)
    facts.goals = facts.goals or list(map(request_of, opening))
    room = plan.note_tokens - least
    summary = summarise(span, room) if summarise and room >= MIN_TOKENS_WORTH_A_SUMMARY else ""
    note = write_note(
        [summary, facts.files_part] if summary else facts.parts,
        transcript=transcript,
        start=plan.start,
        stop=plan.stop,
        max_tokens=plan.note_tokens,
    )
    return Compacted([*head, note, *tail], plan.start, plan.stop)


class BudgetTooSmall(Exception):
    def __init__(self, needed: int, *, head_fits: bool) -> None:
        super().__init__(needed)
        self.needed = needed
        self.head_fits = head_fits


class Tail(NamedTuple):
    start: int
    tokens: int


@dataclass(frozen=True)
class Plan:
    """Messages `start` up to `stop` go, and a note of at most `note_tokens` takes their place."""

    start: int
    stop: int
    note_tokens: int


def plan_compaction(
    messages: Sequence[ParsedMessage], *, max_tokens: int, least_note_tokens: int, keep_latest: bool
) -> Plan:
    of_subagent = bool(messages) and messages[0].by_subagent
    start = _head_length(messages, of_subagent)
    head_tokens = sum(estimate_tokens(messages[position].body) for position in range(start))
    room = max_tokens - head_tokens
    tails = _tails(messages, start, room, of_subagent)
    if tails[-1].start == start and tails[-1].tokens <= room:
        return Plan(start, start, note_tokens=0)

    latest = tails[1] if len(tails) > 1 else tails[0]
    shortest = latest if keep_latest else tails[0]
    needed = shortest.tokens + (least_note_tokens if shortest.start > start else 0)
    if room < needed:
        raise BudgetTooSmall(head_tokens + needed, head_fits=room >= least_note_tokens)

    full_note = min(MAX_NOTE_TOKENS, least_note_tokens + int(room * NOTE_SHARE))
    choices = [shortest, *(tail for tail in tails if tail.tokens <= room - full_note)]
    if latest.tokens <= room - least_note_tokens:
        choices.append(latest)  # The latest exchange matters more than a full note.
    tail = min(choices)
    return Plan(start, tail.start, note_tokens=min(room - tail.tokens, MAX_NOTE_TOKENS))


def _head_length(messages: Sequence[ParsedMessage], of_subagent: bool) -> int:
    """The system prompt and all up to the first request; with no request, the prompt alone."""
    first_messages = islice(messages, MAX_HEAD_MESSAGES)
    opening = list(takewhile(lambda message: message.by_subagent == of_subagent, first_messages))
    unanswered: set[str] = set()
    asked = False
    for length, message in enumerate(opening, start=1):
        unanswered -= {result.call_id for result in results_of(message.body)}
        unanswered |= {call.id for call in calls_of(message.body)}
        # A subagent's own log opens with its task.
        asked = (
            asked or message.kind == MessageKind.PROMPT or of_subagent or bool(request_of(message))
        )
        if asked and not unanswered:
            return length
    return len(list(takewhile(lambda message: message.kind == MessageKind.SYSTEM, opening)))


def _tails(
    messages: Sequence[ParsedMessage], start: int, room: int, of_subagent: bool
) -> list[Tail]:
    """Where a tail may begin without separating a result from its call, the empty tail first.

    The latest exchange is measured whatever its size, and longer tails until `room` is used up.
    No tail reaches back to an inline subagent, whose messages stand between a call and its result.
    """
    tails = [Tail(len(messages), tokens=0)]
    uncalled: set[str] = set()
    tokens = 0
    for position in reversed(range(start, len(messages))):
        message = messages[position]
        if (tokens > room and len(tails) > 1) or message.by_subagent != of_subagent:
            break
        uncalled -= {call.id for call in calls_of(message.body)}
        uncalled |= {result.call_id for result in results_of(message.body)}
        tokens += estimate_tokens(message.body)
        # Keeping everything after the head separates nothing, even if a call was never stored.
        if not uncalled or position == start:
            tails.append(Tail(position, tokens))
    return tails
