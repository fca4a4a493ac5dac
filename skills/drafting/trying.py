"""Drafted tests are run with the skill and without it, to see whether they can show anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from skills.content.cases import Case
from skills.content.diff_summary import summarise_diff
from skills.evaluation.results import Run
from skills.evaluation.runners import SkillUnderTest, missing_sandbox
from skills.evaluation.running import make_scheduler, require_runner, under_test
from skills.evaluation.scheduling import PlannedRun
from skills.evaluation.storage import as_stored
from skills.models import Version
from skills.vocabulary import Arm, CaseMark, Reason


@dataclass(frozen=True)
class Tried:
    mark: str
    # The failed run's, to be translated when shown.
    reason: str = ""
    detail: str = ""

    def __str__(self) -> str:
        return f"{CaseMark(self.mark).label} {Run(self.reason, self.detail).explanation}".strip()


def must_hold_test(case: Case, version: Version) -> bool:
    """The gate's rule for machine-written text: a person reads what the sandbox cannot confine."""
    if not require_runner().uses_tools:
        return False
    added = summarise_diff(before={}, after={}, cases_before=version.cases, cases_after=[case])
    unconfined = added.without_sandboxed()
    return bool(missing_sandbox() or unconfined.scripts or unconfined.findings)


def try_tests(version: Version, cases: Sequence[Case]) -> dict[str, Tried | None]:
    """By name. None for a test that this agent turns out not to support."""
    skill = under_test(version, version.number or 0)
    planned = [_plan(case, skill) for case in cases]
    scheduler = make_scheduler(version.name, cases, project_id=None)
    runs = iter(scheduler.run_in_batches([plan for plans in planned for plan in plans]))
    return {plans[0].case.name: _mark(*(next(runs) for _each in plans)) for plans in planned}


def _plan(case: Case, skill: SkillUnderTest) -> list[PlannedRun]:
    with_skill = PlannedRun(case, skill)
    return [with_skill] if case.needs_skill else [with_skill, PlannedRun(case, None, Arm.NO_SKILL)]


def _mark(with_skill: Run, without: Run | None = None) -> Tried | None:
    if with_skill.reason == Reason.UNSUPPORTED:
        return None
    if without and without.passed:
        return Tried(CaseMark.SHOWS_NOTHING)
    for run in filter(None, [with_skill, without]):
        if not run.had_fair_try:
            return Tried(CaseMark.NOT_TRIED, run.reason, as_stored(run).detail)
    if not with_skill.passed:
        return Tried(CaseMark.FAILS, with_skill.reason, as_stored(with_skill).detail)
    return Tried(CaseMark.NEEDS_SKILL if without else CaseMark.PASSES)
