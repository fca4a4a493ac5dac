"""A pattern keeps every fix of its signatures, and knows which of them answered it."""

import random
from collections import Counter

import pytest

from kilearn_core.db.batching import chunks
from learning.events.rebuild import rebuild_statistics
from learning.models import Event, Fix, Pattern
from learning.patterns.queries import MAX_FIXES, PatternFix, fixes_for
from tests.support.core import signed_in
from tests.support.events import NOT_FOUND, REFUSED, ago, failure, record, report


@pytest.fixture
def fixes(api):
    def of(error):
        [pattern] = api.get("/api/patterns", {"error": error}).json()["items"]
        return [tuple(each.values()) for each in pattern["fixes"]]

    return of


def test_each_error_of_a_signature_ranks_its_own_fix_first(project, fixes):
    record(project, failure(), *[report(fix="reload")] * 3, failure(REFUSED), report(fix="restart"))

    assert fixes(NOT_FOUND) == [("reload", 3, True), ("restart", 1, False)]
    assert fixes(REFUSED) == [("restart", 1, True), ("reload", 3, False)]


def test_a_fix_found_days_later_still_answers_the_last_failure(project, fixes):
    record(project, failure(ts_end=ago(days=9)), report(fix="reload", agent="/other"))

    assert fixes(NOT_FOUND) == [("reload", 1, True)]


def test_a_fix_from_before_any_failure_answers_only_a_sole_pattern(project, fixes):
    record(project, report(fix="reload"), report("PARTIAL", fix="hope"), failure(fix="retry"))
    assert fixes(NOT_FOUND) == [("reload", 1, True)]

    record(project, failure(REFUSED))

    assert fixes(NOT_FOUND) == fixes(REFUSED) == [("reload", 1, False)]


def test_tasks_that_overlap_each_answer_their_own_failure(project, fixes):
    record(project, failure(task_id="a"), failure(REFUSED, task_id="b"))
    record(project, report(fix="reload", task_id="a"), report(fix="restart", task_id="b"))

    assert fixes(NOT_FOUND)[0] == ("reload", 1, True)
    assert fixes(REFUSED) == [("restart", 1, True), ("reload", 1, False)]


def test_a_stray_failure_does_not_take_over_a_standing_precaution(project, fixes):
    record(project, failure(task_id="a"), report(fix="focus", task_id="a"))
    record(project, failure(REFUSED, task_id="b"))
    record(project, *(report(fix="focus", task_id=task) for task in "cde"))

    assert fixes(NOT_FOUND) == [("focus", 4, True)]
    assert fixes(REFUSED) == [("focus", 4, False)]


def test_a_failure_that_arrives_late_takes_its_fix(project, fixes):
    record(project, failure(ts_end=ago(days=3)), report(fix="restart", ts_end=ago(days=1)))
    record(project, failure(REFUSED, ts_end=ago(days=2)))

    assert fixes(NOT_FOUND) == [("restart", 1, False)]
    assert fixes(REFUSED) == [("restart", 1, True)]


def test_a_corrected_command_answers_the_signature_that_it_names(project, fixes):
    record(project, failure(signature_key="old"), failure(REFUSED, signature_key="new"))
    record(project, report(signature_key="new", fix="add -y", fix_for="old"))

    assert (fixes(NOT_FOUND), fixes(REFUSED)) == ([("add -y", 1, True)], [])


def test_fixes_beyond_the_first_few_have_a_list_of_their_own(api, project, viewer, fixes):
    named = [f"remedy {number:02}" for number in range(MAX_FIXES + 3)]
    record(project, failure(REFUSED), *(report(fix=fix) for fix in named[5:]), failure())
    record(project, *(report(fix=fix) for fix in named[:5]))
    pattern, browser = Pattern.objects.get(bucket="ui"), signed_in(viewer)

    first = api.get(f"/api/patterns/{pattern.pk}/fixes?limit=7").json()
    listed = first["items"] + api.get(first["next"]).json()["items"]

    assert [each["fix"] for each in listed] == named
    assert [fix for fix, _, _ in fixes(NOT_FOUND)] == named[:MAX_FIXES]
    assert f"/patterns/{pattern.pk}/fixes/" in browser.get(pattern.get_absolute_url()).text
    own, rest = browser.get(f"/patterns/{pattern.pk}/fixes/").text.split("not in answer to")
    assert (own.count("remedy"), rest.count("remedy")) == (5, len(named) - 5)
    assert api.get(f"/api/patterns/{10**30}/fixes").status_code == 404


def answered_by(use, history):
    """The documented rule, from one signature's events alone. They are in order, with no ties."""
    before = history[: history.index(use)]
    same_fix = [each for each in history if (each.outcome, each.fix) == ("SUCCESS", use.fix)]
    for event in reversed([each for each in before if each.task_id == use.task_id]):
        if event in same_fix or (use.occurred_at - event.occurred_at).total_seconds() > 3600:
            break
        if event.pattern_id:
            return event.pattern_id
    first_use = history.index(same_fix[0])
    return next((each.pattern_id for each in history[:first_use][::-1] if each.pattern_id), None)


def expected_fixes(pattern):
    own, named = Counter(), Counter()
    for signature in set(pattern.events.values_list("signature", flat=True)):
        history = list(Event.objects.filter(signature=signature).order_by("occurred_at"))
        for use in (each for each in history if each.outcome == "SUCCESS" and each.fix):
            named[use.fix] += 1
            own[use.fix] += answered_by(use, history) == pattern.pk
    return {PatternFix(fix, own[fix] or worked, bool(own[fix])) for fix, worked in named.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_arrival_order_and_a_rebuild_follow_the_rule(project, seed):
    rng = random.Random(seed)
    events = [
        report(
            rng.choice(["SUCCESS", "SUCCESS", "FAILURE"]),
            signature_key=rng.choice("ab"),
            task_id=rng.choice(["", "t", "u"]),
            ts_end=ago(minutes=minutes + rng.random()),
            error_message=rng.choice([NOT_FOUND, REFUSED, "Window lost focus"]),
            fix=rng.choice(["", "reload", "wait", "restart", "sign in"]),
        )
        for minutes in rng.sample(range(900), 120)
    ]
    for batch in chunks(events, [1, 3, 10, 60][seed]):
        record(project, *batch)
    expected = {pattern.pk: expected_fixes(pattern) for pattern in Pattern.objects.all()}

    assert {pk: set(found) for pk, found in fixes_for(expected).items()} == expected
    Fix.objects.update(worked=99, pattern=None)
    rebuild_statistics()
    assert {pk: set(found) for pk, found in fixes_for(expected).items()} == expected
