"""A span, in the GenAI or the OpenInference conventions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_KINDS = {"execute_tool": "tool", "invoke_agent": "agent", "TOOL": "tool", "AGENT": "agent"}

Attributes = Mapping[str, Any]


class TraceSpan(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    is_server: bool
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
        inferred = self.text("openinference.span.kind")[:10].upper()  # Asked by every child, too.
        return _KINDS.get(self.text("gen_ai.operation.name")) or _KINDS.get(inferred)

    def text(self, *names: str) -> str:
        """The first of these attributes that is set."""
        return next((str(self.attributes[n]) for n in names if self.attributes.get(n)), "")
