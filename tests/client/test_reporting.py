"""The Python client against a real `kilearn serve`, and against servers that misbehave."""

import asyncio
import json
import re
import subprocess
import sys
import threading
import time
from datetime import datetime
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from kilearn import AgentEvent, LearningClient, Refused, build_signature_key
from kilearn.reporting import sender, spool
from kilearn.reporting.encoding import read_redacted, to_json
from kilearn.reporting.steps import Locator, advised_order
from kilearn.transport import Transport
from tests.support.loopback import TRICKLE, LoopbackServer, Response
from tests.support.programs import wait_for


@pytest.fixture
def key(server):
    return server.create_key()


@pytest.fixture
def client(server, key):
    return LearningClient(server.url, key, advice_timeout=30)


@pytest.fixture(autouse=True)
def patient_flush(monkeypatch):
    monkeypatch.setattr(sender, "STALL_SECONDS", 30)


@pytest.fixture
def place():
    return f"sig:{uuid4()}"


def failure(place, **fields):
    return AgentEvent("/desktop", "click", place).finish("FAILURE", **fields)


def failures_at(client, place):
    return client.get_risks(place, "click")["evidence"]["failures"]


def spooled(tmp_path):
    return "\n".join(file.read_text() for file in tmp_path.glob("state/spool/*/*.jsonl"))


class Scripted(LoopbackServer):
    def __init__(self, respond):
        super().__init__()
        self.respond = respond


def test_reports_arrive_in_batches_and_a_bad_one_is_named(client, place, caplog):
    events = [failure(place, confidence=float("nan"), env={"at": Path("x")}) for _ in range(600)]
    client.report_outcome({"agent": "/desktop", "signature_key": place, "outcome": "FAILURE"})
    for event in events:
        client.report_outcome(event)

    assert client.flush()
    assert failures_at(client, place) == 600
    assert client.get_event(events[0].event_id)["env"] == {"at": "x"}
    assert "intent_class" in caplog.text


def test_a_report_after_a_quiet_spell_waits_for_no_new_thread(server, key, place, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.001)
    client = LearningClient(server.url, key)
    time.sleep(0.05)
    before = set(threading.enumerate())

    client.report_outcome(failure(place))

    assert set(threading.enumerate()) <= before
    assert client.flush()


def test_an_event_that_is_huge_deep_or_circular_is_cut_and_kept(client, place):
    circular = {}
    circular["left"] = circular["right"] = circular
    odd = [
        {"error_message": "First " + "x" * 2**20 + " last"},
        {"env": dict.fromkeys(map(str, range(200)), "x" * 10_000)},
        {"env": {"deep": json.loads("[" * 600 + "]" * 600)}},
        {"env": circular},
    ]
    ids = [client.report_outcome(failure(place, **fields)) for fields in odd]

    assert client.flush()
    long, wide, deep, looped = map(client.get_event, ids)
    assert re.fullmatch(r"First x+ … \[truncated\] … x+ last", long["error_message"])
    assert wide["truncated"] == ["env"]
    assert "[…]" in str(deep["env"])
    assert looped["env"] == {"left": "[…]", "right": "[…]"}


def test_python_values_keep_their_meaning(time_machine):
    time_machine.move_to(datetime(2027, 1, 2, 9, tzinfo=ZoneInfo("Asia/Tokyo")), tick=False)
    outcome = Enum("Outcome", {"WORKED": "SUCCESS"}).WORKED
    local_time = datetime.now()  # noqa: DTZ005
    values = [local_time, outcome, {"a"}, MappingProxyType({"DB_PASSWORD": "hunter"})]

    sent = read_redacted(to_json(values))

    assert sent == ["2027-01-02T09:00:00+09:00", "SUCCESS", ["a"], {"DB_PASSWORD": "[REDACTED]"}]


def test_a_step_reports_how_its_block_ended(client, place):
    with pytest.raises(TimeoutError), client.step("/desktop", "click", place) as failed:
        raise TimeoutError("Timeout 500ms exceeded")
    with pytest.raises(KeyboardInterrupt), client.step("/desktop", "click", place) as stopped:
        raise KeyboardInterrupt
    with client.step("/desktop", "click", place) as unverified:
        unverified.finish("PARTIAL")
    with client.step("/desktop", "click", place) as worked:
        pass
    client.flush()

    stored = [client.get_event(event.event_id) for event in (failed, stopped, unverified, worked)]
    assert [event["outcome"] for event in stored] == ["FAILURE", "UNKNOWN", "PARTIAL", "SUCCESS"]
    assert stored[0]["bucket"] == "timeout"


def test_an_agent_stops_trying_a_dead_locator(client, place):
    async def click(locators):
        tried = []
        async with client.try_locators("/web", "click", place, locators) as attempts:
            for attempt in attempts:
                async with attempt:
                    tried.append(attempt.locator)
                    if attempt.locator != "#new":
                        raise LookupError(f"No element matches {attempt.locator}")
        await client.aflush()
        return tried

    assert asyncio.run(click(["#old", "#new", "#spare"])) == ["#old", "#new"]
    assert asyncio.run(click(["#old", "#new", "#spare"])) == ["#new"]
    with pytest.raises(LookupError, match="#old"):
        asyncio.run(click(["#old", "#spare"]))


def test_an_untried_locator_counts_as_even_odds():
    known = [("good", 0.9, "CLOSED"), ("poor", 0.4, "HALF_OPEN"), ("open", 0.8, "OPEN")]
    candidates = [
        {"rank": rank, "locator": name, "estimated_success_rate": rate, "cb_state": state}
        for rank, (name, rate, state) in enumerate(known, start=1)
    ]
    order = advised_order([Locator(name) for name in ("open", "poor", "new", "good")], candidates)
    assert [each.locator for each in order] == ["good", "new", "poor", "open"]


def test_the_servers_order_holds_across_even_odds():
    candidates = [
        {"rank": 1, "locator": "promising", "estimated_success_rate": 0.45, "cb_state": "CLOSED"},
        {"rank": 2, "locator": "flaky", "estimated_success_rate": 0.55, "cb_state": "CLOSED"},
    ]
    order = advised_order([Locator("flaky"), Locator("promising")], candidates)
    assert [each.locator for each in order] == ["promising", "flaky"]


def test_a_secret_in_an_identifier_is_neither_spooled_nor_sent(key, down_url, tmp_path, caplog):
    client, place = LearningClient(down_url, key), "login?password=hunter2x"
    client.report_outcome(failure(place))
    kept = client.report_outcome(failure("login"))
    client.flush()

    advice = client.get_risks(place, "click")

    assert advice["reason"].startswith("signature_key: ")
    assert "refused an event: signature_key: " in caplog.text
    assert kept in spooled(tmp_path)
    assert len(spooled(tmp_path).splitlines()) == 1
    assert "hunter2x" not in f"{advice} {caplog.text}"


def test_a_user_without_a_home_or_a_working_folder_can_report(server, key, place, monkeypatch):
    Path.cwd().rmdir()
    for name in ("HOME", "KILEARN_CLIENT_HOME"):
        monkeypatch.delenv(name)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)  # As in a container with `--user`.

    with LearningClient(server.url, key) as client, client.step("/desktop", "send", place) as event:
        pass

    assert client.get_event(event.event_id)["outcome"] == "SUCCESS"


def test_advice_says_when_it_is_unavailable(key, down_url, hung_url):
    for url in (down_url, hung_url, "not a url"):
        advice = LearningClient(url, key, advice_timeout=0.05).get_advice("sig:a", "click")
        assert (advice["available"], advice["candidates"]) == (False, [])
        assert advice["avoid"] == {"locators": [], "actions": []}


def test_a_server_that_has_hung_is_waited_for_only_briefly(key, hung_url, place):
    LearningClient(hung_url, key, advice_timeout=0.05).get_risks(place, "click")
    patient = LearningClient(hung_url, key, advice_timeout=3600)

    assert not patient.get_risks(place, "click")["available"]


def test_events_outlive_their_forked_processes_and_are_delivered_once(
    server, key, down_url, place, tmp_path
):
    agent = f"""
import multiprocessing
from kilearn import AgentEvent, LearningClient
client = LearningClient({down_url!r}, {key!r})
def work():
    for _ in range(50):
        event = AgentEvent("/desktop", "click", {place!r})
        client.report_outcome(event.finish("FAILURE", error_message="password=hunter2"))
work()
for _ in range(3):
    multiprocessing.get_context("fork").Process(target=work).start()
"""
    subprocess.run([sys.executable, "-c", agent], check=True, capture_output=True)
    assert spooled(tmp_path).count("password=[REDACTED]") == 200

    LearningClient(server.url, "kil_another_projects_key").flush()
    assert spooled(tmp_path).count(place) == 200

    client = LearningClient(server.url, key, advice_timeout=30)
    wait_for(lambda: not list(tmp_path.glob("state/spool/*/*.jsonl")))
    assert failures_at(client, place) == 200


def test_flush_spools_what_a_trickling_server_holds_up(key, place, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "STALL_SECONDS", 0.05)
    with Scripted(lambda body: TRICKLE) as slow:
        client = LearningClient(slow.url, key)
        event_id = client.report_outcome(failure(place))
        assert not client.flush()
        assert event_id in spooled(tmp_path)


def test_events_over_the_daily_quota_wait_in_the_spool(home, start_server, place):
    key, strict = home.create_key(), start_server(KILEARN_DAILY_EVENTS_PER_KEY="1")
    client = LearningClient(strict.url, key, advice_timeout=30)
    flushed = []
    for _ in range(4):  # Each of the two web workers learns of the other's count when it saves.
        client.report_outcome(failure(place))
        flushed.append(client.flush())
    assert (flushed[0], flushed[-1]) == (True, False)
    assert failures_at(client, place) < 4

    strict.kill()
    start_server("serve", "--port", str(strict.port))

    assert client.flush()
    assert failures_at(client, place) == 4


def test_a_wrong_key_is_logged_once_and_drops_nothing(server, key, place, caplog):
    mistaken = LearningClient(server.url, "kil_mistyped", advice_timeout=30)
    for _ in range(3):
        mistaken.report_outcome(failure(place))
        assert not mistaken.flush()
        assert not mistaken.get_risks(place, "click")["available"]
    assert sum("KILEARN_KEY" in message for message in caplog.messages) == 1

    corrected = LearningClient(server.url, key, advice_timeout=30)
    assert corrected.flush()
    assert failures_at(corrected, place) == 3


@pytest.mark.parametrize("reply", [Response(503), Response(404), Response(200, "<p>Sign in</p>")])
def test_only_an_acknowledgement_empties_the_spool(reply, key, place, tmp_path):
    with Scripted(lambda body: reply) as proxy:
        client = LearningClient(proxy.url, key)
        event_id = client.report_outcome(failure(place))
        assert not client.flush()
    assert event_id in spooled(tmp_path)


def test_an_event_that_spoils_a_request_holds_up_no_other(key, place):
    accepted = []

    def respond(events):
        if any("tags" in event for event in events):
            return Response(413, {"detail": "Too large."})
        accepted.extend(events)
        return Response(200, {"accepted": len(events)})

    with Scripted(respond) as strict:
        client = LearningClient(strict.url, key)
        for number in range(9):
            client.report_outcome(failure(place, tags=["huge"] * (number == 4)))
        assert client.flush()
    assert len(accepted) == 8


def test_a_full_spool_keeps_the_newest_in_few_files(down_url, tmp_path, monkeypatch):
    for name, limit in {"SPOOL_BYTES": 400, "BATCH_EVENTS": 10, "PARTIAL_FILES": 5}.items():
        monkeypatch.setattr(spool, f"MAX_{name}", limit)
    warnings = []
    waiting = spool.Spool(Transport(down_url, "kil_unsent"), tmp_path, warnings.append)
    for number in range(1000, 1200):
        waiting.add([b"%d" % number])

    kept = spooled(tmp_path).split()
    assert "1199" in kept
    assert "1000" not in kept
    assert 50 < len(kept) <= 100
    assert len(list(waiting.folder.iterdir())) < 20
    assert "full" in warnings[0]


def test_other_calls_raise_the_servers_reason(client):
    with pytest.raises(Refused, match="days") as raised:
        client.get_stats(days=0)
    assert raised.value.status == 422


def test_a_signature_ignores_what_varies_between_runs():
    first = build_signature_key("Mail", "Inbox (12)", "http://mail.test:81/drafts/4812?tab=1")
    assert first == build_signature_key(
        "mail ", "inbox  (7)", f"http://mail.test/drafts/{uuid4()}/"
    )
    assert first != build_signature_key("Mail", "Inbox (12)", "http://mail.test/sent/4812")
    assert build_signature_key("請求書") != build_signature_key("見積書")
