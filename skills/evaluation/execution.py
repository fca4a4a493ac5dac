"""Runs the cases of one arm on an agent, within the limits. Knows no database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Self

from django.conf import settings

from kilearn_core import llm
from skills.content.cases import Case
from skills.evaluation.grading import check_answer, judge_answer
from skills.evaluation.results import CaseOutcome
from skills.evaluation.runners import AgentCrashed, Runner, RunnerDown, SkillUnderTest, Task
from skills.vocabulary import Reason

Report = Callable[[int, CaseOutcome], Awaitable[None]]


@dataclass(frozen=True)
class Limits:
    case_seconds: float
    total_seconds: float
    concurrency: int

    @classmethod
    def from_settings(cls) -> Self:
        return cls(
            settings.KILEARN_EVAL_CASE_SECONDS,
            settings.KILEARN_EVAL_TOTAL_SECONDS,
            settings.KILEARN_EVAL_CONCURRENCY,
        )


async def run_arm(
    runner: Runner,
    skill: SkillUnderTest | None,
    cases: Sequence[Case],
    limits: Limits,
    report: Report,
) -> list[CaseOutcome]:
    """Give every case an outcome, and `report` each with its position as soon as it is known."""
    deadline = monotonic() + limits.total_seconds
    slots = asyncio.Semaphore(limits.concurrency)

    async def settle(position: int, case: Case) -> CaseOutcome:
        async with slots:
            started = monotonic()
            outcome = await _run_case(runner, skill, case, limits, deadline)
        outcome = replace(outcome, seconds=monotonic() - started)
        await report(position, outcome)
        return outcome

    return await asyncio.gather(*(settle(*numbered) for numbered in enumerate(cases)))


async def _run_case(
    runner: Runner, skill: SkillUnderTest | None, case: Case, limits: Limits, deadline: float
) -> CaseOutcome:
    out_of_time = CaseOutcome(Reason.TOTAL_LIMIT, f"{limits.total_seconds:g}")
    if (seconds_left := deadline - monotonic()) <= 0:
        return replace(out_of_time, reached=False)
    if case.expectations and not llm.is_configured():
        return CaseOutcome(Reason.NO_JUDGE, reached=False)

    task = Task(case.input, skill, wants_confidence=case.min_confidence is not None)
    try:
        async with asyncio.timeout(min(limits.case_seconds, seconds_left)):
            answer = await runner(task)
    except TimeoutError:
        if seconds_left < limits.case_seconds:
            return out_of_time
        return CaseOutcome(Reason.CASE_LIMIT, f"{limits.case_seconds:g}")
    except RunnerDown as error:
        return CaseOutcome(Reason.RUNNER_DOWN, str(error))
    except AgentCrashed as error:
        return CaseOutcome(Reason.CRASHED, str(error))

    outcome = check_answer(case, answer, had_skill=skill is not None)
    if outcome.passed and case.expectations:
        seconds = min(limits.case_seconds, deadline - monotonic())
        outcome = await judge_answer(case, answer.text, seconds=seconds)
    return replace(outcome, answer=answer.text)
