import pytest

from learning.models import Pattern
from learning.views.patterns import PER_PAGE
from tests.support.events import REFUSED, ago, failure, record, report


@pytest.fixture
def pattern(project):
    record(project, failure(), failure(agent="/code"), failure(ts_end=ago(days=45)))
    return Pattern.objects.get()


def listed(client, **filters):
    return [row.pattern for row in client.get("/patterns/", filters).context["rows"]]


def decide(client, pattern, decision):
    return client.post(f"/patterns/{pattern.pk}/decide/", {"decision": decision})


def test_a_patterns_page_has_its_counts_examples_agents_and_fixes(project, pattern, reader):
    record(project, *[report(fix="use the role locator")] * 2, report(agent="/bystander"))

    page = reader.get(pattern.get_absolute_url())

    assert (page.context["pattern"].count_30d, pattern.count) == (2, 3)
    assert [(hit["agent"], hit["failures"]) for hit in page.context["agents"]] == [
        ("/desktop", 2),
        ("/code", 1),
    ]
    for shown in ("Timeout 500ms", "worked 2 times", "refresh_locators", "sig:mail/compose"):
        assert shown in page.text
    assert "/decide/" not in page.text
    assert "/bystander" not in page.text


@pytest.mark.slow
def test_a_pattern_moves_between_the_lists_as_it_is_decided_on(project, pattern, decider):
    def lists():
        shows = ("top", "regressed", "resolved", "muted")
        return {show for show in shows if listed(decider, show=show, agent="/code")}

    decide(decider, pattern, "resolve")
    assert lists() == {"resolved"}
    record(project, failure())
    assert lists() == {"top", "regressed"}
    decide(decider, pattern, "mute")
    assert lists() == {"muted"}
    decide(decider, pattern, "unmute")
    assert lists() == {"top", "regressed"}
    decide(decider, pattern, "reopen")
    assert lists() == {"top"}


def test_an_assignment_moves_past_events_and_can_be_undone(pattern, decider):
    def in_config():
        return len(decider.get("/events/?bucket=config&days=90").context["events"])

    decider.post(f"/patterns/{pattern.pk}/assign/", {"bucket": "config", "root_cause": "Flag"})
    assert in_config() == 3
    decide(decider, pattern, "unassign")
    assert in_config() == 0


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Path not found", "MissingPath"),
        ("missing_path", "MissingPath"),
        ("Old flag", "Old flag"),
        ("不明", ""),
    ],
)
def test_a_cause_may_be_typed_as_a_page_shows_it(pattern, decider, typed, cause):
    decider.post(f"/patterns/{pattern.pk}/assign/", {"bucket": "config", "root_cause": typed})

    assert Pattern.objects.get().root_cause == cause


def test_a_wrong_assignment_keeps_what_was_typed(pattern, decider):
    page = decider.post(f"/patterns/{pattern.pk}/assign/", {"bucket": "x", "root_cause": "Typed"})

    assert "Select a valid choice" in page.text
    assert 'value="Typed"' in page.text
    assert decide(decider, pattern, "delete").status_code == 422


@pytest.mark.parametrize("filters", ["", "?agent=%2Fcode&days=90"])
@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("decide", {"decision": "mute"}),
        ("assign", {"bucket": "config", "root_cause": "Flag"}),
    ],
)
def test_a_decision_keeps_the_pages_filters(pattern, decider, path, form, filters):
    page = f"{pattern.get_absolute_url()}{filters}"
    sent_from = {"Referer": f"http://testserver{page}"}

    assert decider.post(f"/patterns/{pattern.pk}/{path}/", form, headers=sent_from).url == page


def test_a_viewer_decides_nothing(pattern, reader):
    assert decide(reader, pattern, "mute").status_code == 403
    assert reader.post(f"/patterns/{pattern.pk}/assign/", {"bucket": "ui"}).status_code == 403
    assert listed(reader) == [pattern]


@pytest.mark.parametrize(
    "text", ["КНОПКА", "見つかり", "Кнопка 77 が見つかりません", "selectorstale"]
)
def test_search_takes_words_in_any_script_a_whole_error_or_a_cause(project, reader, text):
    record(project, failure("Кнопка 12 が見つかりません"), failure(REFUSED))

    assert [each.bucket for each in listed(reader, q=text)] == ["ui"]


@pytest.mark.slow
def test_pages_list_every_pattern_once(project, reader):
    record(project, *[failure("x" * n) for n in range(1, PER_PAGE + 3)])

    assert len({*listed(reader), *listed(reader, page=2)}) == PER_PAGE + 2
    assert reader.get("/patterns/?page=2").context["next_page"] is None
