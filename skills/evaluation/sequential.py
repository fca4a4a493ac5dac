"""The sequential test: whether one arm beats another, and which runs would tell. Pure.

For each case, a Bayes factor weighs "the first arm nearly always passes and the second nearly
always fails" against "both pass at one unknown rate". The cases' factors are then pooled, so one
odd case among many needs more runs, and many cases that agree need fewer. A Bayes factor may be
checked after every run. `benchmarks/verdicts.py` measures the error rates of these constants.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, log
from typing import NamedTuple

from learning.stats.rates import log_marginal

# Beta priors on a pass rate, as (passes, failures).
WORKING = (18, 2)
BROKEN = (2, 18)
UNKNOWN = (1, 1)

# A pooled factor that settles the difference.
SETTLED = 15
# The same for the gain of a search's winner. `benchmarks/improve.py` measures its error rate.
SETTLED_AFTER_SEARCH = 40
# A case's own factor. One pass against one failure gives 4.9, and two passes give 0.27.
DIFFERS = 3
WORTH_REPEATING = 0.3
MAX_RUNS = 10


class PassCount(NamedTuple):
    passes: int = 0
    runs: int = 0


@lru_cache(maxsize=4_096)
def bayes_factor(better: PassCount, worse: PassCount) -> float:
    """How much these runs of one case favour "the first arm is better" over "they are equal"."""
    together = PassCount(better.passes + worse.passes, better.runs + worse.runs)
    apart = _log_likelihood(better, WORKING) + _log_likelihood(worse, BROKEN)
    return exp(apart - _log_likelihood(together, UNKNOWN))


def is_settled(factors: Sequence[float], needed: float = SETTLED) -> bool:
    """Whether some of the cases with these factors differ by more than chance."""
    if max(factors, default=0) < DIFFERS:
        return False
    # Most changes affect about one case. Some, like a new skill, affect half of them or more.
    priors = [(0.75, 1 / (len(factors) + 1)), (0.25, 0.5)]
    logs = [
        log(weight) + sum(log(1 - share + share * factor) for factor in factors)
        for weight, share in priors
    ]
    return max(logs) >= log(needed) or sum(map(exp, logs)) >= needed


def next_runs(better: PassCount, worse: PassCount) -> tuple[int, int]:
    """How many more runs each arm needs on a case that is not settled. Zeros leave it."""
    if bayes_factor(better, worse) < WORTH_REPEATING or min(better.runs, worse.runs) >= MAX_RUNS:
        return 0, 0
    # Most single failures are bad luck, and two passes in that arm are the cheapest way to see it.
    if worse.runs == 1:
        return 0, 2
    return (2, 1) if better.runs < worse.runs else (1, 1)


def _log_likelihood(counts: PassCount, prior: tuple[int, int]) -> float:
    return log_marginal(counts.passes, counts.runs - counts.passes, prior)
