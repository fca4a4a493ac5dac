"""Days begin at the team's midnight, in counts, filters and rows alike."""

import os
from datetime import UTC, date, datetime, timedelta

import pytest

from kilearn_site import environment
from learning.events.rebuild import rebuild_statistics
from learning.events.time_zone import follow_time_zone
from learning.models import DailyCount, Event
from tests.support.core import run_due_jobs, signed_in
from tests.support.events import ago, failure, record, statistics
from tests.support.programs import wait_for

AROUND_MIDNIGHT_IN_TOKYO = ("2026-12-24T14:59:59Z", "2026-12-24T15:00:00Z", "2026-12-24T23:00Z")


@pytest.fixture
def start_in(db, settings, monkeypatch):
    """Does what a process does when it starts with this value of KILEARN_TIME_ZONE."""

    def start(zone):
        monkeypatch.setenv("KILEARN_TIME_ZONE", zone)
        settings.KILEARN_TIME_ZONE, settings.TIME_ZONE = zone, zone or "UTC"
        follow_time_zone()

    return start


def counted():
    return {str(day): count for day, count in DailyCount.objects.values_list("day", "count")}


def test_a_bar_its_filter_and_its_rows_share_one_zone(project, viewer, start_in, time_machine):
    start_in("Asia/Tokyo")
    time_machine.move_to("2026-12-25T03:00Z")
    record(project, *(failure(ts_end=at) for at in AROUND_MIDNIGHT_IN_TOKYO))
    reader = signed_in(viewer)

    rows = reader.get("/failures/?days=2").context["chart"].rows

    assert [(row.period.text, row.cells[0].text) for row in rows] == [
        ("Dec 24", "1"),
        ("Dec 25", "2"),
    ]
    earlier, later = (reader.get(row.period.link) for row in rows)
    assert [len(page.context["events"]) for page in (earlier, later)] == [1, 2]
    assert ">2026-12-24 23:59 JST<" in earlier.text
    assert ">2026-12-25 00:00 JST<" in later.text


def test_the_day_rolls_over_at_the_teams_midnight(project, api, start_in, time_machine):
    start_in("Asia/Tokyo")

    def last_days():
        stats = api.get("/api/stats", {"days": 2}).json()
        assert stats["time_zone"] == "Asia/Tokyo"
        return [(day["date"], day["failures"]) for day in stats["daily"]]

    time_machine.move_to("2026-12-24T14:59:59Z", tick=False)
    record(project, failure())
    assert last_days() == [("2026-12-23", 0), ("2026-12-24", 1)]
    time_machine.shift(1)
    record(project, failure(), failure())
    assert last_days() == [("2026-12-24", 1), ("2026-12-25", 2)]


def test_a_new_zone_counts_the_stored_days_again(project, start_in):
    record(project, *(failure(ts_end=at, skill="x", branch="b") for at in AROUND_MIDNIGHT_IN_TOKYO))
    assert counted() == {"2026-12-24": 3}

    start_in("Asia/Tokyo")
    record(project, failure(ts_end="2026-12-24T16:00Z"))  # Before the job has run.
    run_due_jobs()

    assert counted() == {"2026-12-24": 1, "2026-12-25": 3}
    moved = statistics()
    rebuild_statistics()
    assert statistics() == moved


def test_a_command_that_is_given_no_zone_keeps_the_databases(project, start_in):
    start_in("Asia/Tokyo")

    start_in("")
    record(project, failure(ts_end="2026-12-24T23:00Z"))

    assert counted() == {"2026-12-25": 1}
    assert os.environ["KILEARN_TIME_ZONE"] == "Asia/Tokyo"


def test_a_day_of_25_hours_is_counted_whole(project, start_in):
    start_in("America/New_York")
    ends = ("2026-11-01T04:00Z", "2026-11-02T04:59Z", "2026-11-02T05:00Z")
    record(project, *(failure(ts_end=at) for at in ends))

    rebuild_statistics()

    assert counted() == {"2026-11-01": 2, "2026-11-02": 1}


@pytest.mark.parametrize(("zone", "hour"), [("", 9), ("Asia/Tokyo", 0)])
def test_a_time_with_no_zone_is_the_teams_and_then_stays(project, start_in, zone, hour):
    start_in(zone)
    record(project, failure(ts_end="2026-12-24T09:00:00"))

    start_in("Europe/Paris")
    rebuild_statistics()

    assert Event.objects.get().occurred_at == datetime(2026, 12, 24, hour, tzinfo=UTC)


def test_a_zone_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="such as Asia/Tokyo"):
        environment.time_zone("Tokyo")


@pytest.mark.slow
def test_a_server_that_is_restarted_in_another_zone_moves_its_counts(start_server):
    server = start_server()
    key, yesterday = server.create_key(), ago(days=1)[:10]
    server.client(key).post("/api/events", json=[failure(ts_end=f"{yesterday}T01:00Z")])
    server.kill()

    def day_counted(running):
        stats = running.client(key).get("/api/stats").json()
        return stats["time_zone"], [day["date"] for day in stats["daily"] if day["failures"]]

    moved = "America/Chicago", [str(date.fromisoformat(yesterday) - timedelta(days=1))]
    server = start_server(KILEARN_TIME_ZONE="America/Chicago")
    wait_for(lambda: day_counted(server) == moved)
    server.kill()

    assert day_counted(start_server()) == moved
