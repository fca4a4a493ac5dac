"""Ranks a signature's locators by success rate × freshness × speed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from learning.advice.breakers import FAILURES_TO_OPEN, Breaker, Setting, read_breaker
from learning.advice.evidence import (
    RECENT_OUTCOMES,
    UNTRIED,
    Belief,
    FadingEvidence,
    discount_belief,
    expected_rate,
    optimistic_rate,
    update,
)
from learning.advice.weights import (
    ScreenChange,
    TrackRecord,
    find_screen_changes,
    sum_weights,
    weigh,
)

# Tuned on benchmarks/fleet, as are the constants in `evidence` and `weights`.
MAX_CHANGES = 4
SHARE_THAT_A_CHANGE_TOUCHES = 0.9
TRUSTED_RATE = 0.9
CHANCE_TO_END_COOL_DOWNS = 0.9

# Freshness and speed decide between locators that work. Neither makes up for failing.
MIN_FRESHNESS = 0.8
MIN_SPEED = 0.9
TYPICAL_LATENCY_MS = 500.0


class LocatorKey(NamedTuple):
    layer: str
    kind: str
    text: str


class ScoredLocator(NamedTuple):
    locator: LocatorKey
    record: TrackRecord
    breaker: Breaker
    rate: float
    score: float


def rank_locators(
    evidence: Mapping[LocatorKey, Sequence[FadingEvidence]],
    settings: Mapping[LocatorKey, Setting],
    now: float,
) -> list[ScoredLocator]:
    """Best first, and open breakers last."""
    records = {locator: weigh(parts, now) for locator, parts in evidence.items()}
    found = [(change, each) for each in records for change in find_screen_changes(records[each])]
    changes = sorted(found)[-MAX_CHANGES:]
    candidates = []
    for locator, record in records.items():
        shown_by_others = [change for change, shown_by in changes if shown_by != locator]
        belief = _estimate_belief(record, shown_by_others)
        score = optimistic_rate(belief) * _freshness(record) * _speed(record)
        likely_changes = [
            at for at, chance in shown_by_others if chance >= CHANCE_TO_END_COOL_DOWNS
        ]
        setting = settings.get(locator)
        breaker = read_breaker(
            record, setting, now, screen_changed_at=max(likely_changes, default=0.0)
        )
        candidates.append(ScoredLocator(locator, record, breaker, expected_rate(belief), score))
    # Rounded, so that neither the order of adding nor a moment's decay reorders equal scores.
    candidates.sort(key=lambda c: (c.breaker.state == "OPEN", -round(c.score, 6), c.locator))
    return candidates


def _estimate_belief(record: TrackRecord, changes: Sequence[ScreenChange]) -> Belief:
    """From a locator's newest tries, and the screen's changes between them, oldest first."""
    tries = record.tries
    # Imported counters have no times. They stand in for the tries that are missing.
    good, bad = record.weights(tries, history=RECENT_OUTCOMES - len(tries))
    # After a few failures in a row, earlier successes count as one, so they cannot hide a break.
    newest = [succeeded for _, succeeded, _ in tries[:FAILURES_TO_OPEN]]
    share = 1 / max(good, 1) if newest.count(False) == FAILURES_TO_OPEN else 1
    belief: Belief = UNTRIED
    for change in changes:
        later_good, later_bad = sum_weights([each for each in tries if each[0] >= change.at])
        belief = update(belief, (good - later_good) * share, bad - later_bad)
        good, bad = later_good, later_bad
        # A failing locator may work now. A reliable locator stays first until it fails.
        if expected_rate(belief) < TRUSTED_RATE:
            belief = discount_belief(belief, change.chance * SHARE_THAT_A_CHANGE_TOUCHES)
    return update(belief, good * share, bad)


def _freshness(record: TrackRecord) -> float:
    # By the last success if there is one: a new failure must not make that look fresher.
    decay = record.freshness
    if record.last_success is None and record.tries:
        decay = record.tries[0][2]
    return MIN_FRESHNESS + (1 - MIN_FRESHNESS) * decay


def _speed(record: TrackRecord) -> float:
    latency = TYPICAL_LATENCY_MS if record.latency_ms is None else record.latency_ms
    return MIN_SPEED + (1 - MIN_SPEED) / (1 + latency / TYPICAL_LATENCY_MS)
