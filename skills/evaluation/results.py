"""How a run ended, and what the runs of one case add up to. No database, clock or settings."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal, Self

from skills.content.cases import Case
from skills.evaluation.sequential import PassCount
from skills.vocabulary import CaseStatus, Reason

Measure = Literal["tokens", "seconds", "cost"]

STATUS_OF: dict[str, CaseStatus] = {
    "": CaseStatus.PASSED,
    Reason.MISSING_TEXT: CaseStatus.FAILED,
    Reason.LOW_CONFIDENCE: CaseStatus.FAILED,
    Reason.NO_CONFIDENCE: CaseStatus.FAILED,
    Reason.WRONG_MODE: CaseStatus.FAILED,
    Reason.UNMET: CaseStatus.FAILED,
    Reason.GRADER: CaseStatus.FAILED,
    Reason.SETUP_FAILED: CaseStatus.ERROR,
    Reason.UNSUPPORTED: CaseStatus.ERROR,
    Reason.CASE_LIMIT: CaseStatus.TIMEOUT,
    Reason.TOTAL_LIMIT: CaseStatus.TIMEOUT,
    Reason.COST_LIMIT: CaseStatus.NOT_RUN,
    Reason.CRASHED: CaseStatus.ERROR,
    Reason.RUNNER_DOWN: CaseStatus.ERROR,
    Reason.NO_JUDGE: CaseStatus.ERROR,
    Reason.JUDGE_FAILED: CaseStatus.ERROR,
}
NOT_THE_SKILLS_FAULT = frozenset(
    {
        Reason.RUNNER_DOWN,
        Reason.NO_JUDGE,
        Reason.JUDGE_FAILED,
        Reason.SETUP_FAILED,
        Reason.UNSUPPORTED,
    }
)


@dataclass(frozen=True)
class RunCall:
    tool: str
    input: str = ""
    output: str = ""
    failed: bool = False

    @property
    def summary(self) -> str:
        """The input's values without their names, which say the most in one line."""
        with suppress(ValueError, AttributeError):
            return " ".join(map(str, json.loads(self.input).values()))
        return self.input


@dataclass(frozen=True)
class FileDiff:
    path: str
    kind: Literal["added", "changed", "deleted"]
    diff: str = ""  # Unified, and empty for a binary file.


@dataclass(frozen=True)
class Grade:
    name: str
    passed: bool
    reason: str = ""
    scored: bool = True


@dataclass(frozen=True)
class Run:
    """One try of one case in one arm. With no reason, it passed."""

    reason: str = ""
    detail: str = ""
    answer: str = ""
    seconds: float = 0.0
    reached: bool = True
    calls: Sequence[RunCall] = ()
    changes: Sequence[FileDiff] = ()
    grades: Sequence[Grade] = ()
    # None where the agent does not say. The cost is in US dollars.
    tokens: int | None = None
    cost: float | None = None
    is_reused: bool = False

    @property
    def status(self) -> CaseStatus:
        return STATUS_OF[self.reason] if self.reached else CaseStatus.NOT_RUN

    @property
    def passed(self) -> bool:
        return self.status == CaseStatus.PASSED

    @property
    def was_answered(self) -> bool:
        return self.status in (CaseStatus.PASSED, CaseStatus.FAILED)

    @property
    def had_fair_try(self) -> bool:
        """Whether it says something about the skill, and can be set against another arm's."""
        is_cut_off = self.reason in (Reason.TOTAL_LIMIT, Reason.COST_LIMIT)
        return not is_cut_off and self.reason not in NOT_THE_SKILLS_FAULT

    @property
    def explanation(self) -> str:
        return str(Reason(self.reason).label) % {"detail": self.detail} if self.reason else ""


@dataclass(frozen=True)
class CaseRuns:
    """All the runs of one case in one arm, in order."""

    runs: Sequence[Run] = ()
    # A test that asks for several runs must pass each of them.
    must_pass: int = 0
    # Whether a search chose the candidate by its runs of this case.
    was_searched: bool = False

    @classmethod
    def of(cls, case: Case, runs: Sequence[Run] = (), *, was_searched: bool = False) -> Self:
        asked = case.runs or 1
        return cls(runs, asked if asked > 1 and case.should_trigger is None else 0, was_searched)

    def plus(self, runs: Sequence[Run]) -> Self:
        return replace(self, runs=[*self.runs, *runs])

    @cached_property
    def current(self) -> Sequence[Run]:
        """Reused runs stand in only until this evaluation makes its own."""
        return [run for run in self.runs if not run.is_reused] or self.runs

    @cached_property
    def counted(self) -> list[Run]:
        return [run for run in self.current if run.had_fair_try]

    @cached_property
    def counts(self) -> PassCount:
        return PassCount(sum(run.passed for run in self.counted), len(self.counted))

    @property
    def rate(self) -> float:
        return self.counts.passes / (self.counts.runs or 1)

    @property
    def passed(self) -> bool:
        """In most of its runs."""
        return self.rate > 0.5 and all(run.passed for run in self.current[: self.must_pass])

    @property
    def is_flaky(self) -> bool:
        return 0 < self.rate < 1

    @property
    def is_reused(self) -> bool:
        return any(run.is_reused for run in self.current)

    @property
    def is_unavailable(self) -> bool:
        """Whether its last two runs told nothing, so that another is not worth asking for."""
        return not any(run.had_fair_try for run in self.current[-2:])

    @cached_property
    def typical(self) -> Run:
        """The first run that shows why the case passed or did not."""
        alike = (run for run in (*self.counted, *self.current) if run.passed == self.passed)
        return next(alike)

    def mean(self, measure: Measure) -> float | None:
        values = [getattr(run, measure) for run in self.counted]
        return None if not values or None in values else fmean(values)
