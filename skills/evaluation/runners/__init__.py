"""The three ways to reach an agent under test. Only the operator's settings choose one."""

from django.conf import settings

from kilearn_core import llm
from skills.evaluation.runners.protocol import (
    AgentCrashed,
    Answer,
    Runner,
    RunnerDown,
    SkillUnderTest,
    Task,
)
from skills.vocabulary import RunnerKind

__all__ = [
    "AgentCrashed",
    "Answer",
    "Runner",
    "RunnerDown",
    "SkillUnderTest",
    "Task",
    "configured_runner",
    "load_runner",
]


def configured_runner() -> RunnerKind | None:
    if settings.KILEARN_AGENT_URL:
        return RunnerKind.URL
    if settings.KILEARN_AGENT_COMMAND:
        return RunnerKind.COMMAND
    return RunnerKind.MODEL if llm.is_configured() else None


def load_runner(kind: RunnerKind) -> Runner:
    """Imports what this kind needs now: not at start-up, and not on a case's clock."""
    match kind:
        case RunnerKind.URL:
            from skills.evaluation.runners.url import ask_url

            return ask_url
        case RunnerKind.COMMAND:
            from skills.evaluation.runners.command import ask_command

            return ask_command
        case RunnerKind.MODEL:
            from skills.evaluation.runners.model import ask_model

            llm.build_model()
            return ask_model
