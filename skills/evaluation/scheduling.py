"""Runs cases in parallel, within the limits on time and cost. Knows no database."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from asgiref.sync import async_to_sync
from django.conf import settings

from skills.content.cases import Case
from skills.evaluation.execution import run_case
from skills.evaluation.results import Run
from skills.evaluation.runners import Runner, SkillUnderTest
from skills.vocabulary import Arm, Reason


@dataclass(frozen=True)
class PlannedRun:
    case: Case
    skill: SkillUnderTest | None
    arm: Arm = Arm.SUBJECT
    position: int = 0
    number: int = 1


RunListener = Callable[[PlannedRun, Run], Awaitable[None]]


def time_limit(case: Case) -> float:
    if case.timeout_seconds is None:
        return float(settings.KILEARN_EVAL_CASE_SECONDS)
    return float(min(case.timeout_seconds, settings.KILEARN_EVAL_MAX_SECONDS))


@dataclass
class Scheduler:
    """The cost ceiling holds for all that one scheduler runs."""

    runner: Runner
    # The skills that a trigger test puts beside the one under test.
    others: Sequence[SkillUnderTest] = ()
    spent: float = 0.0
    max_cost: float = field(default_factory=lambda: settings.KILEARN_EVAL_MAX_COST)

    def run_cases(self, skill: SkillUnderTest | None, cases: Sequence[Case]) -> list[Run]:
        """Run each case once on this content, and store nothing. List a case twice for two runs."""
        return self.run_round([PlannedRun(case, skill) for case in cases])

    def run_in_batches(
        self, planned: Sequence[PlannedRun], before_batch: Callable[[int], None] | None = None
    ) -> list[Run]:
        """As many at a time as may run at once, so that the caller can count them, or stop."""
        size, runs = settings.KILEARN_EVAL_CONCURRENCY, []
        for start in range(0, len(planned), size):
            batch = planned[start : start + size]
            if before_batch:
                before_batch(len(batch))
            runs += self.run_round(batch)
        return runs

    def run_round(
        self, planned: Sequence[PlannedRun], report: RunListener | None = None
    ) -> list[Run]:
        """End every planned run, and `report` each as soon as it has ended."""
        return async_to_sync(self._run_round)(planned, report)

    async def _run_round(
        self, planned: Sequence[PlannedRun], report: RunListener | None
    ) -> list[Run]:
        slots = asyncio.Semaphore(settings.KILEARN_EVAL_CONCURRENCY)
        allowances = _arm_allowances(planned)
        # An arm's clock starts with its first run, so that waiting for other arms costs it nothing.
        arm_started: dict[Arm, float] = {}

        async def run_in_turn(plan: PlannedRun) -> Run:
            async with slots:
                started = monotonic()
                elapsed = started - arm_started.setdefault(plan.arm, started)
                run = await self._run(plan, allowances.get(plan.arm, 0), elapsed)
                self.spent += run.cost or 0
            run = replace(run, seconds=run.seconds or monotonic() - started)
            if report:
                await report(plan, run)
            return run

        # Tests with their own limit go last, or they would use up the others' allowance.
        order = sorted(range(len(planned)), key=lambda at: bool(planned[at].case.timeout_seconds))
        try:
            # After an error the other runs must end here. A loop that closes would also cancel
            # asyncio's own tasks, and then wait for ever for a process that was starting.
            async with asyncio.TaskGroup() as group:
                tasks = {at: group.create_task(run_in_turn(planned[at])) for at in order}
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return [tasks[at].result() for at in range(len(planned))]

    async def _run(self, plan: PlannedRun, allowance: float, elapsed: float) -> Run:
        ceiling = self.max_cost
        if self.spent >= ceiling:
            return Run(Reason.COST_LIMIT, f"{ceiling:g}", reached=False)
        case, limit = plan.case, time_limit(plan.case)
        seconds = limit if case.timeout_seconds else min(limit, allowance - elapsed)
        if seconds <= 0:
            return Run(Reason.TOTAL_LIMIT, f"{allowance:g}", reached=False)
        others = self.others if case.tests_triggering else ()
        run = await run_case(
            self.runner,
            case,
            plan.skill,
            seconds=seconds,
            others=others,
            max_cost=ceiling - self.spent,
        )
        if run.reason == Reason.COST_LIMIT:
            return replace(run, detail=f"{ceiling:g}")
        if run.reason == Reason.CASE_LIMIT and seconds < limit:
            return replace(run, reason=Reason.TOTAL_LIMIT, detail=f"{allowance:g}")
        return run


def _arm_allowances(planned: Sequence[PlannedRun]) -> dict[Arm, float]:
    """Each arm's seconds for its tests with no limit of their own. Two runs of each get twice."""
    shared = [(plan.arm, plan.case.name) for plan in planned if not plan.case.timeout_seconds]
    runs = Counter(arm for arm, _name in shared)
    cases = Counter(arm for arm, _name in set(shared))
    return {arm: settings.KILEARN_EVAL_TOTAL_SECONDS * runs[arm] / cases[arm] for arm in runs}
