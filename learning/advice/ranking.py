"""Ranks a signature's locators by success rate × freshness × speed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from learning.advice.breakers import FAILURES_TO_OPEN, Breaker, Setting, read_breaker
from learning.advice.evidence import (
    RECENT_OUTCOMES,
    UNTRIED,
    Belief,
    Evidence,
    doubt,
    expected_rate,
    optimistic_rate,
    update,
)
from learning.advice.weights import Breakage, TrackRecord, add_up, find_breakages, weigh

# Tuned on benchmarks/fleet, as are the constants in `belief` and `changes`.
CHANGES_HEEDED = 4
SHARE_THAT_A_CHANGE_TOUCHES = 0.9
TRUSTED_RATE = 0.9
CHANCE_TO_END_COOL_DOWNS = 0.9

# Freshness and speed decide between locators that work. Neither makes up for failing.
LEAST_FRESHNESS = 0.8
LEAST_SPEED = 0.9
TYPICAL_LATENCY_MS = 500.0


class Locator(NamedTuple):
    layer: str
    kind: str
    text: str


class Candidate(NamedTuple):
    locator: Locator
    standing: TrackRecord
    breaker: Breaker
    rate: float
    score: float


def rank_locators(
    evidence: Mapping[Locator, Sequence[Evidence]], settings: Mapping[Locator, Setting], now: float
) -> list[Candidate]:
    """Best first, and open breakers last."""
    standings = {locator: weigh(parts, now) for locator, parts in evidence.items()}
    found = [(change, each) for each in standings for change in find_breakages(standings[each])]
    changes = sorted(found)[-CHANGES_HEEDED:]
    candidates = []
    for locator, standing in standings.items():
        shown_by_rivals = [change for change, shown_by in changes if shown_by != locator]
        belief = _believe(standing, shown_by_rivals)
        score = optimistic_rate(belief) * _freshness(standing) * _speed(standing)
        sure = [at for at, chance in shown_by_rivals if chance >= CHANCE_TO_END_COOL_DOWNS]
        setting = settings.get(locator)
        breaker = read_breaker(standing, setting, now, screen_changed_at=max(sure, default=0.0))
        candidates.append(Candidate(locator, standing, breaker, expected_rate(belief), score))
    # Rounded, so that neither the order of adding nor a moment's fading reorders equals.
    candidates.sort(key=lambda c: (c.breaker.state == "OPEN", -round(c.score, 6), c.locator))
    return candidates


def _believe(standing: TrackRecord, changes: Sequence[Breakage]) -> Belief:
    """From a locator's newest tries, and the screen's changes between them, oldest first."""
    tries = standing.tries
    # Imported counters have no times. They stand in for the tries that are missing.
    good, bad = standing.weights(tries, history=RECENT_OUTCOMES - len(tries))
    # After a few misses in a row, all earlier successes count as one: a record cannot hide a break.
    newest = [succeeded for _, succeeded, _ in tries[:FAILURES_TO_OPEN]]
    share = 1 / max(good, 1) if newest.count(False) == FAILURES_TO_OPEN else 1
    belief: Belief = UNTRIED
    for change in changes:
        later_good, later_bad = add_up([each for each in tries if each[0] >= change.at])
        belief = update(belief, (good - later_good) * share, bad - later_bad)
        good, bad = later_good, later_bad
        # A dead locator may be the good one now. A trusted one stays the best bet until it fails.
        if expected_rate(belief) < TRUSTED_RATE:
            belief = doubt(belief, change.chance * SHARE_THAT_A_CHANGE_TOUCHES)
    return update(belief, good * share, bad)


def _freshness(standing: TrackRecord) -> float:
    # By the last success if there is one: a new failure must not make that look fresher.
    left = standing.freshness
    if standing.last_success is None and standing.tries:
        left = standing.tries[0][2]
    return LEAST_FRESHNESS + (1 - LEAST_FRESHNESS) * left


def _speed(standing: TrackRecord) -> float:
    latency = TYPICAL_LATENCY_MS if standing.latency_ms is None else standing.latency_ms
    return LEAST_SPEED + (1 - LEAST_SPEED) / (1 + latency / TYPICAL_LATENCY_MS)
