"""Stored results of evaluations, finished or not."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import xor
from typing import NamedTuple, get_args

from django.db.models import Prefetch, Q, QuerySet

from approvals.vocabulary import Verdict
from skills.content.cases import Case
from skills.evaluation.results import CaseRuns, Measure, Run
from skills.evaluation.storage import LARGE_FIELDS, as_run
from skills.evaluation.suite import case_key
from skills.evaluation.verdicts import Arms, Comparison, Shift, compare_with_today
from skills.models import Version
from skills.models.evaluations import CaseResult, Evaluation
from skills.vocabulary import Arm

# A candidate that takes this many times the tokens or the cost gets a warning.
COSTLY = 1.5


class ArmScore(NamedTuple):
    arm: Arm
    passed: int
    cases: int


class Spending(NamedTuple):
    """What one run of each case takes, so that repeats do not count against an arm."""

    measure: Measure
    now: float
    before: float | None = None

    @property
    def change(self) -> float | None:
        return self.now / self.before - 1 if self.before else None

    @property
    def percent(self) -> str:
        return "" if self.change is None else f"{self.change:+.0%}".replace("-", "\N{MINUS SIGN}")

    @property
    def is_costly(self) -> bool:
        """Time is left out, since it depends on what else the provider is doing."""
        return self.measure != "seconds" and (self.change or 0) >= COSTLY - 1


@dataclass(frozen=True)
class CaseRow:
    position: int
    case: Case
    # None in an arm that cannot take the case.
    cells: list[tuple[Arm, CaseRuns | None]]
    shift: Shift
    is_held_back: bool

    @property
    def subject(self) -> CaseRuns:
        return self.cells[0][1] or CaseRuns()

    @property
    def was_repeated(self) -> bool:
        return any(runs and len(runs.runs) > 1 for _arm, runs in self.cells)

    @property
    def differing_paths(self) -> set[str]:
        """The files that the first two arms left differently, which often explain the result."""
        shown = [set(runs.typical.changes) for _arm, runs in self.cells[:2] if runs and runs.runs]
        return {change.path for change in reduce(xor, shown)} if shown else set()

    @property
    def rank(self) -> tuple[bool, ...]:
        """What broke comes first, then what was fixed, what is flaky and what still fails."""
        shifts = (Shift.BROKE, Shift.FIXED, Shift.FLAKY)
        return *(self.shift is not shift for shift in shifts), self.subject.passed


def empty_arms(evaluation: Evaluation) -> dict[Arm, dict[int, CaseRuns]]:
    searched = set(evaluation.searched)
    return {
        arm: {
            at: CaseRuns.of(case, was_searched=bool(searched) and case_key(case) in searched)
            for at, case in evaluation.cases_in(arm).items()
        }
        for arm in evaluation.versions
    }


def with_results(evaluations: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
    """Reads what a report needs for all of them at once."""
    results = Prefetch("results", CaseResult.objects.defer(*LARGE_FIELDS), to_attr="brief_results")
    return evaluations.select_related("version", "base").prefetch_related(results)


class EvaluationReport:
    def __init__(
        self, evaluation: Evaluation, shown_to_model: Container[str] | None = None
    ) -> None:
        """`shown_to_model` holds the keys of the cases that a drafting model saw, if one wrote."""
        self.evaluation = evaluation
        self.shown_to_model = shown_to_model
        self.cases = evaluation.suite
        results = getattr(evaluation, "brief_results", evaluation.results.defer(*LARGE_FIELDS))
        self.arms = self._read(results)

    def _read(self, results: Iterable[CaseResult]) -> Arms:
        arms = empty_arms(self.evaluation)
        for result in sorted(results, key=lambda result: result.number):
            arm = arms[Arm(result.arm)]
            if result.position in arm:
                arm[result.position] = arm[result.position].plus([as_run(result)])
        return arms

    @cached_property
    def scores(self) -> list[ArmScore]:
        return [
            ArmScore(arm, sum(runs.passed for runs in cases.values()), len(cases))
            for arm, cases in self.arms.items()
        ]

    @property
    def cases_needed(self) -> int:
        """How many must pass to reach the threshold."""
        total = len(self.cases)
        reaching = (n for n in range(1, total) if n / total >= self.evaluation.threshold)
        return next(reaching, total)

    @cached_property
    def against_today(self) -> Comparison | None:
        return compare_with_today(self.arms)

    @cached_property
    def against_live(self) -> Comparison | None:
        return self.against_today if Arm.LIVE in self.arms else None

    @cached_property
    def against_no_skill(self) -> Comparison | None:
        return Comparison(self.arms, Arm.NO_SKILL) if Arm.NO_SKILL in self.arms else None

    @cached_property
    def on_held_back(self) -> Comparison | None:
        """Against the live version, on only the cases that the drafting model never saw."""
        # After a search, every comparison is already of those cases alone.
        if self.shown_to_model is None or Arm.LIVE not in self.arms or self.evaluation.searched:
            return None
        unseen = {at: runs for at, runs in self.arms[Arm.LIVE].items() if self._is_held_back(at)}
        return Comparison({**self.arms, Arm.LIVE: unseen}, Arm.LIVE)

    @cached_property
    def spending(self) -> list[Spending]:
        """Against what agents have today, over the cases that were measured in both arms."""
        arms = [Arm.SUBJECT, *([self.against_today.against] if self.against_today else [])]
        found = []
        for measure in get_args(Measure):
            rows = [
                [self.arms[arm][at].mean(measure) for arm in arms] for at in self.arms[arms[-1]]
            ]
            if measured := [row for row in rows if None not in row]:
                found.append(Spending(measure, *map(sum, zip(*measured, strict=True))))
        return found

    @cached_property
    def runs(self) -> list[Run]:
        return [run for arm in self.arms.values() for runs in arm.values() for run in runs.runs]

    @property
    def runs_made(self) -> int:
        return sum(run.reached and not run.is_reused for run in self.runs)

    @property
    def runs_reused(self) -> int:
        return sum(run.is_reused for run in self.runs)

    @property
    def cost(self) -> float | None:
        """Of the runs that this evaluation made."""
        costs = [run.cost for run in self.runs if run.cost is not None and not run.is_reused]
        return sum(costs) if costs else None

    @cached_property
    def rows(self) -> list[CaseRow]:
        """In the suite's order while running, so that nothing moves under the reader."""
        rows = [self.row(position) for position in range(len(self.cases))]
        return sorted(rows, key=lambda row: row.rank) if self.evaluation.is_finished else rows

    def row(self, position: int) -> CaseRow:
        if self.against_today:
            shift = self.against_today.shifts.get(position, Shift.UNKNOWN)
        else:
            shift = Shift.FLAKY if self.arms[Arm.SUBJECT][position].is_flaky else Shift.UNKNOWN
        cells = _cells(self.arms, position)
        return CaseRow(position, self.cases[position], cells, shift, self._is_held_back(position))

    def in_full(self, rows: Sequence[CaseRow]) -> list[CaseRow]:
        """The same rows, with each run's calls, changes and grades."""
        arms = self._read(self.evaluation.results.filter(position__in=[r.position for r in rows]))
        return [replace(row, cells=_cells(arms, row.position)) for row in rows]

    def _is_held_back(self, position: int) -> bool:
        shown = self.shown_to_model
        return shown is not None and case_key(self.cases[position]) not in shown


def _cells(arms: Arms, position: int) -> list[tuple[Arm, CaseRuns | None]]:
    return [(arm, cases.get(position)) for arm, cases in arms.items()]


def latest_score(version: Version) -> float | None:
    return version.evaluations.conclusive().values_list("score", flat=True).first()


def latest_runs(version: Version) -> dict[str, Run]:
    """By case key, how the version last did: evaluated itself, or as a candidate's live arm."""
    evaluation = (
        Evaluation.objects.conclusive().filter(Q(version=version) | Q(base=version)).first()
    )
    if evaluation is None:
        return {}
    report = EvaluationReport(evaluation)
    arm = report.arms[Arm.SUBJECT if evaluation.version_id == version.pk else Arm.LIVE]
    return {case_key(report.cases[at]): runs.typical for at, runs in arm.items() if runs.counted}


def broken_cases(evaluations: QuerySet[Evaluation]) -> list[str]:
    """Name the cases that the candidate broke in some evaluation, and has not passed since."""
    if not evaluations.filter(verdict=Verdict.REGRESSES).exists():
        return []  # The usual answer, for which no results need be read.
    broken: set[str] = set()
    for evaluation in with_results(evaluations.exclude(finished_at=None).order_by("pk")):
        for row in EvaluationReport(evaluation).rows:
            if row.shift is Shift.BROKE and evaluation.verdict == Verdict.REGRESSES:
                broken.add(row.case.name)
            elif row.subject.passed and row.subject.counts.passes > 1:
                broken.discard(row.case.name)
    return sorted(broken)
