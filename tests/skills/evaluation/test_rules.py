"""The pure rules: reading a reply, checking it, and adding up the arms."""

import pytest

from approvals.vocabulary import Verdict
from skills.content.cases import Case
from skills.evaluation.grading import check_answer
from skills.evaluation.results import Comparison, Run, conclude
from skills.evaluation.runners.protocol import Answer, read_reply
from skills.vocabulary import Arm, EvaluationStatus, Reason

OUTCOMES = {
    "+": Run(),
    "-": Run(Reason.MISSING_TEXT),
    "t": Run(Reason.CASE_LIMIT),
    "x": Run(Reason.CRASHED),
    "d": Run(Reason.RUNNER_DOWN),
    "n": Run(Reason.TOTAL_LIMIT, reached=False),
}


def conclusion(subject, live=None, no_skill=None, threshold=1.0):
    arms = {Arm.SUBJECT: subject, Arm.LIVE: live, Arm.NO_SKILL: no_skill}
    outcomes = {arm: [OUTCOMES[o] for o in row] for arm, row in arms.items() if row is not None}
    return conclude(outcomes, threshold)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"answer": "Yes", "confidence": 0.7, "mode": "tool"}', Answer("Yes", 0.7, "tool")),
        ('{"answer": 42, "confidence": "HIGH"}', Answer("42", "high")),
        ('{"answer": null, "confidence": NaN}', Answer("")),
        ('{"answer": "Yes", "confidence": 95}', Answer("Yes")),
        ('{"city": "Paris"}', Answer('{"city": "Paris"}')),
        ("Yes [Confidence: low]\n", Answer("Yes", "low")),
        ("[1, 2]", Answer("[1, 2]")),
    ],
)
def test_a_reply_is_json_or_plain_text(reply, answer):
    assert read_reply(reply) == answer


@pytest.mark.parametrize(
    ("expected", "answer", "reason"),
    [
        ({"expected_contains": ["ПАРИЖ", "send"]}, Answer("париж, then Send"), ""),
        ({"expected_contains": ["one", "two"]}, Answer("one"), Reason.MISSING_TEXT),
        ({"min_confidence": 0.7}, Answer("", 0.7), ""),
        ({"min_confidence": 0.7}, Answer("", 0.69), Reason.LOW_CONFIDENCE),
        ({"min_confidence": 0.9}, Answer("", "high"), ""),
        ({"min_confidence": "medium"}, Answer("", "medium"), ""),
        ({"min_confidence": "medium"}, Answer("", "low"), Reason.LOW_CONFIDENCE),
        ({"min_confidence": "high"}, Answer("", "medium"), Reason.LOW_CONFIDENCE),
        ({"min_confidence": "medium"}, Answer(""), Reason.NO_CONFIDENCE),
        ({"expected_mode": "tool"}, Answer("", mode="Tool"), ""),
        ({"expected_mode": "tool"}, Answer("", mode="direct"), Reason.WRONG_MODE),
    ],
)
def test_each_expectation_is_checked(expected, answer, reason):
    assert check_answer(Case(name="case", input="task", **expected), answer).reason == reason


def test_having_no_skill_is_not_itself_a_wrong_mode():
    case, answer = Case(name="case", input="task", expected_mode="skill"), Answer("", mode="direct")

    assert check_answer(case, answer, had_skill=False).passed
    assert not check_answer(case, answer).passed


@pytest.mark.parametrize(
    ("cases", "threshold", "status", "score"),
    [
        ("++++", 1.0, EvaluationStatus.PASSED, 1.0),
        ("+++-", 1.0, EvaluationStatus.FAILED, 0.75),
        ("+++-", 0.75, EvaluationStatus.PASSED, 0.75),
        ("++nn", 0.75, EvaluationStatus.FAILED, 0.5),
        ("+++x", 1.0, EvaluationStatus.FAILED, 0.75),
        ("tttt", 1.0, EvaluationStatus.FAILED, 0.0),
        ("+++d", 1.0, EvaluationStatus.INCONCLUSIVE, None),
        ("xxxx", 1.0, EvaluationStatus.INCONCLUSIVE, None),
        ("", 1.0, EvaluationStatus.INCONCLUSIVE, None),
    ],
)
def test_the_score_is_over_all_cases(cases, threshold, status, score):
    concluded = conclusion(cases, threshold=threshold)

    assert (concluded.status, concluded.score) == (status, score)


@pytest.mark.parametrize(
    ("subject", "live", "no_skill", "verdict", "is_sound"),
    [
        ("+++", "+--", "---", Verdict.HELPS, True),
        ("+++", "+++", "---", Verdict.UNCHANGED, True),
        ("+++", "ddd", "ddd", Verdict.PASSED, True),
        ("++-", "+--", "---", Verdict.HELPS, True),
        ("++-", "--+", "---", Verdict.REGRESSES, False),
        ("++-", "++d", "---", Verdict.PASSED, False),
        ("++t", "+++", "---", Verdict.REGRESSES, False),
        ("++x", "++x", "---", Verdict.UNCHANGED, False),
        ("+--", "+--", "---", Verdict.FAILED, False),
        ("-d-", "+++", "---", Verdict.REGRESSES, False),
        ("ddd", "+++", "---", Verdict.INCONCLUSIVE, False),
        ("ttt", "ttt", "ttt", Verdict.INCONCLUSIVE, False),
        ("+++", None, "+--", Verdict.HELPS, True),
        ("+++", None, "+++", Verdict.UNCHANGED, True),
    ],
)
def test_the_verdict_on_a_proposal(subject, live, no_skill, verdict, is_sound):
    concluded = conclusion(subject, live, no_skill, threshold=0.6)

    assert (concluded.verdict, concluded.is_sound) == (verdict, is_sound)


@pytest.mark.parametrize(
    ("fixed", "broke", "same", "is_too_few"),
    [
        (4, 0, 20, True),
        (5, 0, 0, False),
        (0, 5, 0, False),
        (6, 1, 0, True),
        (7, 1, 0, False),
        (0, 0, 4, True),
        (0, 0, 5, False),
    ],
)
def test_too_few_cases_cannot_tell(fixed, broke, same, is_too_few):
    assert Comparison(fixed, broke, same, unknown=0).is_too_few == is_too_few
