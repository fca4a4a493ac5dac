import pytest

from approvals.errors import ApprovalRequired, Stale
from approvals.models import ApprovalRequest
from approvals.services import approve_request, reject_request
from learning.memory import summaries
from learning.memory.models import MemoryEntry
from learning.memory.services import pin_entry
from tests.learning.memory.calls import SUSPECT, add, edit, recall

RELATED = ["Invoices are built in src/invoice.py", "Invoices are built by makeInvoice"]
UNRELATED = "今日は晴れ"
SUMMARY = "makeInvoice in src/invoice.py builds invoices."


def test_an_entry_that_trips_the_scan_is_recalled_only_once_approved(api, reviewer):
    held, again = add(api, SUSPECT), add(api, SUSPECT.lower())

    assert (held.status_code, again.json()["id"]) == (202, held.json()["id"])
    assert recall(api) == []

    approve_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor)

    assert recall(api) == [SUSPECT]
    assert MemoryEntry.objects.get().author_name == api.actor.name
    assert add(api, SUSPECT).status_code == 200


def test_a_rejected_entry_is_not_queued_again(api, reviewer):
    add(api, SUSPECT)
    reject_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor, comment="No.")

    assert add(api, SUSPECT).status_code == 409
    assert recall(api) == []


def test_an_edit_that_trips_the_scan_leaves_the_old_text_until_approved(api, reviewer):
    add(api, "Use uv")
    with pytest.raises(ApprovalRequired) as held:
        edit(reviewer, MemoryEntry.objects.get(), SUSPECT)
    assert recall(api) == ["Use uv"]

    approve_request(request=held.value.request, actor=reviewer.actor)

    assert recall(api) == [SUSPECT]


@pytest.fixture
def fill_store(maintainer_api, model, run_jobs, monkeypatch):
    monkeypatch.setattr(summaries, "FULL_AT_ENTRIES", 3)

    def fill(summary):
        model.reply = summary
        for text in [*RELATED, UNRELATED]:
            assert model.prompts == []
            add(maintainer_api, text)
            run_jobs()
        return ApprovalRequest.objects.first()

    return fill


@pytest.mark.slow
def test_a_full_store_gets_a_summary_that_waits_for_a_person(api, reviewer, fill_store):
    request = fill_store(SUMMARY)
    assert len(recall(api)) == 3

    approve_request(request=request, actor=reviewer.actor)

    assert set(recall(api)) == {SUMMARY, UNRELATED}


def test_no_proposed_entry_goes_into_a_summary(api, model, run_jobs, monkeypatch):
    monkeypatch.setattr(summaries, "FULL_AT_ENTRIES", 2)
    for text in RELATED:
        add(api, text)

    run_jobs()

    assert model.prompts == []


def test_a_summary_that_loses_a_path_is_not_suggested(model, fill_store):
    assert fill_store("makeInvoice builds invoices.") is None
    assert len(model.prompts) == 1


def test_a_summary_is_stale_once_an_entry_of_its_is_pinned(api, reviewer, fill_store):
    request = fill_store(SUMMARY)
    pin_entry(actor=reviewer.actor, entry=MemoryEntry.objects.get(text=RELATED[0]), pinned=True)

    with pytest.raises(Stale):
        approve_request(request=request, actor=reviewer.actor)

    assert len(recall(api)) == 3


def test_a_rejected_summary_is_not_asked_for_again(model, reviewer, fill_store, run_jobs):
    reject_request(request=fill_store(SUMMARY), actor=reviewer.actor, comment="Keep both.")

    run_jobs(summaries.check_sizes)

    assert len(model.prompts) == 1
