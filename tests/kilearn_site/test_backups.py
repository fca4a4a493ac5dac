import stat

import pytest
from django.contrib.sessions.models import Session

from kilearn_core.models import ApiKey, User
from tests.support.events import SIGNATURE, failure, report
from tests.support.server import PASSWORD, Server
from tests.support.skills import skill_text

CREATE_KEY = ("key", "create", "--project", "shop")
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
    client = in_use.client(in_use.key)
    expected = read(client)
    (tmp_path / "moved").mkdir()
    moved = Server(
        tmp_path / "moved",
        KILEARN_DATABASE_URL=postgres_url,
        KILEARN_PUBLIC_URL="http://kilearn.example",
    )

    in_use.run("backup", tmp_path / "to-postgres")
    moved.run("restore", tmp_path / "to-postgres")
    try:
        assert read(moved.start().client(in_use.key)) == expected
        newer_key = moved.create_key()  # New rows get ids of their own.
    finally:
        moved.kill()

    moved.run("backup", tmp_path / "to-sqlite")
    in_use.run("restore", tmp_path / "to-sqlite", "--yes")
    assert in_use.client(newer_key).get("/api/stats").is_success
    assert read(client) == expected
    assert in_use.create_key()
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


def test_a_cut_off_backup_is_refused_and_none_is_overwritten(run_command, tmp_path):
    key, backup = run_command(*CREATE_KEY).stdout, tmp_path / "backup"
    run_command("backup", backup)
    backup.write_bytes(backup.read_bytes()[:100_000])

    refused = run_command("restore", backup, "--yes", check=False)

    assert "not a whole kilearn backup" in refused.stderr
    assert "exists already" in run_command("backup", backup, check=False).stderr
    assert key[:12] in run_command("key", "list").stdout


def test_a_restore_gives_no_access_back(run_command, tmp_path):
    kept = run_command(*CREATE_KEY).stdout[:12]
    run_command("user", "create", "leaver", "--role", "admin", "--password-stdin", input=PASSWORD)
    run_command("backup", tmp_path / "older")
    revoked = run_command(*CREATE_KEY).stdout[:12]
    Session.objects.create(session_key="old", expire_date="2999-01-01T00:00Z")
    run_command("backup", tmp_path / "newer")
    run_command("key", "revoke", revoked)
    User.objects.update(is_active=False, role="viewer", password="changed")

    for backup in ("older", "newer"):
        printed = run_command("restore", tmp_path / backup, "--yes").stdout

    works = {key.prefix: key.revoked_at is None for key in ApiKey.objects.all()}
    assert works == {kept: True, revoked: False}
    people = User.objects.values_list("is_active", "role", "is_superuser", "password")
    assert list(people) == [(False, "viewer", False, "changed")]
    assert not Session.objects.exists()
    assert "No admin can sign in" in printed
