import pytest

from learning.classification import Cause, classify, guards_for

TOPICS = [
    "rate limit docs link is broken",
    "the too many requests banner has a typo",
    "quota exceeded mail was sent twice",
    "permission denied page has the wrong title",
    "invalid api key should be logged once",
    "context window size is shown in bytes",
    "out of memory handler ran twice",
    "ECONNREFUSED should be retried",
    "certificate has expired warning is not translated",
    "merge conflict help is out of order",
    "modal dialog heading has a typo",
    "command not found hint lacks a full stop",
    "expected 429 Too Many Requests, got 200",
]


@pytest.mark.parametrize(
    "form",
    [
        "AssertionError: {}",
        "AssertionError [ERR_ASSERTION]: {}",
        "org.opentest4j.AssertionFailedError: {}",
        "java.lang.AssertionError:\n{}",
        "Assertion failed: {}",
        "Assert.IsTrue failed. {}",
        "FAILED tests/test_docs.py::test_links - AssertionError: {}",
        'Traceback (most recent call last):\n  File "a.py", line 3, in f\n'
        "    assert ok\nAssertionError: {}",
    ],
)
def test_a_topic_in_an_assertion_is_no_cause_and_chooses_no_guard(form):
    causes = {topic: classify(message=form.format(topic)).root_cause for topic in TOPICS}

    assert causes == dict.fromkeys(TOPICS, Cause.TEST_FAILED)
    assert guards_for(Cause.TEST_FAILED) == []


def test_the_error_type_alone_can_say_that_it_is_an_assertion():
    found = {classify(error_type="AssertionError", message=topic).root_cause for topic in TOPICS}

    assert found == {Cause.TEST_FAILED}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("AssertionError: expected 200, got HTTP 429 Too Many Requests", Cause.RATE_LIMITED),
        ("AssertionError: upload failed with connect ECONNREFUSED", Cause.CONNECTION_FAILED),
        ("AssertionError: setup: ModuleNotFoundError: No module named 'x'", Cause.MISSING_MODULE),
        ("getaddrinfo ENOTFOUND shop.test\nAssertionError: rate limit is off", Cause.DNS_FAILURE),
        ("AssertionError: element #send not found", Cause.SELECTOR_STALE),
    ],
)
def test_an_error_that_the_assertion_observed_is_still_the_cause(message, cause):
    assert classify(message=message).root_cause == cause
