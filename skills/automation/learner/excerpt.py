"""Choose the lines of a transcript that the model reads, and quote them as evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from enum import IntEnum
from pathlib import PureWindowsPath

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn.coding_agents.shell import skills_read_by
from kilearn.excerpts import excerpt
from kilearn.text import cut_middle, one_line, strip_context
from kilearn_core.text import storable
from learning.diagnostics import CallContext, find_diagnostics
from learning.transcripts.annotator import FinishedCall
from learning.transcripts.heuristics import (
    as_tool_call,
    clip,
    correction_in,
    describe_call,
    request_of,
)
from learning.transcripts.messages import (
    Mark,
    MessageKind,
    ToolUse,
    as_blocks,
    as_text,
    calls_of,
    results_of,
    text_of,
)
from learning.transcripts.models import Message, Transcript, message_url
from learning.transcripts.readers.codex import patched_files
from skills.models import Evidence
from skills.vocabulary import EvidenceKind

MAX_EXCERPT_CHARS = 9000
SAID_CHARS = 600
CALL_CHARS = 240
OUTPUT_CHARS = 160
EDIT_CHARS = 400
FINDING_CHARS = 200
MAX_FINDINGS = 8
MAX_COMPARED_LINES = 200  # A diff takes quadratic time.
MAX_CALLS_TO_OVERCOME = 20
MAX_FIXING_EDITS = 3

ERASED = gettext_noop("An admin has deleted this transcript.")


class Priority(IntEnum):
    ROUTINE = 0
    REPLY = 1
    FAILURE = 2
    REQUEST = 3
    RECOVERY = 4  # What overcame a failure, or surrounds a correction.
    LESSON = 5  # The failure that was overcome, or the correction itself.


@dataclass(frozen=True)
class ExcerptLine:
    position: int
    text: str
    priority: Priority

    def __str__(self) -> str:
        return f"[{self.position}] {self.text}"


def choose_lines(messages: Sequence[Message]) -> list[ExcerptLine]:
    """The lines that fit, chosen by priority and then recency, in transcript order."""
    raised = _raised_priorities(messages)
    lines = [
        ExcerptLine(message.position, storable(text), raised.get(message.position, priority))
        for message in messages
        for text, priority in _lines_of(message)
    ]
    room, chosen = MAX_EXCERPT_CHARS, set()
    for at in sorted(range(len(lines)), key=lambda at: (lines[at].priority, at), reverse=True):
        if (size := len(str(lines[at])) + 1) <= room:
            chosen.add(at)
            room -= size
    return [line for at, line in enumerate(lines) if at in chosen]


def describe_recovery(messages: Sequence[Message], event_id: str, subject: str) -> list[str]:
    """One failure that was overcome, as far as it concerns `subject`. Empty if it never was."""
    for failure, output, success in _recoveries(messages):
        if failure.event_id == event_id:
            about = "\n".join(line for line in output.splitlines() if subject and subject in line)
            edits = _edits_between(failure, success, messages)
            fixing = [position for position, file in edits.items() if file in (about or output)]
            texts = {each.position: [text for text, _ in _lines_of(each)] for each in messages}
            return [
                *texts.get(failure.position, []),
                f"FAILED: {_findings(failure, about or output)}",
                *(text for position in fixing[:MAX_FIXING_EDITS] for text in texts[position]),
                *texts.get(success.position, []),
                "worked",
            ]
    return []


def cited_lines(positions: Sequence[int], lines: Sequence[ExcerptLine]) -> list[ExcerptLine]:
    """The lines that the model named, or failing that, those of the highest priority."""
    best = max(line.priority for line in lines)
    named = [line for line in lines if line.position in positions]
    return named or [line for line in lines if line.priority == best]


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


def _raised_priorities(messages: Sequence[Message]) -> dict[int, Priority]:
    """By position: corrections, and failures with the edits and the call that overcame them."""
    context: set[int] = set()
    lessons: set[int] = set()
    for message in messages:
        if message.mark in (Mark.CORRECTION, Mark.REJECTION):
            # With what the agent had just done, and what it did next.
            context.update(range(message.position - 2, message.position + 3))
            lessons.add(message.position)
    for failure, output, success in _recoveries(messages):
        edits = _edits_between(failure, success, messages)
        named = [position for position, file in edits.items() if file in output]
        context.update((named or list(edits))[:MAX_FIXING_EDITS])
        context.update((failure.position, success.position, success.result_position))
        lessons.add(failure.result_position)
    return dict.fromkeys(context, Priority.RECOVERY) | dict.fromkeys(lessons, Priority.LESSON)


def _recoveries(messages: Sequence[Message]) -> Iterator[tuple[FinishedCall, str, FinishedCall]]:
    """Each failure that was overcome, with its output and the call that worked."""
    calls = [(call, message) for message in messages for call in message.finished_calls]
    for at, (failure, message) in enumerate(calls):
        later = [call for call, _ in calls[at + 1 : at + 1 + MAX_CALLS_TO_OVERCOME]]
        if failure.failed and (success := _success_after(failure, later)):
            yield failure, _output_of(failure, message), success


def _edits_between(
    failure: FinishedCall, success: FinishedCall, messages: Sequence[Message]
) -> dict[int, str]:
    """The edited file's name, by position."""
    return {
        message.position: _edited_file(call)
        for message in messages
        if failure.result_position < message.position < success.position
        for call in calls_of(message.body)
        if as_tool_call(call).is_edit
    }


def _success_after(failure: FinishedCall, later: Sequence[FinishedCall]) -> FinishedCall | None:
    """The same program working, or else the same tool: a `cat` in between overcomes nothing."""
    worked = [call for call in later if call.tool == failure.tool and not call.failed]
    programs = _programs(failure)
    return next((call for call in worked if _programs(call) & programs), next(iter(worked), None))


def _programs(call: FinishedCall) -> set[str]:
    return {each.program for each in CallContext(command=call.command).commands}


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
            if as_tool_call(call).is_edit:
                yield f"edit {_edited_file(call)}: {_changed_lines(call)}", Priority.ROUTINE
            elif not _is_kilearn_tool(call.tool):
                yield f"call: {clip(describe_call(call), CALL_CHARS)}", Priority.ROUTINE


def _result_lines(message: Message) -> Iterator[tuple[str, Priority]]:
    if message.mark == Mark.REJECTION:
        yield "user rejects the call", Priority.REQUEST
    elif message.mark == Mark.CORRECTION and message.kind == MessageKind.RESULT:
        said = clip(correction_in(message.parsed), SAID_CHARS)
        yield f"user rejects the call: {said}", Priority.REQUEST
    for call in message.finished_calls:
        if _is_kilearn_tool(call.tool) or skills_read_by(call.command):
            continue
        if call.failed:
            yield f"FAILED: {_findings(call, _output_of(call, message))}", Priority.FAILURE
        else:
            # Only a command's own output is shown: a file that was read may be a synced skill.
            output = _output_of(call, message) if call.command else ""
            yield f"worked: {clip(output, OUTPUT_CHARS)}".removesuffix(": "), Priority.ROUTINE


def _output_of(call: FinishedCall, message: Message) -> str:
    """A background command ends in a later message, and only its stored error is at hand."""
    results = results_of(message.body)
    own = (each.text for each in results if each.call_id == call.call_id or len(results) == 1)
    return strip_context(next(own, "")) or call.error


def _findings(call: FinishedCall, output: str) -> str:
    """A short error whole. Of a long one, the line of each finding, wherever it stands."""
    if len(output) > SAID_CHARS:
        found = find_diagnostics(output, CallContext(call.tool, call.command))
        lines = list(dict.fromkeys(_shorten_finding(each.line) for each in found))
        if lines:
            more = [f"and {len(lines) - MAX_FINDINGS} more"] if len(lines) > MAX_FINDINGS else []
            return " | ".join(lines[:MAX_FINDINGS] + more)
    return clip(excerpt(output, SAID_CHARS), SAID_CHARS)


def _shorten_finding(line: str) -> str:
    """In the middle, since many linters put the rule's name last."""
    return cut_middle(one_line(line), FINDING_CHARS, " … ")


def _edited_file(call: ToolUse) -> str:
    path = as_text(call.input.get("file_path") or call.input.get("notebook_path"))
    if not path and (patched := patched_files(_patch_of(call))):
        path = patched[0]
    return clip(PureWindowsPath(path).name, CALL_CHARS)  # It splits at either kind of slash.


def _patch_of(call: ToolUse) -> str:
    return as_tool_call(call).command or as_text(call.input.get("input") or call.input.get("patch"))


def _changed_lines(call: ToolUse) -> str:
    """Without the lines that an edit repeats only to find its place."""
    if "SKILL.md" in _edited_file(call):
        return "(a skill's text)"
    diff = _patch_of(call).splitlines()
    for edit in as_blocks(call.input.get("edits") or call.input):
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        old_lines, new_lines = (
            as_text(text).splitlines()[:MAX_COMPARED_LINES]
            for text in (edit.get("old_string"), new)
        )
        diff += list(unified_diff(old_lines, new_lines, n=0))[2:]
    removed, added = (
        clip(" ".join(line[1:] for line in diff if line.startswith(sign)), EDIT_CHARS // 2)
        for sign in "-+"
    )
    return f"{removed} => {added}".strip()


def _is_kilearn_tool(tool: str) -> bool:
    return "kilearn" in tool or tool == "Skill"
