"""The promises of the sequential test, on seeded runs. docs/benchmarks.md has more."""

import pytest

from benchmarks.canary import simulate
from learning.stats.rates import UseCounts
from skills.canary_rules import CanaryResult, compare, control_uses

RUNS = 150


def share(ends, outcome, *, within=float("inf")):
    return sum(end == outcome and uses <= within for end, uses in ends) / len(ends)


def test_a_collapse_is_stopped_within_25_uses():
    assert share(simulate(0.85, 0.35, 0, runs=RUNS, seed=1), CanaryResult.WORSE, within=25) >= 0.95


@pytest.mark.slow
def test_an_equal_candidate_is_promoted_and_seldom_stopped():
    ends = simulate(0.85, 0.85, 200, runs=RUNS, seed=1)

    assert share(ends, CanaryResult.WORSE) < 0.05
    assert share(ends, CanaryResult.SOUND) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("live", [1.0, 0.85, 0.55])
def test_one_10_points_worse_is_seldom_promoted(live):
    assert share(simulate(live, live - 0.1, 200, runs=100, seed=1), CanaryResult.SOUND) <= 0.05


@pytest.mark.parametrize(
    ("control", "candidate", "outcome"),
    [
        (UseCounts(56, 0), UseCounts(57, 0), CanaryResult.DOUBTFUL),
        (UseCounts(900, 180), UseCounts(290, 60), CanaryResult.DOUBTFUL),
        (UseCounts(200, 0), UseCounts(50, 17), CanaryResult.SOUND),
        (UseCounts(1_200, 1_020), UseCounts(300, 240), CanaryResult.DOUBTFUL),
    ],
    ids=["both always fail", "both mostly fail", "failing but better", "a little behind"],
)
def test_doubtful_outcomes_are_left_to_a_person(control, candidate, outcome):
    assert compare(control, candidate) == outcome


def test_nothing_is_decided_without_a_control():
    assert compare(UseCounts(), UseCounts(250, 0)) == CanaryResult.UNDECIDED
    assert compare(UseCounts(), UseCounts(500, 250)) == CanaryResult.DOUBTFUL


def test_an_outage_that_hits_both_is_not_the_candidates_fault():
    earlier = UseCounts(5_000, 4_250)
    control = control_uses(total=earlier + UseCounts(120, 36), earlier=earlier)

    assert compare(control, UseCounts(30, 9)) != CanaryResult.WORSE
