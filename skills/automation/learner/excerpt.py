"""Choose the lines of a transcript that the model reads, and quote them as evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn.coding_agents.shell import skills_read_by
from kilearn_core.text import storable
from learning.transcripts.annotator import FinishedCall
from learning.transcripts.heuristics import clip, describe_call, request_of
from learning.transcripts.messages import Mark, MessageKind, calls_of, results_of, text_of
from learning.transcripts.models import Message, Transcript, message_url
from learning.transcripts.readers.claude import words_in_rejection
from skills.models import Evidence
from skills.vocabulary import EvidenceKind

MAX_EXCERPT_CHARS = 9000
SAID_CHARS = 600
CALL_CHARS = 240
OUTPUT_CHARS = 160
MAX_MESSAGES_TO_OVERCOME = 30


ERASED = gettext_noop("An admin has deleted this transcript.")


class Priority(IntEnum):
    ROUTINE = 0
    REPLY = 1
    FAILURE = 2
    REQUEST = 3
    RECOVERY = 4  # A failure that was overcome, or a correction by the user.


@dataclass(frozen=True)
class ExcerptLine:
    position: int
    text: str
    priority: Priority

    def __str__(self) -> str:
        return f"[{self.position}] {self.text}"


def choose_lines(messages: Sequence[Message]) -> list[ExcerptLine]:
    """The lines that fit, chosen by priority and then recency, in transcript order."""
    recoveries = _recovery_positions(messages)
    lines = [
        ExcerptLine(
            message.position,
            storable(text),
            Priority.RECOVERY if message.position in recoveries else priority,
        )
        for message in messages
        for text, priority in _lines_of(message)
    ]
    room, chosen = MAX_EXCERPT_CHARS, set()
    for at in sorted(range(len(lines)), key=lambda at: (lines[at].priority, at), reverse=True):
        if (size := len(str(lines[at])) + 1) <= room:
            chosen.add(at)
            room -= size
    return [line for at, line in enumerate(lines) if at in chosen]


def quote_lines(transcript: Transcript, lines: Sequence[ExcerptLine]) -> Evidence:
    return Evidence(
        kind=EvidenceKind.TRANSCRIPT,
        reference=str(transcript.pk),
        url=message_url(transcript.pk, lines[0].position),
        excerpt="\n".join(map(str, lines)),
    )


def erase_quotations(transcript: Transcript) -> None:
    quotations = Evidence.objects.filter(kind=EvidenceKind.TRANSCRIPT, reference=str(transcript.pk))
    quotations.update(url="", excerpt="", summary=Phrase(ERASED).to_json())


def _recovery_positions(messages: Sequence[Message]) -> set[int]:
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


def _lines_of(message: Message) -> Iterator[tuple[str, Priority]]:
    """Added context gives no lines: it holds skills' text and whatever kilearn's hooks said."""
    yield from _result_lines(message)
    if request := clip(request_of(message.parsed), SAID_CHARS):
        label = "user corrects" if message.mark == Mark.CORRECTION else "user"
        yield f"{label}: {request}", Priority.REQUEST
    if message.kind == MessageKind.REPLY:
        if said := clip(text_of(message.body), SAID_CHARS):
            yield f"agent: {said}", Priority.REPLY
        for call in calls_of(message.body):
            if not _is_kilearn_tool(call.tool):
                yield f"call: {clip(describe_call(call), CALL_CHARS)}", Priority.ROUTINE


def _result_lines(message: Message) -> Iterator[tuple[str, Priority]]:
    results, calls = results_of(message.body), message.finished_calls
    if message.mark == Mark.REJECTION:
        yield "user rejects the call", Priority.REQUEST
    elif message.mark == Mark.CORRECTION and message.kind == MessageKind.RESULT:
        said = " ".join(words_in_rejection(result.text) for result in results)
        yield f"user rejects the call: {clip(said, SAID_CHARS)}", Priority.REQUEST
    for call in calls:
        if _is_kilearn_tool(call.tool) or skills_read_by(call.command):
            continue
        if call.failed:
            yield f"FAILED: {clip(call.error, SAID_CHARS)}", Priority.FAILURE
        else:
            # Only a command's own output is shown: a file that was read may be a synced skill.
            output = results[0].text if call.command and len(results) == 1 else ""
            yield f"worked: {clip(output, OUTPUT_CHARS)}".removesuffix(": "), Priority.ROUTINE


def _is_kilearn_tool(tool: str) -> bool:
    return "kilearn" in tool or tool == "Skill"
