import re
import resource
import signal
import socket
import stat
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.programs import wait_for
from tests.support.server import PASSWORD, Home, Server


def test_a_first_start_needs_no_settings_and_stops_cleanly(tmp_path, open_page, check_page):
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills" / "__init__.py").write_text("raise SystemExit('shadowed the app')")
    server = Server(tmp_path).start()
    try:
        assert stat.S_IMODE(server.home.stat().st_mode) == 0o700
        link = re.search(r"http\S+/setup/\S+", server.log)[0]
        page = open_page(server.url)

        page.goto(link)
        check_page(page)
        page.get_by_label("Username").fill("ops")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Create admin").click()
        expect(page.get_by_role("navigation", name="Sections")).to_be_visible()

        assert page.request.get(link).status == 404
        page.goto("/api/docs")
        expect(page.get_by_role("link", name="/api/openapi.json")).to_be_visible()
    finally:
        assert server.signal(signal.SIGINT) == 0
    assert not server.answers()
    assert "Traceback" not in server.log


@pytest.mark.slow
def test_a_busy_port_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        done = Home(tmp_path).run("serve", "--port", port, check=False)

    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        f"Error: Cannot listen on 127.0.0.1:{port}: Address already in use. "
        "Choose another with --host or --port."
    ]


@pytest.mark.slow
def test_an_unwritable_home_gets_one_line(tmp_path):
    (tmp_path / "file").touch()

    done = Home(tmp_path).run("key", "list", check=False, KILEARN_HOME=f"{tmp_path}/file/home")

    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"Cannot write to {tmp_path}/file/home" in line


@pytest.mark.slow
def test_an_unreadable_file_of_the_home_gets_one_line(tmp_path):
    (key := tmp_path / "home" / "secret_key").mkdir(parents=True)

    assert (
        Home(tmp_path).run("key", "list", check=False).stderr == f"Error: {key}: Is a directory.\n"
    )


@pytest.mark.slow
def test_a_bad_setting_is_named(tmp_path):
    done = Home(tmp_path).run("key", "list", check=False, KILEARN_EVAL_CASE_SECONDS="a minute")

    [line] = done.stderr.splitlines()
    assert "KILEARN_EVAL_CASE_SECONDS" in line


def test_killing_the_supervisor_alone_leaves_no_orphan_on_the_port(start_server):
    server = start_server()

    server.process.kill()

    wait_for(lambda: not server.answers(), seconds=20)


def test_a_start_outlives_a_database_that_takes_no_write_and_a_low_limit_on_files(
    home, start_server
):
    home.sql("CREATE TRIGGER no BEFORE INSERT ON kilearn_core_job BEGIN SELECT * FROM missing; END")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        server = start_server(KILEARN_WEB_WORKERS="1")

    wait_for(lambda: "no such table" in server.log)
    assert "Cannot look for jobs" in server.log
    home.sql("DROP TRIGGER no")
    with ExitStack() as idle:
        for _ in range(260):
            idle.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.client("").get("/healthz", timeout=20).status_code == 200
    wait_for(lambda: home.sql("SELECT 1 FROM kilearn_core_job WHERE key = 'periodic'"))
