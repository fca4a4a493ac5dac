"""The queue stays true: one request for one wish, and only what was reviewed goes live."""

from functools import partial

import pytest

from approvals.errors import AlreadyRejected
from approvals.models import ApprovalRequest
from approvals.services import reject_request, withdraw_request
from kilearn_core.auth.actors import OPERATOR, SYSTEM
from kilearn_core.errors import Conflict, Invalid, TooMany
from skills import services
from skills.models import Action, Evidence, EvidenceKind, Proposal, Release, Skill, Version
from skills.proposals import Change, submit
from tests.support.skills import (
    BODY,
    approve,
    make_skill,
    propose,
    release,
    skill_files,
    skill_text,
    waiting,
)
from tests.support.threads import at_once

WAIT, RETRY = f"{BODY}\nWait for the spinner.", f"{BODY}\nRetry once."


def status(proposal):
    return Proposal.objects.get(pk=proposal.pk).status


def test_the_same_request_twice_is_one_request(api, other_api, skill):
    first = propose(api.actor, skill, WAIT)

    assert propose(api.actor, skill, WAIT) == first
    assert Version.objects.count() == 2
    # Another project's key could not read the first one.
    assert propose(other_api.actor, skill, WAIT) != first


def test_a_maintainer_does_not_wait_behind_an_agents_twin(api, maintainer_api, skill):
    twin = propose(api.actor, skill, WAIT)

    services.update_skill(
        actor=maintainer_api.actor, skill=skill, files=skill_files(body=WAIT), base_version=1
    )

    assert (Skill.objects.get().live.number, status(twin)) == (2, "stale")


def test_a_repeat_adds_its_evidence(db):
    def learn(reference):
        evidence = [Evidence(kind=EvidenceKind.TRANSCRIPT, reference=reference, excerpt="a\0b")]
        files = skill_files("auto-retry")
        return submit(
            Change(action=Action.CREATE_WITH_AI, actor=SYSTEM, files=files, evidence=evidence)
        )

    (proposal,) = {learn("one"), learn("two"), learn("one")}

    assert [(each.reference, each.excerpt) for each in proposal.evidence.all()] == [
        ("one", "ab"),
        ("two", "ab"),
    ]
    assert not Skill.objects.exists()


def test_a_rejected_text_is_not_queued_again_even_on_a_new_base(api, skill, reviewer):
    request = propose(api.actor, skill, WAIT).request
    reject_request(request=request, actor=reviewer.actor, comment="There is no spinner.")
    release(skill, "Second.")

    with pytest.raises(AlreadyRejected, match="no spinner"):
        propose(api.actor, skill, WAIT)

    assert Proposal.objects.open().count() == 0


def test_a_maintainer_key_releases_a_rejected_text_only_after_a_person_has(
    api, maintainer_api, skill, reviewer
):
    def push():
        skill.refresh_from_db()
        body = {"files": {"SKILL.md": skill_text(body=WAIT)}, "base_version": skill.live.number}
        return maintainer_api.put(f"/api/skills/{skill.name}", body)

    request = propose(api.actor, skill, WAIT).request
    reject_request(request=request, actor=reviewer.actor, comment="There is no spinner.")
    assert "no spinner" in push().json()["detail"]

    release(skill, WAIT)
    release(skill, "Third.")
    assert push().json()["version"] == 4


def test_another_projects_rejection_does_not_bar_a_new_skill(api, other_api, reviewer):
    body = {"files": {"SKILL.md": skill_text()}}
    request = ApprovalRequest.objects.get(pk=api.post("/api/skills", body).json()["id"])
    reject_request(request=request, actor=reviewer.actor, comment="Not for us.")

    assert [each.post("/api/skills", body).status_code for each in (api, other_api)] == [409, 202]


def test_a_withdrawn_request_can_be_made_again(api, skill):
    first = propose(api.actor, skill, WAIT)
    withdraw_request(request=first.request, actor=api.actor)

    assert propose(api.actor, skill, WAIT) != first


def test_a_full_queue_stores_nothing(api, skill, settings):
    settings.KILEARN_MAX_PENDING_PER_KEY = 1
    propose(api.actor, skill, WAIT)

    with pytest.raises(TooMany):
        propose(api.actor, skill, RETRY)

    assert Version.objects.count() == 2


def test_a_stale_request_is_proposed_again_with_both_changes(api, skill, reviewer):
    first, rival = propose(api.actor, skill, WAIT), propose(api.actor, skill, RETRY)
    with pytest.raises(Conflict, match="Only a stale"):
        services.propose_again(actor=reviewer.actor, proposal=rival)
    approve(first, reviewer)
    with pytest.raises(Conflict):
        approve(rival, reviewer)

    again = waiting(services.propose_again, actor=reviewer.actor, proposal=rival)

    assert (again.base.number, again.author_name) == (2, api.actor.name)
    assert again.is_machine_written
    assert approve(again, reviewer).live.text.endswith("Wait for the spinner.\nRetry once.\n")


def test_proposing_again_never_overwrites_an_approved_line(api, skill, reviewer):
    first, rival = propose(api.actor, skill, "Press Enter."), propose(api.actor, skill, "Press Go.")
    approve(first, reviewer)

    with pytest.raises(Conflict, match=r"conflicts with version 2 in SKILL\.md"):
        services.propose_again(actor=reviewer.actor, proposal=Proposal.objects.get(pk=rival.pk))


def test_a_create_that_lost_the_name_does_not_overwrite_the_winner(api):
    late = waiting(services.create_skill, actor=api.actor, files=skill_files(body=WAIT))
    make_skill()

    with pytest.raises(Conflict, match=r"conflicts with version 1 in SKILL\.md"):
        services.propose_again(actor=api.actor, proposal=Proposal.objects.get(pk=late.pk))

    assert not Proposal.objects.open().exists()


def test_a_create_that_lost_the_name_comes_back_as_an_update(api, reviewer):
    files = {**skill_files(), "late.md": b"Wait."}
    late = waiting(services.create_skill, actor=api.actor, files=files)
    services.create_skill(actor=reviewer.actor, files={**skill_files(), "first.md": b"Retry."})
    late = Proposal.objects.get(pk=late.pk)

    again = waiting(services.propose_again, actor=api.actor, proposal=late)

    assert (again.action, approve(again, reviewer).live.number) == (Action.UPDATE, 2)
    assert Skill.objects.get().live.files.keys() == {"SKILL.md", "first.md", "late.md"}


def test_deprecating_raises_what_is_pending_and_deleting_closes_it(api, skill, reviewer):
    pending = propose(api.actor, skill, WAIT)

    approve(waiting(services.deprecate_skill, actor=OPERATOR, skill=skill, reason="x"), reviewer)
    assert ApprovalRequest.objects.get(proposal=pending).risk == "HIGH"

    approve(waiting(services.delete_skill, actor=OPERATOR, skill=skill), reviewer)
    assert status(pending) == "stale"


def test_an_edit_is_the_reviewers_and_is_what_goes_live(api, skill, reviewer):
    proposal = propose(api.actor, skill, WAIT)

    live = approve(proposal, reviewer, files=skill_files(body=RETRY)).live

    assert (live.number, live.author_name, live) == (2, "reviewer", proposal.edited)
    assert live.files == skill_files(body=RETRY)
    assert (proposal.candidate.number, proposal.candidate.files) == (None, skill_files(body=WAIT))


def test_a_bad_edit_leaves_the_request_pending(api, reviewer):
    proposal = waiting(services.create_skill, actor=api.actor, files=skill_files())

    with pytest.raises(Invalid, match="keeps its name"):
        approve(proposal, reviewer, files=skill_files("renamed"))

    assert (status(proposal), Skill.objects.count()) == ("pending", 0)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_races_file_once_and_apply_once(api, reviewer, admin):
    def race_approvals(*proposals):
        results = at_once(
            *(
                partial(approve, Proposal.objects.get(pk=proposal.pk), person)
                for proposal in proposals
                for person in (reviewer, admin)
            )
        )
        assert sorted(type(result).__name__ == "Skill" for result in results) == [0, 0, 0, 1]
        assert sorted(map(status, proposals)) == ["applied", "stale"]

    def create(name, body):
        return waiting(services.create_skill, actor=api.actor, files=skill_files(name, body))

    for name in ("one", "two", "three"):
        (first,) = set(at_once(*[partial(create, name, BODY)] * 3))
        race_approvals(first, create(name, f"{BODY} Check it."))
        skill = Skill.objects.get(name=name)
        race_approvals(propose(api.actor, skill, WAIT), propose(api.actor, skill, RETRY))

        assert Release.objects.filter(skill=skill).count() == skill.versions.count() == 2
