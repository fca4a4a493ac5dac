import json
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from kilearn_core.auth.quotas import check_quota
from learning.events.ingest import MAX_BATCH
from learning.models import DailyCount, Event
from learning.reports.cleaning import CUT_MARK, MAX_FIELD_BYTES, MAX_LIST_LENGTH, MAX_TEXT_LENGTH
from learning.reports.parsing import COLUMNS
from learning.reports.times import parse_time
from tests.support.events import SIGNATURE, ago, ask, failure, report, statistics

TOKEN = "ghp_" + "k3Vq9Zt1Lm7Xw2Rb8Nc4Hd6Yf0Js5Pg1Ua9E"


def stored(api, event):
    reply = api.post("/api/events", {**event, "event_id": "e/1"})
    assert reply.json() == {"accepted": 1, "duplicates": 0, "rejected": []}
    return api.get("/api/events/e/1").json()


def test_an_event_is_stored_whole(api):
    sent = failure(
        locator="#send",
        task_id="t-41",
        intent="送信を押す",
        ts_start="2020-01-02T09:00:00+09:00",
        ts_end="2020-01-02T09:00:02+09:00",
        confidence=0.92,
        severity="HIGH",
        error_type="NotFound",
        root_cause="SelectorStale",
        env={"os": "Windows 11", "dpi": 96},
        target={"app_name": "mail"},
        evidences=[{"kind": "log", "value": "clicked"}],
        fix="reload",
        tags=["mail"],
        artifacts={"screenshot": "shots/1.png"},
        skill={"name": "send-mail", "version": "unmanaged"},
        invented_later={"depth": [1, 2]},
    )

    event = stored(api, sent)

    assert {name: event[name] for name in sent} == sent
    assert event["bucket"] == "ui"
    assert event["bucket_reason"]


def test_a_blank_cause_is_filled_in_and_what_was_sent_is_kept(api):
    event = stored(api, failure(error_type="unknown", root_cause=""))

    assert event["root_cause"] == "SelectorStale"
    assert event["error_type"] not in ("", "unknown")
    assert event["reported"] == {"error_type": "unknown", "root_cause": ""}


@pytest.mark.parametrize(
    "signal",
    [
        {"action_trace": [{"action": "GET", "error": "connect ECONNREFUSED 10.0.0.1:443"}]},
        {"evidences": [{"kind": "log", "value": "connect ECONNREFUSED 10.0.0.1:443"}]},
    ],
)
def test_the_trace_and_the_evidence_are_signals_too(api, signal):
    assert stored(api, failure("", **signal))["bucket"] == "network"


def test_the_same_id_counts_once_in_a_batch_and_across_batches(api, other_api):
    first, second = failure(event_id="a", locator="#a"), failure(event_id="b")
    assert api.post("/api/events", [first, first]).json()["duplicates"] == 1

    reply = api.post("/api/events", [first, second]).json()
    after = statistics()

    assert (reply["accepted"], reply["duplicates"]) == (1, 1)
    assert api.post("/api/events", second).json()["accepted"] == 0
    assert statistics() == after
    assert ask(api)["evidence"]["failures"] == 2
    assert other_api.post("/api/events", first).json()["accepted"] == 1


def test_a_key_sees_only_its_own_project(api, other_api):
    api.post("/api/events", failure(event_id="a", locator="#a"))

    assert other_api.get("/api/events/a").status_code == 404
    assert ask(other_api)["candidates"] == []
    assert other_api.get("/api/patterns").json()["items"] == []
    assert other_api.get("/api/stats").json()["events"] == 0


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"agent": None}, "agent"),
        ({"signature_key": ""}, "signature_key"),
        ({"signature_key": "x" * 20_000}, "signature_key"),
        ({"outcome": "WENT_WELL"}, "outcome"),
        ({"confidence": 92}, "confidence"),
        ({"confidence": 10**400}, "confidence"),
        ({"ts_end": "last Tuesday"}, "ts_end"),
        ({"ts_end": 10**30}, "ts_end"),
        ({"action_trace": [{"outcome": "fine"}]}, "action_trace.0.outcome"),
        ({"action_trace": [{"latency_ms": "slow"}]}, "action_trace.0.latency_ms"),
        ({"skill": {"name": "s", "version": 2**63}}, "skill.version"),
    ],
)
def test_a_bad_event_is_named_and_the_rest_are_stored(api, change, field):
    bad = {**report(), **change}

    batch = api.post("/api/events", [report(), bad, "text", report()]).json()
    single = api.post("/api/events", bad)

    assert batch["accepted"] == Event.objects.count() == 2
    assert [(each["index"], each["field"]) for each in batch["rejected"]] == [
        (1, field),
        (2, "event"),
    ]
    assert (single.status_code, single.json()["field"]) == (422, field)


def test_a_batch_over_the_limit_is_refused_whole(api):
    assert api.post("/api/events", [report()] * (MAX_BATCH + 1)).status_code == 413
    assert not Event.objects.exists()


def test_loose_shapes_do_not_cost_an_event(api):
    steps = [None, {"locator": [10, 20], "error": {"code": 7}}]
    loose = {"action_trace": steps, "tags": "nightly", "ts_end": "2026-01-01T09:00:00−05:00"}

    api.post("/api/events", report("FAILURE", event_id="e", error_message={"code": 7}, **loose))

    stored = api.get("/api/events/e").json()
    assert stored["error_message"] == '{"code": 7}'
    assert stored["action_trace"] == [{"locator": "[10, 20]", "error": '{"code": 7}'}]
    assert stored["ts_end"] == "2026-01-01T09:00:00-05:00"


def test_letter_case_nulls_and_numbers_for_text_are_accepted(api):
    step = {"locator": "#a", "outcome": "failure", "layer": None, "latency_ms": None}
    nulls = dict.fromkeys(["ts_end", "env", "tags", "skill", "fix", "confidence", "intent"])
    sent = report(" Failure", severity="medium", task_id=41, action_trace=[step], **nulls)

    event = stored(api, sent)

    assert (event["outcome"], event["severity"], event["task_id"]) == ("FAILURE", "MED", "41")
    assert ask(api)["candidates"][0]["failures"] == 1


@pytest.mark.parametrize(
    "spelling",
    [
        *("2027-01-02T00:00:00Z", "2027-01-02t00:00:00z", "2027-01-02 09:00+09:00", "2027-01-02"),
        *("20270102T090000+0900", "2027-01-02T00:00:00.0000000Z", "2027-01-02T00:00:00,0+00"),
        *("2026-W53-6T00:00Z", "2027-002T00:00Z", "2027-01-01T24:00:00Z", "2027-01-02T00:00:00"),
        *("+002027-01-02T00:00:00.000Z", "2027-01-02T09:00+09:00[Asia/Tokyo]"),
        *("2027-01-02T05.5+05:30", "20270102T0530,0+0530", 1798848000, 1798848000000),
    ],
)
def test_any_spelling_of_a_time_is_read(spelling):
    assert parse_time(spelling) == datetime(2027, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelling", "seconds"),
    [
        *(("2016-12-31T23:59:60Z", 59), ("20170101T085960+0900", 59), ("2016-12-31T23:59.5", 30)),
        *(("2016-12-31T23:59:07.25Z", 7.25), ("20161231T235907,25Z", 7.25)),
    ],
)
def test_a_leap_second_and_fractions_are_read(spelling, seconds):
    assert (parse_time(spelling) - parse_time("2016-12-31T23:59Z")).total_seconds() == seconds


@pytest.mark.parametrize("ts_end", ["9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00"])
def test_a_wrong_clock_is_clamped(api, ts_end):
    event = stored(api, failure(locator="#a", ts_end=ts_end))

    assert event["ts_end"] == ts_end
    assert 0 <= Event.objects.get().occurred_at.timestamp() <= timezone.now().timestamp()
    assert ask(api)["candidates"]


def test_what_json_or_postgresql_trips_on_is_stored_as_plain_text(api):
    step = {"locator": "#a\0", "latency_ms": float("inf")}
    sent = failure("a\0b \ud83d", env={"k\0": float("nan"), "n": 10**40}, action_trace=[step])
    body = json.dumps({**sent, "event_id": "1", "ratio": "HUGE"}).replace('"HUGE"', "1e999")

    assert api.post("/api/events", body).json()["accepted"] == 1

    event = api.get("/api/events/1").json()
    assert event["error_message"] == "ab \ufffd"
    assert (event["env"], event["ratio"]) == ({"k": None, "n": 10**40}, None)
    assert ask(api)["candidates"][0]["locator"] == "#a"


@pytest.mark.slow
def test_overlong_fields_are_cut_and_marked(api):
    trace = [{"action": f"step {number}"} for number in range(5000)]
    message = "It began. " + "x " * 100_000 + "connect ECONNREFUSED 10.0.0.1:443"
    wide = {f"k{number}": "v" * 100 for number in range(5000)}

    event = stored(api, failure(message, action_trace=trace, env=wide, fix="short", **wide))

    assert len(event["error_message"]) <= MAX_TEXT_LENGTH
    assert event["error_message"].startswith("It began.")
    assert CUT_MARK in event["error_message"]
    assert event["bucket"] == "network"
    assert event["action_trace"] == trace[-MAX_LIST_LENGTH:]
    assert set(event["truncated"]) == {"error_message", "action_trace", "env", "unknown fields"}
    assert len(json.dumps(event)) < MAX_FIELD_BYTES


def test_secrets_are_removed_and_identifiers_are_not(api):
    locator = 'input[name="password"]'
    at_the_cut = "x " * (MAX_TEXT_LENGTH // 4 - 12) + TOKEN + " y" * MAX_TEXT_LENGTH
    sent = failure(at_the_cut, locator=locator, fix=f"use {TOKEN}", env={"password": "hunter2"})
    api.post("/api/events", {**sent, "signature_key": "login?token=1"})

    everything = repr([list(Event.objects.values()), statistics()])

    assert "ghp_" not in everything
    assert "hunter2" not in everything
    assert ask(api, signature_key="login?token=1")["candidates"][0]["locator"] == locator


def test_a_failed_write_stores_nothing(api, monkeypatch):
    def fail(*_):
        raise RuntimeError

    monkeypatch.setattr("learning.stats.counts.Counts.save", fail)

    with pytest.raises(RuntimeError):
        api.post("/api/events", failure(locator="#a"))

    assert not Event.objects.exists()
    assert not any(statistics().values())


def test_queries_do_not_grow_with_a_batch(api, django_assert_num_queries):
    def batch(size):
        skill = {"name": "send-mail", "version": 1}
        return [
            failure(locator=f"#{n}", agent=f"a{n}", ts_end=ago(days=n), skill=skill)
            for n in range(size)
        ]

    check_quota(api.key.pk)  # Its first use in a process reads the day's count.
    for size in (1, 100):
        # A savepoint's two ends, nine writes, and reads of key, erasures, skill, patterns, tallies
        # and fixes.
        with django_assert_num_queries(17):
            api.post("/api/events", batch(size))
    with django_assert_num_queries(3):  # The key, the evidence, and reviewers' fixes.
        api.get("/api/advice", SIGNATURE)
    with django_assert_num_queries(4):
        api.get("/api/stats")
    with django_assert_num_queries(10):
        api.get("/api/patterns")
    assert DailyCount.objects.count() == 100


def test_ingest_writes_every_column_of_an_event():
    assert {"id", *COLUMNS} == {column.attname for column in Event._meta.fields}


def test_an_event_is_found_by_its_call_id(api):
    api.post("/api/events", [report(call_id="toolu_1", branch="main"), report(call_id="toolu_2")])

    [found] = api.get("/api/events?call_id=toolu_1").json()["items"]

    assert (found["call_id"], found["branch"]) == ("toolu_1", "main")
    assert api.get("/api/events?call_id=").json() == {"items": [], "next": None}


def test_an_event_that_names_no_call_is_found_by_its_own_id(api):
    api.post("/api/events", report(event_id="plain"))

    [found] = api.get("/api/events?call_id=plain").json()["items"]

    assert found["event_id"] == "plain"
