"""Retention, projects' sizes, keys' quotas and the operator's redaction patterns."""

from datetime import timedelta

import pytest
from django.utils import timezone

from kilearn.redaction import own_rules
from kilearn_core.auth import quotas
from kilearn_core.db import sizes
from kilearn_core.redaction import parse_patterns, rules_for
from kilearn_core.transfer import ImportRun, import_path
from kilearn_site.erasure.retention import apply_retention
from kilearn_site.importers import IMPORTERS
from kilearn_site.storage.exporting import export_database
from learning.events.erasing import EventEraser
from learning.events.rebuild import rebuild_statistics
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson
from learning.models import Event, Pattern, Tally
from learning.models.events import EXPIRED
from learning.transcripts.models import Transcript
from skills.automation.repair import suggest_case
from tests.support.core import signed_in
from tests.support.erasing import tables_holding
from tests.support.events import NOT_FOUND, REFUSED, ago, failure, record, report, statistics
from tests.support.lessons import MISTAKE, REMEDY, ROUTINE, work
from tests.support.skills import make_skill, skill_text
from tests.support.transcripts import claude_line, send, send_lines, user

DETAIL = "quillfeather"


@pytest.fixture
def history(project, api):
    trace = [
        {"action": "Click", "locator": "#a", "error": f"{REFUSED} {DETAIL}", "text": DETAIL},
        {"action": "Click", "locator": "#b", "error": f"{NOT_FOUND} {DETAIL}"},
        {"action": "Click", "locator": "#c", "latency_ms": 20},
    ]
    old = {"intent": DETAIL, "env": {"host": DETAIL}, "task_id": "t", "branch": "main"}
    record(
        project,
        failure(ts_end=ago(days=41), locator="#send", severity="HIGH", skill="mail", **old),
        failure(ts_end=ago(days=40, seconds=9), evidences=[DETAIL], action_trace=trace, **old),
        report(ts_end=ago(days=40), action_trace=trace, fix="Wait for it.", **old),
        failure("Boom", ts_end=ago(days=40), error_type="Odd", root_cause="Gremlins", **old),
        failure(ts_end=ago(days=1), intent="recent"),
    )
    send_lines(api, [claude_line(user(DETAIL), timestamp=ago(days=40))])
    send(api, [user("Hello.")], name="recent")


def keep_for(project, days, admin):
    url = f"/projects/{project.pk}/"
    form = {"name": project.name, "retention_days": days}
    assert signed_in(admin).post(url, form).status_code == 302


def test_nothing_goes_until_an_admin_sets_retention(history, other_project, admin, run_jobs):
    keep_for(other_project, 1, admin)
    run_jobs(apply_retention)

    assert Event.objects.detailed().count() == 5
    assert Transcript.objects.count() == 2


def test_details_go_and_sums_stay_through_a_rebuild(history, project, admin, run_jobs):
    before = statistics()

    keep_for(project, 30, admin)
    run_jobs()
    rebuild_statistics()

    assert not tables_holding(DETAIL)
    assert Event.objects.detailed().get().intent == "recent"
    assert Transcript.objects.get().name == "recent"
    assert statistics() == before
    assert (
        "Retention has"
        in signed_in(admin).get(Event.objects.earliest("occurred_at").get_absolute_url()).text
    )


@pytest.mark.django_db(transaction=True)
def test_an_export_carries_the_sums(history, project, admin, run_jobs, tmp_path, request):
    def sums():
        patterns = Pattern.objects.values_list("title", "bucket", "root_cause", "count")
        tallies = Tally.objects.values_list("kind", "name", "locator", "successes", "failures")
        return sorted(patterns.filter(project=project)), sorted(
            tallies.filter(signature__project=project)
        )

    before = sums()
    keep_for(project, 30, admin)
    run_jobs()
    export_database(tmp_path / "out")

    project = request.getfixturevalue("other_project")
    import_path(tmp_path / "out/projects/shop", IMPORTERS, run := ImportRun(project))

    assert not run.errors
    assert sums() == before


def test_lessons_keep_their_sums_and_go_on_counting(project, admin, run_jobs):
    def sums():
        search_lessons(project.pk)
        names = ("text", "session_count", "mistakes_before", "sessions_before", "wasted_calls")
        return Lesson.objects.values_list(*names).get()

    for commands in [(MISTAKE, REMEDY)] * 3 + [(ROUTINE,)]:
        work(project, *commands, at=timezone.now() - timedelta(days=40))
    before = sums()

    keep_for(project, 30, admin)
    run_jobs()
    rebuild_statistics()
    assert not Event.objects.detailed().exists()
    assert sums() == before

    work(project, MISTAKE, REMEDY)
    assert sums()[1:4] == (4, 4, 5)


def test_a_deleted_event_takes_only_its_share_of_expired_sums(project, admin, run_jobs):
    for _ in range(4):
        work(project, MISTAKE, REMEDY, at=timezone.now() - timedelta(days=40))
    keep_for(project, 30, admin)
    run_jobs()
    eraser = EventEraser()
    eraser.remove([Event.objects.filter(outcome="FAILURE").earliest("pk").pk])
    eraser.recount()

    search_lessons(project.pk)

    assert Lesson.objects.values_list("session_count", "wasted_calls").get() == (3, 3)


def test_a_draft_test_expires_with_its_failure(project, admin, run_jobs):
    record(project, failure(ts_end=ago(days=40), intent=DETAIL))
    suggest_case(actor=admin.actor, pattern=Pattern.objects.get(), skill=make_skill())
    assert "skills_suggestion" in tables_holding(DETAIL)

    keep_for(project, 30, admin)
    run_jobs()

    assert not tables_holding(DETAIL)


def test_a_key_cannot_pass_its_events_off_as_expired(api):
    api.post("/api/events", report(intent=DETAIL) | {EXPIRED: {}})

    assert Event.objects.detailed().count() == 1


def test_each_projects_size_is_shown(api, project, other_project, admin, run_jobs, monkeypatch):
    send(api, [user("é" * 500_000)])
    measured = sizes.project_sizes()

    assert 10**6 < measured[project.pk] < 1.01 * 10**6
    assert measured[other_project.pk] < 1000
    monkeypatch.setattr(sizes, "MAX_BYTES_MEASURED_FOR_A_PAGE", 0)
    monkeypatch.setattr(sizes, "_last_measured", (0, 0))
    run_jobs(sizes.store_sizes)
    assert "977." in signed_in(admin).get("/projects/").text


@pytest.fixture
def small_quota(settings):
    settings.KILEARN_DAILY_EVENTS_PER_KEY, settings.KILEARN_DAILY_MB_PER_KEY = 3, 0.01


@pytest.mark.slow
def test_a_key_over_its_events_waits_for_the_next_day(small_quota, api, other_api, monkeypatch):
    assert api.post("/api/events", [report()] * 4).json()["accepted"] == 4
    quotas._meters.clear()  # As in another process.

    for refused in (api.post("/api/events", report()), api.post("/v1/traces", {})):
        assert refused.status_code == 429
        assert 0 < int(refused["Retry-After"]) <= 86_401
    assert other_api.post("/api/events", report()).status_code == 200
    assert api.get("/api/stats").status_code == 200
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    assert [api.post("/api/events", report()).status_code for _ in range(4)] == [200] * 3 + [429]


def test_transcripts_count_against_the_bytes(small_quota, api):
    assert send(api, [user("a" * 11_000)]).status_code == 200

    assert send_lines(api, []).status_code == send(api, [], offset=1).status_code == 429


def test_proposed_skills_count_against_the_bytes(small_quota, api):
    body = {"files": {"SKILL.md": skill_text(), "big.txt": "a " * 6_000}}
    api.post("/api/events", [report()] * 4)

    assert [api.post("/api/skills", body).status_code for _ in range(2)] == [202, 429]
    assert api.post("/api/evaluations", body).status_code == 429


def test_an_operators_patterns_are_redacted(api, request):
    own_rules[:] = rules_for(parse_patterns("\ufeff\\b(ACC|CUST)-\\d{6}\r\n\n(?i)quillfeather"))
    request.addfinalizer(own_rules.clear)

    api.post("/api/events", failure("No such account:\nACC-123456 é"))
    send(api, [user("\ud83d Zoë Quillfeather")])

    assert Event.objects.get().error_message == "No such account:\n[REDACTED] é"
    assert Transcript.objects.get().title.endswith("Zoë [REDACTED]")
    assert api.post("/api/events", failure(task_id="CUST-123456")).status_code == 422


@pytest.mark.parametrize("pattern", ["(a", "(?=a)", "a*", "RED"])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(ValueError, match="pattern 2"):
        parse_patterns(f"fine\n{pattern}")
