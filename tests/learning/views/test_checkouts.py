"""Filtering the pages by repository and branch."""

import pytest

from learning.events.corrections import delete_events
from learning.events.rebuild import rebuild_statistics
from learning.models import BranchDay, Event
from tests.support.events import REFUSED, ago, failure, record, report


@pytest.fixture
def history(project):
    till, app = {"repository": "shop/till"}, {"repository": "shop/app"}
    record(
        project,
        failure(REFUSED, event_id="a", branch="main", **till),
        failure(REFUSED, event_id="b", branch="tax", ts_end=ago(days=3), **till),
        report(event_id="c", branch="tax", **till),
        failure("Order rejected", event_id="d", branch="main", **app),
        failure("Order rejected", event_id="e"),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filters", "events", "patterns"),
    [
        ({}, "abcde", [2, 2]),
        ({"repository": "shop/till"}, "abc", [2]),
        ({"branch": "main"}, "ad", [1, 1]),
        ({"repository": "shop/till", "branch": "tax"}, "bc", [1]),
        ({"repository": "shop/app", "branch": "tax"}, "", []),
        ({"repository": "shop/till", "agent": "nobody"}, "", []),
    ],
)
def test_every_page_counts_the_same_events(history, reader, filters, events, patterns):
    listed = reader.get("/events/", filters).context["events"]
    rows = reader.get("/patterns/", filters).context["rows"]
    totals = reader.get("/failures/", filters).context["this"].total

    assert sorted(event.event_id for event in listed) == list(events)
    assert [row.failures for row in rows] == patterns
    assert (totals.events, totals.failures) == (len(events), sum(patterns))


def test_a_bucket_and_the_links_keep_the_filter(history, reader):
    page = reader.get("/failures/", {"repository": "shop/till"})

    assert page.context["this"].total.buckets["network"] == 2
    assert "repository=shop%2Ftill" in page.context["failures_link"]
    assert '<option value="shop/app">' in page.text


def test_the_menus_are_left_out_where_no_event_names_a_repository(project, reader):
    record(project, failure(REFUSED))

    assert 'name="repository"' not in reader.get("/failures/").text


def test_the_counts_follow_a_deletion_and_a_rebuild(history, admin):
    delete_events(actor=admin.actor, events=Event.objects.filter(repository="shop/app"))
    counts = sorted(BranchDay.objects.values_list("branch", "outcome", "count"))
    assert counts == [("main", "FAILURE", 1), ("tax", "FAILURE", 1), ("tax", "SUCCESS", 1)]

    BranchDay.objects.update(count=9)
    rebuild_statistics()
    assert sorted(BranchDay.objects.values_list("branch", "outcome", "count")) == counts
