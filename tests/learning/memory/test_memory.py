from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from kilearn_core.errors import Conflict, Forbidden
from kilearn_core.models import AuditEntry
from learning.memory import services
from learning.memory.models import MemoryEntry
from learning.memory.services import delete_entry, edit_entry, pin_entry, remember
from learning.memory.summaries import check_sizes
from tests.learning.memory.calls import add, edit, recall
from tests.support.core import days_later


def test_an_entry_keeps_its_source_and_stays_in_its_project(api, other_api):
    reply = add(api, "Prices are integer cents.", "Decision")

    assert reply.status_code == 201
    expected = {"kind": "decision", "source": "direct", "author_name": api.actor.name}
    assert reply.json().items() >= expected.items()
    assert recall(api) == ["Prices are integer cents."]
    assert recall(other_api) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use pnpm, not npm.", "  use PNPM,\n not npm!"),
        ("Миграции лежат в db/", "«МИГРАЦИИ ЛЕЖАТ В DB/»"),
        ("ＡＰＩは８０番。", "apiは80番"),
        ("Run pytest -q", "RUN PYTEST -Q"),
        ("Deploy on Mondays:", "(deploy on mondays?)"),
    ],
)
def test_duplicates_after_normalising_are_one_entry(api, first, second):
    entry = add(api, first).json()
    again = add(api, second, "gotcha")

    assert (again.status_code, again.json()) == (200, entry)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Run migrations", "Do not run migrations"),
        ("git branch -d", "git branch -D"),
        ("git add", "git add ."),
        ("./deploy", "/deploy"),
        ("It is written in C", "It is written in C++"),
    ],
)
def test_near_duplicates_are_never_merged(api, first, second):
    assert [add(api, first).status_code, add(api, second).status_code] == [201, 201]


def test_one_text_sent_at_the_same_instant_is_one_entry(transactional_db, api, project):
    def send_it(_):
        try:
            return remember(actor=api.actor, project_id=project.pk, text="Use uv", kind="fact")[1]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(send_it, range(8))) == 1
    assert MemoryEntry.objects.count() == 1


@pytest.mark.parametrize(
    ("text", "kind", "field"),
    [("x" * 801, "fact", "text"), (" \0… ", "fact", "text"), ("Fine", "rumour", "kind")],
    ids=["long", "blank", "kind"],
)
def test_a_bad_entry_is_refused_by_field(api, text, kind, field):
    reply = add(api, text, kind)

    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_800_characters_fit_in_any_script(api):
    assert add(api, "語" * 800).status_code == 201


def test_secrets_and_unstorable_characters_are_taken_out(api):
    add(api, "Staging\0 has password=hunter2x \ud83d")

    assert recall(api) == ["Staging has password=[REDACTED] \ufffd"]
    assert "hunter2x" not in str(list(AuditEntry.objects.values()))


def test_the_store_is_bounded(api, monkeypatch):
    monkeypatch.setattr(services, "MAX_ENTRIES", 1)

    assert [add(api, text).status_code for text in ("One", "Two", "One")] == [201, 429, 200]


TEXTS = [
    "請求書の出力は円記号が文字化けする。",
    "在庫の更新は夜間に実行する。",
    "Миграции лежат в db/steps.",
    "The tests need the database to run.",
    "The deploy script needs the VPN.",
]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("出力", [0]),
        ("円", [0]),
        ("文字化けする原因", [0]),
        ("МИГРАЦИЯ", [2]),
        ("db/steps", [2]),
        ("how do I run the test suite?", [3]),
        ("needs vpn", [4, 3]),
        ("kubernetes", []),
        ("%_", []),
    ],
)
def test_search_finds_the_best_first(api, query, found):
    for text in TEXTS:
        add(api, text)

    assert recall(api, q=query)[:1] == [TEXTS[at] for at in found][:1]
    assert set(recall(api, q=query)) <= {TEXTS[at] for at in found}


def test_recall_fits_its_budget_and_says_what_is_left_out(api, reviewer):
    for text in ("Oldest, but pinned", "Short", "Long " * 20, "Newest"):
        add(api, text)
    pin_entry(actor=reviewer.actor, entry=MemoryEntry.objects.earliest("pk"), pinned=True)

    reply = api.get("/api/memory?budget=30").json()

    assert [item["text"] for item in reply["items"]] == ["Oldest, but pinned", "Newest", "Short"]
    assert reply["left_out"] == 1


def test_an_entry_that_searches_find_outranks_one_that_is_a_little_newer(api):
    for day, text in ((-80, "Old and found"), (-5, "Recent and found"), (-10, "Older"), (0, "New")):
        with days_later(day):
            add(api, text)
    recall(api, q="found")

    assert recall(api) == ["Recent and found", "New", "Older", "Old and found"]


def test_recall_takes_the_same_queries_for_any_size(api, django_assert_max_num_queries):
    for number in range(20):
        add(api, f"Fact {number}")

    with django_assert_max_num_queries(7):
        assert len(recall(api, q="fact")) == 20


def test_an_entry_expires_90_days_after_its_last_recall_unless_pinned(api, reviewer):
    for text in ("Forgotten", "Recalled", "Pinned"):
        add(api, text)
    pin_entry(actor=reviewer.actor, entry=MemoryEntry.objects.get(text="Pinned"), pinned=True)

    with days_later(89):
        assert recall(api, q="recalled") == ["Recalled"]
    with days_later(91):
        assert recall(api, q="forgotten") == []
    with days_later(180):
        assert recall(api) == ["Pinned"]
        add(api, "Recalled")
        assert recall(api) == ["Pinned", "Recalled"]


def test_a_clock_that_jumps_a_year_ahead_and_back_loses_nothing(api, run_jobs):
    add(api, "Use uv")
    add(api, "Use pnpm")

    with days_later(365):
        run_jobs(check_sizes)
        add(api, "Use uv")

    assert set(recall(api)) == {"Use uv", "Use pnpm"}


def test_an_edit_is_searchable_audited_and_cannot_make_a_duplicate(api, reviewer):
    add(api, "Use npm")
    add(api, "Use uv")
    entry = MemoryEntry.objects.get(text="Use npm")

    edit(reviewer, entry, "Use pnpm")
    with pytest.raises(Conflict):
        edit(reviewer, entry, "use UV")

    assert recall(api, q="pnpm") == ["Use pnpm"]
    assert AuditEntry.objects.get(action="memory.edited").after == {"fields": ["text"]}


def test_viewers_and_keys_cannot_change_entries(api, viewer):
    add(api, "Use uv")
    entry = MemoryEntry.objects.get()

    for actor in (viewer.actor, api.actor):
        with pytest.raises(Forbidden):
            delete_entry(actor=actor, entry=entry)
        with pytest.raises(Forbidden):
            pin_entry(actor=actor, entry=entry, pinned=True)
        with pytest.raises(Forbidden):
            edit_entry(actor=actor, entry=entry, text="Use pip", kind="fact", revision=1)
