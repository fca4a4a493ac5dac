"""How a canary ends, by seeded simulation of the very rules that the server runs.

python -m benchmarks.canary [--runs 1000] [--seed 1]
"""

import argparse
from random import Random
from statistics import median

from learning.stats.rates import UseCounts
from skills.canary_rules import CanaryResult, compare, control_uses

SHARE = 0.2
MAX_CANDIDATE_USES = 1_000
SUCCESS, FAILURE = UseCounts(1, 1), UseCounts(1, 0)
ENDINGS = (CanaryResult.WORSE, CanaryResult.SOUND)
# The live version's rate, the candidate's, and the live version's uses before the canary.
SCENARIOS = [
    (0.85, 0.35, 0),
    (0.85, 0.35, 200),
    (0.85, 0.60, 0),
    (0.85, 0.60, 200),
    (0.60, 0.35, 200),
    (1.00, 0.90, 200),
    (0.95, 0.85, 200),
    (0.85, 0.75, 0),
    (0.85, 0.75, 200),
    (0.70, 0.60, 200),
    (0.55, 0.45, 200),
    (0.85, 0.85, 0),
    (0.85, 0.85, 200),
    (0.50, 0.50, 200),
    (0.50, 0.85, 200),
]


def run_canary(random: Random, live: float, new: float, history: int) -> tuple[CanaryResult, int]:
    """The outcome, looked at after every task, and how often the candidate was used by then."""
    total = earlier = UseCounts(history, sum(random.random() < live for _ in range(history)))
    control = control_uses(total=total, earlier=earlier)
    candidate, outcome = UseCounts(), CanaryResult.UNDECIDED
    # A doubtful canary keeps running, and here no reviewer ever comes to end it.
    while outcome not in ENDINGS and candidate.uses < MAX_CANDIDATE_USES:
        if random.random() < SHARE:
            candidate += SUCCESS if random.random() < new else FAILURE
        else:
            total += SUCCESS if random.random() < live else FAILURE
            control = control_uses(total=total, earlier=earlier)
        outcome = compare(control, candidate)
    return outcome, candidate.uses


def simulate(
    live: float, new: float, history: int, *, runs: int, seed: int
) -> list[tuple[CanaryResult, int]]:
    random = Random(f"{seed} {live} {new} {history}")
    return [run_canary(random, live, new, history) for _ in range(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(
        "| live | candidate | earlier uses | withdrawn | within 25 uses | promoted | median uses |"
    )
    print("|---|---|---|---|---|---|---|")
    for live, new, history in SCENARIOS:
        ends = simulate(live, new, history, runs=options.runs, seed=options.seed)
        withdrawn = [uses for outcome, uses in ends if outcome == CanaryResult.WORSE]
        promoted = sum(outcome == CanaryResult.SOUND for outcome, _ in ends)
        counts = (len(withdrawn), sum(uses <= 25 for uses in withdrawn), promoted)
        shares = " | ".join(f"{count / len(ends):.1%}" for count in counts)
        typical = median(uses for _, uses in ends)
        print(f"| {live:.0%} | {new:.0%} | {history} | {shares} | {typical:.0f} |")


if __name__ == "__main__":
    main()
