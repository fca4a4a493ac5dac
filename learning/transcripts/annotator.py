"""Follow a conversation: pair results with their calls, mark what went wrong, and count."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import BaseModel

from kilearn.coding_agents.checkouts import Checkout
from kilearn.coding_agents.shell import skills_read_by
from kilearn.coding_agents.tool_calls import ToolCall, is_refusal, skill_use_event, tool_event
from kilearn.text import strip_context
from kilearn_core.text import storable
from learning.transcripts.heuristics import (
    as_tool_call,
    error_of,
    reads_as_correction,
    request_of,
)
from learning.transcripts.messages import (
    Call,
    Json,
    Mark,
    MessageKind,
    ParsedMessage,
    Result,
    as_text,
    calls_of,
    results_of,
)
from learning.transcripts.readers import codex
from learning.transcripts.readers.claude import words_in_rejection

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


class OpenCall(BaseModel):
    call: ToolCall
    position: int
    started_at: str


class State(BaseModel):
    """What the annotator keeps between two uploads to one transcript."""

    open_calls: dict[str, OpenCall] = {}
    running: dict[str, OpenCall] = {}  # Codex's slow commands, by process.
    recent_call_ids: dict[str, None] = {}
    root: str = ""  # The folder that the session started in.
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
    find_checkout: Callable[[str], Checkout] = lambda _folder: Checkout()
    counts: Counter[str] = field(default_factory=Counter)
    events: list[Json] = field(default_factory=list)
    skill_uses: list[Json] = field(default_factory=list)

    def annotate(self, message: ParsedMessage, position: int) -> Annotation:
        annotation = Annotation()
        self.state.root = self.state.root or message.cwd
        for result in results_of(message.body):
            self._close(result, message, position, annotation)
        for call in calls_of(message.body):
            self._open(call, message, position)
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

    def _open(self, call: Call, message: ParsedMessage, position: int) -> None:
        opened = as_tool_call(call, agent=self.agent, session=message.session or self.session)
        checkout = self.find_checkout(message.cwd)
        opened = opened._replace(
            cwd=message.cwd,
            root=checkout.root or self.state.root,
            repository=checkout.repository,
            branch=message.branch,
            tokens=message.tokens,
        )
        if call.id in self.state.recent_call_ids:
            # Some models number their calls afresh each turn, yet each is an event of its own.
            opened = opened._replace(call_id=f"{call.id}@{position}")
        _keep_latest(self.state.recent_call_ids, call.id, None)
        _keep_latest(
            self.state.open_calls,
            call.id,
            OpenCall(call=opened, position=position, started_at=_time_of(message)),
        )
        self.counts["call_count"] += 1
        for name, call_id in _skills_used_by(opened):
            self.counts["skill_use_count"] += 1
            use = skill_use_event(
                agent=self.agent, session_id=opened.session_id, name=name, call_id=call_id
            )
            self.skill_uses.append(use | {"ts_start": _time_of(message) or None})

    def _close(
        self, result: Result, message: ParsedMessage, position: int, annotation: Annotation
    ) -> None:
        opened = self.state.open_calls.pop(result.call_id, None)
        error = error_of(result)
        if error is not None and is_refusal(error):
            self.counts["rejection_count"] += 1
            self.state.was_stopped = not words_in_rejection(error)
            annotation.mark = Mark.REJECTION if self.state.was_stopped else Mark.CORRECTION
            return
        if error is not None:
            self.counts["failure_count"] += 1
        if opened and (ended := self._call_ended_by(opened, result)):
            if finished := self._finish(ended, error, result.text, message, position):
                annotation.finished.append(finished)
            if finished and finished.failed:
                annotation.mark = annotation.mark or Mark.FAILURE

    def _call_ended_by(self, opened: OpenCall, result: Result) -> OpenCall | None:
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
    ) -> FinishedCall | None:
        times = {"ts_start": opened.started_at, "ts_end": _time_of(message)}
        call = opened.call._replace(error=error, output=output)
        event = tool_event(call, **{name: time for name, time in times.items() if time})
        if event is None:
            return None
        self.events.append(event)
        return FinishedCall(
            position=opened.position,
            result_position=position,
            tool=call.tool,
            command="" if len(call.command) > MAX_COMMAND_CHARS else call.command,
            failed=event["outcome"] == "FAILURE",
            error=strip_context(error or "")[:MAX_ERROR_CHARS],
            event_id=event["event_id"],
        )


def _skills_used_by(call: ToolCall) -> list[tuple[str, str]]:
    """Each skill's name, with the call id that a hook would report its use under."""
    if call.tool == "Skill":
        return [(as_text(call.arguments.get("skill")), call.call_id)]
    paths = skills_read_by(call.command) if "SKILL.md" in call.command else []
    return [(PurePosixPath(path).parent.name, "") for path in paths]


def _time_of(message: ParsedMessage) -> str:
    return message.at.isoformat() if message.at else ""


def _keep_latest(latest: dict[str, Value], key: str, value: Value) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > MAX_OPEN_CALLS:
        del latest[next(iter(latest))]
