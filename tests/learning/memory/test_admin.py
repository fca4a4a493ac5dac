from django.urls import reverse

from kilearn_core.models import AuditEntry
from learning.memory.models import MemoryEntry, MemoryProposal
from tests.learning.memory.calls import SUSPECT, add
from tests.support.core import signed_in


def post(admin, action, entry, **fields):
    url = reverse(f"admin:memory_memoryentry_{action}", args=[entry["id"]])
    return signed_in(admin).post(url, {"revision": 1, **fields})


def test_an_admin_corrects_an_entry_and_agents_find_the_new_words(api, admin):
    entry = add(api, "Use npm.").json()

    post(admin, "change", entry, text="Use yarn.", kind="decision", pinned="on")

    (found,) = api.get("/api/memory?q=yarn").json()["items"]
    assert (found["text"], found["kind"], found["pinned"]) == ("Use yarn.", "decision", True)
    assert AuditEntry.objects.get(action="memory.edited").after == {"fields": ["text", "kind"]}


def test_the_admin_is_no_way_round_the_scan(api, admin):
    answer = post(admin, "change", add(api, "Use npm.").json(), text=SUSPECT, kind="fact")

    page = answer.client.get(answer.url).text
    assert "waits in the inbox" in page
    assert "successfully" not in page
    assert MemoryEntry.objects.get().text == "Use npm."
    assert MemoryProposal.objects.get().text == SUSPECT


def test_an_edit_into_a_duplicate_is_refused_with_its_reason(api, admin):
    add(api, "Use yarn.")

    reply = post(admin, "change", add(api, "Use npm.").json(), text="use yarn", kind="fact")

    assert reply.status_code == 409
    assert "already says this" in reply.text


def test_an_admin_deletes_an_entry(api, admin):
    post(admin, "delete", add(api, "Use npm.").json(), post="yes")

    assert not MemoryEntry.objects.exists()
    assert AuditEntry.objects.filter(action="memory.deleted").exists()
