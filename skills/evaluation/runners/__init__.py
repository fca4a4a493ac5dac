"""The ways to reach an agent under test. Only the operator's settings choose one."""

from functools import partial
from hashlib import sha256

from django.conf import settings

from kilearn_core import llm
from kilearn_core.agents import AgentCall, Program, program_for
from skills.evaluation.runners.protocol import (
    AgentCrashed,
    Answer,
    OutOfMoney,
    OutOfTime,
    RunFailed,
    Runner,
    RunnerDown,
    SkillUnderTest,
    Task,
)
from skills.evaluation.sandbox import sandbox_problem
from skills.vocabulary import RunnerKind

__all__ = [
    "AgentCall",
    "AgentCrashed",
    "Answer",
    "OutOfMoney",
    "OutOfTime",
    "RunFailed",
    "Runner",
    "RunnerDown",
    "SkillUnderTest",
    "Task",
    "agent_identity",
    "configured_runner",
    "load_runner",
    "missing_sandbox",
]


def configured_runner() -> RunnerKind | None:
    if settings.KILEARN_AGENT_URL:
        return RunnerKind.URL
    if settings.KILEARN_AGENT_COMMAND:
        return RunnerKind.COMMAND
    if settings.KILEARN_AGENT:
        return RunnerKind(_program().command)
    return RunnerKind.MODEL if llm.is_configured() else None


def missing_sandbox() -> str:
    """What to install, if tests would run on this machine with no sandbox. Otherwise ""."""
    kind = configured_runner()
    return sandbox_problem() if kind and kind.has_workspace else ""


def _program() -> Program:
    program = program_for(settings.KILEARN_AGENT)
    assert program  # noqa: S101 - The setting was validated at start-up.
    return program


def agent_identity() -> str:
    """Changes when another agent would run the tests, so that earlier runs are not reused."""
    parts: list[object] = []
    match kind := configured_runner():
        case RunnerKind.URL:
            parts = [settings.KILEARN_AGENT_URL, settings.KILEARN_AGENT_KEY]
        case RunnerKind.COMMAND:
            from skills.evaluation.runners.command import command_identity

            parts = command_identity()
        case RunnerKind.CLAUDE_CODE | RunnerKind.CODEX:
            from skills.evaluation.runners.program import program_identity

            parts = program_identity(_program())
        case RunnerKind.MODEL:
            parts = [settings.KILEARN_MODEL, settings.KILEARN_MODEL_URL]
    return sha256(repr([kind, *parts]).encode()).hexdigest()[:32]


def load_runner(kind: RunnerKind) -> Runner:
    """Imports what this kind needs now: not at start-up, and not on a case's clock."""
    match kind:
        case RunnerKind.URL:
            from skills.evaluation.runners.url import ask_url

            return ask_url
        case RunnerKind.COMMAND:
            from skills.evaluation.runners.command import ask_command

            return ask_command
        case RunnerKind.CLAUDE_CODE | RunnerKind.CODEX:
            from skills.evaluation.runners.program import ask_program

            return partial(ask_program, _program())
        case RunnerKind.MODEL:
            from skills.evaluation.runners.model import ask_model

            llm.preload()
            return ask_model
