"""Tool and agent spans, as reports."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from kilearn.text import parse_object
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.otlp.outcomes import STATUS_OK, error_of, is_unfinished
from learning.otlp.spans import TraceSpan

MAX_ANCESTORS = 100
MAX_ENV_CHARS = 1000
MCP_TAGS = {True: "mcp-server", False: "mcp-client"}  # By whether the span is a server's.

_AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "gen_ai.agent.id")
_ENV = {"service": "service.name", "app_version": "service.version", "host": "host.name"}
_OWN_FIELDS = ("signature_key", "intent_class", "severity", "confidence", "fix")


def reports_from(spans: Sequence[TraceSpan]) -> Iterator[dict[str, Any]]:
    by_id = {(span.trace_id, span.span_id): span for span in spans}
    counted = [(span, list(_ancestors(span, by_id))) for span in spans if span.kind]
    paused = {
        (each.trace_id, each.span_id)
        for span, ancestors in counted
        if is_unfinished(span)
        for each in (span, *ancestors)
    }
    for span, ancestors in counted:
        is_paused = (span.trace_id, span.span_id) in paused
        # A call that waits has not run. If it is approved, it gets another span.
        if not (span.kind == "tool" and is_unfinished(span)) and not _is_part(span, ancestors):
            yield _report(span, _agent_of([span, *ancestors])[:MAX_NAME_LENGTH], is_paused)


def _ancestors(span: TraceSpan, by_id: Mapping[tuple[str, str], TraceSpan]) -> Iterator[TraceSpan]:
    """Those in this export, nearest first. A parent often comes in a later one."""
    for _ in range(MAX_ANCESTORS):
        if (parent := by_id.get((span.trace_id, span.parent_id))) is None:
            return
        yield (span := parent)


def _is_part(span: TraceSpan, ancestors: Sequence[TraceSpan]) -> bool:
    """Whether it is only a step of a call or a run that has a span of its own."""
    outer = next((each.kind for each in ancestors if each.kind), None)
    if span.kind == "tool":
        return outer == "tool" and bool(span.text("mcp.method.name"))
    if span.text("traceloop.span.kind") == "workflow" and span.parent_id:
        return True
    # OpenInference takes LangGraph's node `agent`, which is one turn of the model, for an agent.
    is_node = (parse_object(span.text("metadata")) or {}).get("langgraph_node") == span.name
    return is_node and (outer == "agent" or error_of(span) is None)


def _agent_of(lineage: Sequence[TraceSpan]) -> str:
    names = (span.text(*_AGENT_NAMES) for span in lineage)
    return next(
        filter(None, names), str(lineage[0].resource.get("service.name") or "unknown_service")
    )


def _report(span: TraceSpan, agent: str, is_paused: bool) -> dict[str, Any]:
    error = None if is_unfinished(span) else error_of(span)
    # An unset status says that nothing was raised, which is too little to credit a skill.
    has_no_outcome = span.status != STATUS_OK and span.text("kilearn.skill.name")
    no_failure = "UNKNOWN" if span.kind == "agent" and (is_paused or has_no_outcome) else "SUCCESS"
    outcome = span.text("kilearn.outcome") or (no_failure if error is None else "FAILURE")
    layer = [MCP_TAGS[span.is_server]] if span.text("mcp.method.name") else []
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
        "env": _env_of(span),
        "tags": ["otlp", span.kind, *layer],
        **(_tool_fields(span, outcome) if span.kind == "tool" else _agent_fields(span, agent)),
        **({} if error is None else _error_fields(span, error)),
    }
    own = {name: span.attributes.get(f"kilearn.{name}") for name in _OWN_FIELDS}
    return report | {name: value for name, value in own.items() if value is not None}


def _env_of(span: TraceSpan) -> dict[str, Any]:
    """Without long values: sent once, they would be cleaned and stored for every span."""
    values = {name: span.resource.get(key) for name, key in _ENV.items()}
    return {name: it for name, it in values.items() if it and len(str(it)) <= MAX_ENV_CHARS}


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
    return {
        "intent_class": tool,
        "signature_key": f"tool:{tool}",
        "call_id": span.text("gen_ai.tool.call.id", "tool.id")[:MAX_NAME_LENGTH],
        "action_trace": [step],
    }


def _agent_fields(span: TraceSpan, agent: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"intent_class": "invoke_agent", "signature_key": f"agent:{agent}"}
    if skill := span.text("kilearn.skill.name"):
        fields["skill"] = {"name": skill, "version": span.attributes.get("kilearn.skill.version")}
    return fields


def _error_fields(span: TraceSpan, message: str) -> dict[str, Any]:
    exception = span.exception
    stacktrace = exception.get("exception.stacktrace")
    return {
        "error_type": span.text("error.type") or str(exception.get("exception.type") or ""),
        "error_message": message,
        "stacktrace": stacktrace,
    }


def _time(nanoseconds: int) -> datetime | None:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else None
