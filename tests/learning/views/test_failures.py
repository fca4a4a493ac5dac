import pytest

from kilearn_core.auth.actors import OPERATOR
from kilearn_site.home.changes import pattern_changes, read_weeks
from learning.models import Pattern
from learning.patterns.decisions import mute_pattern, resolve_pattern
from tests.support.events import REFUSED, ago, failure, record, report

NO_SIGNAL = "Exit code 1"
NO_FILE = "cd: x: No such file or directory"


def titles(context, listing):
    return [row.pattern.root_cause for row in context["patterns"][listing]["rows"]]


def test_causes_stand_beside_the_previous_period_and_only_no_cause_is_unknown(project, reader):
    record(project, *[failure()] * 3, failure(NO_SIGNAL), *[failure(NO_FILE)] * 2)
    record(project, report(), failure(ts_end=ago(days=8)), failure(REFUSED, ts_end=ago(days=15)))

    context = reader.get("/failures/?days=7").context

    causes = [(share.label, share.failures, share.previous) for share in context["causes"]]
    assert causes == [("UI", 3, 1), ("Path not found", 2, 0), ("Unknown", 1, 0)]
    sums = {series.label: sum(series.values) for series in context["chart"].series}
    assert sums == {"UI": 3, "Path not found": 2, "Unknown": 1, "Previous period": 1}
    assert "Unknown" not in reader.get("/patterns/?cause=MissingPath").text


def test_the_main_causes_have_a_colour_each_and_the_chart_loses_no_failure(project, reader):
    causes = [f"Cause{letter}" for letter in "ABCDEFGHI"]
    record(project, *[failure(root_cause=cause, error_message="Odd") for cause in causes])

    series = reader.get("/failures/").context["chart"].series

    assert len({each.colour for each in series}) == len(series) == 8
    assert (series[-1].label, sum(series[-1].values)) == ("Other causes", 2)
    assert sum(sum(each.values) for each in series) == len(causes)


def test_red_tests_and_editing_slips_are_kept_apart_from_what_got_worse(project, reader):
    routine = ["--- FAIL: TestSum (0.0s)", "String to replace not found in file."]
    record(project, *[failure(error) for error in routine * 9], *[failure(NO_FILE)] * 6)

    context = reader.get("/failures/").context

    assert titles(context, "top") == titles(context, "new") == ["MissingPath"]
    assert (len(context["routine_patterns"]), context["routine_share"]) == (2, 0.75)
    worse, _better = pattern_changes(read_weeks())
    assert [change.pattern.root_cause for change in worse] == ["MissingPath"]


def test_each_point_of_the_two_trends_has_its_own_figures_and_link(project, reader):
    record(project, failure(NO_SIGNAL, ts_end=ago(days=1)), failure(NO_SIGNAL), *[failure()] * 3)

    context = reader.get("/failures/?days=3").context

    assert context["unknown_trend"].series[0].values == [None, 1.0, 0.25]
    assert context["coverage_trend"].series[0].values == [None, 0.0, 0.75]
    assert len(reader.get(context["unknown_trend"].links[2]).context["events"]) == 1
    assert [
        row.failures for row in reader.get(context["coverage_trend"].links[2]).context["rows"]
    ] == [3, 1]


@pytest.mark.slow
@pytest.mark.parametrize("days", [7, 365])
def test_every_bar_leads_to_just_the_events_that_it_counts(project, other_project, reader, days):
    for age in (0, 0, 2, 5):
        record(project, failure(ts_end=ago(days=age)), failure(REFUSED, ts_end=ago(days=age + 1)))
    record(project, failure(agent="/code"), report())
    record(other_project, failure())

    filters = {"project": project.pk, "agent": "/desktop", "days": days}
    chart = reader.get("/failures/", filters).context["chart"]

    bars = [bar for s in chart.series for bar in zip(s.values, s.links, strict=True) if bar[0]]
    assert sum(count for count, _ in bars) == 8
    assert [len(reader.get(link).context["events"]) for _, link in bars] == [n for n, _ in bars]


def test_every_share_leads_to_the_patterns_that_it_counts(project, reader):
    record(project, failure(), *[failure(NO_SIGNAL)] * 2, failure("cd: x: No such directory"))

    context = reader.get("/failures/").context

    for share in context["causes"]:
        rows = reader.get(share.link).context["rows"]
        assert sum(row.failures for row in rows) == share.failures


def test_top_new_and_regressed_patterns(project, reader):
    record(project, *[failure()] * 3, failure(ts_end=ago(days=40)), *[failure(REFUSED)] * 2)
    record(project, *[failure("HTTP 429")] * 9, *[failure("HTTP 401")] * 9)
    mute_pattern(actor=OPERATOR, pattern=Pattern.objects.get(root_cause="RateLimited"))
    for cause in ("BadCredentials", "SelectorStale"):
        resolve_pattern(actor=OPERATOR, pattern=Pattern.objects.get(root_cause=cause))
    record(project, failure())

    context = reader.get("/failures/").context

    assert titles(context, "top") == ["SelectorStale", "ConnectionFailed"]
    assert titles(context, "new") == ["ConnectionFailed"]
    assert titles(context, "regressed") == ["SelectorStale"]


def test_an_empty_period_points_to_older_failures(project, reader):
    assert "Connect an agent" in reader.get("/failures/").text
    record(project, failure(ts_end=ago(days=100)))

    assert 'href="?days=365"' in reader.get("/failures/?days=7").text


@pytest.mark.parametrize("path", ["/failures/", "/patterns/"])
def test_with_no_recent_failure_the_latest_weeks_are_shown(project, reader, path):
    record(project, report(), *[failure(ts_end=ago(days=age)) for age in (100, 130, 300)])

    page = reader.get(path)

    assert page.context["form"].scope.days == 31
    assert "No failure was reported lately" in page.text
    assert "#send" in page.text
    assert "#send" not in reader.get(path, {"days": 30}).text


def test_with_no_recent_event_all_events_are_shown(project, reader):
    record(project, failure(ts_end=ago(days=100)))

    assert len(reader.get("/events/", follow=True).context["events"]) == 1
    assert reader.get("/events/?days=30").context["events"] == []


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/failures/", "days=0"),
        ("/failures/", "project=" + "9" * 30),
        ("/failures/", "first=0001-01-01"),
        ("/patterns/", "last=9999-12-31"),
        ("/patterns/", "first=2026-02-01&last=2026-01-01"),
        ("/patterns/", "page=" + "9" * 30),
        ("/patterns/", "show=everything"),
        ("/events/", "pattern=x&after=" + "9" * 30),
        ("/events/", "q=" + "a" * 3000),
        ("/events/signatures/", "project=x&page=-1"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_filter_is_named_and_ignored(project, reader, path, query):
    record(project, failure())

    page = reader.get(f"{path}?{query}")

    assert page.status_code == 200
    assert "is ignored" in page.text
    assert "#send" in page.text or "sig:mail/compose" in page.text


def test_the_period_menu_shows_the_period_in_force(reader):
    assert '<option value="30" selected>' in reader.get("/failures/?days=soon").text


@pytest.mark.parametrize(
    ("path", "queries"),
    [("/failures/", 48), ("/patterns/", 13), ("/events/", 10), ("/events/signatures/", 8)],
)
def test_a_lists_queries_do_not_grow_with_its_rows(
    project, reader, django_assert_max_num_queries, path, queries
):
    causes = [first + second for first in "xyz" for second in "abcdefghij"]
    record(project, *[failure(f"Lost {cause}", signature_key=cause) for cause in causes])

    with django_assert_max_num_queries(queries):
        assert reader.get(path).status_code == 200
