"""Turns a report into the row to store and the fact to count."""

from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any
from uuid import uuid4

from pydantic import ValidationError
from pydantic_core import to_json

from kilearn_core.errors import Invalid, first_error
from learning.classification import (
    RULES_VERSION,
    Classification,
    cause_named,
    classify,
    fingerprint,
)
from learning.models import Severity, ids
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.reports.cleaning import clean_report, cut_text
from learning.reports.schema import UNMANAGED, Report, TraceStep
from learning.reports.times import sql_time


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
    action_trace: list[TraceStep]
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


def outcome_of_step(step: TraceStep, *, is_last: bool, event_outcome: str) -> str:
    """A step that gives none failed if it has an error. Else the last one shares the event's."""
    implied = "FAILURE" if step.get("error") else event_outcome if is_last else "UNKNOWN"
    return step.get("outcome") or implied


EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
MAX_EVIDENCE_TEXTS = 20

Key = tuple[str, int]

_SEVERITIES = {severity.name: severity.value for severity in Severity}


@dataclass(slots=True)
class Entry:
    fact: Fact
    event_id: str
    intent: str
    received_at: datetime
    root_cause: str
    details: dict[str, Any]
    rules_version: int = RULES_VERSION

    @property
    def rule(self) -> str:
        return self.fact.rule

    @property
    def key(self) -> Key:
        """What makes two reports the same event."""
        return self.event_id, self.fact.project_id

    def row(self) -> tuple[Any, ...]:
        """The values of an `Event`'s COLUMNS, as plain SQL takes them."""
        return (
            *_read_plain_columns(self),
            sql_time(self.fact.occurred_at),
            sql_time(self.received_at),
            to_json(self.fact.action_trace, inf_nan_mode="null").decode(),
            to_json(self.details, inf_nan_mode="null").decode(),
        )


COLUMNS = (
    *("event_id", "project_id", "task_id", "agent", "intent", "intent_class", "signature_key"),
    *("signature_id", "outcome", "severity", "confidence", "error_message", "error_type"),
    *("root_cause", "rule", "rules_version", "pattern_id", "fix", "fix_for", "fix_signature_id"),
    *("skill_name", "skill_version", "occurred_at", "received_at", "action_trace", "details"),
)
_read_plain_columns = attrgetter(
    *(f"fact.{name}" if hasattr(Fact, name) else name for name in COLUMNS[:-4])
)
# The two that the rules fill in stay in `details` as well, as they were sent.
_NOT_DETAILS = frozenset(COLUMNS).intersection(Report.model_fields) - {"error_type", "root_cause"}


def read_report(sent: object, *, project_id: int, received_at: datetime) -> Entry:
    """Raises `Invalid`, naming the first field that is wrong."""
    if not isinstance(sent, dict):
        raise Invalid("An event is a JSON object.", field="event")
    fields = clean_report(sent)
    report = _validate(fields)
    details = {name: value for name, value in fields.items() if name not in _NOT_DETAILS}
    for name, moment in (("ts_start", report.ts_start), ("ts_end", report.ts_end)):
        if moment:
            details[name] = moment.isoformat()
    # A clock that runs ahead must not hold a breaker open, or keep its evidence fresh.
    ended = min(max(report.ts_end or report.ts_start or received_at, EARLIEST), received_at)
    skill, fix_for = report.skill, report.fix_for
    fact = Fact(
        project_id=project_id,
        signature_id=ids.signature_id(project_id, report.signature_key, report.intent_class),
        signature_key=report.signature_key,
        intent_class=report.intent_class,
        agent=report.agent,
        task_id=report.task_id,
        occurred_at=ended.astimezone(UTC),
        outcome=report.outcome,
        severity=_SEVERITIES[report.severity],
        confidence=report.confidence,
        fix=report.fix,
        fix_for=fix_for,
        fix_signature_id=(
            ids.signature_id(project_id, fix_for, report.intent_class) if fix_for else None
        ),
        skill_name=(skill.name or "") if skill else "",
        skill_version=skill.version if skill else UNMANAGED,
        action_trace=report.action_trace,
        error_message=report.error_message,
        error_type=cut_text(report.error_type, MAX_NAME_LENGTH),
    )
    root_cause = cut_text(report.root_cause, MAX_NAME_LENGTH)
    if report.outcome == "FAILURE":
        _, _, root_cause, fact.rule = _diagnose(fact, root_cause, report.evidences or [])
    event_id = report.event_id or str(uuid4())
    return Entry(fact, event_id, report.intent, received_at, root_cause, details)


def _validate(fields: dict[str, Any]) -> Report:
    try:
        return Report.model_validate(fields)
    except ValidationError as error:
        raise first_error(error, path=slice(3)) from None


def _diagnose(failure: Fact, root_cause: str, evidences: list[Any]) -> Classification:
    """Classify the failure, and give it its bucket, cause and pattern."""
    found = classify(
        error_type=failure.error_type,
        root_cause=root_cause,
        message=failure.error_message,
        trace_errors=[error for step in failure.action_trace[::-1] if (error := step.get("error"))],
        evidence=_evidence_texts(evidences),
    )
    text = failure_text(failure)
    failure.pattern_id = ids.pattern_id(
        failure.project_id, fingerprint(message=text, classification=found)
    )
    failure.error_type = found.error_type
    failure.bucket = str(found.bucket)
    failure.cause = str(cause_named(found.root_cause) or found.root_cause)
    return found


def _evidence_texts(evidences: list[Any]) -> list[str]:
    texts: list[Any] = []
    for evidence in evidences:
        if isinstance(evidence, dict):
            # Sorted, because PostgreSQL does not keep the order of keys for a rebuild to see.
            texts += [evidence[key] for key in sorted(evidence) if key != "kind"]
        else:
            texts.append(evidence)
    return [text for text in texts if isinstance(text, str)][:MAX_EVIDENCE_TEXTS]
