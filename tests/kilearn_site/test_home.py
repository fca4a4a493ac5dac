import json
import re
import shlex
from datetime import timedelta
from html import unescape

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.models import ApiKey
from learning.models import Event, Pattern
from learning.patterns.decisions import mute_pattern, resolve_pattern
from skills import services
from skills.models.canaries import Canary
from tests.support.core import signed_in
from tests.support.events import ago, failure, record, report
from tests.support.skills import approve, make_skill, propose, record_uses, waiting


@pytest.fixture
def person(reviewer):
    return signed_in(reviewer)


def fail(project, text, *, last=0, this=0):
    times = [ago(days=9)] * last + [ago(days=1)] * this
    record(project, *(failure(text, ts_end=time) for time in times))
    return Pattern.objects.get(title=text)


def succeed(project, *, last=0, this=0):
    times = [ago(days=9)] * last + [ago(days=1)] * this
    record(project, *(report(ts_end=time) for time in times))


def listed(client, key):
    return [(str(each.pattern), each.last, each.this) for each in client.get("/").context[key]]


def test_the_empty_page_makes_a_key_whose_curl_line_sends_the_first_event(admin):
    client = signed_in(admin)
    assert "Create the project and key" in client.get("/").text
    assert client.get("/start/event/").status_code == 204

    response = client.post("/start/key/", {"name": "shop"})

    line = unescape(re.search(r"<code>(curl .*)</code>", response.text)[1])
    _curl, url, _, key, _, _, _, body = shlex.split(line)
    sent = Client(headers=dict([key.split(": ")])).post(url, json.loads(body), "application/json")
    assert sent.json()["accepted"] == 1
    assert (Event.objects.get().project.name, Event.objects.get().bucket) == ("shop", "ui")
    assert f"KILEARN_URL=http://testserver KILEARN_KEY={key.split()[-1]}<" in response.text
    assert "no-store" in response["Cache-Control"]
    assert "has arrived" in client.get("/start/event/").text
    assert "Element not found: #send" in client.get("/").text


def test_only_an_admin_with_a_sound_name_gets_a_key(admin, person):
    assert "Ask an admin" in person.get("/").text
    assert person.post("/start/key/", {"name": "shop"}).status_code == 403
    assert "Use letters and digits" in signed_in(admin).post("/start/key/", {"name": "<>"}).text
    assert not ApiKey.objects.exists()


def test_requests_and_stalled_canaries_need_a_person_even_before_any_event(skill, api, reviewer):
    approve(propose(api.actor, make_skill("tried"), "New."), reviewer, canary_share=20)
    Canary.objects.update(stalled_at=timezone.now())
    medium = propose(api.actor, skill, "Open the composer, fill in the address, then press Enter.")
    high = waiting(services.delete_skill, actor=api.actor, skill=skill)

    response = signed_in(reviewer).get("/")

    assert list(response.context["requests"]) == [high.request, medium.request]
    assert "tried v2" in response.text


def test_patterns_are_news_when_they_appear_double_return_or_die_down(project, person):
    succeed(project, last=200, this=200)
    fail(project, "steady", last=10, this=12)
    fail(project, "once", this=1)
    fail(project, "appeared", this=4)
    fail(project, "doubled", last=5, this=20)
    fail(project, "died down", last=20, this=1)
    mute_pattern(actor=OPERATOR, pattern=fail(project, "muted", this=9))
    resolve_pattern(actor=OPERATOR, pattern=fail(project, "resolved", this=3))
    returned = fail(project, "returned", last=2)
    with time_machine.travel(timezone.now() - timedelta(days=3)):
        resolve_pattern(actor=OPERATOR, pattern=returned)
    fail(project, "returned", this=1)

    assert listed(person, "worse_patterns") == [
        ("returned", 2, 1), ("doubled", 5, 20), ("appeared", 0, 4),
    ]  # fmt: skip
    assert listed(person, "better_patterns") == [("resolved", 0, 3), ("died down", 20, 1)]


@pytest.mark.parametrize(("last", "this"), [(100, 10), (10, 100)])
def test_a_change_in_traffic_is_no_news(last, this, project, person):
    succeed(project, last=last, this=this)
    fail(project, "steady", last=last // 5, this=this // 5)

    assert listed(person, "worse_patterns") == listed(person, "better_patterns") == []


@pytest.mark.parametrize(("traffic", "last", "this"), [((20, 400), 8, 13), ((400, 20), 13, 8)])
def test_a_pattern_neither_falls_nor_rises_against_its_counts(traffic, last, this, project, person):
    succeed(project, last=traffic[0], this=traffic[1])
    fail(project, "odd", last=last, this=this)

    assert listed(person, "worse_patterns") == listed(person, "better_patterns") == []


def test_a_skill_is_news_when_its_drop_is_more_than_chance(project, person):
    for name, successes, failures in [("broken", 10, 10), ("unlucky", 4, 1)]:
        skill = make_skill(name)
        record_uses(project, skill, 19, 1, ts_end=ago(days=9))
        record_uses(project, skill, successes, failures)

    [drop] = person.get("/").context["skill_drops"]

    assert (drop.skill.name, drop.last.rate, drop.this.rate) == ("broken", 0.95, 0.5)


def test_queries_do_not_grow_with_the_news(project, api, person):
    def count_after_adding(name):
        fail(project, name, this=5)
        propose(api.actor, make_skill(name), "New.")
        with CaptureQueriesContext(connection) as queries:
            assert name in person.get("/").text
        return len(queries)

    assert count_after_adding("first") == count_after_adding("second")


def test_old_logs_show_their_most_frequent_failures_and_no_empty_week(project, person):
    errors = ["The printer jammed"] * 3 + ["The tray is empty"] + ["--- FAIL: TestSum (0.0s)"] * 9
    record(project, *(failure(error, ts_end=ago(days=200)) for error in errors))

    page = person.get("/")

    assert [each.count for each in page.context["frequent_patterns"]] == [3, 1]
    assert "The printer jammed" in page.text
    for empty_panel in ["This week", "What got worse", "What needs you now"]:
        assert empty_panel not in page.text
