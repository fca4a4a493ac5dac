"""What the finder reads and what it returns. Plain data, with no database."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self


@dataclass(frozen=True, eq=False)
class Call:
    """One tool call of a coding agent, or one event of any other agent."""

    id: str
    session: str
    tool: str
    input: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None  # None when it worked.
    at: datetime | None = None  # When it ended.
    seconds: float = 0
    tokens: int = 0
    cwd: str = ""
    root: str = ""
    repository: str = ""
    event_id: str = ""
    fix: str = ""  # What the agent itself reported as the fix.

    @classmethod
    def from_report(cls, report: Mapping[str, Any], at: datetime | None = None) -> Self:
        """`report` is `Event.as_report()`, or a report as an agent sends it."""
        details = report.get("call") or {}
        failed = report.get("outcome") == "FAILURE"
        event_id = report.get("event_id") or ""
        return cls(
            id=report.get("call_id") or event_id,
            session=report.get("task_id") or "",
            tool=details.get("tool") or report.get("intent_class") or "",
            input=details.get("input") or {},
            error=(report.get("error_message") or "") if failed else None,
            at=at,
            event_id=event_id,
            repository=report.get("repository") or "",
        )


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
    bypasses: tuple[str, ...]  # Ways round a guard that agents took, for the reviewer only.
