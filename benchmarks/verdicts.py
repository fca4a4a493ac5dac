"""How often each verdict is given, by seeded simulation of the very rules that the server runs.

python -m benchmarks.verdicts [--proposals 4000] [--seed 1]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from approvals.vocabulary import Verdict
from skills.evaluation.results import CaseRuns, Run
from skills.evaluation.verdicts import Repeat, conclude, next_round
from skills.vocabulary import Arm, Reason

PASS, FAIL = Run(), Run(Reason.MISSING_TEXT)
WITHOUT_SKILL = 0.2


@dataclass(frozen=True)
class Scenario:
    """The agent passes each case at `rate`, and the candidate takes some cases to `changed_to`."""

    cases: int
    rate: float
    changed: int = 0
    changed_to: float = 0.0
    is_new_skill: bool = False
    reuses: bool = False

    def __str__(self) -> str:
        change = f"{self.changed} go to {self.changed_to:.0%}" if self.changed else "no change"
        notes = ", new skill" * self.is_new_skill + ", runs reused" * self.reuses
        return f"{self.cases} at {self.rate:.0%}, {change}{notes}"

    def rates(self) -> dict[Arm, Sequence[float]]:
        today = [self.rate] * self.cases
        candidate = [self.changed_to] * self.changed + today[self.changed :]
        if self.is_new_skill:
            return {Arm.SUBJECT: candidate, Arm.NO_SKILL: today}
        return {Arm.SUBJECT: candidate, Arm.LIVE: today, Arm.NO_SKILL: [WITHOUT_SKILL] * self.cases}


SCENARIOS = [
    Scenario(8, 0.8),
    Scenario(8, 0.9, 2, 0.1),
    Scenario(8, 0.8, reuses=True),
    Scenario(8, 0.9, 2, 0.1, reuses=True),
    Scenario(8, 0.5),
    Scenario(8, 0.9, 1, 0.1),
    Scenario(8, 0.9, 8, 0.6),
    Scenario(8, 1.0, 1, 0.0),
    Scenario(8, 0.1, 8, 0.9, is_new_skill=True),
    Scenario(1, 0.8),
    Scenario(1, 0.9, 1, 0.1),
    Scenario(3, 0.8),
    Scenario(3, 0.9, 1, 0.1),
    Scenario(30, 0.8),
    Scenario(30, 0.9, 2, 0.1),
    Scenario(30, 1.0, 1, 0.0),
]


def evaluate(random: Random, scenario: Scenario) -> tuple[Verdict, int]:
    """One proposal's verdict, and how many runs it took."""
    rates = scenario.rates()
    arms = {arm: dict.fromkeys(range(scenario.cases), CaseRuns()) for arm in rates}
    repeats = [Repeat(arm, position, 1) for arm in arms for position in range(scenario.cases)]
    made = 0
    while repeats:
        for arm, position, count in repeats:
            runs = [PASS if random.random() < rates[arm][position] else FAIL for _ in range(count)]
            if scenario.reuses and arm != Arm.SUBJECT and not arms[arm][position].runs:
                runs = [replace(run, is_reused=True) for run in runs]
            else:
                made += count
            arms[arm][position] = arms[arm][position].plus(runs)
        repeats = next_round(arms)
    return conclude(arms, threshold=1.0).verdict, made


def simulate(scenario: Scenario, proposals: int, seed: int) -> tuple[float, float, float]:
    """The shares of "Helps" and of "Regresses", and the mean number of runs."""
    random = Random(seed)
    verdicts, runs = zip(*(evaluate(random, scenario) for _ in range(proposals)), strict=True)
    counts = Counter(verdicts)
    return (
        counts[Verdict.HELPS] / proposals,
        counts[Verdict.REGRESSES] / proposals,
        sum(runs) / proposals,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=4_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| cases and pass rate | Helps | Regresses | runs |\n|---|---|---|---|")
    for scenario in SCENARIOS:
        helps, regresses, runs = simulate(scenario, options.proposals, options.seed)
        print(f"| {scenario} | {helps:.1%} | {regresses:.1%} | {runs:.1f} |")


if __name__ == "__main__":
    main()
