"""What the finder reads and what it returns. Plain data, with no database."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from kilearn.coding_agents.tool_calls import EDIT_TOOLS, SHELL_TOOLS
from learning.diagnostics import CallContext
from learning.diagnostics.calls import ABSOLUTE, well_formed

_INPUT_FIELDS = (
    *("input", "inputs", "tool_input", "arguments", "args", "params", "parameters"),
    *("context", "target", "locator"),
)


@dataclass(frozen=True, eq=False)
class Call:
    """One tool call of a coding agent, or one event of any other agent."""

    id: str
    session: str
    tool: str
    input: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None  # None when it worked.
    at: datetime | None = None  # When it ended.
    tokens: int = 0
    cwd: str = ""
    root: str = ""
    repository: str = ""
    event_id: str = ""
    signature: str = ""  # The situation, where its agent names one and sends no tool call.
    fix: str = ""  # What the agent reported as the fix.
    fix_for: str = ""

    @classmethod
    def from_report(cls, report: Mapping[str, Any], at: datetime | None = None) -> Self:
        """`report` is `Event.as_report()`, or a report as an agent sends it."""
        details = well_formed(report.get("call"))
        event_id = report.get("event_id") or ""
        steps = report.get("action_trace") or []
        errors = (report.get("error_message"), *(step.get("error") for step in reversed(steps)))
        error = next(filter(None, errors), report.get("error_type") or "")
        signature = "" if details else report.get("signature_key") or ""
        # Without a task id, an hour of one agent's work stands for a session.
        session = report.get("task_id") or (f"{report.get('agent')} {at:%Y-%m-%d %H}" if at else "")
        return cls(
            id=report.get("call_id") or event_id,
            session=session,
            tool=details.get("tool") or report.get("intent_class") or "",
            input=details.get("input") or ({} if details else _plain_input(report)),
            error=error if report.get("outcome") == "FAILURE" else None,
            at=at,
            tokens=details.get("tokens") or 0,
            cwd=details.get("cwd") or "",
            root=details.get("root") or "",
            repository=report.get("repository") or "",
            event_id=event_id,
            signature="" if signature.startswith("tool:") else signature,
            fix=report.get("fix") or "",
            fix_for=report.get("fix_for") or "",
        )

    @property
    def name(self) -> str:
        return self.signature or self.tool

    @property
    def failed(self) -> bool:
        return self.error is not None

    @cached_property
    def command(self) -> str:
        """The command line, if this call ran one."""
        command = self.input.get("command") or self.input.get("cmd")
        if not command and self.tool in SHELL_TOOLS:
            command = self.input.get("intent")
        return command if isinstance(command, str) else ""

    @cached_property
    def context(self) -> CallContext:
        given = {**self.input, "command": self.command}
        return CallContext.from_details(
            {"tool": self.name, "input": given, "cwd": self.cwd, "root": self.root}
        )

    @property
    def is_outside_checkout(self) -> bool:
        return bool(self.root and ABSOLUTE.match(self.context._replace(cwd="").relative(self.cwd)))

    @property
    def is_edit(self) -> bool:
        return self.tool in EDIT_TOOLS or (self.tool in SHELL_TOOLS and "file_path" in self.input)


def _plain_input(report: Mapping[str, Any]) -> Mapping[str, Any]:
    """The input of an event that has no `call`, from wherever its agent put it."""
    step = (report.get("action_trace") or [{}])[-1]
    for holder in (step, report):
        for name in _INPUT_FIELDS:
            if value := holder.get(name):
                return _object_in(value) or {name: value}
    if text := report.get("intent") or step.get("action"):
        return _object_in(text) or {"intent": text}
    return _object_in(report.get("env"))


def _object_in(value: object) -> Mapping[str, Any]:
    """The value if it is an object, or the one in a text such as `find {"id": 7}`."""
    if isinstance(value, str) and (found := re.match(r"[\w.]* ?(\{.*)", value, re.DOTALL)):
        with suppress(ValueError, RecursionError):
            value = json.loads(found[1])
    return value if isinstance(value, dict) else {}


class RemedyKind(StrEnum):
    """What a remedy changes. Its `right` is given beside each."""

    FOLDER = "folder"  # Where to run the command.
    VARIABLE = "variable"  # The variable to set.
    FIRST_STEP = "first"  # What to run before.
    FIXER = "fixer"  # The command that mends what a check found.
    RUNNER = "runner"  # What to put before the program: `uv run`.
    NO_RUNNER = "no-runner"  # What to leave out before it.
    PROGRAM = "program"  # The program to use.
    WORDS = "words"  # The new arguments. Empty if some were only left out.
    NEXT = "next"  # The command that agents turned to. It need not do the same job.
    BY_HAND = "by-hand"  # The command to use for a missing skill.
    INPUT = "input"  # A rule for a tool's parameters, as a sentence.
    FILE = "file"  # The file that was meant.
    MOVE = "move"  # The folder where files are sought and the one that holds them.
    NAMING = "naming"  # How such files are named: `*/mod.rs`.
    RENAME = "rename"  # The name to use inside a query or a script. Empty to leave it out.
    REPORTED = "reported"  # An agent's own words.


class Remedy(NamedTuple):
    kind: RemedyKind
    right: str  # With `kind`, the same each time that this remedy is used.
    example: str
    call: Call
    wrong: str = ""
    is_sure: bool = False  # Whether one sighting is enough to believe it.

    @property
    def key(self) -> tuple[RemedyKind, str]:
        return self.kind, self.right


@dataclass(frozen=True)
class Cost:
    """What a mistake cost, from each failure until the agent recovered."""

    sessions: int
    calls: int
    seconds: float
    tokens: int

    @property
    def score(self) -> float:
        """One number to rank by, in wasted calls."""
        return 3 * self.sessions + self.calls + self.seconds / 60 + self.tokens / 10_000


@dataclass(frozen=True)
class FoundLesson:
    key: str  # At most 200 characters.
    kind: str
    title: str
    advice: str
    has_remedy: bool
    triggers: tuple[str, ...]  # A failure matches if `triggers_of` gives one of these.
    calls: tuple[Call, ...]  # The failures, oldest first.
    cost: Cost
    failing: str  # An example, on one line.
    error: str  # The line of its output that names the mistake.
    working: str  # Empty where no call shows the remedy.
    failing_call: Call
    working_call: Call | None
    repository: str  # Empty where it is unknown.
    bypasses: tuple[str, ...]  # How agents got past a safeguard. For the reviewer only.
