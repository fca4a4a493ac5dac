"""Builders for reported events."""

from datetime import timedelta

from django.utils import timezone

from learning.events.ingest import record_events
from learning.models import (
    BranchDay,
    DailyCount,
    Fix,
    FixUse,
    Pattern,
    PatternDay,
    Signature,
    SkillDay,
    SkillTotal,
    Tally,
)

SIGNATURE = {"signature_key": "sig:mail/compose", "intent_class": "click_send"}
NOT_FOUND = 'Locator.click: Timeout 500ms exceeded.\nCall log:\n  - waiting for locator("#send")'
REFUSED = "Page.goto: net::ERR_CONNECTION_REFUSED at http://127.0.0.1:8123/"
HASHED = (Pattern, Signature, Tally, Fix)  # Their ids are the same in any store.


def ago(**delta):
    return (timezone.now() - timedelta(**delta)).isoformat()


def report(outcome="SUCCESS", *, locator=None, latency_ms=100, **fields):
    """An event as the API takes it. `locator` gives it a one-step trace."""
    if locator:
        step = {"action": "Click", "layer": "CDP", "locator_kind": "css", "locator": locator}
        fields["action_trace"] = [{**step, "outcome": outcome, "latency_ms": latency_ms}]
    return {"agent": "/desktop", **SIGNATURE, "outcome": outcome, **fields}


def failure(error_message=NOT_FOUND, **fields):
    return report("FAILURE", error_message=error_message, **fields)


def record(project, *reports):
    receipt = record_events(project_id=project.pk, events=reports)
    assert not receipt.rejected
    return receipt


def ask(api, what="advice", **query):
    response = api.get(f"/api/{what}", {**SIGNATURE, **query})
    assert response.status_code == 200, response.content
    return response.json()


def statistics():
    """Every derived row, with floats rounded, to compare one state with another."""
    return {
        model.__name__: sorted(
            (
                {
                    name: float(f"{value:.9g}")
                    if name.endswith(("weight", "sum", "ity"))
                    else value
                    for name, value in row.items()
                    if name != "id" or model in HASHED
                }
                for row in model.objects.values()
            ),
            key=repr,
        )
        for model in (DailyCount, BranchDay, PatternDay, SkillDay, SkillTotal, FixUse, *HASHED)
    }
