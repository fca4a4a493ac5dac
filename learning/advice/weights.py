"""What stored evidence weighs at the moment of asking, and whether the screen has changed."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from learning.advice.evidence import (
    RECENT_OUTCOMES,
    SECONDS_PER_DAY,
    UNTRIED,
    FadingEvidence,
    likelihood,
    update,
)

WeightedOutcome = tuple[float, bool, float]  # (time, succeeded, weight)


class TrackRecord(NamedTuple):
    """A subject's evidence from all agents, as it weighs at one moment."""

    successes: int
    failures: int
    success_weight: float
    failure_weight: float
    severity_weight: float
    latency_ms: float | None
    recent: list[WeightedOutcome]  # Successes and failures, newest first.
    marks: str  # The same outcomes as letters: "FFS" is two failures after a success.
    tries: list[WeightedOutcome]  # Like `recent`, with partial results among the failures.
    freshness: float  # The last success's weight after decay.
    last_success: float | None
    last_failure: float | None
    last_cause: str

    def streak(self) -> list[float]:
        """The times of the failures since the last success, newest first."""
        return [at for at, _, _ in self.recent[: self.failures_in_a_row]]

    @property
    def failures_in_a_row(self) -> int:
        return len(self.marks.partition("S")[0])

    def successes_since(self, moment: float) -> int:
        return sum([succeeded and at >= moment for at, succeeded, _ in self.recent])

    def weights(self, newest: Iterable[WeightedOutcome], *, history: float) -> tuple[float, float]:
        """The weight of successes and of failures, from `recent` or `tries` and what came before.

        All that came before counts as `history` outcomes at most, so that it cannot hide a change.
        """
        good, bad = sum_weights(newest)
        older_good = max(self.success_weight - good, 0.0)
        older_bad = max(self.failure_weight - bad, 0.0)
        scale = history / max(older_good + older_bad, history) if history else 0.0
        return good + older_good * scale, bad + older_bad * scale


def sum_weights(outcomes: Iterable[WeightedOutcome]) -> tuple[float, float]:
    """The weight of successes and of failures."""
    good = bad = 0.0
    for _, succeeded, weight in outcomes:
        if succeeded:
            good += weight
        else:
            bad += weight
    return good, bad


def weigh(parts: Sequence[FadingEvidence], now: float) -> TrackRecord:
    successes = failures = 0
    good = bad = severity_weight = latency_sum = latency_weight = freshness = 0.0
    recent: list[WeightedOutcome] = []
    partials: list[WeightedOutcome] = []
    last_successes, last_failures = [], []
    oldest = _oldest_recent_time(parts)
    for part in parts:
        decay = part.fading(now - part.as_of)
        successes += part.successes
        failures += part.failures
        good += part.success_weight * decay
        bad += part.failure_weight * decay
        severity_weight += part.severity_weight * decay
        latency_sum += part.latency_sum * decay
        latency_weight += part.latency_weight * decay
        if times := part.success_times:
            freshness = max(freshness, decay * part.fading(part.as_of - times[-1]))
            last_successes.append(times[-1])
            if times[-1] >= oldest:
                recent += _outcomes(part, times, oldest, decay, succeeded=True)
        if times := part.failure_times:
            last_failures.append((times[-1], part.last_cause))
            if times[-1] >= oldest:
                recent += _outcomes(part, times, oldest, decay, succeeded=False)
        if (times := part.partial_times) and times[-1] >= oldest:
            partials += _outcomes(part, times, oldest, decay, succeeded=False)
    recent.sort(reverse=True)  # At one instant, a success counts as the later.
    del recent[RECENT_OUTCOMES:]
    last_failure, last_cause = max(last_failures) if last_failures else (None, "")
    return TrackRecord(
        successes,
        failures,
        good,
        bad,
        severity_weight,
        latency_sum / latency_weight if latency_weight else None,
        recent,
        "".join(["S" if succeeded else "F" for _, succeeded, _ in recent]),
        sorted(recent + partials, reverse=True)[:RECENT_OUTCOMES] if partials else recent,
        freshness,
        max(last_successes) if last_successes else None,
        last_failure,
        last_cause,
    )


def _oldest_recent_time(parts: Sequence[FadingEvidence]) -> float:
    """Found first, so that only the outcomes that will be kept are weighed."""
    times = array("d")
    for part in parts:
        times += part.success_times
        times += part.failure_times
    return sorted(times)[-RECENT_OUTCOMES] if len(times) >= RECENT_OUTCOMES else -inf


def _outcomes(
    part: FadingEvidence, times: "array[float]", oldest: float, decay: float, *, succeeded: bool
) -> list[WeightedOutcome]:
    as_of, half_life = part.as_of, part.half_life_days * SECONDS_PER_DAY
    kept = times[bisect_left(times, oldest) :]
    return [(at, succeeded, decay * 0.5 ** ((as_of - at) / half_life)) for at in kept]


# Generous, since a false alarm only reorders the fallbacks.
ODDS_OF_A_CHANGE = 0.1
MIN_CHANGE_CHANCE = 0.25

_FAILURE_AFTER_SUCCESSES = re.compile("FS{4,}")  # `marks` is newest first.


class ScreenChange(NamedTuple):
    at: float
    chance: float


def find_screen_changes(record: TrackRecord) -> Iterator[ScreenChange]:
    """Each failure that ended a run of successes, with the chance that it was a screen change."""
    for match in _FAILURE_AFTER_SUCCESSES.finditer(record.marks):
        failure, end = match.span()
        before = update(UNTRIED, *sum_weights(record.recent[failure + 1 : end]))
        since = sum_weights(record.recent[: failure + 1])
        odds = ODDS_OF_A_CHANGE * likelihood(UNTRIED, *since) / likelihood(before, *since)
        if (chance := odds / (1 + odds)) >= MIN_CHANGE_CHANCE:
            yield ScreenChange(record.recent[failure][0], chance)
