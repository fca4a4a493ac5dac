"""Stored results of evaluations, finished or not."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet

from approvals.vocabulary import Verdict
from skills.content.cases import Case
from skills.evaluation.results import Comparison, Run, Shift, compare, shift_between
from skills.evaluation.suite import case_key
from skills.models import Version
from skills.models.evaluations import Evaluation
from skills.vocabulary import Arm


@dataclass(frozen=True)
class ArmScore:
    arm: Arm
    passed: int


@dataclass(frozen=True)
class CaseRow:
    position: int
    case: Case
    cells: list[tuple[Arm, Run | None]]
    shift: Shift
    is_held_back: bool

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """What broke comes first, then what was fixed, then what still fails."""
        _arm, outcome = self.cells[0]
        passed = bool(outcome and outcome.passed)
        return self.shift is not Shift.BROKE, self.shift is not Shift.FIXED, passed


class EvaluationReport:
    def __init__(
        self, evaluation: Evaluation, shown_to_model: Container[str] | None = None
    ) -> None:
        """`shown_to_model` holds the keys of the cases that a drafting model saw, if one wrote."""
        self.evaluation = evaluation
        self.shown_to_model = shown_to_model
        self.cases = [Case(**fields) for fields in evaluation.cases]
        self.outcomes: dict[Arm, list[Run | None]] = {
            arm: [None] * len(self.cases) for arm in evaluation.arms
        }
        for result in evaluation.results.all():
            self.outcomes[Arm(result.arm)][result.position] = Run(
                result.reason, result.detail, result.answer, result.seconds, result.reached
            )

    @cached_property
    def scores(self) -> list[ArmScore]:
        return [
            ArmScore(arm, sum(outcome.passed for outcome in outcomes if outcome))
            for arm, outcomes in self.outcomes.items()
        ]

    @cached_property
    def against_live(self) -> Comparison | None:
        return self.against(Arm.LIVE)

    @cached_property
    def against_no_skill(self) -> Comparison | None:
        return self.against(Arm.NO_SKILL)

    def against(self, arm: Arm) -> Comparison | None:
        if arm not in self.outcomes:
            return None
        return compare(self.outcomes[arm], self.outcomes[Arm.SUBJECT])

    @cached_property
    def on_held_back(self) -> Comparison | None:
        """Against the live version, on only the cases that the drafting model never saw."""
        if self.shown_to_model is None or Arm.LIVE not in self.outcomes:
            return None
        live, subject = self.outcomes[Arm.LIVE], self.outcomes[Arm.SUBJECT]
        unseen = [row.position for row in self.rows if row.is_held_back]
        return compare([live[at] for at in unseen], [subject[at] for at in unseen])

    @cached_property
    def rows(self) -> list[CaseRow]:
        """In the suite's order while running, so that nothing moves under the reader."""
        rows = [self._row(position, case) for position, case in enumerate(self.cases)]
        return sorted(rows, key=lambda row: row.rank) if self.evaluation.is_finished else rows

    def _row(self, position: int, case: Case) -> CaseRow:
        cells = [(arm, outcomes[position]) for arm, outcomes in self.outcomes.items()]
        (_arm, subject), *others = cells
        shift = shift_between(others[0][1], subject) if others else Shift.UNKNOWN
        shown = self.shown_to_model
        return CaseRow(
            position, case, cells, shift, shown is not None and case_key(case) not in shown
        )


def latest_score(version: Version) -> float | None:
    return version.evaluations.conclusive().values_list("score", flat=True).first()


def latest_outcomes(version: Version) -> dict[str, Run]:
    """By case key, how the version last did: evaluated itself, or as a candidate's live arm."""
    evaluation = (
        Evaluation.objects.conclusive().filter(Q(version=version) | Q(base=version)).first()
    )
    if evaluation is None:
        return {}
    report = EvaluationReport(evaluation)
    outcomes = report.outcomes[Arm.SUBJECT if evaluation.version_id == version.pk else Arm.LIVE]
    return {
        case_key(case): outcome
        for case, outcome in zip(report.cases, outcomes, strict=True)
        if outcome and outcome.is_telling
    }


def broken_cases(evaluations: QuerySet[Evaluation]) -> list[str]:
    """Name the cases that the candidate broke in some run, and has not passed in a later one."""
    broken: set[str] = set()
    for evaluation in evaluations.exclude(finished_at=None).order_by("pk"):
        for row in EvaluationReport(evaluation).rows:
            _arm, outcome = row.cells[0]
            if outcome and outcome.passed:
                broken.discard(row.case.name)
            elif row.shift is Shift.BROKE and evaluation.verdict == Verdict.REGRESSES:
                broken.add(row.case.name)
    return sorted(broken)
