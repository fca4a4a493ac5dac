"""Turns a report, as it was sent, into a `CheckedEvent`."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any
from uuid import uuid4

from pydantic import ValidationError
from pydantic_core import to_json

from kilearn_core.errors import Invalid, first_error
from learning.classification import (
    RULES_VERSION,
    Bucket,
    cause_named,
    classify,
    fingerprint,
)
from learning.diagnostics import CallContext
from learning.models import Event, Pattern, Severity, ids
from learning.models.events import EXPIRED, REPORTED_COLUMNS
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.reports.cleaning import clean_report, cut_text
from learning.reports.schema import UNMANAGED, ExpiredFailure, Report, TraceStep
from learning.reports.times import sql_time

EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
MAX_EVIDENCE_TEXTS = 20

EventKey = tuple[str, int]

_REPORTED_COLUMNS = frozenset(REPORTED_COLUMNS)
_SEVERITIES = {severity.name: severity.value for severity in Severity}


@dataclass(slots=True, kw_only=True)
class CheckedEvent:
    """An event in memory, ready to store and to count. An `Event` instance costs too much.

    A field that is named after a column of `Event` is written to that column, and read back for a
    recount. So a new column needs only its field here, and its value in `read_report`.
    """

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
    key_id: int | None = None
    rule: str = ""
    repository: str = ""
    branch: str = ""
    fingerprint: str = ""
    # These three come from the event's pattern.
    bucket: str = ""
    cause: str = ""
    is_assigned: bool = False
    # No statistic uses these, so a recount leaves them unread.
    event_id: str = field(default="", metadata={"counted": False})
    call_id: str = field(default="", metadata={"counted": False})
    intent: str = field(default="", metadata={"counted": False})
    root_cause: str = field(default="", metadata={"counted": False})
    rules_version: int = field(default=RULES_VERSION, metadata={"counted": False})
    received_at: datetime = field(default=EARLIEST, metadata={"counted": False})
    details: dict[str, Any] = field(default_factory=dict, metadata={"counted": False})

    @property
    def key(self) -> EventKey:
        """What makes two reports the same event."""
        return self.event_id, self.project_id

    def row(self) -> list[Any]:
        """The values of COLUMNS, as plain SQL takes them."""
        values = list(_read_columns(self))
        for index, encode in _ENCODED_COLUMNS:
            values[index] = encode(values[index])
        return values


def _sql_json(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()


_COLUMN_TYPES = {column.attname: column.get_internal_type() for column in Event._meta.fields}
_ENCODERS: dict[str, Callable[[Any], str]] = {"DateTimeField": sql_time, "JSONField": _sql_json}

COLUMNS = [each.name for each in fields(CheckedEvent) if each.name in _COLUMN_TYPES]
COUNTED_COLUMNS = [
    each.name
    for each in fields(CheckedEvent)
    if each.name in COLUMNS and each.metadata.get("counted", True)
]
_read_columns = attrgetter(*COLUMNS)
_ENCODED_COLUMNS = [
    (index, encode)
    for index, name in enumerate(COLUMNS)
    if (encode := _ENCODERS.get(_COLUMN_TYPES[name]))
]


def read_report(
    sent: object, *, project_id: int, received_at: datetime, key_id: int | None = None
) -> CheckedEvent:
    """Raises `Invalid`, naming the first field that is wrong."""
    if not isinstance(sent, dict):
        raise Invalid("An event is a JSON object.", field="event")
    cleaned = clean_report(sent)
    report = _validate(cleaned)
    details = {name: value for name, value in cleaned.items() if name not in _REPORTED_COLUMNS}
    for name, moment in (("ts_start", report.ts_start), ("ts_end", report.ts_end)):
        if moment:
            details[name] = moment.isoformat()
    # A clock that runs ahead must not hold a breaker open, or keep its evidence fresh.
    ended = min(max(report.ts_end or report.ts_start or received_at, EARLIEST), received_at)
    skill, fix_for = report.skill, report.fix_for
    event = CheckedEvent(
        project_id=project_id,
        key_id=key_id,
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
        root_cause=cut_text(report.root_cause, MAX_NAME_LENGTH),
        event_id=report.event_id or str(uuid4()),
        call_id=report.call_id,
        repository=report.repository,
        branch=report.branch,
        intent=report.intent,
        received_at=received_at,
        details=details,
    )
    if report.outcome == "FAILURE" and details.get(EXPIRED):
        _restore_failure(event)
    elif report.outcome == "FAILURE":
        _classify_failure(event, report.evidences or [])
    return event


def failure_text(failure: CheckedEvent) -> str:
    """What a pattern is made from: the error message, or else the trace's last error."""
    errors = (step.get("error") for step in reversed(failure.action_trace))
    return failure.error_message or next(filter(None, errors), "")


def call_of(event: CheckedEvent) -> CallContext:
    return CallContext.from_details(event.details.get("call"))


def outcome_of_step(step: TraceStep, *, is_last: bool, event_outcome: str) -> str:
    """With no outcome, a step that has an error failed, and the last step has the event's."""
    implied = "FAILURE" if step.get("error") else event_outcome if is_last else "UNKNOWN"
    return step.get("outcome") or implied


def _validate(cleaned: dict[str, Any]) -> Report:
    try:
        return Report.model_validate(cleaned)
    except ValidationError as error:
        raise first_error(error, path=slice(3)) from None


def _classify_failure(failure: CheckedEvent, evidences: list[Any]) -> None:
    """Give the failure its bucket, cause and pattern."""
    call = call_of(failure)
    found = classify(
        error_type=failure.error_type,
        root_cause=failure.root_cause,
        message=failure.error_message,
        trace_errors=[error for step in failure.action_trace[::-1] if (error := step.get("error"))],
        evidence=_evidence_texts(evidences),
        call=call,
    )
    text = failure_text(failure)
    failure.fingerprint = fingerprint(message=text, classification=found, call=call)
    failure.pattern_id = ids.pattern_id(failure.project_id, failure.fingerprint)
    failure.error_type, failure.root_cause = found.error_type, found.root_cause
    failure.rule = found.rule
    failure.bucket = str(found.bucket)
    failure.cause = str(cause_named(found.root_cause) or found.root_cause)


def summarise_failure(failure: Event, pattern: Pattern) -> ExpiredFailure:
    """Of an event that today's rules have classified."""
    report = failure.as_report()
    read = read_report(report, project_id=failure.project_id, received_at=failure.received_at)
    return ExpiredFailure(
        fingerprint=read.fingerprint,
        bucket=Bucket(read.bucket),
        error_type=failure.error_type,
        root_cause=failure.root_cause,
        rule=failure.rule,
        title=pattern.title,
        message_fingerprint=pattern.message_fingerprint,
    )


def _restore_failure(failure: CheckedEvent) -> None:
    try:
        kept = ExpiredFailure.model_validate(failure.details[EXPIRED])
    except ValidationError as error:
        raise first_error(error, under=EXPIRED) from None
    failure.pattern_id = ids.pattern_id(failure.project_id, kept.fingerprint)
    failure.error_type, failure.root_cause, failure.rule = (
        kept.error_type,
        kept.root_cause,
        kept.rule,
    )
    failure.bucket = str(kept.bucket)
    failure.cause = str(cause_named(kept.root_cause) or kept.root_cause)


def _evidence_texts(evidences: list[Any]) -> list[str]:
    texts: list[Any] = []
    for evidence in evidences:
        if isinstance(evidence, dict):
            # Sorted, because PostgreSQL does not keep the order of keys for a rebuild to see.
            texts += [evidence[key] for key in sorted(evidence) if key != "kind"]
        else:
            texts.append(evidence)
    return [text for text in texts if isinstance(text, str)][:MAX_EVIDENCE_TEXTS]
