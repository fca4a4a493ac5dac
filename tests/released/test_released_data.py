"""What the release 428a8ae stored opens whole today. `write_data.py` wrote it with that release.

These tests run on the suite's database, so `.ci/run` runs them on SQLite and on PostgreSQL.
"""

import json
import sqlite3
from contextlib import closing

import pytest
import time_machine
from click.testing import CliRunner
from django.db import connection
from django.test import Client

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from kilearn.client import LearningClient
from kilearn.commands import cli
from kilearn_core.models import AuditEntry, User
from kilearn_site.commands import data as data_commands
from kilearn_site.commands.common import start_django
from kilearn_site.storage.backups import opened_backup, restore_backup
from skills.models import Version
from tests.released.write_data import DATA, NOW
from tests.support.core import run_due_jobs, signed_in

pytestmark = pytest.mark.slow

KEY = "kil_working"


@pytest.fixture(autouse=True)
def on_the_day(settings, agent, loaded_django):
    """Requests and memory expire, and statistics fade."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    with time_machine.travel(NOW, tick=False):
        yield


@pytest.fixture
def released_database(empty_database):
    if connection.vendor == "sqlite":
        load_sqlite(empty_database)
    else:
        connection.cursor().execute((DATA / "postgresql.sql").read_text())
        connection.close()  # The dump emptied this session's search path.


@pytest.fixture
def files(tmp_path):
    for name, text in read_json("files.json").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_backup_is_restored_whole(empty_database, tmp_path):
    # With no tables yet, a migration fails if it queries this database and not the backup.
    with opened_backup(load_sqlite(tmp_path / "backup")) as upgraded:
        start_django()
        restore_backup(upgraded)

    check_everything(read_json("sqlite-replies.json"))


def test_an_export_is_imported_whole(files, transactional_db, api, run_jobs):
    run(data_commands.import_, files / "export", "--project", "shop")
    run_jobs()

    old = read_json("sqlite-replies.json")
    assert_holds(get("transcripts/talk/messages", api.secret), old["transcripts/talk/messages"])
    for path, fields in {
        "memory": ["text", "kind"],
        "patterns": ["bucket", "root_cause", "status"],
        "skills": ["name", "version", "files"],
        "skills/deprecated": ["name"],
    }.items():
        now, then = (
            sorted(([item[field] for field in fields] for item in reply["items"]), key=str)
            for reply in (get(path, api.secret), old[path])
        )
        assert now == then != []
    for path in ("stats", "skills/deploy/tests"):
        assert_holds(get(path, api.secret), old[path], path)


def test_a_database_is_upgraded_whole_and_a_client_goes_on_with_its_spool_and_folder(
    live_server, transactional_db, released_database, files, monkeypatch
):
    start_django()

    check_everything(read_json(f"{connection.vendor}-replies.json"))

    monkeypatch.setenv("KILEARN_CLIENT_HOME", str(files / "client"))
    monkeypatch.setenv("KILEARN_URL", live_server.url)
    monkeypatch.setenv("KILEARN_KEY", KEY)

    assert LearningClient().flush()
    assert get("events/spooled")["event_id"] == "spooled"
    pulled = json.loads(run(cli, "skills", "pull", files / "pulled", "--no-canary", "--json"))
    statuses = {skill["name"]: skill["status"] for skill in pulled}
    assert statuses == {"deploy": "updated", "send-mail": "unchanged"}


def check_everything(old_replies):
    run_due_jobs()  # A migration may leave work to a job.
    for path, old in old_replies.items():
        assert_holds(get(path), old, path)

    tasks = [path for path in old_replies if "task_id" in path]
    assert {get(path)["version"] for path in tasks} == {1, 2}  # The canary still runs.
    assert not Version.objects.filter(instructions_digest="").exists()
    assert AuditEntry.objects.filter(action="pattern.muted").exists()
    assert Client().get("/api/stats", headers=bearer("kil_revoked")).status_code == 401
    reviewer = User.objects.get()
    assert (reviewer.role, reviewer.check_password("an old password")) == ("reviewer", True)
    browser = signed_in(reviewer)
    for request in ApprovalRequest.objects.all():
        assert browser.get(request.get_absolute_url()).status_code == 200

    request = ApprovalRequest.objects.get(status="pending")
    approve_request(request=request, actor=reviewer.actor, comment="Still right.")
    assert "host: store" in get("skills/deploy")["files"]["SKILL.md"]


def assert_holds(new, old, where=""):
    """A reply may have gained fields since, but has lost and changed none."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, where
            if name == "title":  # A pattern's title now has an ellipsis for what varies.
                value = value.replace("<n>", "…")
                # It may also open with the command, which an upgrade finds in the transcript.
                assert new[name].endswith(value), where
                continue
            if name != "rules_version":  # An upgrade classifies the events again.
                assert_holds(new[name], value, f"{where}.{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for position, value in enumerate(old):
            assert_holds(new[position], value, f"{where}[{position}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def run(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def get(path, key=KEY):
    reply = Client().get(f"/api/{path}", headers=bearer(key))
    assert reply.status_code == 200, (path, reply.text)
    return reply.json()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def read_json(name):
    return json.loads((DATA / name).read_text())


def load_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((DATA / "sqlite.sql").read_text())
    return path
