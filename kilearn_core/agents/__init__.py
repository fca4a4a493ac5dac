"""Claude Code and Codex, run unattended: as the agent under test, and as the model."""

from kilearn_core.agents.claude_code import ClaudeCode
from kilearn_core.agents.codex import Codex
from kilearn_core.agents.programs import (
    AgentCall,
    AgentOptions,
    Program,
    ProgramFailed,
    ProviderUnavailable,
)

__all__ = [
    "PROGRAMS",
    "AgentCall",
    "AgentOptions",
    "Program",
    "ProgramFailed",
    "ProviderUnavailable",
    "program_for",
]

PROGRAMS: dict[str, type[Program]] = {"claude-code": ClaudeCode, "codex": Codex}


def program_for(setting: str) -> Program | None:
    """For `claude-code` or `codex`, either of which may be followed by `:MODEL`."""
    name, _colon, model = setting.partition(":")
    return PROGRAMS[name](model) if name in PROGRAMS else None
