from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import ApprovalRequest
from approvals.services import approve_request, reject_request
from learning.memory.models import MemoryEntry, MemoryProposal
from learning.memory.services import delete_entry
from skills.automation.learner.related import MAX_RELATED
from tests.learning.memory.calls import add, edit, recall
from tests.skills.learner.replies import remarks
from tests.support.core import ApiClient, signed_in
from tests.support.lessons import make_lesson

OLD, NEW = "Run the login test with npm test.", "Run the login test with TZ=UTC npm test."
REPLACE = {"memories": [{"kind": "command", "text": NEW, "replaces": 1}]}
RETIRE = {"retires": [{"entry": 1, "reason": "Plain npm test fails now."}]}


@pytest.fixture
def entry(maintainer_api):
    add(maintainer_api, OLD)
    return MemoryEntry.objects.approved().get()


def test_the_model_sees_related_entries_but_no_unreviewed_ones_of_another_key(
    entry, learn, model, project, maintainer_api, other_api
):
    model.reply = {"memories": []}
    for number in range(MAX_RELATED):
        add(maintainer_api, f"Invoices go to bucket b{number}.")
    add(ApiClient(project, name="second"), "The login test is THEIRS.")
    add(other_api, "The login test is THEIRS too.")

    learn()

    assert f"Entry 1: {OLD}" in model.prompts[0]
    assert model.prompts[0].count("\nEntry ") == MAX_RELATED
    assert "THEIRS" not in model.prompts[0]


def test_a_confirmed_entry_lives_longer_and_gets_no_copy(entry, learn, model):
    MemoryEntry.objects.update(expires_at=timezone.now() + timedelta(days=1))
    model.reply = {"confirms": [1, 7]}

    assert remarks(learn()) == "Confirmed a memory entry."
    assert MemoryEntry.objects.get().expires_at > timezone.now() + timedelta(days=80)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "shown", "after"), [(REPLACE, NEW, [NEW]), (RETIRE, "no longer be told", [])]
)
def test_an_entry_changes_only_once_a_person_approves(
    entry, learn, model, api, reviewer, reply, shown, after
):
    model.reply = reply
    learn()
    assert "already waits" in remarks(learn())
    request = ApprovalRequest.objects.get()
    assert recall(api) == [OLD]
    assert shown in signed_in(reviewer).get(request.get_absolute_url()).text
    inbox = signed_in(reviewer).get("/approvals/").text
    assert f"<del>{OLD}</del>" in inbox
    assert request.memory_proposal.text in inbox

    approve_request(request=request, actor=reviewer.actor)

    assert recall(api) == after


def test_a_rejected_retirement_is_not_asked_again_in_other_words(entry, learn, model, reviewer):
    model.reply = RETIRE
    learn()
    reject_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor, comment="No.")
    model.reply = {"retires": [{"entry": 1, "reason": "It is out of date."}]}

    assert "chose to keep this entry" in remarks(learn())
    assert ApprovalRequest.objects.count() == 1


def test_an_edit_meanwhile_ends_the_request(entry, learn, model, reviewer):
    model.reply = REPLACE
    learn()

    edit(reviewer, entry, "Ask before running tests.")

    assert not ApprovalRequest.objects.pending().exists()


def test_deleting_a_retired_entry_erases_the_reason_too(entry, learn, model, reviewer):
    model.reply = RETIRE
    learn()
    approve_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor)

    delete_entry(actor=reviewer.actor, entry=entry)

    assert "npm test" not in str(list(MemoryProposal.objects.values()))


def test_a_proposed_lesson_gets_no_second_request(project, learn, model, api):
    make_lesson(project, model_replies=2).source_keys.add(api.actor.key_id)
    model.reply = RETIRE

    learn()

    assert "Entry 1:" in model.prompts[0]
    assert ApprovalRequest.objects.count() == 1
