import pytest
from django.utils import timezone

from kilearn_core.models import Project
from learning.events.clock_jumps import check_for_future_times
from learning.events.rebuild import rebuild_statistics
from learning.models import DailyCount, Event, Pattern
from learning.patterns.decisions import resolve_pattern
from tests.support.core import days_later
from tests.support.events import ago, ask, failure, record, report, statistics


def test_failures_during_a_jump_pin_no_breaker_and_outweigh_nothing(api, project, run_jobs):
    record(project, *[report(locator="#send")] * 5)
    with days_later(365):
        record(project, *[failure(locator="#send")] * 3)
    record(project, report(locator="#send"))
    assert ask(api)["candidates"][0]["cb_state"] == "CLOSED"

    run_jobs(check_for_future_times)

    evidence = ask(api)["evidence"]
    assert (evidence["failures"], evidence["failures_in_a_row"], evidence["weight"]) == (3, 0, 9)
    assert not DailyCount.objects.filter(day__gt=timezone.now().date()).exists()
    corrected = statistics()
    rebuild_statistics()
    assert statistics() == corrected


def test_a_pattern_resolved_during_a_jump_can_still_regress(project, reviewer, run_jobs):
    record(project, failure())
    with days_later(365):
        resolve_pattern(actor=reviewer.actor, pattern=Pattern.objects.get())

    run_jobs(check_for_future_times)
    record(project, failure())

    assert Pattern.objects.get().status == "regressed"


@pytest.mark.parametrize("days_behind", [10, 365])
def test_a_clock_that_is_behind_rewrites_no_history(project, run_jobs, days_behind):
    Project.objects.update(created_at=ago(days=30))
    record(project, *[report(ts_end=ago(days=days)) for days in range(0, 30, 3)])
    before = list(Event.objects.order_by("pk").values())

    with days_later(-days_behind):
        run_jobs(check_for_future_times)

    assert list(Event.objects.order_by("pk").values()) == before
