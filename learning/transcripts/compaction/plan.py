"""Decides which span of a conversation to drop, so that the rest fits a token budget."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from learning.transcripts.messages import Entry, Json, MessageKind, blocks_of, calls_of, results_of
from learning.transcripts.signs import request_of

CHARACTERS_PER_TOKEN = 3.5
TOKENS_PER_EXTRA_BYTE = 0.6  # Scripts that take more bytes in UTF-8 also take more tokens.
TOKENS_PER_MESSAGE = 8
TOKENS_PER_IMAGE = 1600


def estimate_tokens(message: Json) -> int:
    images = blocks_of(message, "image", "image_url")
    for result in blocks_of(message, "tool_result"):
        images += blocks_of(result, "image")
    # A model is charged for an image's pixels, not for the length of its base64.
    text = _json_tokens(message) - sum(map(_json_tokens, images))
    return TOKENS_PER_MESSAGE + math.ceil(text) + TOKENS_PER_IMAGE * len(images)


def _json_tokens(value: Json) -> float:
    text = json.dumps(value, ensure_ascii=False)
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(text) / CHARACTERS_PER_TOKEN + extra_bytes * TOKENS_PER_EXTRA_BYTE


MAX_HEAD_MESSAGES = 100
NOTE_SHARE = 0.25
MAX_NOTE_TOKENS = 800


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
    entries: Sequence[Entry], *, max_tokens: int, least_note_tokens: int, keep_latest: bool
) -> Plan:
    of_subagent = bool(entries) and entries[0].by_subagent
    start = _head_length(entries, of_subagent)
    head_tokens = sum(estimate_tokens(entries[position].body) for position in range(start))
    room = max_tokens - head_tokens
    tails = _tails(entries, start, room, of_subagent)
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
        choices.append(latest)  # It is worth more than a full note.
    tail = min(choices)
    return Plan(start, tail.start, note_tokens=min(room - tail.tokens, MAX_NOTE_TOKENS))


def _head_length(entries: Sequence[Entry], of_subagent: bool) -> int:
    """The system prompt and all up to the first request; with no request, the prompt alone."""
    first_messages = islice(entries, MAX_HEAD_MESSAGES)
    opening = list(takewhile(lambda entry: entry.by_subagent == of_subagent, first_messages))
    unanswered: set[str] = set()
    asked = False
    for length, entry in enumerate(opening, start=1):
        unanswered -= {result.call_id for result in results_of(entry.body)}
        unanswered |= {call.id for call in calls_of(entry.body)}
        # A subagent's own log opens with its task.
        asked = asked or entry.kind == MessageKind.PROMPT or of_subagent or bool(request_of(entry))
        if asked and not unanswered:
            return length
    return len(list(takewhile(lambda entry: entry.kind == MessageKind.SYSTEM, opening)))


def _tails(entries: Sequence[Entry], start: int, room: int, of_subagent: bool) -> list[Tail]:
    """Where a tail may begin without parting a result from its call, the empty tail first.

    The latest exchange is measured whatever its size, and longer tails until `room` is used up.
    None reaches back to an inline subagent, whose messages stand between a call and its result.
    """
    tails = [Tail(len(entries), tokens=0)]
    uncalled: set[str] = set()
    tokens = 0
    for position in reversed(range(start, len(entries))):
        entry = entries[position]
        if (tokens > room and len(tails) > 1) or entry.by_subagent != of_subagent:
            break
        uncalled -= {call.id for call in calls_of(entry.body)}
        uncalled |= {result.call_id for result in results_of(entry.body)}
        tokens += estimate_tokens(entry.body)
        # Keeping everything after the head parts nothing, even if a call was never stored.
        if not uncalled or position == start:
            tails.append(Tail(position, tokens))
    return tails
