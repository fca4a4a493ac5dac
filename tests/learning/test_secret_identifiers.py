"""A secret in an identifier is refused at every way in, and masked where it is already stored."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from kilearn import build_signature_key
from kilearn.redaction import IDENTIFIERS, MASK
from learning.events.ingest import record_events
from learning.events.rebuild import rebuild_statistics
from learning.models import Event
from learning.reports import cleaning
from tests.support.events import ask, failure, statistics

pytestmark = pytest.mark.django_db

TOKEN = "ghp_" + "k3Vq9Zt1Lm7Xw2Rb8Nc4Hd6Yf0Js5Pg1Ua9E"


def everything_stored():
    return repr(
        [list(model.objects.values()) for model in apps.get_app_config("learning").get_models()]
    )


@pytest.mark.parametrize("field", IDENTIFIERS)
def test_a_token_in_an_identifier_is_refused_by_name(api, field):
    reply = api.post("/api/events", failure() | {field: f"at/{TOKEN}"})

    assert reply.status_code == 422
    assert reply.json()["detail"].startswith(f"{field}: ")
    assert TOKEN not in reply.text + everything_stored()


@pytest.mark.parametrize(
    "locator",
    [
        'a[href="https://ann:hunter2x@shop.test"]',
        'a[href*="?password=hunter2x"]',
        'input[type="password"][value="hunter2x"]',
        "input[value=hunter2x][name=password]",
        "//input[@type='password' and @value='hunter2x']",
        '[data-password="hunter2x"]',
        "text=Password: hunter2x",
    ],
)
def test_a_password_in_a_locator_costs_its_batch_only_that_event(api, locator):
    reply = api.post("/api/events", [failure(), failure(locator=locator), failure()])

    assert reply.json()["accepted"] == 2
    assert [(each["index"], each["field"]) for each in reply.json()["rejected"]] == [
        (1, "action_trace.0.locator")
    ]
    assert "hunter2x" not in reply.text + everything_stored()


@pytest.mark.parametrize(
    "name",
    [
        "login/password:field2",
        "#password:nth-child(2)",
        "[data-password=toggle]",
        'input[type="submit"][value="Reset password"]',
        "text=Password: required",
        "settings?key=account_settings_tab",
        build_signature_key("psql postgres://app:hunter2x@db", "password=hunter2x", TOKEN),
    ],
)
def test_a_name_that_only_speaks_of_a_secret_is_stored_as_sent(api, name):
    api.post("/api/events", failure(locator=name) | {"signature_key": name})

    assert ask(api, signature_key=name)["candidates"][0]["locator"] == name


@pytest.mark.parametrize("path", ["advice", "risks", "locators"])
def test_a_query_with_a_secret_is_refused_and_not_echoed(api, path):
    reply = api.get(f"/api/{path}?intent_class=click&signature_key={TOKEN}")

    assert reply.status_code == 422
    assert TOKEN not in reply.text


def test_a_span_with_a_secret_is_rejected_and_the_others_are_kept(api):
    def span(number, signature):
        values = {"gen_ai.operation.name": "execute_tool", "kilearn.signature_key": signature}
        attributes = [{"key": k, "value": {"stringValue": v}} for k, v in values.items()]
        return {"traceId": "a" * 32, "spanId": f"{number:016}", "attributes": attributes}

    spans = [span(1, TOKEN), span(2, "tool:search")]
    reply = api.post("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})

    assert "signature_key: " in reply.json()["partialSuccess"]["errorMessage"]
    assert Event.objects.get().signature_key == "tool:search"


def test_stored_secrets_are_masked_and_their_events_kept(api, project, monkeypatch, run_jobs):
    events = [failure(locator="#go") | {name: f"at/{TOKEN}"} for name in IDENTIFIERS]
    events.append(failure(locator="#go") | {"event_id": f"at/{TOKEN}2"})
    events.append(failure(locator="#password[value=hunter2x]"))
    events.append(failure() | {"outcome": "SUCCESS", "fix": "Wait.", "task_id": TOKEN})
    with monkeypatch.context() as version_0_1:
        version_0_1.setattr(cleaning, "_redact", lambda fields: fields)
        record_events(project_id=project.pk, events=events)
    assert TOKEN in everything_stored()

    migration = import_module("learning.migrations.0008_apply_new_rules")
    migration.queue_rebuild(apps, SimpleNamespace(connection=connection))
    run_jobs()

    assert TOKEN not in everything_stored()
    assert "hunter2x" not in everything_stored()
    assert Event.objects.count() == len(events)
    assert ask(api, signature_key=f"at/{MASK}")["evidence"]["failures"] == 1
    masked = statistics()
    rebuild_statistics()
    assert statistics() == masked


def test_a_task_id_that_looks_like_the_start_of_a_key_hides_no_key(api):
    key = "sk-" + TOKEN[4:]

    api.post("/api/events", failure(f"task-{key}") | {"task_id": "task-1"})

    assert Event.objects.values_list("task_id", "error_message").get() == ("task-1", f"task-{MASK}")
