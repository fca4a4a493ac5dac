import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse
from playwright.sync_api import expect

from kilearn_core.audit import record_audit
from kilearn_core.models import AuditEntry
from learning.events.corrections import correct_event
from learning.models import Event, Fix
from tests.support.core import signed_in
from tests.support.events import NOT_FOUND, REFUSED, ask, failure, record, report, statistics


def edit(admin, **changes):
    """Send the change form back as a browser would, with these fields changed."""
    client, url = signed_in(admin), f"/admin/learning/event/{Event.objects.get().pk}/change/"
    form = client.get(url).context["adminform"].form
    shown = {field.name: "" if field.value() is None else field.value() for field in form}
    return client.post(url, {**shown, **changes})


@pytest.mark.slow
def test_correcting_an_event_classifies_it_again(api, project, admin):
    record(project, failure(locator="#a", skill={"name": "mail", "version": 2}))

    assert edit(admin, error_message=REFUSED, severity=3).status_code == 302

    event = Event.objects.get()
    assert (event.bucket, event.severity, event.skill_version) == ("network", 3, 2)
    assert api.get("/api/stats").json()["buckets"]["ui"] == 0
    assert ask(api)["candidates"][0]["failures"] == 0
    audited = AuditEntry.objects.get(action="event.corrected")
    assert (audited.before, audited.after) == ({}, {"fields": ["error_message", "severity"]})


@pytest.mark.slow
def test_searches_follow_a_correction(project, admin):
    record(project, failure("Склад закрыт"))
    client = signed_in(admin)

    def hits(text):
        events, patterns = (client.get(path, {"q": text}) for path in ("/events/", "/patterns/"))
        return len(events.context["events"]), len(patterns.context["rows"])

    edit(admin, error_message="Касса не отвечает")

    assert (hits("СКЛАД"), hits("отвечает касса")) == ((0, 0), (1, 1))


def test_an_upgrade_takes_edited_text_out_of_the_audit_log(admin):
    texts = {"before": {"intent": "Pay 4471", "fix": ""}, "after": {"intent": "Pay", "fix": "a"}}
    for action in ("event.corrected", "pattern.assigned"):
        record_audit(actor=admin.actor, action=action, subject="a", **texts)
    migration = import_module("learning.migrations.0008_apply_new_rules")

    migration.keep_only_field_names(apps, connection.schema_editor())

    assert list(AuditEntry.objects.filter(subject="a").values("before", "after")) == [
        texts,
        {"before": {}, "after": {"fields": ["fix", "intent"]}},
    ]


def test_a_browser_leaves_untouched_fields_byte_for_byte(project, page):
    odd = {
        "intent": "\n a\r\nb\rc ",
        "task_id": " t\n1 ",
        "root_cause": " Odd\r\none",
        "skill": "a",
    }
    record(project, failure(f"{NOT_FOUND}\n", locator=" #é\r\n", confidence=0.125, **odd))
    record(project, report(fix="reload\nthen wait\n"), report(fix="reload\nthen wait\n"))
    failed, fixed, _ = Event.objects.order_by("pk")
    before = list(Event.objects.order_by("pk").values())

    for event in (failed, fixed):
        page.goto(f"/admin/learning/event/{event.pk}/change/")
        page.locator("#id_agent").fill("/other")
        page.locator("[name=_save]").click()
        expect(page.locator(".messagelist .success")).to_be_visible()

    expected = [row | {"agent": "/other"} for row in before[:2]] + before[2:]
    assert list(Event.objects.order_by("pk").values()) == expected
    assert Fix.objects.get().worked == 2


def test_a_stale_form_keeps_the_edits_of_others_and_its_own_text(project, admin, page):
    record(project, failure(intent="Pay 4471", fix="old"))
    event = Event.objects.get()
    page.goto(f"/admin/learning/event/{event.pk}/change/")
    correct_event(actor=admin.actor, event=event, changes={"intent": "Pay", "fix": "theirs"})

    page.locator("#id_fix").fill("mine\ntoo")
    page.locator("[name=_save]").click()

    expect(page.locator(".field-fix .errorlist")).to_contain_text("It now reads: theirs")
    assert Event.objects.values_list("intent", "fix").get() == ("Pay", "theirs")
    page.locator("[name=_save]").click()
    expect(page.locator(".messagelist .success")).to_be_visible()
    assert Event.objects.values_list("intent", "fix").get() == ("Pay", "mine\ntoo")


def test_a_bad_correction_is_shown_on_its_field(project, admin):
    record(project, failure())
    before = statistics()

    reply = edit(admin, action_trace=json.dumps([{"outcome": "fine"}]))

    assert "action_trace" in reply.context["adminform"].form.errors
    assert statistics() == before


def test_deleting_events_takes_them_out_of_the_statistics(project, admin):
    record(project, *[failure(locator="#a", skill="mail")] * 3)
    client, (first, *rest) = signed_in(admin), Event.objects.values_list("pk", flat=True)

    client.post(f"/admin/learning/event/{first}/delete/", {"post": "yes"})
    assert statistics()["SkillTotal"][0]["uses"] == 2

    chosen = {"action": "delete_selected", "_selected_action": rest, "post": "yes"}
    client.post("/admin/learning/event/", chosen)
    assert not any(statistics().values())


def test_events_are_found_by_id_signature_and_bucket(project, admin):
    record(project, failure(event_id="a"), failure(REFUSED, event_id="b", signature_key="other"))

    def found(query):
        listing = signed_in(admin).get(f"/admin/learning/event/?{query}").context["cl"]
        return [event.event_id for event in listing.result_list]

    assert [found(query) for query in ("q=a", "q=other", "bucket=ui")] == [["a"], ["b"], ["a"]]


@pytest.mark.parametrize("model", list(apps.get_app_config("learning").get_models()))
def test_only_events_can_be_edited(project, admin, model):
    record(project, failure(locator="#a", skill="mail"))

    listing = signed_in(admin).get(reverse(f"admin:learning_{model._meta.model_name}_changelist"))

    model_admin = listing.context["cl"].model_admin
    assert model_admin.has_change_permission(listing.wsgi_request) == (model is Event)


@pytest.mark.parametrize("few", [2, 10], ids=["many-matches", "few-matches"])
def test_a_search_lists_every_match_that_the_filters_allow(project, admin, monkeypatch, few):
    monkeypatch.setattr("kilearn_core.web.admin.FEW_MATCHES", few)
    record(project, *(report(locator=it) for it in ("#pay-a", "#pay-b", "#pay-c", "#send")))
    client = signed_in(admin)

    def found(query):
        rows = client.get(f"/admin/learning/tally/?{query}").context["cl"].result_list
        return sorted(row.locator for row in rows)

    assert found("q=pay") == ["#pay-a", "#pay-b", "#pay-c"]
    assert found("q=pay&kind__exact=fix") == []
