"""How each case ended, and what the arms add up to. No database, clock or settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import comb
from typing import Literal

from approvals.vocabulary import Verdict
from skills.vocabulary import Arm, CaseStatus, EvaluationStatus, Obstacle, Reason

STATUS_OF: dict[str, CaseStatus] = {
    "": CaseStatus.PASSED,
    Reason.MISSING_TEXT: CaseStatus.FAILED,
    Reason.LOW_CONFIDENCE: CaseStatus.FAILED,
    Reason.NO_CONFIDENCE: CaseStatus.FAILED,
    Reason.WRONG_MODE: CaseStatus.FAILED,
    Reason.UNMET: CaseStatus.FAILED,
    Reason.CASE_LIMIT: CaseStatus.TIMEOUT,
    Reason.TOTAL_LIMIT: CaseStatus.TIMEOUT,
    Reason.CRASHED: CaseStatus.ERROR,
    Reason.RUNNER_DOWN: CaseStatus.ERROR,
    Reason.NO_JUDGE: CaseStatus.ERROR,
    Reason.JUDGE_FAILED: CaseStatus.ERROR,
}
NOT_THE_SKILLS_FAULT = frozenset({Reason.RUNNER_DOWN, Reason.NO_JUDGE, Reason.JUDGE_FAILED})


@dataclass(frozen=True)
class RunCall:
    tool: str
    input: str = ""
    output: str = ""
    failed: bool = False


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
    def is_telling(self) -> bool:
        """Whether the case had its fair try, so that it can be set against another arm's."""
        return self.reason not in NOT_THE_SKILLS_FAULT and self.reason != Reason.TOTAL_LIMIT

    @property
    def explanation(self) -> str:
        return str(Reason(self.reason).label) % {"detail": self.detail} if self.reason else ""


SIGNIFICANCE = 0.05


class Shift(StrEnum):
    FIXED = "fixed"
    BROKE = "broke"
    SAME = "same"
    UNKNOWN = "unknown"


def shift_between(before: Run | None, after: Run | None) -> Shift:
    if not (before and after and before.is_telling and after.is_telling):
        return Shift.UNKNOWN
    if before.passed == after.passed:
        return Shift.SAME
    return Shift.FIXED if after.passed else Shift.BROKE


@dataclass(frozen=True)
class Comparison:
    fixed: int
    broke: int
    same: int
    unknown: int

    @property
    def compared(self) -> int:
        return self.fixed + self.broke + self.same

    @property
    def gain(self) -> int:
        return self.fixed - self.broke

    @property
    def chance(self) -> float:
        """How often equally good arms would differ this much: a one-sided exact sign test."""
        differing = self.fixed + self.broke
        ways = sum(comb(differing, count) for count in range(min(self.fixed, self.broke) + 1))
        return ways / (1 << differing)

    @property
    def is_too_few(self) -> bool:
        """Whether a difference may be chance, or so few cases ran that none could have shown."""
        if self.gain:
            return self.chance >= SIGNIFICANCE
        return 0.5**self.compared >= SIGNIFICANCE


def compare(before: Sequence[Run | None], after: Sequence[Run | None]) -> Comparison:
    shifts = [shift_between(*pair) for pair in zip(before, after, strict=True)]
    return Comparison(**{shift.value: shifts.count(shift) for shift in Shift})


Arms = Mapping[Arm, Sequence[Run]]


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
    subject = arms[Arm.SUBJECT]
    if not subject:
        return obstructed(Obstacle.NO_CASES)
    if _agent_is_broken(arms):
        return obstructed(Obstacle.UNAVAILABLE)

    # Over all cases, so that those never reached count against it.
    score = sum(outcome.passed for outcome in subject) / len(subject)
    if score > 0 and score >= threshold:
        verdict = _verdict(arms, passed=True)
        return Conclusion(EvaluationStatus.PASSED, verdict, score, is_sound=_is_sound(arms))
    verdict = _verdict(arms, passed=False)
    if any(outcome.reason in NOT_THE_SKILLS_FAULT for outcome in subject):
        # A regression that was seen stays seen, whatever else was unavailable.
        verdict = verdict if verdict == Verdict.REGRESSES else Verdict.INCONCLUSIVE
        return Conclusion(EvaluationStatus.INCONCLUSIVE, verdict, obstacle=Obstacle.UNAVAILABLE)
    return Conclusion(EvaluationStatus.FAILED, verdict, score)


def _agent_is_broken(arms: Arms) -> bool:
    """It failed on every case, or never answered even without the skill."""
    if all(outcome.status == CaseStatus.ERROR for outcome in arms[Arm.SUBJECT]):
        return True
    outcomes = (outcome for arm in arms.values() for outcome in arm)
    return Arm.NO_SKILL in arms and not any(outcome.was_answered for outcome in outcomes)


def _verdict(arms: Arms, *, passed: bool) -> Verdict:
    plain = Verdict.PASSED if passed else Verdict.FAILED
    # A new skill is measured against having none, since that is what agents have today.
    today = arms.get(Arm.LIVE) or arms.get(Arm.NO_SKILL)
    if not today:
        return plain
    change = compare(today, arms[Arm.SUBJECT])
    if change.broke:
        return Verdict.REGRESSES
    if change.fixed:
        return Verdict.HELPS
    return Verdict.UNCHANGED if passed and not change.unknown else plain


def _is_sound(arms: Arms) -> bool:
    """Every case was answered, and any wrong answer is known to be wrong when live as well."""
    subject = arms[Arm.SUBJECT]
    return all(outcome.was_answered for outcome in subject) and all(
        after.passed or shift_between(before, after) is Shift.SAME
        for before, after in zip(arms.get(Arm.LIVE, subject), subject, strict=True)
    )
