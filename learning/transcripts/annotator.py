"""Follow a conversation: pair results with their calls, mark what went wrong, and count."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pydantic import BaseModel

from kilearn.coding_agents import background
from kilearn.coding_agents.checkouts import Checkout
from kilearn.coding_agents.shell import skills_read_by
from kilearn.coding_agents.tool_calls import (
    ToolCall,
    is_cancelled,
    is_refusal,
    is_unique_call_id,
    skill_use_event,
    tool_event,
)
from kilearn.excerpts import excerpt
from kilearn.text import strip_context
from kilearn_core.text import storable
from learning.transcripts.heuristics import (
    as_tool_call,
    error_of,
    reads_as_correction,
    request_of,
)
from learning.transcripts.messages import (
    Json,
    Mark,
    MessageKind,
    ParsedMessage,
    Place,
    ToolResult,
    ToolUse,
    as_text,
    calls_of,
    results_of,
    text_of,
)
from learning.transcripts.queued import Queued
from learning.transcripts.readers import codex
from learning.transcripts.readers.claude import SKILL_OPENING, command_name_in, words_in_rejection

MAX_OPEN_CALLS = 200
MAX_COMMAND_CHARS = 2000
MAX_ERROR_CHARS = 600

COUNTERS = {
    MessageKind.PROMPT: "turn_count",
    MessageKind.COMMAND: "command_count",
    MessageKind.INTERRUPT: "interrupt_count",
    MessageKind.COMPACTION: "compaction_count",
}

Value = TypeVar("Value")
CheckoutFinder = Callable[[str], Checkout]


@dataclass(slots=True)
class OpenCall:
    call: ToolCall
    position: int
    started_at: str


class State(BaseModel):
    """What the annotator keeps between two uploads to one transcript."""

    open_calls: dict[str, OpenCall] = {}
    running: dict[str, OpenCall] = {}  # Slow and background commands, by process or task.
    recent_call_ids: dict[str, None] = {}
    root: str = ""  # The folder that the session started in.
    place: Place = Place()
    queue: list[Queued] = []
    unknown_records: dict[str, int] = {}  # How many of each kind no reader knows.
    charged_reply: str = ""  # The last reply whose tokens went to a call.
    typed_command: str = ""  # Until what follows shows whether it is a skill.
    agent_has_acted: bool = False
    was_stopped: bool = False


class FinishedCall(BaseModel):
    """What a result says about its call, stored beside the result."""

    position: int
    result_position: int
    tool: str
    command: str
    failed: bool
    error: str
    event_id: str
    call_id: str = ""

    @property
    def label(self) -> str:
        return storable(self.command or self.tool)


@dataclass
class Annotation:
    mark: str = ""
    finished: list[FinishedCall] = field(default_factory=list)


@dataclass
class Annotator:
    agent: str
    session: str
    state: State = field(default_factory=State)
    find_checkout: CheckoutFinder | None = None  # Only where the log's folders are this machine's.
    counts: Counter[str] = field(default_factory=Counter)
    events: dict[str, Json] = field(default_factory=dict)  # By id, as an ending replaces a start.
    skill_uses: list[Json] = field(default_factory=list)

    def annotate(self, message: ParsedMessage, position: int) -> Annotation:
        annotation = Annotation()
        for result in results_of(message.body):
            self._close(result, message, position, annotation)
        for call in calls_of(message.body):
            self._open(call, message, position)
        if self.state.running and message.kind == MessageKind.CONTEXT:
            for ending in background.notified_endings(text_of(message.body)):
                self._end_task(ending, message, position, annotation)
        if self.state.typed_command or message.kind == MessageKind.COMMAND:
            self._follow_command(message)
        if counter := COUNTERS.get(message.kind):
            self.counts[counter] += 1
        if message.kind == MessageKind.INTERRUPT:
            self.state.was_stopped = True
        elif message.kind == MessageKind.PROMPT:
            is_objection = self.state.was_stopped or reads_as_correction(request_of(message))
            if is_objection and self.state.agent_has_acted:
                annotation.mark = Mark.CORRECTION
            self.state.was_stopped = False
        elif message.kind == MessageKind.REPLY:
            self.state.agent_has_acted = True
        return annotation

    def _open(self, call: ToolUse, message: ParsedMessage, position: int) -> None:
        opened = as_tool_call(call, agent=self.agent, session=message.session or self.session)
        # A reply's cost goes to its first call, so that a sum over calls counts it once.
        is_charged = message.reply_id and message.reply_id == self.state.charged_reply
        self.state.charged_reply = message.reply_id
        opened = opened._replace(
            tokens=0 if is_charged else message.tokens, **self._locate(call, message.place)
        )
        if not is_unique_call_id(call.id):
            if call.id in self.state.recent_call_ids:  # Each is an event of its own.
                opened = opened._replace(call_id=f"{call.id}@{position}")
            _keep_latest(self.state.recent_call_ids, call.id, None)
        _keep_latest(
            self.state.open_calls,
            call.id,
            OpenCall(call=opened, position=position, started_at=_time_of(message)),
        )
        self.counts["call_count"] += 1
        for use in skill_uses_of(opened):
            self._note_use(use, message, opened.repository)

    def _follow_command(self, message: ParsedMessage) -> None:
        """A skill that a person types makes no call. Its text is added after the command."""
        name = self.state.typed_command
        if message.kind != MessageKind.CONTEXT:
            is_command = message.kind == MessageKind.COMMAND
            self.state.typed_command = command_name_in(text_of(message.body)) if is_command else ""
        elif text_of(message.body).startswith(SKILL_OPENING):
            self.state.typed_command = ""
            use = skill_use_event(
                agent=self.agent,
                session_id=message.session or self.session,
                name=name,
                call_id=message.prompt_id,
                read_by=message.record_id,
            )
            place = self._locate(ToolUse("", "", {}), message.place)
            self._note_use(use, message, place["repository"])

    def _note_use(self, use: Json, message: ParsedMessage, repository: str) -> None:
        self.counts["skill_use_count"] += 1
        known = {"ts_start": _time_of(message) or None, "repository": repository}
        self.skill_uses.append(use | known)

    def _locate(self, call: ToolUse, place: Place) -> dict[str, Any]:
        checkout = self.find_checkout(place.folder) if self.find_checkout else Checkout()
        if not (self.state.root and place.folder.startswith(self.state.root)):
            self.state.root = place.folder
        workdir = as_text(call.input.get("workdir"))  # Codex's, which may be relative.
        return {
            "cwd": workdir if workdir.startswith("/") else place.folder,
            "root": checkout.root or self.state.root,
            "repository": place.repository or checkout.repository,
            "branch": place.branch,
        }

    def _close(
        self, result: ToolResult, message: ParsedMessage, position: int, annotation: Annotation
    ) -> None:
        opened = self.state.open_calls.pop(result.call_id, None)
        error = error_of(result)
        if error is not None and is_refusal(error):
            self.counts["rejection_count"] += 1
            self.state.was_stopped = not words_in_rejection(error)
            annotation.mark = Mark.REJECTION if self.state.was_stopped else Mark.CORRECTION
            return
        if opened and (ended := self._call_ended_by(opened, result)):
            was_failure = self._finish(ended, error, result.text, message, position, annotation)
            self.counts["failure_count"] += was_failure
        elif error is not None and not is_cancelled(error):
            self.counts["failure_count"] += 1
        if not opened or error is not None:
            return
        if opened.call.tool in background.OUTPUT_TOOLS:
            arguments = opened.call.arguments
            task_id = as_text(arguments.get("task_id") or arguments.get("bash_id"))
            if ending := background.read_ending(result.text, task_id):
                self._end_task(ending, message, position, annotation)
        elif task_id := background.started_task(result.text):
            _keep_latest(self.state.running, task_id, opened)

    def _end_task(
        self,
        ending: background.Ending,
        message: ParsedMessage,
        position: int,
        annotation: Annotation,
    ) -> None:
        if started := self.state.running.pop(ending.task_id, None):
            self.counts["failure_count"] += self._finish(
                started, ending.error, ending.output, message, position, annotation
            )

    def _call_ended_by(self, opened: OpenCall, result: ToolResult) -> OpenCall | None:
        """Codex answers a slow command with a process id, and gives its exit to a later poll."""
        process = codex.running_process(result)
        if process and opened.call.tool == codex.START_TOOL:
            _keep_latest(self.state.running, process, opened)
            return None
        polled = codex.polled_process(opened.call, result)
        if polled is None:
            return opened
        return None if process else self.state.running.pop(polled, opened)

    def _finish(
        self,
        opened: OpenCall,
        error: str | None,
        output: str,
        message: ParsedMessage,
        position: int,
        annotation: Annotation,
    ) -> bool:
        """Returns whether the call failed."""
        times = {"ts_start": opened.started_at, "ts_end": _time_of(message)}
        call = opened.call._replace(error=error, output=output)
        event = tool_event(call, **{name: time for name, time in times.items() if time})
        if event is None:
            return False
        self.events[event["event_id"]] = event
        if event["outcome"] == "UNKNOWN":
            return False
        command, failed = call.command, event["outcome"] == "FAILURE"
        finished = FinishedCall(
            position=opened.position,
            result_position=position,
            tool=call.tool,
            command="" if len(command) > MAX_COMMAND_CHARS else command,
            failed=failed,
            error=excerpt(strip_context(error or (output if failed else "")), MAX_ERROR_CHARS),
            event_id=event["event_id"],
            call_id=call.call_id,
        )
        annotation.finished.append(finished)
        if failed:
            annotation.mark = annotation.mark or Mark.FAILURE
        return bool(failed)


def skill_uses_of(call: ToolCall) -> list[Json]:
    """An event for each skill that the call uses, with the id that a hook would give it."""
    if call.tool == "Skill":
        names, call_id = [as_text(call.arguments.get("skill"))], call.call_id
    elif "SKILL.md" in (command := call.command):
        names, call_id = [PurePosixPath(path).parent.name for path in skills_read_by(command)], ""
    else:
        return []
    known = {"agent": call.agent, "session_id": call.session_id, "read_by": call.call_id}
    return [skill_use_event(name=name, call_id=call_id, **known) for name in names]


def _time_of(message: ParsedMessage) -> str:
    return message.at.isoformat() if message.at else ""


def _keep_latest(latest: dict[str, Value], key: str, value: Value) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > MAX_OPEN_CALLS:
        del latest[next(iter(latest))]
