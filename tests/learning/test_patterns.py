import random

import pytest

from kilearn_core.db.batching import chunks
from kilearn_core.errors import Forbidden, Invalid
from kilearn_core.models import AuditEntry
from learning.events.rebuild import rebuild_statistics
from learning.models import Pattern, PatternStatus
from learning.patterns import decisions
from tests.support.events import REFUSED, ago, ask, failure, record, report, statistics

ODD = "The frobnicator said no"


def patterns(api, **query):
    return api.get("/api/patterns", query).json()["items"]


def test_one_error_across_signatures_and_agents_is_one_pattern(api, project):
    def missing(number):
        return f"FileNotFoundError: [Errno 2] No such file or directory: '/tmp/x{number}/out.txt'"

    record(
        project,
        failure(missing(17), agent="/code", signature_key="a", ts_end="2021-05-01T00:00:00Z"),
        failure(missing(923), signature_key="b", severity="HIGH"),
        failure(missing(4), signature_key="b", severity="LOW"),
        failure(REFUSED, signature_key="c"),
        report(signature_key="b", fix="create the folder"),
        report(signature_key="c", fix="start the server"),
    )

    frequent, rare = patterns(api)

    assert (frequent["count"], frequent["count_30d"], frequent["severity"]) == (3, 2, "HIGH")
    assert frequent["first_seen"] == "2021-05-01T00:00:00Z"
    assert frequent["agents"] == ["/code", "/desktop"]
    assert frequent["fixes"] == [{"fix": "create the folder", "worked": 1, "followed": True}]
    assert rare["bucket"] == "network"
    assert patterns(api, error=missing(55)) == [frequent]
    assert patterns(api, error=ODD) == []
    assert api.get(api.get("/api/patterns?limit=1").json()["next"]).json()["items"] == [rare]


def test_each_page_holds_the_most_frequent_of_30_days_whatever_came_before(api, project):
    rng = random.Random(1)
    for word in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"):
        ages = [1] * rng.randrange(6) + [40] * rng.choice([1, 1, 9])
        record(project, *(failure(f"{word} went wrong", ts_end=ago(days=age)) for age in ages))
    whole = patterns(api)

    assert [each["count_30d"] for each in whole] == sorted(
        (each["count_30d"] for each in whole), reverse=True
    )
    for offset in range(8):
        assert patterns(api, offset=offset, limit=2) == whole[offset : offset + 2]


@pytest.mark.parametrize("types", [("Zebra", "apple"), ("apple", "Zebra")])
@pytest.mark.parametrize("batch_size", [1, 2])
def test_failures_of_one_instant_name_their_pattern_in_any_order(api, project, types, batch_size):
    failures = [failure(error_type=name, ts_end="2021-05-01T00:00:00Z") for name in types]
    for batch in chunks(failures, batch_size):
        record(project, *batch)

    assert [each["error_type"] for each in patterns(api)] == ["Zebra"]


def test_a_pattern_with_no_error_text_is_titled_by_its_cause_and_type(api, project):
    record(
        project, *(failure("", root_cause="WindowFocus", error_type=it) for it in ("Lost", "Odd"))
    )

    assert {each["title"] for each in patterns(api)} == {"WindowFocus · Lost", "WindowFocus · Odd"}


def test_a_text_with_a_secret_still_finds_its_pattern(api, project):
    error = "login refused for password=correct-horse"
    record(project, failure(error, error_type="LoginError"))

    assert len(patterns(api, error=error)) == 1


@pytest.mark.slow
def test_count_30d_covers_thirty_days_to_the_minute(api, project, time_machine):
    time_machine.move_to("2027-03-15T12:00:00Z")
    ages = [{"days": 0}, {"days": 29}, {"days": 30, "minutes": -1}, {"days": 30, "minutes": 1}]
    record(project, *[failure(ts_end=ago(**age)) for age in ages])
    assert patterns(api)[0]["count_30d"] == 3

    time_machine.move_to("2027-05-01T00:00:00Z")
    assert patterns(api)[0]["count_30d"] == 0


def test_stats_count_buckets_by_day(api, project):
    record(project, report(), report("PARTIAL"), failure(ts_end=ago(days=40)))
    record(project, failure(ts_end=ago(days=2)), failure(REFUSED, agent="/code"))
    record(project, failure(""), failure("", root_cause="our own cause"))

    stats = api.get("/api/stats").json()

    assert (stats["events"], stats["failures"]) == (6, 4)
    assert stats["buckets"] == dict(timeout=0, ui=1, no_ack=0, network=1, config=0, unknown=2)  # noqa: C408
    assert (stats["unknown_ratio"], stats["top5_coverage"]) == (0.25, 0.75)
    assert [day["failures"] for day in stats["daily"]] == [0] * 27 + [1, 0, 3]
    assert api.get("/api/stats?days=3650").json()["failures"] == 5
    assert api.get("/api/stats?agent=/code").json()["top5_coverage"] == 1
    assert api.get("/api/stats?days=3651").status_code == 422


def test_ratios_over_no_failures_are_no_data(api):
    stats = api.get("/api/stats").json()

    assert (stats["unknown_ratio"], stats["top5_coverage"]) == (None, None)


def test_past_and_future_failures_follow_an_assignment_until_it_is_undone(api, project, reviewer):
    record(project, *[failure(ODD, locator="#a", event_id=f"e{n}") for n in range(3)])
    pattern = Pattern.objects.get()
    assert ask(api)["candidates"][0]["cb_state"] == "OPEN"

    decisions.assign_pattern(
        actor=reviewer.actor, pattern=pattern, bucket="network", root_cause="RateLimited"
    )
    record(project, failure(ODD, locator="#a"))
    assigned = statistics()
    rebuild_statistics()

    assert statistics() == assigned
    assert api.get("/api/stats").json()["buckets"]["network"] == 4
    event = api.get("/api/events/e0").json()
    assert (event["bucket"], event["root_cause"]) == ("network", "RateLimited")
    assert event["bucket_reason"] == "assigned"
    assert ask(api)["candidates"][0]["cb_state"] == "CLOSED"
    assert ask(api)["recommended_guards"][0]["guard"] == "respect_retry_after"

    decisions.unassign_pattern(actor=reviewer.actor, pattern=pattern)

    assert api.get("/api/stats").json()["buckets"]["unknown"] == 4
    assert api.get("/api/events/e0").json()["bucket"] == "unknown"
    assert ask(api)["candidates"][0]["cb_state"] == "OPEN"
    assert AuditEntry.objects.filter(action__startswith="pattern.").count() == 2


@pytest.mark.parametrize(
    ("typed", "kept"), [("missing_path", "MissingPath"), ("Unknown", ""), ("VPN down", "VPN down")]
)
def test_an_assigned_cause_is_spelled_as_the_rules_spell_it(api, project, reviewer, typed, kept):
    record(project, failure(ODD))

    decisions.assign_pattern(
        actor=reviewer.actor, pattern=Pattern.objects.get(), bucket="unknown", root_cause=typed
    )

    assert patterns(api)[0]["root_cause"] == kept


def test_a_large_assignment_reaches_advice_through_a_job(
    api, project, reviewer, run_jobs, monkeypatch
):
    monkeypatch.setattr("learning.stats.recount.MOST_EVENTS_RECOUNTED_AT_ONCE", 2)
    record(project, *[failure(ODD, locator="#a")] * 3)

    decisions.assign_pattern(
        actor=reviewer.actor, pattern=Pattern.objects.get(), bucket="config", root_cause=""
    )

    assert api.get("/api/stats").json()["buckets"]["config"] == 3
    assert run_jobs() == 1
    assert ask(api)["candidates"][0]["cb_state"] == "CLOSED"


def test_a_resolved_pattern_regresses_only_on_a_new_failure(api, project, reviewer):
    record(project, failure())
    decisions.resolve_pattern(actor=reviewer.actor, pattern=Pattern.objects.get())

    record(project, failure(ts_end=ago(hours=1)))
    assert [each["status"] for each in patterns(api, status="resolved")] == ["resolved"]

    record(project, failure())
    rebuild_statistics()
    assert [each["status"] for each in patterns(api, status="regressed")] == ["regressed"]
    assert patterns(api, status="resolved") == []


def test_a_muted_pattern_leaves_the_list_but_still_counts(api, project, reviewer):
    record(project, failure())
    pattern = Pattern.objects.get()

    decisions.mute_pattern(actor=reviewer.actor, pattern=pattern)
    record(project, failure())

    assert patterns(api) == []
    assert patterns(api, status="muted")[0]["count"] == 2
    decisions.reopen_pattern(actor=reviewer.actor, pattern=pattern)
    assert pattern.status == PatternStatus.OPEN


def test_decisions_need_a_reviewer_and_a_real_bucket(api, project, viewer, reviewer):
    record(project, failure())
    pattern = Pattern.objects.get()

    for actor in (viewer.actor, api.actor):
        with pytest.raises(Forbidden):
            decisions.mute_pattern(actor=actor, pattern=pattern)
        with pytest.raises(Forbidden):
            decisions.assign_pattern(actor=actor, pattern=pattern, bucket="ui", root_cause="")
    with pytest.raises(Invalid):
        decisions.assign_pattern(actor=reviewer.actor, pattern=pattern, bucket="x", root_cause="")
