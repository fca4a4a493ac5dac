"""One client, one stopped program or a full disk does not stop everyone else."""

import fcntl
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.db import connection

from kilearn_core.models import Project
from kilearn_site import disk
from tests.support.events import report
from tests.support.programs import wait_for
from tests.support.server import send_half, status_of

ADVICE = "/api/advice?signature_key=a&intent_class=b"


@pytest.mark.parametrize("framing", ["Content-Length: 5000", "Transfer-Encoding: chunked"])
def test_a_missing_key_is_refused_before_its_body_arrives(server, framing):
    with send_half(server, "/api/events", framing, "Authorization: Bearer wrong") as sender:
        assert status_of(sender) == 401


def test_stalled_bodies_hold_up_nobody_and_meet_a_deadline(server):
    key, other = server.create_key(), server.client(server.create_key())
    headers = "Content-Length: 5000", f"Authorization: Bearer {key}"
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(send_half(server, path, *headers))
            for path in ["/api/events", "/accounts/login/"] * 24
        ]
        answers = [other.get(path) for path in (ADVICE, "/healthz", "/accounts/login/")]
        answers.append(other.post("/api/events", json=report()))
        # Not one of them has been given up yet, so the others did not wait for that.
        for sender in stalled:
            sender.setblocking(False)
            with pytest.raises(BlockingIOError):
                sender.recv(1)
            sender.settimeout(30)

        assert {each.status_code for each in answers} == {200}
        assert {status_of(sender) for sender in stalled} == {408}


def test_a_stopped_writer_gets_reports_a_503_and_leaves_advice_alone(start_server):
    server = start_server(KILEARN_DATABASE_URL="")
    client = server.client(server.create_key())
    with (server.home / "kilearn.sqlite3-turn").open("ab") as turn, ThreadPoolExecutor(24) as pool:
        fcntl.flock(turn, fcntl.LOCK_EX)
        reports = [pool.submit(client.post, "/api/events", json=report()) for _ in range(24)]
        reads = {client.get(path).status_code for path in [ADVICE, "/healthz"] * 5}

        assert (reads, {each.result().status_code for each in reports}) == ({200}, {503})
    wait_for(lambda: client.post("/api/events", json=report()).status_code == 200)


def test_every_write_to_sqlite_takes_the_turn_that_checkpoints_take(transactional_db, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has the lock.")
    connection.ensure_connection()
    steps = []
    for step in ("take_turn", "end_turn"):
        monkeypatch.setattr(connection, step, lambda step=step: steps.append(step))

    Project.objects.create(name="shop")
    Project.objects.update(name="store")
    Project.objects.count()

    assert steps == ["take_turn", "end_turn"] * 2


def test_a_full_disk_fails_the_health_check_and_frees_the_reserve(
    db, client, settings, tmp_path, monkeypatch
):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has a disk of its own.")
    settings.KILEARN_HOME = tmp_path
    disk.keep_reserve()
    before = client.get("/healthz").status_code, (tmp_path / disk.RESERVE).exists()
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)

    after = client.get("/healthz").status_code, (tmp_path / disk.RESERVE).exists()

    assert (before, after) == ((200, True), (503, False))


def test_the_next_command_removes_what_a_killed_restore_left(home):
    copy = home.home / ".kilearn-killed" / "database.sqlite3"
    copy.parent.mkdir()
    copy.touch()

    home.run("key", "list")

    assert not copy.parent.exists()


def test_a_mistyped_notification_url_stops_the_start(home):
    done = home.run("worker", check=False, KILEARN_NOTIFY_URLS="json://127.0.0.1 slakc://SECRET")

    assert (done.returncode, "SECRET" in done.stderr) == (1, False)
    assert "Address 2 in KILEARN_NOTIFY_URLS" in done.stderr
