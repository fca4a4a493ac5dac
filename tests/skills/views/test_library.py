import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kilearn_core.auth.actors import OPERATOR
from skills import services
from tests.support.core import signed_in
from tests.support.events import ago
from tests.support.skills import approve, make_skill, propose, record_uses, release, waiting

CASE = {"name": "send", "input": "How do I send?", "expected_contains": ["Send"]}


def names(client, **query):
    return [row.skill.name for row in client.get("/skills/", query).context["rows"]]


@pytest.fixture
def library(project, reviewer):
    record_uses(project, make_skill("healthy", tests=[CASE]), successes=19, failures=1)
    record_uses(project, make_skill("failing", description="Export a report."), 2, 8)
    record_uses(project, make_skill("unlucky", tests=[CASE]), failures=1)
    make_skill("unused")
    old, gone = make_skill("old"), make_skill("gone")
    approve(waiting(services.deprecate_skill, actor=OPERATOR, skill=old, reason="Moved"), reviewer)
    approve(waiting(services.delete_skill, actor=OPERATOR, skill=gone), reviewer)


@pytest.mark.slow
def test_the_library_shelves_sorts_and_searches_by_health(library, person):
    assert names(person) == ["failing", "healthy", "unlucky", "unused"]
    assert names(person, shelf="failing") == ["failing"]
    assert names(person, shelf="untested") == ["failing", "unused"]
    assert names(person, shelf="deprecated") == ["old"]
    assert names(person, shelf="deleted") == ["gone"]
    assert names(person, order="worst") == ["failing", "unlucky", "healthy", "unused"]
    assert names(person, order="used")[0] == "healthy"
    assert names(person, q="exporting reports") == ["failing"]
    assert names(person, shelf="?", order="?", page="?") == names(person)


def test_a_long_good_record_does_not_hide_a_bad_week(skill, project, person):
    record_uses(project, skill, successes=90, ts_end=ago(days=10))
    record_uses(project, skill, successes=1, failures=9)

    assert names(person, shelf="failing") == ["send-mail"]
    assert "Failing lately" in person.get("/skills/").text


def test_a_rate_is_that_of_the_live_version_and_no_uses_is_no_data(skill, project, person):
    record_uses(project, skill, successes=3)
    assert "95% interval: 44% to 100%" in person.get("/skills/").text

    release(skill, "Press Send twice.")

    page = person.get("/skills/").text
    assert "no data" in page
    assert "100%" not in page
    assert "3/3" in person.get("/skills/send-mail/versions/").text


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", "send-mail/versions/", "send-mail/"])
def test_queries_do_not_grow_with_the_library(path, skill, api, person):
    def count_after_adding(number):
        make_skill(f"skill-{number}")
        release(skill, f"Step {number}.")
        propose(api.actor, skill, f"Step {number}, again.")
        with CaptureQueriesContext(connection) as queries:
            assert person.get(f"/skills/{path}").status_code == 200
        return len(queries)

    assert count_after_adding(1) == count_after_adding(2) == count_after_adding(3)


def test_the_chart_has_a_line_for_each_version_and_marks_each_release(
    skill, project, person, reviewer
):
    record_uses(project, skill, successes=3, failures=1)
    release(skill, "Press Send twice.")
    record_uses(project, skill, successes=1, failures=1)
    approve(waiting(services.rollback_skill, actor=OPERATOR, skill=skill), reviewer)

    chart = person.get("/skills/send-mail/").context["chart"]

    assert [(line.label, line.values[-2:]) for line in chart.series] == [
        ("v1", [None, 0.75]),
        ("v2", [None, 0.5]),
    ]
    assert chart.rows[-1].marks == ["v1 live", "v2 live", "Back to v1"]


def test_any_two_versions_can_be_compared_with_their_tests(skill, viewer):
    release(skill, "Open the composer, fill in the address, then press Enter.")
    release(skill, "Open the composer, fill in the subject, then press Enter.", tests=[CASE])
    client = signed_in(viewer)

    latest = client.get("/skills/send-mail/compare/").text
    widest = client.get("/skills/send-mail/compare/?old=1&new=3").text

    assert "<ins>subject</ins>" in latest
    assert "<ins>Enter</ins>" not in latest
    assert "<ins>Enter</ins>" in widest
    assert "expected_contains: Send" in widest
    assert client.get("/skills/send-mail/compare/?old=9").status_code == 404


def test_a_file_is_listed_or_downloaded_and_never_served_as_a_page(person):
    skill = make_skill(extra={"demo/a b.html": "<script>alert(1)</script>", "a.png": b"\x89\0"})
    file = f"/skills/-/files/{skill.live_id}/"

    listing = person.get("/skills/send-mail/versions/1/", {"path": "demo/a b.html"})
    download = person.get(file, {"path": "demo/a b.html", "view": "download"})

    assert "&lt;script&gt;alert(1)" in listing.text
    assert download.content == b"<script>alert(1)</script>"
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"] == 'attachment; filename="a b.html"'
    assert "is not text" in person.get(file, {"path": "a.png"}).text
    assert person.get(file, {"path": "../x"}).status_code == 404
    odd = {"path": "SKILL.md", "base": "9" * 30, "start": "-4", "stop": "9" * 30}
    assert "press Send" in person.get(file, odd).text
