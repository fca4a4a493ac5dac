"""What the search boxes of Patterns and Events find. CI runs these on both databases."""

import pytest

from kilearn_core.auth.actors import OPERATOR
from learning.models import Event, Pattern
from learning.patterns.decisions import mute_pattern, resolve_pattern
from learning.views import events, patterns
from tests.support.events import ago, failure, record, report

TRACEBACK = """\
Traceback (most recent call last):
  File "/srv/shop/till.py", line {}, in total
    return prices[sku] * count
KeyError: 'basket'"""
COLOURED = "\x1b[96msrc/cart.ts\x1b[0m:\x1b[93m12\x1b[0m - \x1b[91merror\x1b[0m TS2304: No name."
ONLY_SIMILAR = "its error is similar"
STEP = {"action": "Scroll", "locator": "#купон-欄", "error": 'Lost the "gift" panel'}


@pytest.fixture
def history(project):
    record(
        project,
        failure("Upload of order 777123 failed", event_id="order", task_id="a55b"),
        failure("Upload of order 4551 failed", event_id="other order"),
        failure(TRACEBACK.format(41), event_id="traceback"),
        failure(COLOURED, event_id="coloured"),
        failure("Checkout stopped", event_id="step", action_trace=[STEP | {"latency_ms": 55}]),
        failure("cat: notes.txt: No such file or directory", event_id="path"),
        report(event_id="fine", locator="#send"),
    )


def found(client, text, **filters):
    page = client.get("/events/", {"q": text, **filters})
    return sorted(event.event_id for event in page.context["events"])


def patterns_on(page):
    return [row.pattern for row in page.context["rows"]]


def listed(client, text):
    return patterns_on(client.get("/patterns/", {"q": text}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "event_id"),
    [
        (TRACEBACK.format(41), "traceback"),
        (TRACEBACK.format(41).replace("\n", "\r\n"), "traceback"),
        (TRACEBACK.format(41).replace("\n", " "), "traceback"),
        ("src/cart.ts:12 - error TS2304: No name.", "coloured"),
        ("Upload of order 777123 failed", "order"),
        ("777123 upload", "order"),
        ("scroll", "step"),
        ("КУПОН", "step"),
        ("欄", "step"),
        ('"gift"', "step"),
        ("lost panel", "step"),
        ("Path not found", "path"),
        ("missingpath", "path"),
    ],
)
def test_both_pages_find_it(history, reader, text, event_id):
    assert found(reader, text) == [event_id]
    page = reader.get("/patterns/", {"q": text})
    assert patterns_on(page) == [Event.objects.get(event_id=event_id).pattern]
    assert ONLY_SIMILAR not in page.text


@pytest.mark.parametrize("text", ["latency_ms", "locator_kind", "order 55", "order 7771", "% _"])
def test_the_names_in_a_trace_and_parts_of_numbers_are_no_match(history, reader, text):
    assert found(reader, text) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "like"),
    [("Upload of order 999000 failed", "order"), (TRACEBACK.format(97), "traceback")],
)
def test_an_error_that_never_occurred_has_no_event_but_a_pattern(history, reader, text, like):
    pattern = Event.objects.get(event_id=like).pattern

    assert found(reader, text) == []
    assert pattern.get_absolute_url() in reader.get("/events/", {"q": text}).text
    assert listed(reader, text) == [pattern]
    assert "None of its failures has the words" in reader.get("/patterns/", {"q": text}).text


def test_an_order_that_failed_for_one_agent_is_only_similar_for_another(project, reader):
    text = "Upload of order 777123 failed"
    record(project, failure(text, agent="/a"), failure("Upload of order 4551 failed", agent="/b"))

    assert ONLY_SIMILAR not in reader.get("/patterns/", {"q": text, "agent": "/a"}).text
    assert ONLY_SIMILAR in reader.get("/patterns/", {"q": text, "agent": "/b"}).text


def test_only_the_project_where_the_order_never_failed_is_marked(project, other_project, reader):
    text = "Upload of order 777123 failed"
    record(project, failure(text))
    record(other_project, failure("Upload of order 4551 failed"))

    rows = reader.get("/patterns/", {"q": text}).context["rows"]

    marked = {row.pattern.project: bool(row.similar) for row in rows}
    assert marked == {project: False, other_project: True}


def test_a_pattern_too_large_to_read_says_so_and_offers_the_rest(project, reader, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_FAILURES_READ", 2)
    text = "Upload of order 777123 failed"
    record(project, failure(text, event_id="old", ts_end=ago(days=400)))
    record(project, *[failure("Upload of order 4551 failed")] * 2)

    page = reader.get("/patterns/", {"q": text})

    assert "None of its newest 2 failures has the words" in page.text
    rest = reader.get(page.context["rows"][0].similar.full_search_link)
    assert [event.event_id for event in rest.context["events"]] == ["old"]


def test_an_exact_error_is_found_past_the_full_text_limit(history, project, reader, monkeypatch):
    monkeypatch.setattr(events, "MAX_EVENTS_READ", 2)
    monkeypatch.setattr(patterns, "MAX_FAILURES_READ", 1)
    record(project, *[report()] * 3)

    assert found(reader, "Upload of order 777123 failed") == ["order"]
    assert len(listed(reader, TRACEBACK.format(41))) == 1


@pytest.mark.slow
def test_resolved_muted_and_older_matches_are_found(project, reader):
    record(project, failure("Kiosk jammed"), failure("Kiosk empty"), *[failure("Kiosk hot")] * 2)
    record(project, failure("Kiosk stolen", event_id="old", ts_end=ago(days=400)))
    resolve_pattern(actor=OPERATOR, pattern=Pattern.objects.get(title="Kiosk jammed"))
    mute_pattern(actor=OPERATOR, pattern=Pattern.objects.get(title="Kiosk empty"))

    titles = [pattern.title for pattern in listed(reader, "kiosk")]

    assert (titles[0], titles[-1], len(titles)) == ("Kiosk hot", "Kiosk stolen", 4)
    assert found(reader, "stolen", days=30) == ["old"]
    assert "These events are older" in reader.get("/events/?q=stolen").text
    assert "days=3650" in reader.get("/events/?q=kiosk").text
