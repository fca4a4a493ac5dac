"""Choose the lines of a transcript that are most worth a model's tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from kilearn.coding_agents.shell import skills_read_by
from kilearn_core.text import storable
from learning.transcripts.annotator import FinishedCall
from learning.transcripts.messages import Mark, MessageKind, calls_of, results_of, text_of
from learning.transcripts.models import Message
from learning.transcripts.signs import clip, describe_call, request_of, words_in_rejection

MAX_EXCERPT_CHARS = 9000
SAID_CHARS = 600
CALL_CHARS = 240
OUTPUT_CHARS = 160
MAX_MESSAGES_TO_OVERCOME = 30


class Worth(IntEnum):
    ROUTINE = 0
    REPLY = 1
    FAILURE = 2
    REQUEST = 3
    LESSON = 4  # A failure that was overcome, or a correction by the user.


@dataclass(frozen=True)
class ExcerptLine:
    position: int
    text: str
    worth: Worth

    def __str__(self) -> str:
        return f"[{self.position}] {self.text}"


def choose_lines(messages: Sequence[Message]) -> list[ExcerptLine]:
    """The worthiest lines that fit, the newer of equals first, in the order they were said."""
    lessons = _lesson_positions(messages)
    lines = [
        ExcerptLine(
            message.position, storable(text), Worth.LESSON if message.position in lessons else worth
        )
        for message in messages
        for text, worth in _lines_of(message)
    ]
    room, chosen = MAX_EXCERPT_CHARS, set()
    for at in sorted(range(len(lines)), key=lambda at: (lines[at].worth, at), reverse=True):
        if (size := len(str(lines[at])) + 1) <= room:
            chosen.add(at)
            room -= size
    return [line for at, line in enumerate(lines) if at in chosen]


def _lesson_positions(messages: Sequence[Message]) -> set[int]:
    positions: set[int] = set()
    failures: list[FinishedCall] = []
    for message in messages:
        if message.mark in (Mark.CORRECTION, Mark.REJECTION):
            # With what the agent had just done, and what it did next.
            positions.update(range(message.position - 2, message.position + 3))
        for call in message.finished_calls:
            earliest = call.position - MAX_MESSAGES_TO_OVERCOME
            failures = [failure for failure in failures if failure.position >= earliest]
            if call.failed:
                failures.append(call)
            elif overcome := [failure for failure in failures if failure.tool == call.tool]:
                for each in (*overcome, call):
                    positions.update((each.position, each.result_position))
                failures = [failure for failure in failures if failure.tool != call.tool]
    return positions


def _lines_of(message: Message) -> Iterator[tuple[str, Worth]]:
    """Added context gives none: it holds skills' text and whatever kilearn's hooks said."""
    yield from _result_lines(message)
    if request := clip(request_of(message.entry), SAID_CHARS):
        label = "user corrects" if message.mark == Mark.CORRECTION else "user"
        yield f"{label}: {request}", Worth.REQUEST
    if message.kind == MessageKind.REPLY:
        if said := clip(text_of(message.body), SAID_CHARS):
            yield f"agent: {said}", Worth.REPLY
        for call in calls_of(message.body):
            if not _is_kilearn_tool(call.tool):
                yield f"call: {clip(describe_call(call), CALL_CHARS)}", Worth.ROUTINE


def _result_lines(message: Message) -> Iterator[tuple[str, Worth]]:
    results, calls = results_of(message.body), message.finished_calls
    if message.mark == Mark.REJECTION:
        yield "user rejects the call", Worth.REQUEST
    elif message.mark == Mark.CORRECTION and message.kind == MessageKind.RESULT:
        said = " ".join(words_in_rejection(result.text) for result in results)
        yield f"user rejects the call: {clip(said, SAID_CHARS)}", Worth.REQUEST
    for call in calls:
        if _is_kilearn_tool(call.tool) or skills_read_by(call.command):
            continue
        if call.failed:
            yield f"FAILED: {clip(call.error, SAID_CHARS)}", Worth.FAILURE
        else:
            # Only a command's own output is shown: a file that was read may be a synced skill.
            output = results[0].text if call.command and len(results) == 1 else ""
            yield f"worked: {clip(output, OUTPUT_CHARS)}".removesuffix(": "), Worth.ROUTINE


def _is_kilearn_tool(tool: str) -> bool:
    return "kilearn" in tool or tool == "Skill"
