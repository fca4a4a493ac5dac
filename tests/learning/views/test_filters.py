"""Filters mean the same on every page, and travel along its links."""

import re
from html import unescape

import pytest

from learning.models import Pattern, Signature
from learning.views import events
from tests.support.events import REFUSED, ago, failure, record, report


def link_to(page, path):
    return unescape(re.search(rf'href="({re.escape(path)}[^"]*)"', page.text)[1])


@pytest.mark.slow
def test_a_bars_link_means_the_same_after_midnight(project, reader, time_machine):
    record(project, failure(event_id="then"))
    link = reader.get("/failures/?days=1").context["chart"].links[0]

    time_machine.move_to(ago(days=-1))
    record(project, failure())

    assert [event.event_id for event in reader.get(link).context["events"]] == ["then"]


def test_a_bar_of_several_days_names_its_first_and_last(project, reader):
    record(project, failure(ts_end="2026-06-30T12:00Z"))

    rows = reader.get("/failures/?first=2026-01-01&last=2026-06-30").context["chart"].rows

    names = [row.period.text for row in rows]
    assert [*names[:2], names[-1]] == ["Jan 1", "Jan 2 – Jan 3", "Jun 29 – Jun 30"]


@pytest.mark.slow
@pytest.mark.parametrize("start", ["/failures/", "/patterns/"])
def test_filters_travel_to_a_pattern_and_on_to_its_events(project, reader, start):
    wanted = {"agent": "/code", "branch": "tax"}
    record(project, failure(event_id="it", **wanted), failure(ts_end=ago(days=9), **wanted))
    record(project, failure(agent="/code"), failure(branch="tax"))

    listing = reader.get(start, {"days": 7, **wanted})
    pattern = reader.get(link_to(listing, Pattern.objects.get().get_absolute_url()))

    shown = reader.get(pattern.context["events_link"]).context["events"]
    assert [event.event_id for event in shown] == ["it"]


@pytest.mark.parametrize(
    ("filters", "total"),
    [
        ({}, 12),
        ({"outcome": "FAILURE"}, 7),
        ({"bucket": "network"}, 3),
        ({"branch": "tax"}, 4),
        ({"branch": "tax", "bucket": "ui"}, 4),
        ({"agent": "/code", "outcome": "FAILURE"}, 3),
        ({"skill": "pay"}, 3),
        ({"days": 90}, 13),
        ({"q": "mail"}, None),
    ],
)
def test_events_shows_its_total(project, reader, monkeypatch, filters, total):
    monkeypatch.setattr(events, "PER_PAGE", 2)
    record(project, *[report()] * 5, *[failure(branch="tax")] * 4, report(ts_end=ago(days=40)))
    record(project, *[failure(REFUSED, agent="/code", skill="pay")] * 3)

    assert f"{total or 'More than 2'} events" in reader.get("/events/", filters).text


def test_the_agent_menu_has_all_of_the_projects_agents_and_no_others(
    project, other_project, reader
):
    record(project, *(report(agent=f"/worker-{number}") for number in range(250)))
    record(other_project, report(agent="/stranger"))

    page = reader.get("/events/", {"project": project.pk}).text

    assert page.count('<option value="/worker-') == 250
    assert "/stranger" not in page


def test_the_last_of_many_locators_can_be_reset(project, decider):
    record(project, *(report(locator=f"#b{n}") for n in range(55)), *[failure(locator="#old")] * 3)
    url = Signature.objects.get().get_absolute_url()
    dead = decider.get(url, {"page": 2}).context["locators"][-1]
    assert (dead["locator"], dead["cb_state"]) == ("#old", "OPEN")

    after = decider.post(f"{url}reset/?page=2", {"tally": dead["tally"]}, follow=True)

    assert after.context["locators"][-1]["cb_state"] == "CLOSED"
