"""Rows record their key, and pages filter by key and person."""

import pytest

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.keys import create_key
from kilearn_core.models import ApiKey
from learning.events.corrections import correct_event
from learning.events.rebuild import rebuild_statistics
from learning.models import Event, Pattern
from tests.support.core import signed_in
from tests.support.events import REFUSED, failure, record, statistics
from tests.support.transcripts import send, shell, user


@pytest.fixture
def keys(project, api, maintainer_api, reviewer):
    """A person's laptop with three failures, and a CI key with two."""
    laptop, ci = ApiKey.objects.order_by("pk")
    ApiKey.objects.filter(pk=laptop.pk).update(person=reviewer)
    api.post("/api/events", [failure(), failure()])
    send(api, [user("Build it."), *shell("make", error="make: not found")], name="mine")
    api.post("/api/memory", {"text": "The laptop has no make.", "kind": "fact"})
    maintainer_api.post("/api/events", [failure(), failure(REFUSED)])
    send(maintainer_api, [user("Hello.")], name="theirs")
    record(project, failure())
    return laptop, ci


def test_an_event_keeps_its_key_through_a_correction_and_a_rebuild(keys):
    laptop, ci = keys
    correct_event(actor=OPERATOR, event=Event.objects.earliest("pk"), changes={"intent": "Send"})
    before = statistics()
    rebuild_statistics()

    stored = Event.objects.order_by("pk").values_list("key", flat=True)
    assert list(stored) == [laptop.pk] * 3 + [ci.pk] * 2 + [None]
    assert statistics() == before


@pytest.mark.slow
def test_pages_filter_by_key_and_by_person(keys, reviewer):
    page = signed_in(reviewer).get
    for query, failures, name, entries in [
        ({"key": keys[1].pk}, 2, "theirs", 0),
        ({"person": reviewer.pk}, 3, "mine", 1),
    ]:
        assert page("/failures/", query).context["this"].total.failures == failures
        assert len(page("/events/", query).context["events"]) == failures
        assert [each.name for each in page("/transcripts/", query).context["page"]] == [name]
        assert len(page("/memory/", query).context["page"]) == entries


def test_a_pattern_lists_who_reported_it(keys, reviewer):
    senders = signed_in(reviewer).get(Pattern.objects.get(count=4).get_absolute_url())

    assert senders.context["senders"] == ([(keys[0], 2), (keys[1], 1)], 2, 1)


def test_the_menus_hold_no_key_or_person_of_another_project(keys, other_project, viewer, admin):
    create_key(actor=OPERATOR, project=other_project, role="agent", name="theirs", person=admin)
    viewer.role = ""
    viewer.save()
    viewer.memberships.create(project=keys[0].project, role="viewer")

    page = signed_in(viewer).get("/events/", {"person": admin.pk})

    assert "person" in page.context["form"].errors
    assert keys[0].prefix in page.text
    assert "theirs" not in page.text
    assert f">{admin.username}</option>" not in page.text
