"""The pure rules: reading a reply, and checking it."""

import pytest

from skills.content.cases import Case
from skills.evaluation.grading import check_answer
from skills.evaluation.runners.protocol import Answer, read_reply
from skills.vocabulary import Reason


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
