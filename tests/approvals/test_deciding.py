from dataclasses import replace
from functools import partial

import pytest

from approvals.errors import Stale
from approvals.models import ApprovalRequest, RequestStatus, Risk, Verdict
from approvals.services import approve_request, reject_request, update_request
from kilearn_core.auth.actors import OPERATOR, SYSTEM
from kilearn_core.errors import Conflict, Forbidden, Invalid
from kilearn_core.models import AuditEntry, Project
from tests.support.threads import at_once


def stored(request):
    return ApprovalRequest.objects.get(pk=request.pk)


def test_approval_applies_the_change_and_is_audited(ask, project, reviewer, renaming):
    request = ask("store", project=project)

    approve_request(request=request, actor=reviewer.actor, comment="Fine.", choices={"share": 20})

    assert Project.objects.get(pk=project.pk).name == "store"
    assert (request.status, request.decided_by) == (RequestStatus.APPROVED, reviewer)
    assert renaming.applied[0][1].choices == {"share": 20}
    entry = AuditEntry.objects.get(action="request.approved")
    assert (entry.author_user, entry.after["comment"]) == (reviewer, "Fine.")


def test_only_a_signed_in_reviewer_decides(ask, api, maintainer_api, viewer):
    request = ask("store")

    for actor in (api.actor, maintainer_api.actor, viewer.actor, OPERATOR, SYSTEM):
        for decide in (approve_request, reject_request):
            with pytest.raises(Forbidden):
                decide(request=request, actor=actor, comment="Because.")
    assert stored(request).is_pending


def test_ones_own_high_request_needs_another_reviewer_if_there_is_one(ask, reviewer, admin):
    own = partial(ask, actor=reviewer.actor)
    approve_request(request=own("medium"), actor=reviewer.actor)
    request = own("high", Risk.HIGH)

    with pytest.raises(Forbidden, match="Another reviewer"):
        approve_request(request=request, actor=reviewer.actor)

    admin.is_active = False
    admin.save()
    approve_request(request=request, actor=reviewer.actor)
    assert request.status == RequestStatus.APPROVED


def test_rejecting_and_approving_over_a_regression_need_a_reason(ask, reviewer):
    request = ask("store", verdict=Verdict.REGRESSES)

    for decide in (approve_request, reject_request):
        with pytest.raises(Invalid):
            decide(request=request, actor=reviewer.actor, comment=" \n")

    approve_request(request=request, actor=reviewer.actor, comment="That test is out of date.")
    assert request.status == RequestStatus.APPROVED


def test_a_draft_must_exist_and_have_been_on_the_screen(ask, reviewer, renaming):
    request = ask("store", ready=False)
    with pytest.raises(Conflict, match="no draft"):
        approve_request(request=request, actor=reviewer.actor)

    drafted = renaming.assessments[request.pk] = replace(
        renaming.assessments[request.pk], ready=True
    )
    update_request(request=request, assessment=drafted, content_digest="the draft")

    with pytest.raises(Conflict, match="Read it again"):
        approve_request(request=request, actor=reviewer.actor, revision=1)
    approve_request(request=request, actor=reviewer.actor, revision=2)
    assert request.status == RequestStatus.APPROVED


def test_a_risk_that_has_risen_stops_the_approval_and_is_kept(ask, reviewer, renaming):
    request = ask("store")
    renaming.assessments[request.pk] = replace(renaming.assessments[request.pk], risk=Risk.HIGH)

    with pytest.raises(Conflict, match="Read it again"):
        approve_request(request=request, actor=reviewer.actor)

    assert (stored(request).status, stored(request).risk) == (RequestStatus.PENDING, Risk.HIGH)


def test_a_request_whose_base_has_moved_turns_stale_and_can_be_made_again(ask, project, reviewer):
    request = ask("store", project=project)
    Project.objects.filter(pk=project.pk).update(name="moved")

    with pytest.raises(Stale):
        approve_request(request=request, actor=reviewer.actor)

    assert stored(request).status == RequestStatus.STALE
    assert Project.objects.get(pk=project.pk).name == "moved"
    assert ask("store", project=project).is_pending


def test_a_change_that_cannot_be_applied_leaves_no_decision(ask, reviewer, renaming):
    def refuse(request, decision):
        raise Invalid("The share is out of range.")

    request, renaming.apply = ask("store"), refuse

    with pytest.raises(Invalid):
        approve_request(request=request, actor=reviewer.actor)

    assert request.is_pending
    assert not AuditEntry.objects.filter(action="request.approved").exists()


@pytest.mark.django_db(transaction=True)
def test_reviewers_clicking_at_once_make_one_decision(ask, reviewer, admin, renaming):
    for round_ in range(4):
        project = Project.objects.create(name=f"round {round_}")
        first, rival = ask(f"a{round_}", project=project), ask(f"b{round_}", project=project)
        renaming.applied.clear()

        outcomes = at_once(
            *(
                partial(approve_request, request=stored(request), actor=person.actor)
                for request in (first, rival)
                for person in (reviewer, admin)
            )
        )

        assert outcomes.count(None) == len(renaming.applied) == 1
        assert {stored(first).status, stored(rival).status} == {
            RequestStatus.APPROVED,
            RequestStatus.STALE,
        }


@pytest.mark.django_db(transaction=True)
def test_an_approval_and_a_rejection_at_once_leave_one_outcome(ask, reviewer, admin, renaming):
    for round_ in range(4):
        request = ask(f"name {round_}")

        approval, rejection = at_once(
            partial(approve_request, request=stored(request), actor=reviewer.actor),
            partial(reject_request, request=stored(request), actor=admin.actor, comment="No."),
        )

        assert [approval, rejection].count(None) == 1
        assert (stored(request).status == RequestStatus.APPROVED) == (approval is None)
        assert Project.objects.filter(name=request.subject).exists() == (approval is None)


@pytest.mark.django_db(transaction=True)
def test_one_request_filed_at_once_is_one_request(ask, api, maintainer_api, project):
    actors = [api.actor, maintainer_api.actor, SYSTEM, SYSTEM]

    filed = at_once(*(partial(ask, "store", actor=actor, project=project) for actor in actors))

    assert set(filed) == {ApprovalRequest.objects.get()}
