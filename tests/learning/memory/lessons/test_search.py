import json
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import ApprovalRequest
from kilearn_core.models import AuditEntry, Job, Project
from learning.events.corrections import delete_events
from learning.events.ingest import record_events
from learning.memory.lessons import history, search
from learning.memory.lessons.review import review_lesson
from learning.memory.lessons.search import search_lessons, watch_events
from learning.memory.models import Effect, Lesson, LessonSearch, Status
from learning.memory.services import delete_entry
from learning.mistakes import find_lessons
from learning.models import Event
from tests.support.core import signed_in
from tests.support.lessons import MISSING_SCRIPT, MISTAKE, REMEDY, ROUTINE, failure, work
from tests.support.programs import wait_for
from tests.support.spans import export, span


def learn(project, *commands, sessions=2, **options):
    """Repeat a session, search, and return the project's one lesson."""
    for _ in range(sessions):
        work(project, *(commands or (MISTAKE, REMEDY)), **options)
    search_lessons(project.pk)
    return Lesson.objects.get(project=project)


def decide(lesson, reviewer, status=None, **options):
    review_lesson(
        actor=reviewer.actor, lesson=lesson, revision=lesson.revision, status=status, **options
    )


def test_a_mistake_in_two_sessions_becomes_one_lesson_with_one_request(
    project, maintainer_api, run_jobs
):
    calls = work(project, MISTAKE, REMEDY)
    run_jobs(watch_events)
    assert not Lesson.objects.exists()

    for _ in range(2):
        calls += work(project, MISTAKE, REMEDY)
        LessonSearch.objects.update(seconds=0)
        run_jobs(watch_events)

    [lesson] = maintainer_api.get("/api/lessons").json()["items"]
    assert (lesson["status"], lesson["calls"], lesson["sessions"]) == ("proposed", calls, 3)
    assert "npm run test:unit" in lesson["advice"]
    assert lesson["url"] == f"http://testserver/lessons/{lesson['id']}/"
    assert ApprovalRequest.objects.get().lesson.pk == lesson["id"]


def test_nothing_is_searched_again_until_the_project_has_new_events(
    project, other_project, run_jobs
):
    learn(project)
    work(other_project, ROUTINE)
    LessonSearch.objects.update(seconds=0)

    run_jobs(watch_events)

    searches = Job.objects.filter(name=search.search.name)
    assert [job.arguments for job in searches] == [{"project_id": other_project.pk}]


def test_quiet_projects_are_passed_over_together(project, django_assert_max_num_queries):
    for name in "abcdefgh":
        search_lessons(Project.objects.create(name=name).pk)
    work(project, ROUTINE)
    LessonSearch.objects.update(seconds=0)

    with django_assert_max_num_queries(16):
        watch_events.work(None)

    assert set(LessonSearch.objects.values_list("last_event")) == {(Event.objects.latest("pk").pk,)}


def test_a_slow_search_is_followed_by_a_long_pause(project, run_jobs):
    learn(project)
    work(project, MISTAKE, REMEDY)
    LessonSearch.objects.update(seconds=10)

    run_jobs(watch_events)
    assert Lesson.objects.get().session_count == 2

    LessonSearch.objects.update(finished_at=timezone.now() - timedelta(minutes=4))
    run_jobs(watch_events)
    assert Lesson.objects.get().session_count == 3


@pytest.mark.slow
def test_time_spent_waiting_does_not_lengthen_the_pause(project, monkeypatch):
    monkeypatch.setattr(search, "file_requests", lambda project_id: time.sleep(0.2))
    started = time.monotonic()

    search_lessons(project.pk)

    assert LessonSearch.objects.get().seconds <= time.monotonic() - started - 0.2


def test_calls_within_one_second_are_read_in_the_order_they_were_sent(project):
    for session in ("a", "b"):
        step = {"task_id": session, "ts_end": "2026-03-02T09:00:00Z"}
        failed = failure(event_id=f"{session}2", **step)
        worked = failure("config.yaml", event_id=f"{session}1", outcome="SUCCESS", **step)
        record_events(project_id=project.pk, events=[failed, worked | {"error_message": ""}])

    search_lessons(project.pk)

    assert "Use `config.yaml`" in Lesson.objects.get().text


def test_an_agent_key_learns_nothing_of_a_lesson_before_approval(project, api, other_api, reviewer):
    lesson = learn(project)

    for path in ("lessons", "lessons?status=proposed", "memory"):
        assert api.get(f"/api/{path}").json()["items"] == []
    for path in ("approvals", f"approvals/{lesson.request_id}"):
        assert lesson.title not in api.get(f"/api/{path}").text.replace('\\"', '"')

    decide(lesson, reviewer, Status.APPROVED)

    assert [each["advice"] for each in api.get("/api/lessons").json()["items"]] == [lesson.text]
    assert [each["text"] for each in api.get("/api/memory").json()["items"]] == [lesson.text]
    assert other_api.get("/api/lessons").json()["items"] == []


def test_a_remedy_seen_later_rewords_a_proposed_lesson_and_its_request(project):
    before = learn(project, MISTAKE)
    assert not before.has_remedy

    after = learn(project)

    assert (after.pk, after.has_remedy) == (before.pk, True)
    assert "test:unit" in after.text
    assert after.revision > before.revision
    assert after.request.revision == 2


@pytest.mark.parametrize(
    ("status", "text"),
    [(Status.APPROVED, None), (Status.REJECTED, None), (None, "Ask the team for the script.")],
)
def test_later_sightings_add_evidence_and_keep_what_a_person_chose(project, reviewer, status, text):
    before = learn(project, MISTAKE)
    decide(before, reviewer, status, text=text)

    after = learn(project)

    assert (after.status, after.text, after.session_count) == (before.status, before.text, 4)
    assert "test:unit" in after.suggestion
    assert ApprovalRequest.objects.count() == 1


def test_a_rejection_outlasts_rules_that_name_the_mistake_differently(
    project, reviewer, monkeypatch
):
    decide(learn(project), reviewer, Status.REJECTED)

    def renaming(calls, known, read_inputs):
        return [replace(each, key="another key") for each in find_lessons(calls)]

    monkeypatch.setattr(search, "find_lessons", renaming)

    assert learn(project).status == Status.REJECTED


def test_a_deleted_lesson_leaves_no_words_and_does_not_return(project, reviewer):
    learn(project, MISTAKE)
    lesson = learn(project)  # With a remedy, the rules now give it another key.

    delete_entry(actor=reviewer.actor, entry=lesson)
    work(project, MISTAKE, REMEDY)
    search_lessons(project.pk)

    assert not Lesson.objects.exists()
    assert ApprovalRequest.objects.get().status == "stale"
    assert "npm" not in str([*ApprovalRequest.objects.values(), *AuditEntry.objects.values()])


def test_deleting_its_events_takes_a_proposed_lesson_away(project, admin):
    learn(project)

    delete_events(actor=admin.actor, events=Event.objects.all())
    assert search.needs_search(project.pk)
    search_lessons(project.pk)

    assert not Lesson.objects.exists()
    assert not ApprovalRequest.objects.pending().exists()


def test_deleting_its_events_leaves_an_approved_lesson_only_its_words(project, admin):
    decide(learn(project), admin, Status.APPROVED)

    delete_events(actor=admin.actor, events=Event.objects.all())
    search_lessons(project.pk)

    lesson = Lesson.objects.get()
    assert (lesson.failing, lesson.error, lesson.working) == ("", "", "")
    assert (lesson.status, lesson.sightings.count(), lesson.session_count) == ("approved", 0, 0)


def test_sightings_and_the_remedy_outlast_the_part_of_history_that_is_read(project, monkeypatch):
    before = learn(project, sessions=3, at=timezone.now() - timedelta(days=1))
    monkeypatch.setattr(history, "MAX_CALLS", 2)
    monkeypatch.setattr(history, "MAX_FAILURES", 2)

    after = learn(project, MISTAKE)

    assert len(history.read_history(project.pk).calls) == 2
    assert (after.pk, after.text, after.session_count) == (before.pk, before.text, 5)


def test_lessons_beyond_the_inbox_limit_get_their_request_when_there_is_room(
    project, reviewer, settings, run_jobs
):
    settings.KILEARN_MAX_PENDING_PER_KEY = 1
    missing = ("python app.py", "Exit code 127\nbash: python: command not found")
    for _ in range(2):
        work(project, MISTAKE, REMEDY, missing, ("python3 app.py", None))
    search_lessons(project.pk)
    assert (Lesson.objects.count(), ApprovalRequest.objects.count()) == (2, 1)

    decide(Lesson.objects.get(request__isnull=False), reviewer, Status.APPROVED)
    run_jobs(watch_events)

    assert ApprovalRequest.objects.pending().get().lesson.status == Status.PROPOSED


@pytest.fixture
def approved(project, reviewer):
    """Five of the ten sessions before it made its mistake."""
    for _ in range(5):
        work(project, ROUTINE)
    decide(lesson := learn(project, sessions=5), reviewer, Status.APPROVED)
    return lesson


def go_on(project, *, clean=0, mistaken=0):
    for commands in [(REMEDY,)] * clean + [(MISTAKE, REMEDY)] * mistaken:
        work(project, *commands, at=timezone.now())
    search_lessons(project.pk)
    return Lesson.objects.get()


@pytest.mark.parametrize(
    ("clean", "mistaken", "rate", "effect"),
    [
        (0, 0, None, ""),
        (4, 0, 0, ""),  # Chance gives this one time in eight.
        (10, 0, 0, Effect.STOPPED),
        (19, 1, 5, Effect.RARER),
        (3, 1, 25, ""),
        (3, 2, 40, Effect.RECURS),
    ],
)
def test_the_effect_compares_sessions_before_and_after(
    project, approved, clean, mistaken, rate, effect
):
    lesson = go_on(project, clean=clean, mistaken=mistaken)

    assert (lesson.rate_before, lesson.rate_after, lesson.effect) == (50, rate, effect)


def test_rewording_a_lesson_that_recurs_starts_its_measurement_again(project, approved, reviewer):
    decide(go_on(project, mistaken=2), reviewer, text="Never run `npm test`.")

    lesson = go_on(project, clean=1)

    assert (lesson.mistakes_before, lesson.sessions_after, lesson.effect) == (7, 1, "")


def test_a_lesson_is_contradicted_once_the_mistake_works(project, approved):
    work(project, ("npm test", None), at=timezone.now())

    lesson = go_on(project)

    assert lesson.effect == Effect.CONTRADICTED
    assert Event.objects.get(event_id=lesson.contradicting_event_id).intent == "npm test"


def test_a_lesson_is_contradicted_once_its_remedy_is_the_mistake(project, approved):
    for _ in range(2):
        gone = MISSING_SCRIPT.replace('"test"', '"test:unit"')
        work(project, (REMEDY[0], gone), at=timezone.now())

    search_lessons(project.pk)

    assert Lesson.objects.get(pk=approved.pk).effect == Effect.CONTRADICTED


def test_a_call_that_works_after_its_first_step_contradicts_nothing(project, reviewer):
    missing = ("npm run build", "Exit code 127\nsh: 1: vite: not found")
    steps = [("npm install", None), ("npm run build", None)]
    decide(learn(project, missing, *steps), reviewer, Status.APPROVED)

    work(project, *steps, at=timezone.now())

    assert go_on(project).effect == ""


def order_lookups(number):
    """One trace, in which a Python agent gives its tool a bare number, and then the whole id."""
    for step, order in enumerate([str(number), f"ORD-{number}"], start=1):
        named = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "get_order",
            "gen_ai.tool.call.arguments": json.dumps({"order_id": order}),
        }
        status = {"code": 2, "message": f"No order has the id {number}"} if step == 1 else {}
        ended = time.time_ns()
        yield span(step, named, traceId=f"{number:032}", status=status, endTimeUnixNano=ended)


def test_a_running_server_finds_a_lesson_in_spans_by_itself(server):
    client = server.client(server.create_key("orders", role="maintainer"))

    for number in (4812, 5107):
        assert client.post("/v1/traces", json=export(*order_lookups(number))).status_code == 200

    [lesson] = wait_for(lambda: client.get("/api/lessons").json()["items"])
    assert (lesson["sessions"], "ORD-" in lesson["advice"]) == (2, True), lesson["advice"]


def test_a_failure_and_its_pattern_lead_to_the_lesson(project, viewer):
    lesson = learn(project)
    work(project, ("make", "Exit code 2\nmake: *** No targets specified."))
    sighted, other = Event.objects.filter(outcome="FAILURE").order_by("pk")[1:]

    def leads_there(row):
        return lesson.get_absolute_url() in signed_in(viewer).get(row.get_absolute_url()).text

    assert leads_there(sighted)
    assert leads_there(sighted.pattern)
    assert not leads_there(other)
