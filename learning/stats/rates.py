"""A count of a skill's uses, with its success rate and how sure that is."""

from dataclasses import dataclass
from math import lgamma, sqrt
from statistics import NormalDist

FAILING_RATE = 0.4

_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class UseCounts:
    """PARTIAL is a use and no success. UNKNOWN counts in `without_outcome`, and in no rate."""

    uses: int = 0
    successes: int = 0
    without_outcome: int = 0

    def __add__(self, other: "UseCounts") -> "UseCounts":
        return UseCounts(
            self.uses + other.uses,
            self.successes + other.successes,
            self.without_outcome + other.without_outcome,
        )

    @property
    def total(self) -> int:
        return self.uses + self.without_outcome

    @property
    def failures(self) -> int:
        return self.uses - self.successes

    @property
    def rate(self) -> float | None:
        return self.successes / self.uses if self.uses else None

    @property
    def is_failing(self) -> bool:
        return self.rate is not None and self.rate <= FAILING_RATE

    @property
    def interval(self) -> tuple[float, float] | None:
        return wilson_interval(self.successes, self.uses)


def wilson_interval(successes: int, uses: int) -> tuple[float, float] | None:
    """The 95% interval of a success rate, or None with no uses."""
    if not uses:
        return None
    rate, spread = successes / uses, _Z_95**2 / uses
    centre = (rate + spread / 2) / (1 + spread)
    margin = sqrt(spread * (rate * (1 - rate) + spread / 4)) / (1 + spread)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def log_marginal(successes: int, failures: int, prior: tuple[float, float]) -> float:
    """The log probability of these outcomes, if the rate has a beta prior with these counts."""
    return _log_beta(prior[0] + successes, prior[1] + failures) - _log_beta(*prior)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
