"""Which tasks get a canary, and two tests of success rates that stay valid at every look.

Harm: how probable the outcomes are under a fixed prior, over how probable they are at the
best-fitting common rate. If the candidate is no worse, the chance that this ratio ever reaches
1/α is at most α (Ville's inequality).

Soundness: a sequential probability ratio test of "the rates are equal" against "the candidate is
MARGIN behind", each at its best-fitting rates. Fitting makes its α approximate, so it is set to
half of the 5% that is promised, and benchmarks/canary.py measures the result.

Both depend on the counts alone, never on their order.
"""

import hashlib
from enum import StrEnum
from functools import lru_cache
from math import asin, log, sin, sqrt

from learning.stats.rates import UseCounts, log_marginal

HARM_ALPHA = 0.05
SOUNDNESS_ALPHA = 0.025
# Promotion needs proof that the candidate is less than this far behind.
MARGIN = 0.1
MIN_USES_TO_PROMOTE = 20
# Most equal candidates are promoted sooner, so one that is still undecided goes to a reviewer.
DOUBTFUL_USES = 300
# History lets a canary be judged from its first uses. It is capped so that the outcomes of the
# same days soon outweigh it: an outage hits both versions, and is not the candidate's fault.
HISTORY_WEIGHT = 40

# Beta priors, as (successes, failures). They decide how soon the test ends, not whether it errs.
_WORKING = (5.0, 1.5)
_BROKEN = (2.5, 3.5)


class CanaryResult(StrEnum):
    WORSE = "worse"
    SOUND = "sound"
    DOUBTFUL = "doubtful"
    UNDECIDED = "undecided"


@lru_cache(maxsize=4_096)
def compare(control: UseCounts, candidate: UseCounts) -> CanaryResult:
    if evidence_of_harm(control, candidate) >= 1:
        return CanaryResult.WORSE
    if candidate.uses >= MIN_USES_TO_PROMOTE and evidence_of_soundness(control, candidate) >= 1:
        # To fail as often as the live version is not sound: it must then be proved better.
        is_better = evidence_of_harm(candidate, control) >= 1
        return (
            CanaryResult.DOUBTFUL if candidate.is_failing and not is_better else CanaryResult.SOUND
        )
    return CanaryResult.DOUBTFUL if candidate.uses >= DOUBTFUL_USES else CanaryResult.UNDECIDED


def drop(control: UseCounts, candidate: UseCounts) -> float:
    """How far the candidate's observed rate is behind. A version with no uses counts as 0."""
    # Rounded, so that 0.9 - 0.8 is a drop of 0.1 and not just under it.
    return round((control.rate or 0) - (candidate.rate or 0), 9)


def evidence_of_harm(control: UseCounts, candidate: UseCounts) -> float:
    """How far the proof that the candidate is worse has come: 1 is enough."""
    if not candidate.uses or drop(control, candidate) <= 0:
        return 0.0
    apart = log_marginal(control.successes, control.failures, _WORKING)
    apart += log_marginal(candidate.successes, candidate.failures, _BROKEN)
    return _progress(apart - _best_fit_equal(control, candidate), HARM_ALPHA)


def evidence_of_soundness(control: UseCounts, candidate: UseCounts) -> float:
    """How far the proof that the candidate is within MARGIN has come: 1 is enough."""
    if not candidate.uses or drop(control, candidate) >= MARGIN:
        return 0.0
    log_ratio = _best_fit_equal(control, candidate) - _best_fit_behind(control, candidate)
    return _progress(log_ratio, SOUNDNESS_ALPHA)


def _progress(log_ratio: float, alpha: float) -> float:
    return max(log_ratio / -log(alpha), 0.0)


def _best_fit_equal(control: UseCounts, candidate: UseCounts) -> float:
    both = control + candidate
    return _log_likelihood(both, both.successes / both.uses)


def _best_fit_behind(control: UseCounts, candidate: UseCounts) -> float:
    """The highest log-likelihood with the candidate MARGIN behind."""
    behind = _best_rate_behind(control, candidate)
    return _log_likelihood(control, behind + MARGIN) + _log_likelihood(candidate, behind)


def _best_rate_behind(control: UseCounts, candidate: UseCounts) -> float:
    """The candidate's rate x at which the likelihood's slope is 0.

    That is the middle root of x³ + 3ax² + bx + c, by the trigonometric formula.
    """
    uses, successes = control.uses + candidate.uses, control.successes + candidate.successes
    a = ((uses + candidate.uses) * MARGIN - uses - successes) / (3 * uses)
    b = ((candidate.uses * MARGIN - uses - 2 * candidate.successes) * MARGIN + successes) / uses
    c = candidate.successes * MARGIN * (1 - MARGIN) / uses
    radius = sqrt(a * a - b / 3)
    sine = (a**3 - a * b / 2 + c / 2) / radius**3
    # Rounding may take the sine just past 1.
    return 2 * radius * sin(asin(max(-1.0, min(sine, 1.0))) / 3) - a


def _log_likelihood(uses: UseCounts, rate: float) -> float:
    of_successes = uses.successes * log(rate) if uses.successes else 0.0
    return of_successes + (uses.failures * log(1 - rate) if uses.failures else 0.0)


def gets_candidate(*, skill_name: str, number: int, task_id: str, share: int) -> bool:
    """The same task always gets the same answer, and each canary draws its tasks afresh."""
    key = f"{skill_name}\n{number}\n{task_id}".encode(errors="replace")
    return int.from_bytes(hashlib.sha256(key).digest()[:8]) % 100 < share


def control_uses(*, total: UseCounts, earlier: UseCounts) -> UseCounts:
    """The live version's uses since the canary began, and its capped history."""
    # Events can be corrected or deleted, so a count may have fallen.
    uses = max(total.uses - earlier.uses, 0)
    successes = min(max(total.successes - earlier.successes, 0), uses)
    weight = min(earlier.uses, HISTORY_WEIGHT)
    return UseCounts(uses + weight, successes + round((earlier.rate or 0) * weight))
