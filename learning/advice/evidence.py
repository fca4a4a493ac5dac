"""How reliable a locator is believed to be, from evidence that fades with age."""

from array import array
from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter, mul
from typing import Any, Self

# Success rates, from reliable to broken. The prior is symmetric: an untried locator has even odds.
GRADES = (0.97, 0.9, 0.6, 0.4, 0.1, 0.03)
UNTRIED = (0.15, 0.05, 0.3, 0.3, 0.05, 0.15)
TRIES_AHEAD = 4

Belief = Sequence[float]

_CHANCES_OF_A_RUN = [grade**TRIES_AHEAD for grade in GRADES]


def expected_rate(belief: Belief) -> float:
    """The chance that the next try works."""
    return _average(belief, GRADES)


def optimistic_rate(belief: Belief) -> float:
    """The steady rate that is as likely as this locator to get through the next few tries.

    Once the grade is known, that is its rate. Until then it is more, so that a locator that may be
    reliable is tried before agents settle on a locator that is known to be flaky.
    """
    rate: float = _average(belief, _CHANCES_OF_A_RUN) ** (1 / TRIES_AHEAD)
    return rate


def likelihood(belief: Belief, good: float, bad: float) -> float:
    """The chance of a given sequence with this weight of successes and of failures."""
    return _average(belief, _likelihoods(good, bad))


def update(belief: Belief, good: float, bad: float) -> Belief:
    """Bayes' rule."""
    joint = list(map(mul, belief, _likelihoods(good, bad)))
    total = sum(joint)
    return [chance / total for chance in joint]


def discount_belief(belief: Belief, chance_of_change: float) -> Belief:
    """A locator that has changed is as good as untried."""
    return [old + chance_of_change * (new - old) for old, new in zip(belief, UNTRIED, strict=True)]


def _likelihoods(good: float, bad: float) -> list[float]:
    return [grade**good * (1 - grade) ** bad for grade in GRADES]


def _average(belief: Belief, by_grade: Iterable[float]) -> float:
    average: float = sum(map(mul, belief, by_grade))
    return average


SECONDS_PER_DAY = 86_400
RECENT_OUTCOMES = 16


@dataclass(slots=True)
class FadingEvidence:
    """The outcomes of one subject. Times are Unix seconds.

    Weights are valid at `as_of`, the time of the newest outcome. Moving to a later time only
    shrinks them, so no age can overflow them.
    """

    half_life_days: float
    as_of: float = 0.0
    successes: int = 0
    failures: int = 0
    success_weight: float = 0.0
    failure_weight: float = 0.0
    severity_weight: float = 0.0  # `failure_weight`, scaled by each one's severity and confidence.
    latency_sum: float = 0.0
    latency_weight: float = 0.0
    last_cause: str = ""
    # The newest few, oldest first. Packed, since JSON for them would cost a tenth of an ingest.
    success_times: "array[float]" = field(default_factory=lambda: array("d"))
    failure_times: "array[float]" = field(default_factory=lambda: array("d"))
    partial_times: "array[float]" = field(default_factory=lambda: array("d"))

    @classmethod
    def from_columns(cls, values: Sequence[Any]) -> Self:
        """From the EVIDENCE_COLUMNS of a `Tally`, as plain SQL reads them."""
        decoded = list(values)
        for index in _PACKED_INDEXES:
            decoded[index] = array("d", decoded[index])
        return cls(*decoded)

    def columns(self) -> tuple[Any, ...]:
        values = list(_read_columns(self))
        for index in _PACKED_INDEXES:
            values[index] = values[index].tobytes()
        return tuple(values)

    def add_success(self, at: float, latency_ms: float | None = None) -> None:
        self.add_counts(at, successes=1, latency_ms=latency_ms)
        _add_time(self.success_times, at)

    def add_failure(self, at: float, cause: str = "", severity: float = 1.0) -> None:
        weight = self._weigh(at)
        self.failures += 1
        self.failure_weight += weight
        self.severity_weight += weight * severity
        if not self.failure_times or (at, cause) > (self.failure_times[-1], self.last_cause):
            self.last_cause = cause
        _add_time(self.failure_times, at)

    def add_partial(self, at: float) -> None:
        """An attempt without a success: it lowers a rate, but is no part of a streak."""
        weight = self._weigh(at)
        self.failure_weight += weight
        _add_time(self.partial_times, at)

    def add_counts(
        self, at: float, *, successes: int = 0, failures: int = 0, latency_ms: float | None = None
    ) -> None:
        """Outcomes that count in rates, but not among the recent ones."""
        weight = self._weigh(at)
        self.successes += successes
        self.failures += failures
        self.success_weight += weight * successes
        self.failure_weight += weight * failures
        if latency_ms is not None:
            self.latency_sum += weight * successes * latency_ms
            self.latency_weight += weight * successes

    def fading(self, seconds: float) -> float:
        """exp(-age / τ), with τ = half-life / ln 2."""
        faded: float = 0.5 ** (max(seconds, 0.0) / (self.half_life_days * SECONDS_PER_DAY))
        return faded

    def _weigh(self, at: float) -> float:
        if at <= self.as_of:
            return self.fading(self.as_of - at)
        decay = self.fading(at - self.as_of)
        self.as_of = at
        self.success_weight *= decay
        self.failure_weight *= decay
        self.severity_weight *= decay
        self.latency_sum *= decay
        self.latency_weight *= decay
        return 1.0


EVIDENCE_COLUMNS = [each.name for each in fields(FadingEvidence)]
_PACKED_INDEXES = [
    EVIDENCE_COLUMNS.index(name) for name in ("success_times", "failure_times", "partial_times")
]
_read_columns = attrgetter(*EVIDENCE_COLUMNS)


def _add_time(times: "array[float]", at: float) -> None:
    insort(times, at)
    del times[:-RECENT_OUTCOMES]
