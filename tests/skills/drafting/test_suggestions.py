"""The model suggests tests, and a person edits and accepts them."""

import pytest

from skills.models.drafts import Suggestion
from tests.support.agent import fact_cases
from tests.support.core import signed_in
from tests.support.skills import make_skill

SUGGESTED = [
    {"name": "port", "input": "Which port?", "expected_contains": ["8443"]},
    {"name": "branch", "input": "Which branch?", "expected_contains": ["trunk"]},
    {"name": "echo", "input": "Is it trunk?", "expected_contains": ["trunk"]},
    {"name": "repeat", "input": "PORT", "expected_contains": ["8443"]},
    {"name": "", "input": "Nameless?", "expected_contains": ["trunk"]},
]
REMOVED = {"name": "typed-by-me", "input": "Why?", "DELETE": "on"}


@pytest.fixture
def skill(db):
    return make_skill("deploy", "Deploy trunk on port 8443.", tests=fact_cases(port="8443"))


@pytest.fixture
def suggestion(model, skill, reviewer, run_jobs):
    model.reply = {"cases": SUGGESTED}
    signed_in(reviewer).post("/skills/deploy/draft-tests/")
    run_jobs()
    return Suggestion.objects.get()


def accept(user, suggestion, *forms):
    fields = {
        f"tests-{number}-{name}": value
        for number, form in enumerate(forms)
        for name, value in form.items()
    }
    counts = {"tests-TOTAL_FORMS": len(forms), "tests-INITIAL_FORMS": len(forms)}
    return signed_in(user).post(suggestion.get_absolute_url(), {**counts, **fields})


def test_only_cases_that_can_tell_something_are_offered(suggestion, skill, model):
    assert [case["name"] for case in suggestion.cases] == ["port (2)", "branch"]
    assert skill.live.text in model.prompts[0]
    assert skill.versions.count() == 1


def test_the_edited_cases_that_were_kept_are_added_once(suggestion, skill, reviewer):
    edited = {"name": "both", "input": "How?", "expected_contains": "8443\r\ntrunk"}

    accept(reviewer, suggestion, edited, REMOVED)
    again = accept(reviewer, suggestion, {**edited, "name": "twice"}, REMOVED)

    skill.refresh_from_db()
    assert (skill.live.number, skill.live.author_name) == (2, "reviewer")
    assert skill.live.tests[1:] == [
        {"name": "both", "input": "How?", "expected_contains": ["8443", "trunk"]}
    ]
    assert "no longer on offer" in again.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"DELETE": "on"}, "Keep at least one"),
        ({"input": ""}, "required"),
        ({"name": "port"}, "Two tests are named"),
    ],
)
def test_a_bad_case_is_refused_and_nothing_typed_is_lost(suggestion, reviewer, change, message):
    form = {"name": "mine", "input": "How?", "expected_contains": "8443"}

    refused = accept(reviewer, suggestion, {**form, **change}, REMOVED)

    assert message in refused.text
    assert "typed-by-me" in refused.text


def test_an_unusable_reply_is_explained(model, skill, reviewer, run_jobs):
    model.reply = "I would rather not."
    client = signed_in(reviewer)
    page = client.post("/skills/deploy/draft-tests/")["Location"]

    run_jobs(hurry=True, reraise=False)

    assert "The model wrote no draft" in client.get(page).text


def test_it_needs_a_reviewer_and_a_model(skill, viewer, reviewer):
    assert signed_in(viewer).post("/skills/deploy/draft-tests/").status_code == 403
    refused = signed_in(reviewer).post("/skills/deploy/draft-tests/")

    assert (refused.status_code, Suggestion.objects.count()) == (409, 0)
    assert "KILEARN_MODEL" in refused.text
