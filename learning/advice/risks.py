"""How likely a signature is to go wrong, what to avoid, and what helps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from learning.advice.breakers import FAILURES_TO_OPEN
from learning.advice.evidence import RECENT_OUTCOMES, FadingEvidence
from learning.advice.ranking import ScoredLocator
from learning.advice.weights import TrackRecord, weigh
from learning.classification import Cause, Guard, guards_for

MED_FROM = 0.3
HIGH_FROM = 0.7
HISTORY_OUTCOMES = 8.0
DECAY_PER_SUCCESS = 0.8

AVOID_FROM_SHARE = 2 / 3
MIN_WEIGHT_TO_AVOID = 1.5
MIN_WEIGHT_TO_GUARD = 0.2

_LOCATOR_CAUSES = frozenset({Cause.SELECTOR_STALE.value, Cause.AMBIGUOUS_LOCATOR.value})

RiskLevel = Literal["NO_DATA", "LOW", "MED", "HIGH"]


def risk_score(events: TrackRecord) -> float:
    if events.last_failure is None or not events.failure_weight:
        return 0.0
    mean_severity = events.severity_weight / events.failure_weight
    good, bad = events.weights(events.recent, history=HISTORY_OUTCOMES)
    score = bad * mean_severity / (bad * mean_severity + good + 1)
    in_a_row = events.failures_in_a_row
    if in_a_row >= FAILURES_TO_OPEN:
        # Something has changed, whatever the record before it.
        run = mean_severity * sum(weight for _, _, weight in events.recent[:in_a_row])
        score = max(score, run / (run + 2))
    return round(score * _share_remaining(events.last_failure, events), 3)


def risk_level(score: float) -> RiskLevel:
    return "HIGH" if score >= HIGH_FROM else "MED" if score >= MED_FROM else "LOW"


def why_avoid_locator(candidate: ScoredLocator) -> str | None:
    breaker = candidate.breaker
    is_poor = breaker.failures_in_a_row and _is_poor(candidate.record)
    return _reason(candidate.record) if breaker.state == "OPEN" or is_poor else None


def why_avoid_action(parts: Sequence[FadingEvidence], now: float) -> str | None:
    if not _has_just_failed(parts):  # Most have not, and this is cheaper than weighing.
        return None
    record = weigh(parts, now)
    # A click on a button that has gone says nothing against clicking.
    if record.last_cause in _LOCATOR_CAUSES or record.failures_in_a_row < FAILURES_TO_OPEN:
        return None
    return _reason(record) if _is_poor(record) else None


def choose_guards(
    by_cause: Iterable[FadingEvidence], events: TrackRecord, now: float
) -> list[Guard]:
    """The guards against the causes that have not faded, by falling weight."""
    weights: dict[str, float] = {}
    for part in by_cause:
        if part.last_cause and not _is_resolved(part, events):
            weight = (
                part.severity_weight
                * part.fading(now - part.as_of)
                * _share_remaining(part.as_of, events)
            )
            weights[part.last_cause] = weights.get(part.last_cause, 0.0) + weight
    causes = sorted(weights, key=lambda cause: (-round(weights[cause], 9), cause))
    guards = {
        guard.guard: guard
        for cause in causes
        if weights[cause] >= MIN_WEIGHT_TO_GUARD
        for guard in guards_for(cause)
    }
    return list(guards.values())


def rank_fixes(fixes: Mapping[str, Sequence[FadingEvidence]]) -> list[tuple[str, int, int]]:
    """(fix, times it worked, times it did not), for those that have worked, best first."""
    counted = [
        (fix, sum(part.successes for part in parts), sum(part.failures for part in parts))
        for fix, parts in fixes.items()
    ]
    return sorted((each for each in counted if each[1]), key=lambda c: (-c[1], c[2], c[0]))


def _share_remaining(failed_at: float, events: TrackRecord) -> float:
    """The share of a warning that remains after later successes. The first could be luck."""
    return DECAY_PER_SUCCESS ** max(events.successes_since(failed_at) - 1, 0)


def _is_resolved(cause: FadingEvidence, events: TrackRecord) -> bool:
    """The cause is older than all the recent outcomes, and the step has worked since."""
    is_old = len(events.recent) == RECENT_OUTCOMES and cause.as_of < events.recent[-1][0]
    return is_old and "S" in events.marks


def _is_poor(record: TrackRecord) -> bool:
    failed = record.marks.count("F")
    is_mostly_failing = failed >= max(AVOID_FROM_SHARE * len(record.marks), FAILURES_TO_OPEN)
    return is_mostly_failing and record.failure_weight >= MIN_WEIGHT_TO_AVOID


def _reason(record: TrackRecord) -> str:
    summary = f"failed {record.marks.count('F')} of its last {len(record.marks)} tries"
    return f"{record.last_cause}: {summary}" if record.last_cause else summary


def _has_just_failed(parts: Sequence[FadingEvidence]) -> bool:
    failed_at = max([part.failure_times[-1] for part in parts if part.failure_times], default=0.0)
    return all(part.success_times[-1] < failed_at for part in parts if part.success_times)
