import sqlite3
import stat
from contextlib import closing

import pytest

from tests.support.events import SIGNATURE, failure, report
from tests.support.server import Server
from tests.support.skills import skill_text

READINGS = [
    "/api/stats",
    "/api/patterns",
    "/api/events/first",
    "/api/skills/send-mail",
    "/api/skills/send-mail?version=1",
    "/api/approvals/1",
    "/api/transcripts/talk/messages",
]


def fill(client):
    events = [failure("要素が見つかりません", event_id="first", locator="#send"), report()]
    files = {"SKILL.md": skill_text(), "logo.bin": {"base64": "AP8A"}}
    changed = {"files": {**files, "SKILL.md": skill_text(body="Wait.")}, "base_version": 1}
    talk = {"offset": 0, "messages": [{"role": "user", "content": "Привет"}]}
    for reply in [
        client.post("/api/events", json=events),
        client.post("/api/skills", json={"files": files}),
        client.put("/api/skills/send-mail", json=changed),
        client.post("/api/skills/send-mail/rollback"),
        client.post("/api/transcripts/talk/messages", json=talk),
        client.post("/api/memory", json={"text": "Deploy with make ship.", "kind": "command"}),
    ]:
        reply.raise_for_status()


def read(client):
    replies = [client.get(path).raise_for_status().json() for path in READINGS]
    [locator] = client.get("/api/locators", params=SIGNATURE).json()["candidates"]
    return replies, locator["failures"], client.get("/api/memory").json()["items"][0]["text"]


@pytest.fixture
def in_use(start_server):
    server = start_server(KILEARN_PUBLIC_URL="http://kilearn.example")
    server.key = server.create_key(role="maintainer")
    fill(server.client(server.key))
    return server


def test_a_database_moves_to_postgresql_and_back_whole(in_use, postgres_url, tmp_path):
    expected = read(in_use.client(in_use.key))
    source = in_use

    for name, url in [("postgres", postgres_url), ("sqlite", "")]:
        source.run("backup", tmp_path / f"to-{name}")
        (tmp_path / name).mkdir()
        target = Server(
            tmp_path / name, KILEARN_DATABASE_URL=url, KILEARN_PUBLIC_URL="http://kilearn.example"
        )
        target.run("restore", tmp_path / f"to-{name}")
        try:
            client = target.start().client(in_use.key)
            assert read(client) == expected
            assert target.create_key()  # New rows get ids of their own.
        finally:
            target.kill()
        source = target

    assert stat.S_IMODE((tmp_path / "to-sqlite").stat().st_mode) == 0o600


def test_restoring_over_data_asks_first_and_keeps_a_copy(in_use, tmp_path):
    client, backup = in_use.client(in_use.key), tmp_path / "backup"
    in_use.run("backup", backup)
    client.post("/api/events", json=report(event_id="later"))

    assert in_use.run("restore", backup, input="", check=False).returncode == 1
    assert client.get("/api/events/later").status_code == 200

    in_use.run("restore", backup, "--yes")
    assert client.get("/api/events/later").status_code == 404

    [copy] = in_use.home.glob("before-restore-*")
    in_use.run("restore", copy, "--yes")
    assert client.get("/api/events/later").status_code == 200


def test_a_cut_off_backup_is_refused_and_none_is_overwritten(home, tmp_path):
    key, backup = home.create_key(), tmp_path / "backup"
    home.run("backup", backup)
    backup.write_bytes(backup.read_bytes()[:100_000])

    assert "not a whole kilearn backup" in home.run("restore", backup, "--yes", check=False).stderr
    assert "exists already" in home.run("backup", backup, check=False).stderr
    assert key[:12] in home.run("key", "list").stdout


def test_a_restore_gives_no_access_back(home, tmp_path):
    def sql(statement):
        with closing(sqlite3.connect(home.home / "kilearn.sqlite3")) as database, database:
            return database.execute(statement).fetchall()

    home.create_key("shop")
    home.create_user("leaver", "admin")
    home.run("backup", tmp_path / "older")
    revoked = home.create_key("shop")
    sql("INSERT INTO django_session VALUES ('old', '', '2999-01-01')")
    home.run("backup", tmp_path / "newer")
    home.run("key", "revoke", revoked[:12])
    sql("UPDATE kilearn_core_user SET is_active = 0, role = 'viewer', password = 'changed'")

    for backup in ("older", "newer"):
        printed = home.run("restore", tmp_path / backup, "--yes").stdout

    assert sql("SELECT revoked_at IS NULL FROM kilearn_core_apikey ORDER BY id") == [(1,), (0,)]
    people = sql("SELECT is_active, role, is_superuser, password FROM kilearn_core_user")
    assert people == [(0, "viewer", 0, "changed")]
    assert sql("SELECT * FROM django_session") == []
    assert "No admin can sign in" in printed
