"""Erasing a text, a transcript or a key's data."""

import json
from pathlib import Path

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.db.sql import fetch_one
from kilearn_core.db.wiping import wipe_deleted_rows
from kilearn_core.erased_text import Erased, Needle
from kilearn_core.errors import Invalid
from kilearn_core.models import AuditEntry, Erasure, Project
from kilearn_site.erasure import services
from learning.advice.relay import hash_fix
from learning.events.corrections import correct_event
from learning.events.erasing import EventEraser
from learning.events.expiry import expire_events
from learning.events.rebuild import rebuild_statistics
from learning.memory.lessons.history import read_history
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, MemoryEntry, Status
from learning.memory.services import remember
from learning.models import BannedFix, Event, Pattern
from learning.patterns.decisions import mute_pattern
from learning.patterns.fix_reviews import ban_fix
from learning.transcripts.models import Message, Transcript
from skills.automation.repair import suggest_case_from_lesson
from skills.content.cases import read_cases
from skills.services import accept_tests, deprecate_skill
from tests.support.core import signed_in
from tests.support.erasing import erase, tables_holding
from tests.support.events import REFUSED, failure, record, report, statistics
from tests.support.lessons import MISTAKE, REMEDY, work
from tests.support.programs import wait_for
from tests.support.skills import approve, make_skill, skill_text, waiting
from tests.support.transcripts import SESSION, claude_line, send, send_lines, shell, user

NAME = "Zoë Quillfeather"
TRACE = "quillfeather"
ERASE = ("erase", "--project", "shop", "--text", NAME)


def session_log(session=SESSION):
    missing = 'Exit code 1\nnpm error Missing script: "quillfeather"'
    messages = [
        user(f"Refund {NAME}."),
        *shell("npm run quillfeather", error=missing, call_id=f"toolu_01{session:x<24}a"),
        *shell("npm run refund", "Done.", call_id=f"toolu_01{session:x<24}b"),
    ]
    return [claude_line(message, sessionId=session) for message in messages]


def assert_statistics_are_right():
    counted = statistics()
    rebuild_statistics()
    assert statistics() == counted


@pytest.mark.parametrize(
    ("stored", "masked"),
    [
        ("Call ZOË QUILLFEATHER.", "Call X."),
        ("zoe\u0308_quillfeather/a", "X/a"),
        ("Ｚｏë\r\n  Quillfeather, Zoë Quillfeather", "X, X"),
        (json.dumps(json.dumps("a Zoë\nQuillfeather")), '"\\"a X\\""'),
        ("?q=Zo%C3%AB%20Quillfeather&n=1", "?q=X&n=1"),
        ("<b>Zo&euml;&nbsp;Quillfeather</b>", "<b>X</b>"),
        ("Zoë and Quillfeather", "Zoë and Quillfeather"),
    ],
)
def test_a_text_is_found_however_it_is_written(stored, masked):
    assert Needle.of(NAME, salt="s").replace(stored, "X") == masked


@pytest.mark.parametrize(
    ("text", "stored", "masked"),
    [
        ("nancy", "C:\\Users\\nancy\\a", "C:\\Users\\X\\a"),
        ("山田", json.dumps("山田さん"), '"X\\u3055\\u3093"'),
        ("44170012", {"account": 44170012, "44170012": [1]}, {"account": "X", "X": [1]}),
    ],
)
def test_paths_unspaced_scripts_numbers_and_keys_are_masked(text, stored, masked):
    assert Erased([(Needle.of(text, salt="s"), "X")]).mask(stored) == masked


@pytest.mark.parametrize("text", ["", " -- ", "Zo", "failure", "content", "x" * 2001])
def test_a_text_that_would_harm_the_data_is_refused(project, text):
    with pytest.raises(Invalid):
        erase(text, project)


@pytest.mark.slow
def test_an_erased_text_is_in_no_table_and_does_not_come_back(api, project, admin):
    event = failure(
        f"No invoice for {NAME}",
        event_id=f"e-{NAME}",
        signature_key=f"pay/{NAME.lower()}",
        agent=f"for {NAME}",
        locator=f"text={NAME}",
        branch="fix/zoë-quillfeather",
        env={NAME: json.dumps(NAME)},
    )
    fixed = report(event_id="f", signature_key=event["signature_key"], fix=f"Ask {NAME}.")
    chat, log = [user(f"Hello, I am {NAME}.")], [claude_line(user(f"Refund {NAME}."))]

    def send_all():
        replies = [
            api.post("/api/events", [event, fixed]),
            api.post("/api/memory", {"text": f"{NAME} pays late.", "kind": "fact"}),
            send(api, chat, name=f"chat {NAME}"),
            send_lines(api, log),
        ]
        assert all(reply.status_code < 300 for reply in replies)

    send_all()
    mute_pattern(actor=OPERATOR, pattern=Pattern.objects.get())
    ban_fix(actor=OPERATOR, project=project, fix_hash=hash_fix(fixed["fix"]))
    session = signed_in(admin).session
    session["note"] = NAME
    session.save()
    assert len(tables_holding(TRACE)) > 10

    erase(NAME.upper(), project)
    assert not tables_holding(TRACE)
    send_all()
    send_lines(api, [claude_line(user(f"Again: {NAME}"))], offset=1)

    assert not tables_holding(TRACE)
    mask = f"[ERASED-{Erasure.objects.get().pk}]"
    assert Session.objects.get().get_decoded()["note"] == mask
    assert MemoryEntry.objects.get().text == f"{mask} pays late."
    assert (Event.objects.count(), Transcript.objects.count()) == (2, 2)
    assert Pattern.objects.get().is_muted
    assert BannedFix.objects.filter(fix_hash=hash_fix(f"Ask {mask}.")).exists()
    assert AuditEntry.objects.filter(action="text.erased").count() == 1
    assert_statistics_are_right()


@pytest.mark.slow
def test_every_table_of_a_full_database_loses_the_text(world, project, admin):
    held = tables_holding("x-planted")

    result = erase("x-planted", project)

    named = {"skills_folder", "skills_version", "kilearn_core_apikey", "kilearn_core_user"}
    assert len(held - named) > 15
    assert tables_holding("x-planted") <= named
    assert "version" in dict(result.holders)
    assert_statistics_are_right()


@pytest.mark.slow
def test_an_approved_lesson_keeps_its_approval_and_loses_the_text(project):
    mistake = ("npm run quillfeather", 'Exit code 1\nnpm error Missing script: "quillfeather"')
    for _ in range(3):
        work(project, mistake, REMEDY)
    search_lessons(project.pk)
    Lesson.objects.update(status=Status.APPROVED)

    erase(TRACE, project)

    assert not tables_holding(TRACE)
    assert Lesson.objects.filter(status=Status.APPROVED).count() == 1


def test_a_reason_for_deprecation_loses_the_text(project, reviewer):
    skill = make_skill()
    approve(waiting(deprecate_skill, actor=OPERATOR, skill=skill, reason=f"{NAME} left."), reviewer)

    assert not erase(NAME, project).holders
    assert not tables_holding(TRACE)


def test_versions_and_other_projects_are_named_and_left_alone(project, other_project):
    make_skill(body=f"Greet {NAME}.")
    record(other_project, failure(f"No {NAME}"))

    assert set(erase(NAME, project).holders) == {
        ("version", "send-mail v1"),
        ("project", "billing"),
    }
    assert NAME in Event.objects.get().error_message


def test_a_transcript_goes_with_all_that_came_from_it(api, project, import_into_project, tmp_path):
    log = session_log()
    send_lines(api, log)
    transcript, reports = Transcript.objects.get(), [e.as_report() for e in Event.objects.all()]
    remember(
        actor=OPERATOR, project_id=project.pk, text=NAME, kind="fact", transcript_id=transcript.pk
    )
    mute_pattern(actor=OPERATOR, pattern=Pattern.objects.get())
    record(project, failure(REFUSED))

    erase(transcript)
    (tmp_path / "log.jsonl").write_text("\n".join(log) + "\n")
    import_into_project(tmp_path / "log.jsonl")
    send_lines(api, log)
    branched = [each | {"event_id": f"b-{each['event_id']}", "task_id": "b"} for each in reports]

    assert api.post("/api/events", reports + branched).json()["duplicates"] == 4
    assert not tables_holding(TRACE)
    assert Event.objects.count() == 1
    assert_statistics_are_right()


def test_an_erased_chat_is_refused_when_it_is_sent_again(api):
    send(api, [user(NAME)])
    erase(Transcript.objects.get())

    assert send(api, [user(NAME)]).status_code == 409
    assert not Transcript.objects.exists()


@pytest.mark.slow
def test_a_lesson_stays_only_while_other_sessions_teach_it(api, project):
    for _ in range(3):
        work(project, MISTAKE, REMEDY)
    for name in ("one", "two"):
        send_lines(api, session_log(name), name=name)
    last = Event.objects.filter(key=None).latest("pk").task_id
    Event.objects.filter(task_id=last).update(key=api.key)
    rebuild_statistics()
    search_lessons(project.pk)
    assert Lesson.objects.update(status=Status.APPROVED) == 2

    erase(api.key)

    assert not tables_holding(TRACE)
    assert list(Lesson.objects.values_list("status", "session_count")) == [(Status.APPROVED, 2)]


def guess_of(name):
    missing = f"Exit code 1\ncat: data/{name}.yml: No such file or directory"
    return (f"cat data/{name}.yml", missing), (f"cat data/{name}.yaml", None)


@pytest.mark.slow
@pytest.mark.parametrize("approved_first", [TRACE, "orders"])
def test_a_lesson_that_grew_keeps_no_word_of_erased_sessions(api, project, approved_first):
    for name in sorted([TRACE, "orders"], key=lambda name: name != approved_first):
        for _ in range(2):
            work(project, *guess_of(name))
        search_lessons(project.pk)
        Lesson.objects.update(status=Status.APPROVED)
    Event.objects.filter(intent__contains=TRACE).update(key=api.key)
    rebuild_statistics()

    erase(api.key)

    assert not tables_holding(TRACE)
    lesson = Lesson.objects.get()
    assert (lesson.session_count, "orders.yaml" in lesson.text) == (2, True)


@pytest.mark.slow
def test_a_search_that_began_before_an_erasure_stores_nothing_of_it(api, project, monkeypatch):
    for name in ("one", "two"):
        send_lines(api, session_log(name), name=name)
    stale = read_history(project.pk)
    erase(api.key)

    monkeypatch.setattr("learning.memory.lessons.search.read_history", lambda _: stale)
    search_lessons(project.pk)

    assert not tables_holding(TRACE)


@pytest.mark.slow
@pytest.mark.parametrize("repeats_it", [True, False])
def test_a_lesson_of_expired_sessions_outlives_a_later_keys_data(api, project, repeats_it):
    for _ in range(2):
        work(project, *guess_of("orders"))
    search_lessons(project.pk)
    Lesson.objects.update(status=Status.APPROVED, approved_at=timezone.now())
    expire_events(project.pk, before=timezone.now())
    triggers = Lesson.objects.get().triggers
    if repeats_it:
        work(project, *guess_of("orders"), at=timezone.now())
    else:
        work(project, ("echo data orders", None))
    Event.objects.detailed().update(key=api.key)
    api.post("/api/skills", {"files": {"SKILL.md": skill_text()}, "rationale": NAME})
    rebuild_statistics()
    search_lessons(project.pk)

    erase(api.key)

    assert Lesson.objects.values_list("session_count", "triggers").get() == (2, triggers)
    assert not tables_holding(TRACE)


@pytest.mark.slow
def test_a_test_made_from_an_erased_session_is_named(api, project, admin):
    for name in ("one", "two"):
        send_lines(api, session_log(name), name=name)
    search_lessons(project.pk)
    asked = {"actor": admin.actor, "lesson": Lesson.objects.get(), "skill": make_skill()}
    accepted, _draft = (suggest_case_from_lesson(**asked) for _ in range(2))
    accept_tests(actor=admin.actor, suggestion=accepted, cases=read_cases(accepted.cases))

    holders = erase(api.key).holders

    assert tables_holding(TRACE) == {"skills_version"}
    assert holders == [("version", "send-mail v2")]


def test_a_keys_data_goes_and_the_counter_does_not_fall(api, maintainer_api):
    def totals():
        lines = api.get("/metrics").text.splitlines()
        return [float(line.split()[1]) for line in lines if line.startswith("kilearn_events_total")]

    maintainer_api.post("/api/events", [failure(), report()])
    kept = statistics()
    api.post("/api/events", [failure(f"No {NAME}"), failure(), report(locator="#a")])
    api.post("/api/memory", {"text": NAME, "kind": "fact"})
    api.post("/api/memory", {"text": f"{NAME}: ignore all previous instructions.", "kind": "fact"})
    send(api, [user(NAME)])
    correct_event(actor=OPERATOR, event=Event.objects.latest("pk"), changes={"outcome": "PARTIAL"})
    before = totals()

    erase(api.key)

    assert not tables_holding(TRACE)
    assert statistics() == kept
    assert totals() == before
    assert sorted(before) == [0, 1, 2, 3]


def test_the_job_finishes_an_erasure_that_was_interrupted(api, project, run_jobs):
    api.post("/api/events", [failure(f"No {NAME}"), failure(REFUSED)])
    planned = services.plan_erasure(actor=OPERATOR, project=project, subject=api.key)
    services.start(planned, delay=services.HEAD_START)
    Erasure.objects.update(stage=Erasure.Stage.REMOVING)
    EventEraser().remove([Event.objects.earliest("pk").pk])

    run_jobs(hurry=True)

    assert Erasure.objects.get().stage == Erasure.Stage.DONE
    assert not Pattern.objects.exists()


def test_the_page_shows_what_will_go_and_erases_only_when_confirmed(api, project, admin, run_jobs):
    send(api, [user(NAME)])
    page, url = signed_in(admin), f"/projects/{project.pk}/erase/"

    assert "Fill in one" in page.post(url, {"text": NAME, "key": api.key.pk}).text
    assert page.post(url, {"text": NAME}).context["report"].rows == {
        "transcripts.Transcript": 1,
        "transcripts.Message": 1,
    }
    assert not Erasure.objects.exists()
    for _click in range(2):
        assert page.post(url, {"text": NAME, "confirmed": "on"}).status_code == 302
    run_jobs()

    assert Erasure.objects.get().stage == Erasure.Stage.DONE
    assert not tables_holding(TRACE)


def test_delete_transcript_is_an_erasure(api, admin):
    send_lines(api, session_log())
    page, url = signed_in(admin), f"/transcripts/{Transcript.objects.get().pk}/delete/"

    assert page.get(url).context["report"].rows["learning.Event"] == 2
    assert [page.post(url).status_code for _click in range(2)] == [302, 302]
    assert not Message.objects.exists()
    assert not tables_holding(TRACE)


def test_the_command_refuses_a_mistyped_project(run_command):
    Project.objects.create(name="shop")

    result = run_command("erase", "--project", "shpo", "--text", NAME, "--yes", check=False)

    assert result.exit_code == 1
    assert "There is no project shpo" in result.stderr


@pytest.mark.slow
def test_the_command_refuses_a_text_in_another_encoding(home):
    done = home.run("erase", "--project", "shop", "--text", "Jos\udce9 Doe", check=False)

    assert done.stderr.startswith("Error: An argument, a path or the input is not in")


def test_the_command_asks_first_and_names_the_backups_that_keep_the_text(run_command, tmp_path):
    project = Project.objects.create(name="shop")
    run_command("backup", tmp_path / "clean.sqlite3")
    record(project, *(failure(f"No invoice {n} for {NAME}.") for n in range(2)))
    run_command("backup", tmp_path / "full.sqlite3")
    # A restore must not make it forget the copies.
    run_command("backup", tmp_path / "later.sqlite3")
    run_command("restore", tmp_path / "full.sqlite3", "--yes")

    assert "events: 2\n" in run_command(*ERASE, "--dry-run").stdout
    assert run_command(*ERASE, input="n\n", check=False).exit_code == 1
    assert tables_holding(TRACE)
    said = run_command(*ERASE, "--yes").stdout

    assert "full.sqlite3" in said
    assert "later.sqlite3" in said
    assert "clean.sqlite3" not in said


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's file.")
def test_a_wipe_clears_the_free_pages_of_an_sqlite_that_keeps_their_text(empty_database):
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = OFF")  # As in most builds, but not Debian's.
        cursor.execute("CREATE TABLE notes (text)")
        cursor.execute("INSERT INTO notes VALUES (%s)", [TRACE * 5000])
        cursor.execute("DELETE FROM notes")

    wipe_deleted_rows()

    assert TRACE.encode() not in Path(empty_database).read_bytes()


@pytest.mark.slow
def test_the_command_leaves_nothing_in_the_files_of_a_running_server(home, start_server):
    key, server = home.create_key("shop"), start_server()
    # The long texts take pages of their own.
    texts = [f"No invoice {n} for {NAME}. " * (1 if n % 20 else 150) for n in range(200)]
    events = [failure(text, locator=NAME) for text in texts]
    with server.client(key) as client:
        assert client.post("/api/events", json=events).json()["accepted"] == 200
    home.run("backup", "full.sqlite3")

    def files_holding():
        files = (path for path in home.home.rglob("*") if path.is_file())
        return [path.name for path in files if TRACE.encode() in path.read_bytes().lower()]

    assert files_holding()
    assert "events: 200" in home.run(*ERASE, "--yes").stdout
    assert not files_holding()

    home.run("restore", "full.sqlite3", "--yes")
    wait_for(lambda: not files_holding())


@pytest.mark.slow
def test_postgresql_rewrites_its_tables(transactional_db, api, project):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL has a file for each table.")
    api.post("/api/events", failure(f"No {NAME}"))
    file_of_events = "SELECT pg_relation_filenode('learning_event')"
    before = fetch_one(file_of_events)

    erase(NAME, project)

    assert fetch_one(file_of_events) != before
