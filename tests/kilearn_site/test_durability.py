"""Nothing acknowledged is lost, and an unavailable database is a 503."""

import json
import sqlite3
from contextlib import closing

import pytest
from django.db import connection

from tests.support.events import ago, failure, report
from tests.support.load import reporting, statistics
from tests.support.programs import wait_for
from tests.support.services import running_pooler, running_postgres
from tests.support.skills import skill_text

TESTS = [{"name": "send", "input": "How?", "expected_contains": ["input"]}]


def test_kill_9_under_load_loses_nothing(home, start_server):
    key, acknowledged = home.create_key(), set()

    for round_ in range(3):
        server = start_server(KILEARN_AGENT_COMMAND="cat")
        client = server.client(key)
        with reporting(client, acknowledged):
            skill = {"files": {"SKILL.md": skill_text(f"skill-{round_}")}, "tests": TESTS}
            assert client.post("/api/skills", json=skill).status_code == 202
            enough = len(acknowledged) + 400
            wait_for(lambda enough=enough: len(acknowledged) > enough)
            server.kill()

    client = start_server(KILEARN_AGENT_COMMAND="cat").client(key)
    stored = [event_id for [event_id] in home.sql("SELECT event_id FROM learning_event")]
    assert len(stored) == len(set(stored))
    assert acknowledged <= set(stored)

    before = statistics(client)
    home.run("rebuild")
    assert statistics(client) == before
    assert before[0]["events"] == len(stored)

    ended = "SELECT status FROM kilearn_core_job WHERE name LIKE '%evaluat%'"
    wait_for(lambda: home.sql(ended) == [("done",)] * 3)


def test_an_import_and_a_backup_run_beside_reports(home, start_server, tmp_path):
    history = tmp_path / "events.jsonl"
    old = [failure(event_id=f"old-{n}", ts_end=ago(days=1)) for n in range(5000)]
    history.write_text("\n".join(map(json.dumps, old)))
    client, acknowledged = start_server().client(home.create_key("shop")), set()

    with reporting(client, acknowledged, agents=2, pause=0.04):
        home.run("import", history, "--project", "shop")
        home.run("backup", tmp_path / "backup.sqlite3")

    assert client.get("/api/stats").json()["events"] == 5000 + len(acknowledged)
    with closing(sqlite3.connect(tmp_path / "backup.sqlite3")) as backup:
        [events] = backup.execute("SELECT count(*) FROM learning_event").fetchone()
        [counted] = backup.execute("SELECT sum(count) FROM learning_dailycount").fetchone()
    assert events == counted > 5000


@pytest.mark.slow
def test_a_full_disk_is_a_503_and_stores_nothing(transactional_db, api):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite can be told that its disk is full.")
    events = [failure(f"{n} " + "log line " * 200, event_id=str(n)) for n in range(1000)]
    connection.connection.execute("VACUUM")
    connection.connection.execute("PRAGMA max_page_count = 1")
    try:
        refused = api.post("/api/events", events)
    finally:
        connection.close()

    assert (refused.status_code, refused["Retry-After"]) == (503, "5")
    assert api.post("/api/events", events).json()["accepted"] == 1000


def test_a_lost_database_is_a_503_until_it_is_back(start_server):
    with running_postgres() as postgres:
        server = start_server(KILEARN_DATABASE_URL=postgres.url)
        client = server.client(server.create_key())
        assert client.post("/api/events", json=report()).status_code == 200

        postgres.stop()
        refusals = [client.post("/api/events", json=report()), client.get("/healthz")]
        page = client.get("/", headers={"Cookie": f"kilearn_session={'x' * 32}"})
        postgres.start()

        assert page.status_code == 503
        assert [(each.status_code, each.headers["Retry-After"]) for each in refusals] == [
            (503, "5")
        ] * 2
        wait_for(lambda: client.post("/api/events", json=report()).status_code == 200)
        assert server.process.poll() is None


def test_dropped_connections_cost_no_call(start_server, postgres_url):
    import psycopg

    server = start_server(KILEARN_DATABASE_URL=postgres_url)
    client = server.client(server.create_key())

    def statuses():
        asked = [client.get("/api/advice?signature_key=a&intent_class=b") for _ in range(9)]
        sent = [client.post("/api/events", json=report()) for _ in range(9)]
        return {each.status_code for each in asked + sent}

    statuses()
    with psycopg.connect(postgres_url) as database:
        database.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    assert statuses() == {200}


def test_commands_work_through_a_pooler(home, postgres_url):
    with running_pooler(postgres_url) as url:
        for _ in range(2):
            home.run("key", "create", "--project", "shop", KILEARN_DATABASE_URL=url)
        home.run("rebuild", KILEARN_DATABASE_URL=url)
        # A lock that the pooler's idle session still held would stop this one.
        keys = home.run("key", "list", KILEARN_DATABASE_URL=postgres_url).stdout

    assert keys.count("kil_") == 2


def test_sqlite_flushes_every_commit_to_the_disk(db):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL does so by default.")
    full = 2
    assert connection.cursor().execute("PRAGMA synchronous").fetchone() == (full,)
