"""What a coding agent's program is asked, and what its output comes to."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolCall:
    """Tools have Claude Code's names whatever the agent, so that one grader fits all."""

    tool: str
    input: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    failed: bool = False

    @property
    def skill(self) -> str | None:
        """The skill that this call loaded."""
        if self.tool != "Skill" or self.failed:
            return None
        return str(self.input.get("skill", "")).rpartition(":")[2].lstrip("/")
