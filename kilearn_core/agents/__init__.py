"""Claude Code and Codex, run unattended: as the agent under test, and as the model."""

from kilearn_core.agents.programs import ToolCall

__all__ = ["ToolCall"]
