"""How likely a signature is to go wrong, what to avoid, and what helps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from learning.advice.breakers import FAILURES_TO_OPEN
from learning.advice.evidence import RECENT_OUTCOMES, Evidence
from learning.advice.ranking import Candidate
from learning.advice.weights import TrackRecord, weigh
from learning.classification import Cause, Guard, guards_for

MED_FROM = 0.3
HIGH_FROM = 0.7
HISTORY_OUTCOMES = 8.0
LEFT_AFTER_A_SUCCESS = 0.8

AVOID_FROM_SHARE = 2 / 3
LEAST_WEIGHT_TO_AVOID = 1.5
LEAST_WEIGHT_TO_GUARD = 0.2

_LOCATORS_OWN_FAULT = frozenset({Cause.SELECTOR_STALE.value, Cause.AMBIGUOUS_LOCATOR.value})

RiskLevel = Literal["NO_DATA", "LOW", "MED", "HIGH"]


def risk_score(events: TrackRecord) -> float:
    if events.last_failure is None or not events.failure_weight:
        return 0.0
    gravity = events.gravity / events.failure_weight
    good, bad = events.weights(events.recent, history=HISTORY_OUTCOMES)
    score = bad * gravity / (bad * gravity + good + 1)
    in_a_row = events.failures_in_a_row
    if in_a_row >= FAILURES_TO_OPEN:
        # Something has changed, whatever the record before it.
        run = gravity * sum(weight for _, _, weight in events.recent[:in_a_row])
        score = max(score, run / (run + 2))
    return round(score * _left_since(events.last_failure, events), 3)


def risk_level(score: float) -> RiskLevel:
    return "HIGH" if score >= HIGH_FROM else "MED" if score >= MED_FROM else "LOW"


def why_avoid_locator(candidate: Candidate) -> str | None:
    breaker = candidate.breaker
    is_poor = breaker.failures_in_a_row and _is_poor(candidate.standing)
    return _why(candidate.standing) if breaker.state == "OPEN" or is_poor else None


def why_avoid_action(parts: Sequence[Evidence], now: float) -> str | None:
    if not _has_just_failed(parts):  # Most have not, and this is cheaper than weighing.
        return None
    standing = weigh(parts, now)
    # A click on a button that has gone says nothing against clicking.
    if standing.last_cause in _LOCATORS_OWN_FAULT or standing.failures_in_a_row < FAILURES_TO_OPEN:
        return None
    return _why(standing) if _is_poor(standing) else None


def choose_guards(by_cause: Iterable[Evidence], events: TrackRecord, now: float) -> list[Guard]:
    """The guards against the causes that still weigh, heaviest first."""
    weights: dict[str, float] = {}
    for part in by_cause:
        if part.last_cause and not _is_over(part, events):
            weight = part.gravity * part.fading(now - part.as_of) * _left_since(part.as_of, events)
            weights[part.last_cause] = weights.get(part.last_cause, 0.0) + weight
    causes = sorted(weights, key=lambda cause: (-round(weights[cause], 9), cause))
    guards = {
        guard.guard: guard
        for cause in causes
        if weights[cause] >= LEAST_WEIGHT_TO_GUARD
        for guard in guards_for(cause)
    }
    return list(guards.values())


def rank_fixes(fixes: Mapping[str, Sequence[Evidence]]) -> list[tuple[str, int, int]]:
    """(fix, times it worked, times it did not), for those that have worked, best first."""
    counted = [
        (fix, sum(part.successes for part in parts), sum(part.failures for part in parts))
        for fix, parts in fixes.items()
    ]
    return sorted((each for each in counted if each[1]), key=lambda c: (-c[1], c[2], c[0]))


def _left_since(failed_at: float, events: TrackRecord) -> float:
    """How much of a warning the successes since have left. The first could be luck."""
    return LEFT_AFTER_A_SUCCESS ** max(events.successes_since(failed_at) - 1, 0)


def _is_over(cause: Evidence, events: TrackRecord) -> bool:
    """Its last failure came before all the recent outcomes, and the step has worked since."""
    is_out_of_sight = len(events.recent) == RECENT_OUTCOMES and cause.as_of < events.recent[-1][0]
    return is_out_of_sight and "S" in events.marks


def _is_poor(standing: TrackRecord) -> bool:
    failed = standing.marks.count("F")
    is_mostly_failing = failed >= max(AVOID_FROM_SHARE * len(standing.marks), FAILURES_TO_OPEN)
    return is_mostly_failing and standing.failure_weight >= LEAST_WEIGHT_TO_AVOID


def _why(standing: TrackRecord) -> str:
    record = f"failed {standing.marks.count('F')} of its last {len(standing.marks)} tries"
    return f"{standing.last_cause}: {record}" if standing.last_cause else record


def _has_just_failed(parts: Sequence[Evidence]) -> bool:
    failed_at = max([part.failure_times[-1] for part in parts if part.failure_times], default=0.0)
    return all(part.success_times[-1] < failed_at for part in parts if part.success_times)
