"""The pure rules: which cases are repeated, and what the runs add up to."""

from dataclasses import replace

import pytest

from approvals.vocabulary import Verdict
from benchmarks.verdicts import Scenario, simulate
from skills.content.cases import Case
from skills.evaluation.results import CaseRuns, Run
from skills.evaluation.verdicts import Comparison, Repeat, Shift, conclude, next_round
from skills.vocabulary import Arm, EvaluationStatus, Obstacle, Reason

RUNS = {
    "+": Run(),
    "-": Run(Reason.MISSING_TEXT),
    "t": Run(Reason.CASE_LIMIT),
    "x": Run(Reason.CRASHED),
    "d": Run(Reason.RUNNER_DOWN),
    "n": Run(Reason.TOTAL_LIMIT, reached=False),
    "$": Run(Reason.COST_LIMIT, reached=False),
    "R": replace(Run(), is_reused=True),
}


def play(subject, live=None, no_skill=None):
    """Each word is one case's runs in order, and its last sign stands for any more."""
    given = {Arm.SUBJECT: subject, Arm.LIVE: live, Arm.NO_SKILL: no_skill}
    scripts = {arm: words.split() for arm, words in given.items() if words is not None}
    arms = {arm: dict.fromkeys(range(len(words)), CaseRuns()) for arm, words in scripts.items()}
    repeats = [Repeat(arm, at, 1) for arm, cases in arms.items() for at in cases]
    while repeats:
        for arm, at, count in repeats:
            word, done = scripts[arm][at], len(arms[arm][at].runs)
            signs = word.ljust(done + count, word[-1])[done : done + count]
            arms[arm][at] = arms[arm][at].plus([RUNS[sign] for sign in signs])
        repeats = next_round(arms)
    return arms


@pytest.mark.parametrize(
    ("cases", "threshold", "status", "score"),
    [
        ("+ + + +", 1.0, EvaluationStatus.PASSED, 1.0),
        ("+ + + -", 1.0, EvaluationStatus.FAILED, 0.75),
        ("+ + + -", 0.75, EvaluationStatus.PASSED, 0.75),
        ("+ + n n", 0.75, EvaluationStatus.FAILED, 0.5),
        ("+ + + x", 1.0, EvaluationStatus.FAILED, 0.75),
        ("t t t t", 1.0, EvaluationStatus.FAILED, 0.0),
        ("+ + + d", 1.0, EvaluationStatus.INCONCLUSIVE, None),
        ("+ + + $", 0.5, EvaluationStatus.INCONCLUSIVE, None),
        ("x x x x", 1.0, EvaluationStatus.INCONCLUSIVE, None),
        ("", 1.0, EvaluationStatus.INCONCLUSIVE, None),
    ],
)
def test_the_score_is_over_all_cases(cases, threshold, status, score):
    concluded = conclude(play(cases), threshold)

    assert (concluded.status, concluded.score) == (status, score)


@pytest.mark.parametrize(
    ("subject", "live", "no_skill", "verdict", "is_sound"),
    [
        ("+ + +", "+ - -", "- - -", Verdict.HELPS, True),
        ("+ + +", "+ + +", "- - -", Verdict.UNCHANGED, True),
        ("+ + +", "d d d", "d d d", Verdict.PASSED, True),
        ("+ + -", "+ - -", "- - -", Verdict.HELPS, True),
        ("+ + -", "- - +", "- - -", Verdict.REGRESSES, False),
        ("+ + -", "+ + d", "- - -", Verdict.PASSED, False),
        ("+ + t", "+ + +", "- - -", Verdict.REGRESSES, False),
        ("+ + x", "+ + x", "- - -", Verdict.UNCHANGED, False),
        ("+ - -", "+ - -", "- - -", Verdict.FAILED, False),
        ("- d -", "+ + +", "- - -", Verdict.REGRESSES, False),
        ("d d d", "+ + +", "- - -", Verdict.INCONCLUSIVE, False),
        ("t t t", "t t t", "t t t", Verdict.INCONCLUSIVE, False),
        ("+ + +", None, "+ - -", Verdict.HELPS, True),
        ("+ + +", None, "+ + +", Verdict.UNCHANGED, True),
        # One run's luck, in either arm.
        ("+ + -+", "+ + +", "- - -", Verdict.UNCHANGED, False),
        ("+ + +", "+ + -+", "- - -", Verdict.UNCHANGED, True),
        # The provider goes down during the repeats, for good or for one run.
        ("+ + -d", "+ + +", "- - -", Verdict.INCONCLUSIVE, False),
        ("+ + +", "+ + -d", "- - -", Verdict.PASSED, True),
        ("+ + -d-", "+ + +", "- - -", Verdict.REGRESSES, False),
        # The agent has changed since the reused run, and now fails with the live version too.
        ("+ + -", "R R R-", "- - -", Verdict.UNCHANGED, True),
        ("+ + -", "R R R+", "- - -", Verdict.REGRESSES, False),
        ("t t t", "Rt Rt Rt", "R R R", Verdict.INCONCLUSIVE, False),
    ],
)
def test_the_verdict_on_a_candidate(subject, live, no_skill, verdict, is_sound):
    concluded = conclude(play(subject, live, no_skill), threshold=0.6)

    assert (concluded.verdict, concluded.is_sound) == (verdict, is_sound)


@pytest.mark.parametrize("cases", [1, 2, 3, 8, 30, 300])
@pytest.mark.parametrize("others_when_live", ["+", "-"])
def test_one_case_that_always_breaks_is_a_regression_however_many_are_fixed(
    cases, others_when_live
):
    arms = play("- " + "+ " * (cases - 1), "+ " + f"{others_when_live} " * (cases - 1))

    assert conclude(arms, 1.0).verdict == Verdict.REGRESSES


def test_only_the_cases_that_differ_are_repeated_and_the_unsettled_are_flaky():
    arms = play("+ - - -+", "+ - + +", "- - - -")

    runs = {arm: [len(runs.runs) for runs in cases.values()] for arm, cases in arms.items()}
    assert runs == {Arm.SUBJECT: [1, 1, 4, 3], Arm.LIVE: [1, 1, 3, 1], Arm.NO_SKILL: [1] * 4}
    shifts = Comparison(arms, Arm.LIVE).shifts.values()
    assert list(shifts) == [Shift.SAME, Shift.SAME, Shift.BROKE, Shift.FLAKY]


def test_many_cases_that_agree_need_no_repeats():
    arms = play("+ " * 8, no_skill="- " * 8)

    assert conclude(arms, 1.0).verdict == Verdict.HELPS
    assert {len(runs.runs) for cases in arms.values() for runs in cases.values()} == {1}


def test_a_case_that_never_settles_still_ends():
    arms = play("+-" * 50, "-" * 100)

    assert len(arms[Arm.SUBJECT][0].runs) <= 11


def test_a_regression_stays_seen_when_the_cost_ceiling_stops_the_rest():
    concluded = conclude(play("- +", "+ +", "$ $"), 1.0)

    assert (concluded.verdict, concluded.obstacle) == (Verdict.REGRESSES, Obstacle.COST_LIMIT)


@pytest.mark.parametrize(
    ("fields", "passed"),
    [({}, True), ({"runs": 3}, False), ({"runs": 3, "should_trigger": True}, True)],
)
def test_a_test_that_asks_for_runs_must_pass_all_unless_it_tests_triggering(fields, passed):
    runs = CaseRuns.of(Case(name="case", input="task", **fields), [RUNS[sign] for sign in "+-+"])

    assert (runs.passed, runs.typical.passed, runs.is_flaky) == (passed, passed, True)


@pytest.mark.slow
@pytest.mark.parametrize("reuses", [False, True])
def test_a_change_that_does_nothing_rarely_gets_a_verdict(reuses):
    helps, regresses, runs = simulate(Scenario(8, 0.8, reuses=reuses), proposals=500, seed=1)

    assert max(helps, regresses) <= 0.05
    assert runs <= 43


@pytest.mark.slow
@pytest.mark.parametrize("reuses", [False, True])
def test_a_change_that_breaks_two_cases_regresses(reuses):
    scenario = Scenario(8, 0.9, changed=2, changed_to=0.1, reuses=reuses)

    _helps, regresses, runs = simulate(scenario, proposals=1000, seed=1)

    assert regresses >= 0.9
    assert runs <= 43
