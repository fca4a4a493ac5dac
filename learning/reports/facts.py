from dataclasses import dataclass
from datetime import datetime

from learning.reports.schema import Step


@dataclass(slots=True)
class Fact:
    """As much of an event as statistics are made from, whether it is new or read back."""

    project_id: int
    signature_id: int
    signature_key: str
    intent_class: str
    agent: str
    task_id: str
    occurred_at: datetime
    outcome: str
    severity: int
    confidence: float | None
    fix: str
    fix_for: str
    fix_signature_id: int | None
    skill_name: str
    skill_version: int
    action_trace: list[Step]
    error_message: str
    error_type: str
    pattern_id: int | None = None
    rule: str = ""
    # These three are its pattern's.
    bucket: str = ""
    cause: str = ""
    is_assigned: bool = False


def failure_text(failure: Fact) -> str:
    """What a pattern is made from: the error message, or else the trace's last error."""
    errors = (step.get("error") for step in reversed(failure.action_trace))
    return failure.error_message or next(filter(None, errors), "")


def outcome_of_step(step: Step, *, is_last: bool, event_outcome: str) -> str:
    """A step that gives none failed if it has an error. Else the last one shares the event's."""
    implied = "FAILURE" if step.get("error") else event_outcome if is_last else "UNKNOWN"
    return step.get("outcome") or implied
