"""What the arms add up to: which cases to repeat, and the verdict. Pure."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from approvals.vocabulary import Verdict
from skills.evaluation import sequential
from skills.evaluation.results import NOT_THE_SKILLS_FAULT, CaseRuns, Run
from skills.vocabulary import Arm, CaseStatus, EvaluationStatus, Obstacle, Reason

# For each arm, the runs of each case by its position. An arm lacks the cases that it cannot take.
Arms = Mapping[Arm, Mapping[int, CaseRuns]]

# With fewer cases, even "no difference" may be chance.
ENOUGH_CASES = 5


class Shift(StrEnum):
    FIXED = "fixed"
    BROKE = "broke"
    FLAKY = "flaky"
    SAME = "same"
    SEARCHED = "searched"
    UNKNOWN = "unknown"


class Repeat(NamedTuple):
    arm: Arm
    position: int
    runs: int


class Comparison:
    """The candidate against another arm, case by case.

    A case that a search worked on can show a loss, but never a gain.
    """

    def __init__(self, arms: Arms, against: Arm) -> None:
        self.against = against
        self._pairs = {at: (runs, arms[Arm.SUBJECT][at]) for at, runs in arms[against].items()}
        pass_counts = {
            at: (before.counts, after.counts)
            for at, (before, after) in self._pairs.items()
            if before.counts.runs and after.counts.runs
        }
        self._gain = {
            at: sequential.bayes_factor(new, old)
            for at, (old, new) in pass_counts.items()
            if not arms[Arm.SUBJECT][at].was_searched
        }
        self._loss = {
            at: sequential.bayes_factor(old, new) for at, (old, new) in pass_counts.items()
        }
        follows_search = any(runs.was_searched for runs in arms[Arm.SUBJECT].values())
        needed = sequential.SETTLED_AFTER_SEARCH if follows_search else sequential.SETTLED
        self.helps = sequential.is_settled(list(self._gain.values()), needed)
        self.regresses = sequential.is_settled(list(self._loss.values()))
        self.shifts = {at: self._shift(at) for at in self._pairs}
        counts = Counter(self.shifts.values())
        self.fixed, self.broke = counts[Shift.FIXED], counts[Shift.BROKE]
        self.flaky, self.same = counts[Shift.FLAKY], counts[Shift.SAME]
        self.unknown = counts[Shift.UNKNOWN]

    @property
    def compared(self) -> int:
        return len(self._gain)

    @property
    def is_too_few(self) -> bool:
        """Whether a difference may be chance, or so few cases ran that none could have shown."""
        if self.fixed or self.broke:
            return bool((self.fixed and not self.helps) or (self.broke and not self.regresses))
        return self.compared < ENOUGH_CASES

    def repeats(self) -> Iterator[Repeat]:
        """The runs that would settle the cases on which the arms differ."""
        for at in self._loss:
            before, after = self._pairs[at]
            if before.rate == after.rate or (after.was_searched and after.rate > before.rate):
                continue
            if before.is_reused:
                # A reused run is no evidence, so new ones replace it. Two check a suspected
                # regression, so that one unlucky run does not hide it.
                old, new = (2 if after.rate < before.rate else 1), 0
            elif after.rate > before.rate:
                new, old = (
                    (0, 0) if self.helps else sequential.next_runs(after.counts, before.counts)
                )
            elif not self.regresses:
                old, new = sequential.next_runs(before.counts, after.counts)
            else:
                continue
            wanted = [Repeat(Arm.SUBJECT, at, new), Repeat(self.against, at, old)]
            yield from (repeat for repeat in wanted if repeat.runs)

    @property
    def may_regress(self) -> bool:
        """Whether the candidate is behind on a case that still needs repeats."""
        pairs = (self._pairs[repeat.position] for repeat in self.repeats())
        return any(after.rate < before.rate for before, after in pairs)

    def _shift(self, at: int) -> Shift:
        if at not in self._loss:
            return Shift.UNKNOWN
        is_flaky = any(runs.is_flaky for runs in self._pairs[at])
        if self._loss[at] >= sequential.DIFFERS and (self.regresses or not is_flaky):
            return Shift.BROKE
        if at not in self._gain:
            return Shift.SEARCHED
        if self._gain[at] >= sequential.DIFFERS and (self.helps or not is_flaky):
            return Shift.FIXED
        return Shift.FLAKY if is_flaky else Shift.SAME


def compare_with_today(arms: Arms) -> Comparison | None:
    """A new skill is measured against having none, since that is what agents have today."""
    return next((Comparison(arms, arm) for arm in (Arm.LIVE, Arm.NO_SKILL) if arm in arms), None)


def next_round(arms: Arms) -> list[Repeat]:
    """The runs to add. The evaluation is over when there are none."""
    comparison = compare_with_today(arms)
    if comparison is None or _always_crashed(arms):
        return []
    repeats = list(comparison.repeats())
    stuck = {at for arm, at, _runs in repeats if arms[arm][at].is_unavailable}
    return [repeat for repeat in repeats if repeat.position not in stuck]


@dataclass(frozen=True)
class Conclusion:
    status: EvaluationStatus
    verdict: Verdict
    score: float | None = None
    obstacle: str = ""
    # Whether the change may go live with no person looking.
    is_sound: bool = False


def obstructed(obstacle: Obstacle) -> Conclusion:
    verdict = Verdict.UNTESTED if obstacle == Obstacle.NO_CASES else Verdict.INCONCLUSIVE
    return Conclusion(EvaluationStatus.INCONCLUSIVE, verdict, obstacle=obstacle)


def conclude(arms: Arms, threshold: float) -> Conclusion:
    subject = arms[Arm.SUBJECT].values()
    if not subject:
        return obstructed(Obstacle.NO_CASES)
    if _always_crashed(arms) or _never_answered(arms):
        return obstructed(Obstacle.UNAVAILABLE)

    # Over all cases, so that those never reached count against it.
    score = sum(runs.passed for runs in subject) / len(subject)
    passed = score > 0 and score >= threshold
    change = compare_with_today(arms)
    verdict = _verdict(change, passed=passed)
    if obstacle := _find_obstacle(arms, change, passed=passed):
        # A regression that was seen stays seen, whatever else was unavailable.
        verdict = verdict if verdict == Verdict.REGRESSES else Verdict.INCONCLUSIVE
        return Conclusion(EvaluationStatus.INCONCLUSIVE, verdict, obstacle=obstacle)
    if passed:
        return Conclusion(EvaluationStatus.PASSED, verdict, score, is_sound=_is_sound(arms))
    return Conclusion(EvaluationStatus.FAILED, verdict, score)


def _all_runs(arms: Arms) -> Iterator[Run]:
    return (run for arm in arms.values() for runs in arm.values() for run in runs.runs)


def _always_crashed(arms: Arms) -> bool:
    return all(runs.typical.status == CaseStatus.ERROR for runs in arms[Arm.SUBJECT].values())


def _never_answered(arms: Arms) -> bool:
    """Not even without the skill."""
    answered = (run.was_answered and not run.is_reused for run in _all_runs(arms))
    return bool(arms.get(Arm.NO_SKILL)) and not any(answered)


def _find_obstacle(arms: Arms, change: Comparison | None, *, passed: bool) -> Obstacle | None:
    if any(run.reason == Reason.COST_LIMIT for run in _all_runs(arms)):
        return Obstacle.COST_LIMIT
    reasons = (runs.typical.reason for runs in arms[Arm.SUBJECT].values())
    if not passed and not NOT_THE_SKILLS_FAULT.isdisjoint(reasons):
        return Obstacle.UNAVAILABLE
    return Obstacle.UNSETTLED if change and change.may_regress else None


def _verdict(change: Comparison | None, *, passed: bool) -> Verdict:
    if change and change.regresses:
        return Verdict.REGRESSES
    if change and change.helps:
        return Verdict.HELPS
    if not passed:
        return Verdict.FAILED
    is_same = change and change.compared and not (change.unknown or change.fixed)
    return Verdict.UNCHANGED if is_same else Verdict.PASSED


def _is_sound(arms: Arms) -> bool:
    """Every case was answered, and any wrong answers are known to be as common when live."""
    subject = arms[Arm.SUBJECT]
    live = arms.get(Arm.LIVE, subject)
    return all(
        runs.counts.runs
        and all(run.was_answered for run in runs.counted)
        and (runs.rate == 1 or (live[at].counts.runs and runs.rate >= live[at].rate))
        for at, runs in subject.items()
    )
