"""Spans in the GenAI and OpenInference conventions, as reports."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from learning.models.vocabulary import MAX_NAME_LENGTH

STATUS_OK, STATUS_ERROR = 1, 2
MAX_ANCESTORS = 100

_KINDS = {"execute_tool": "tool", "invoke_agent": "agent", "TOOL": "tool", "AGENT": "agent"}
_AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "gen_ai.agent.id")
_ENV = {"service": "service.name", "app_version": "service.version", "host": "host.name"}
_OWN_FIELDS = ("signature_key", "intent_class", "severity", "confidence", "fix")

Attributes = Mapping[str, Any]


class TraceSpan(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    started_ns: int
    ended_ns: int
    status: int
    status_message: str
    attributes: Attributes
    exception: Attributes
    resource: Attributes

    @property
    def kind(self) -> str | None:
        """Either tool or agent, or None for a span that is no outcome, such as a model call."""
        named = (self.text("gen_ai.operation.name"), self.text("openinference.span.kind").upper())
        return _KINDS.get(named[0]) or _KINDS.get(named[1])

    def text(self, *names: str) -> str:
        """The first of these attributes that is set."""
        return next((str(self.attributes[n]) for n in names if self.attributes.get(n)), "")


def reports_from(spans: Sequence[TraceSpan]) -> Iterator[dict[str, Any]]:
    by_id = {(span.trace_id, span.span_id): span for span in spans}
    for span in spans:
        if span.kind:
            yield _report(span, _agent_of(span, by_id)[:MAX_NAME_LENGTH])


def _agent_of(span: TraceSpan, by_id: Mapping[tuple[str, str], TraceSpan]) -> str:
    """The nearest agent that this export names. A parent often comes in a later one."""
    ancestor: TraceSpan | None = span
    for _ in range(MAX_ANCESTORS):
        if ancestor is None:
            break
        if name := ancestor.text(*_AGENT_NAMES):
            return name
        ancestor = by_id.get((span.trace_id, ancestor.parent_id))
    return str(span.resource.get("service.name") or "unknown_service")


def _report(span: TraceSpan, agent: str) -> dict[str, Any]:
    has_failed = span.status == STATUS_ERROR or (
        span.status != STATUS_OK and bool(span.exception or span.text("error.type"))
    )
    outcome = span.text("kilearn.outcome") or ("FAILURE" if has_failed else "SUCCESS")
    task = span.text("gen_ai.conversation.id", "session.id") or span.trace_id
    report: dict[str, Any] = {
        # Exporters retry, and the same ids make the same event.
        "event_id": span.trace_id and span.span_id and f"{span.trace_id}-{span.span_id}",
        "task_id": task[:MAX_NAME_LENGTH],
        "agent": agent,
        "intent": span.name,
        "outcome": outcome,
        "ts_start": _time(span.started_ns),
        "ts_end": _time(span.ended_ns),
        "env": {name: span.resource[key] for name, key in _ENV.items() if span.resource.get(key)},
        "tags": ["otlp", span.kind],
        **(_tool_fields(span, outcome) if span.kind == "tool" else _agent_fields(span, agent)),
        **(_error_fields(span) if has_failed else {}),
    }
    own = {name: span.attributes.get(f"kilearn.{name}") for name in _OWN_FIELDS}
    return report | {name: value for name, value in own.items() if value is not None}


def _tool_fields(span: TraceSpan, outcome: str) -> dict[str, Any]:
    tool = span.text("gen_ai.tool.name", "tool.name") or span.name.removeprefix("execute_tool ")
    tool = tool[:MAX_NAME_LENGTH] or "tool"
    step = {
        "action": tool,
        "outcome": outcome,
        "latency_ms": max(span.ended_ns - span.started_ns, 0) // 10**6,
        # Not evidence: a search for "connection refused" is no network failure.
        "input": span.text("gen_ai.tool.call.arguments", "input.value"),
    }
    return {"intent_class": tool, "signature_key": f"tool:{tool}", "action_trace": [step]}


def _agent_fields(span: TraceSpan, agent: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"intent_class": "invoke_agent", "signature_key": f"agent:{agent}"}
    if skill := span.text("kilearn.skill.name"):
        fields["skill"] = {"name": skill, "version": span.attributes.get("kilearn.skill.version")}
    return fields


def _error_fields(span: TraceSpan) -> dict[str, Any]:
    exception = span.exception
    stacktrace = exception.get("exception.stacktrace")
    return {
        "error_type": span.text("error.type") or str(exception.get("exception.type") or ""),
        "error_message": str(exception.get("exception.message") or span.status_message),
        "stacktrace": stacktrace,
    }


def _time(nanoseconds: int) -> datetime | None:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else None
