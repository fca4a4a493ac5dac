"""Runs the cases of one arm on an agent, within the limits. Knows no database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Self

from django.conf import settings

from skills.content.cases import Case
from skills.evaluation.execution import run_case
from skills.evaluation.results import Run
from skills.evaluation.runners import Runner, SkillUnderTest
from skills.vocabulary import Reason

Report = Callable[[int, Run], Awaitable[None]]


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
) -> list[Run]:
    """Give every case an outcome, and `report` each with its position as soon as it is known."""
    deadline = monotonic() + limits.total_seconds
    slots = asyncio.Semaphore(limits.concurrency)

    async def settle(position: int, case: Case) -> Run:
        async with slots:
            started = monotonic()
            outcome = await _run_in_time(runner, skill, case, limits, deadline)
        outcome = replace(outcome, seconds=monotonic() - started)
        await report(position, outcome)
        return outcome

    return await asyncio.gather(*(settle(*numbered) for numbered in enumerate(cases)))


async def _run_in_time(
    runner: Runner, skill: SkillUnderTest | None, case: Case, limits: Limits, deadline: float
) -> Run:
    out_of_time = Run(Reason.TOTAL_LIMIT, f"{limits.total_seconds:g}")
    if (seconds_left := deadline - monotonic()) <= 0:
        return replace(out_of_time, reached=False)
    run = await run_case(runner, case, skill, seconds=min(limits.case_seconds, seconds_left))
    is_cut_off = run.reason == Reason.CASE_LIMIT and seconds_left < limits.case_seconds
    return out_of_time if is_cut_off else run
