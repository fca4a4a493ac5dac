from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.errors import AlreadyRejected
from approvals.jobs import expire
from approvals.models import ApprovalRequest, RequestStatus, Risk
from approvals.services import reject_request, withdraw_request
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.errors import Conflict, Forbidden, TooMany
from kilearn_core.models import Project


def test_the_same_request_twice_is_one_request(ask, project):
    assert ask("store", project=project) == ask("store", project=project)
    assert ApprovalRequest.objects.count() == 1


def test_high_comes_before_medium_and_then_the_oldest_first(ask):
    for name, risk in [("a", Risk.MEDIUM), ("b", Risk.HIGH), ("c", Risk.LOW), ("d", Risk.HIGH)]:
        ask(name, risk)

    assert [each.subject for each in ApprovalRequest.objects.in_review_order()] == list("bdac")


def test_a_rejected_text_is_not_queued_again_even_on_a_new_base(ask, project, reviewer):
    reject_request(request=ask("store", project=project), actor=reviewer.actor, comment="Vague.")
    Project.objects.filter(pk=project.pk).update(name="moved")

    with pytest.raises(AlreadyRejected, match="Vague"):
        ask("store", project=project)
    assert ask("store", project=project, actor=reviewer.actor).is_pending


def test_another_project_learns_of_a_rejection_but_not_its_reason(ask, reviewer, monkeypatch):
    monkeypatch.setattr("approvals.handlers.Handler.owner_of", lambda *_: None)  # A shared thing.
    reject_request(request=ask("store"), actor=reviewer.actor, comment="Vague.")

    with pytest.raises(AlreadyRejected) as refusal:
        ask("store")
    assert "Vague" not in str(refusal.value)


@pytest.mark.parametrize("by_kilearn", [False, True])
def test_pending_requests_are_bounded(ask, api, maintainer_api, project, settings, by_kilearn):
    settings.KILEARN_MAX_PENDING_PER_KEY = 2
    options = {"actor": SYSTEM if by_kilearn else api.actor, "project": project}
    first, _ = ask("a", **options), ask("b", **options)

    with pytest.raises(TooMany, match="2 requests"):
        ask("c", **options)
    assert ask("a", **options) == first
    assert ask("d", actor=maintainer_api.actor, project=project).is_pending

    withdraw_request(request=first, actor=options["actor"])
    assert ask("c", **options).is_pending


def test_only_its_author_withdraws_a_request_and_only_once(ask, api, maintainer_api, renaming):
    request = ask("store")

    with pytest.raises(Forbidden):
        withdraw_request(request=request, actor=maintainer_api.actor)
    withdraw_request(request=request, actor=api.actor)
    with pytest.raises(Conflict):
        withdraw_request(request=request, actor=api.actor)

    assert renaming.tidied == [request.pk]


def test_an_undecided_request_expires(ask, run_jobs):
    old = ask("old")
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        fresh = ask("fresh")
        run_jobs(expire)

    old.refresh_from_db()
    assert (old.status, old.outcome_note) == (
        RequestStatus.EXPIRED,
        "Nobody decided within 30 days.",
    )
    assert list(ApprovalRequest.objects.pending()) == [fresh]


def test_an_agent_reads_the_reason_for_a_rejection(ask, api, project, reviewer):
    request = ask("store", Risk.HIGH, project=project)
    reject_request(request=request, actor=reviewer.actor, comment="Too vague.")

    expected = {"status": "rejected", "action": "Rename", "risk": "HIGH", "comment": "Too vague."}
    assert api.get(f"/api/approvals/{request.pk}").json().items() >= expected.items()
    assert [each["id"] for each in api.get("/api/approvals").json()["items"]] == [request.pk]
    assert api.get("/api/approvals?status=pending").json() == {"items": [], "next": None}


def test_a_key_reaches_only_its_own_projects_requests(ask, api, other_api, project):
    path = f"/api/approvals/{ask('store', project=project).pk}"

    assert other_api.get("/api/approvals").json()["items"] == []
    assert other_api.get(path).status_code == 404
    assert other_api.post(f"{path}/withdraw").status_code == 404
    assert api.get(f"/api/approvals/{10**30}").status_code == 404
    assert api.post(f"{path}/withdraw").json()["status"] == "withdrawn"
