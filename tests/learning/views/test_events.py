import json

import pytest

from learning.models import Event, Pattern, Signature
from learning.views import events
from learning.views.events import PER_PAGE
from tests.support.events import REFUSED, SIGNATURE, ago, failure, record, report
from tests.support.lessons import work


def found(client, **filters):
    return [event.event_id for event in client.get("/events/", filters).context["events"]]


@pytest.fixture
def history(project):
    record(
        project,
        failure("Заказ 4821 отклонён", event_id="order", ts_end=ago(hours=3), skill="checkout"),
        failure(REFUSED, event_id="refused", task_id="t-9", ts_end=ago(hours=2), agent="/code"),
        report(event_id="cart", signature_key="sig:shop/cart", ts_end=ago(hours=1)),
        report(event_id="ancient", ts_end=ago(days=400)),
        report("PARTIAL", event_id="newest"),
    )


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["newest", "cart", "refused", "order"]),
        ({"outcome": "PARTIAL"}, ["newest"]),
        ({"bucket": "network"}, ["refused"]),
        ({"bucket": "network", "agent": "/desktop"}, []),
        ({"skill": "checkout"}, ["order"]),
        ({"q": "заказ 4821"}, ["order"]),
        ({"q": "t-9"}, ["refused"]),
        ({"q": "ancient"}, ["ancient"]),
        ({"q": "%"}, []),
    ],
)
def test_filters(history, reader, filters, expected):
    assert found(reader, **filters) == expected


@pytest.mark.slow
def test_events_past_the_full_text_limit_are_found_by_pattern_and_signature(
    history, reader, monkeypatch
):
    monkeypatch.setattr(events, "MAX_EVENTS_READ", 1)

    assert found(reader, q="connection_refused") == ["refused"]
    assert found(reader, q="shop/cart") == ["cart"]
    assert found(reader, q="4821") == []
    assert "all_text=1" in reader.get("/events/", {"q": "4821"}).text
    assert len(found(reader, q="4821", all_text=1)) == 1


@pytest.mark.parametrize("few", [0, 10], ids=["by-time", "by-signature"])
def test_a_search_keeps_to_its_project_and_agent(history, other_project, reader, monkeypatch, few):
    monkeypatch.setattr(events, "FEW_SIGNATURES", few)
    record(other_project, failure("Заказ 7 отклонён", event_id="theirs", agent="/code"))

    assert found(reader, q="ЗАКАЗ") == ["theirs", "order"]
    assert found(reader, q="ЗАКАЗ", project=other_project.pk) == ["theirs"]
    assert found(reader, q="ЗАКАЗ", agent="/desktop", days=3650) == ["order"]
    assert found(reader, q="ЗАКАЗ", agent="/nobody") == []


def test_slices_of_a_full_text_search_find_each_event_once(project, reader, monkeypatch):
    monkeypatch.setattr(events, "EVENTS_PER_SLICE", 4)
    moments = [ago(hours=hours) for hours in range(1, 8)]
    intents = ["Find the needle", "Hay", "More hay"] * 7
    record(
        project,
        *(
            report(event_id=f"e{n}", intent=it, ts_end=moments[n % 7])
            for n, it in enumerate(intents)
        ),
    )

    pages, after = [], ""
    while after is not None:
        page = reader.get("/events/", {"q": "needle", "all_text": 1, "after": after}).context
        pages.append([event.event_id for event in page["events"]])
        after = page["searched_to"] and page["searched_to"].pk

    assert len(pages) > 2
    assert [each for page in pages for each in page] == found(reader, q="needle")


def test_paging_loses_none_of_the_events_of_one_instant(project, reader):
    record(project, *[report(ts_end=ago(hours=1)[:19] + "Z")] * (PER_PAGE + 5))

    first = reader.get("/events/").context
    older = found(reader, after=first["last_shown"])

    assert len(older) == 5
    assert not {event.event_id for event in first["events"]}.intersection(older)


def test_an_events_page_shows_its_trace_its_rule_and_its_task(project, reader):
    record(
        project,
        report(event_id="before", task_id="t", ts_end=ago(minutes=3)),
        report(event_id="other", task_id="u", ts_end=ago(minutes=3)),
        failure(
            event_id="it", task_id="t", locator="#send", latency_ms=1200, ts_end=ago(minutes=2)
        ),
        report(event_id="after", task_id="t"),
    )

    page = reader.get(Event.objects.get(event_id="it").get_absolute_url())

    assert [event.event_id for event in page.context["task"]] == ["before", "it", "after"]
    for shown in ("<code>#send</code>", "1,200 ms", "message:element-wait"):
        assert shown in page.text


def test_a_step_that_gave_no_outcome_shows_the_one_that_it_counts_as(project, reader):
    record(project, report(action_trace=[{"action": "Wait"}, {"error": "Gone"}, {"action": "Go"}]))

    trace = reader.get(Event.objects.get().get_absolute_url()).context["trace"]

    assert [outcome for _, outcome in trace] == ["UNKNOWN", "FAILURE", "SUCCESS"]


def test_a_signatures_page_shows_the_very_advice_that_an_agent_gets(
    project, reader, api, time_machine
):
    time_machine.move_to(ago(), tick=False)
    record(project, *[report(locator=f"#b{n}") for n in range(7)], *[failure(locator="#old")] * 3)

    page = reader.get(Signature.objects.get().get_absolute_url())

    shown, served = json.loads(page.context["answer"]), api.get("/api/advice", SIGNATURE).json()
    assert shown == served
    assert len(page.context["locators"]) == 8


def test_only_a_reviewer_resets_a_breaker(project, reader, decider):
    record(project, *[failure(locator="div\n  > #old")] * 3)
    url = Signature.objects.get().get_absolute_url()

    def locator():
        return reader.get(url).context["locators"][0]

    assert reader.post(f"{url}reset/", {"tally": locator()["tally"]}).status_code == 403
    assert decider.post(f"{url}reset/", {"tally": "x"}).status_code == 404
    assert locator()["cb_state"] == "OPEN"
    decider.post(f"{url}reset/", {"tally": locator()["tally"]})
    assert locator()["cb_state"] == "CLOSED"


@pytest.mark.slow
def test_whatever_an_agent_sends_stays_text_on_every_page(project, decider):
    markup = '"><marquee>'
    texts = (
        "agent intent intent_class signature_key task_id event_id error_type root_cause fix skill"
    )
    step = dict.fromkeys(("action", "layer", "locator_kind", "locator", "error"), markup)
    sent = dict.fromkeys(texts.split(), markup) | {
        "action_trace": [{**step, "latency_ms": 1e15}, {}],
        "env": {markup: {"nested": markup}},
        "evidences": [{"kind": markup, "value": markup}, markup, None, [1]],
        "tags": [markup, None],
    }
    record(project, failure(markup, **sent), report(**sent | {"event_id": "fixed"}))
    details = [
        row.get_absolute_url() for m in (Event, Pattern, Signature) for row in m.objects.all()
    ]

    for path in ("/failures/", "/patterns/", "/events/", "/events/signatures/", *details):
        page = decider.get(path, {"cause": markup, "agent": markup})
        assert "&lt;marquee&gt;" in page.text, path
        assert "<marquee" not in page.text, path


def test_an_event_shows_no_colour_codes_and_its_list_of_artifacts(project, reader):
    record(project, failure("\x1b[31mNo stock\x1b[0m", artifacts=["shots/1.png", "run.log"]))

    page = reader.get(Event.objects.get().get_absolute_url())

    assert ">No stock</pre>" in page.text
    assert "<dt>artifacts.2</dt><dd>run.log</dd>" in page.text


def test_a_calls_page_shows_a_command_of_several_lines_whole(project, reader):
    work(project, ("cd api\nmake lint", None))

    page = reader.get(Event.objects.get().get_absolute_url())

    assert ">cd api\nmake lint</pre>" in page.text
