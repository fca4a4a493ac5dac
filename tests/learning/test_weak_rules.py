"""Only a specific rule, the agent or a person may choose a guard or excuse a locator."""

import pytest

from kilearn_core.auth.actors import OPERATOR
from learning.events.rebuild import rebuild_statistics
from learning.models import Pattern
from learning.patterns.decisions import assign_pattern
from tests.support.events import ask, failure

pytestmark = pytest.mark.django_db


def fail_three_times(api, message, **fields):
    api.post("/api/events", [failure(message, locator="#go", **fields) for _ in range(3)])


def guards_and_blame(api):
    advice = ask(api)
    guards = [each["guard"] for each in advice["recommended_guards"]]
    return guards, bool(advice["avoid"]["locators"])


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("AssertionError: login page title is wrong", {}),
        ("AssertionError: the password hint is wrong", {}),
        ("The login page title is wrong", {}),
        ("The socket did not like it", {}),
        ("It broke", {"root_cause": "the socket did not like it"}),
    ],
)
def test_everyday_words_choose_no_guard_and_excuse_no_locator(api, message, fields):
    fail_three_times(api, message, **fields)

    guards, is_blamed = guards_and_blame(api)
    assert is_blamed
    assert guards == []
    rebuild_statistics()
    assert guards_and_blame(api) == ([], True)


@pytest.mark.parametrize("message", ["Invalid API key", "AssertionError: 401 Unauthorized"])
def test_a_specific_rule_does_both(api, message):
    fail_three_times(api, message)

    assert guards_and_blame(api) == (["check_credentials"], False)


def test_a_person_may_confirm_what_a_hint_guessed(api):
    fail_three_times(api, "The socket did not like it")
    pattern = Pattern.objects.get()
    assert pattern.root_cause == "ConnectionFailed"

    assign_pattern(actor=OPERATOR, pattern=pattern, bucket="network", root_cause="ConnectionFailed")
    fail_three_times(api, "The socket did not like it")

    assert guards_and_blame(api) == (["check_connectivity", "retry_with_backoff"], False)
