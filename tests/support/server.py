"""A real `kilearn serve` on a home of its own."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import httpx2
import pytest

from kilearn_core.auth.keys import KEY_PREFIX, SHOWN_LENGTH, digest_token, new_token
from tests.support.programs import accepts_connections, free_port, wait_for

KILEARN = str(Path(sys.executable).with_name("kilearn"))
PASSWORD = "a long test password"
ADD_PROJECT = """
    INSERT INTO kilearn_core_project (name, stored_bytes, created_at) VALUES (?, 0, ?)
    ON CONFLICT DO NOTHING
"""
ADD_KEY = """
    INSERT INTO kilearn_core_apikey (project_id, role, name, prefix, digest, created_at)
    VALUES ((SELECT id FROM kilearn_core_project WHERE name = ?), ?, ?, ?, ?, ?)
"""


class Home:
    """A KILEARN_HOME, and the commands and servers that run on it."""

    def __init__(self, path, **env):
        self.path, self.home = path, path / "home"
        inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
        self.env = {**inherited, "KILEARN_HOME": str(self.home), **env}

    def run(self, *arguments, input=None, check=True, **env):
        done = subprocess.run(
            [KILEARN, *map(str, arguments)],
            env={**self.env, **env},
            cwd=self.path,
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def sql(self, statement, *values):
        """Run one statement on the home's database, and return its rows."""
        if url := self.env.get("KILEARN_DATABASE_URL"):
            import psycopg

            database = psycopg.connect(url, autocommit=True)
            statement = statement.replace("%", "%%").replace("?", "%s")
        else:
            database = sqlite3.connect(
                self.home / "kilearn.sqlite3", timeout=60, isolation_level=None
            )
        with closing(database):
            cursor = database.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

    def create_key(self, project=None, role="agent"):
        """With no project named, a new one, so that tests on a shared server do not meet."""
        # Most tests only need some key, and the command would take longer than they do.
        name = project or f"project-{uuid4().hex[:8]}"
        key, now = new_token(KEY_PREFIX), str(datetime.now(UTC).replace(tzinfo=None))
        self.sql(ADD_PROJECT, name, now)
        self.sql(ADD_KEY, name, role, role, key[:SHOWN_LENGTH], digest_token(key), now)
        return key

    def create_user(self, name, role="reviewer"):
        self.run("user", "create", name, "--role", role, "--password-stdin", input=PASSWORD)


class Server(Home):
    def __init__(self, path, **env):
        super().__init__(path, **env)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = path / f"server-{self.port}.log"

    def start(self, *command):
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [KILEARN, *(command or ["serve", "--port", str(self.port)])],
                env=self.env,
                cwd=self.path,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(lambda: "is running" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    @property
    def log(self):
        return self.log_path.read_text()

    def signal(self, number):
        """Signal every process of the server, as a terminal does, and return its exit code."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
        return self.process.wait(30)

    def kill(self):
        self.signal(signal.SIGKILL)
        wait_for(lambda: not self.answers())

    def answers(self):
        return accepts_connections(self.port)

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}".strip()}
        # No TLS here, and loading the trust store would take longer than most tests.
        return httpx2.Client(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory, migrated_database):
    template = tmp_path_factory.mktemp("template")
    shutil.copy(migrated_database, template / "kilearn.sqlite3")
    return template


@pytest.fixture
def home(tmp_path, migrated_home):
    shutil.copytree(migrated_home, tmp_path / "home")
    return Home(tmp_path)


@pytest.fixture
def start_server(home):
    """`start_server(KILEARN_AGENT_URL=...)`. Every server of one test shares the `home`."""
    servers = []

    def start(*command, **env):
        servers.append(Server(home.path, **env))
        return servers[-1].start(*command)

    yield start
    for server in servers:
        server.signal(signal.SIGKILL)


@contextmanager
def running_server(path, migrated_home, **env):
    """For a fixture that several tests share."""
    shutil.copytree(migrated_home, path / "home")
    running = Server(path, **env).start()
    try:
        yield running
    finally:
        running.signal(signal.SIGKILL)


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory, migrated_home):
    with running_server(tmp_path_factory.mktemp("server"), migrated_home) as shared:
        yield shared


@pytest.fixture
def server(_shared_server):
    """One for all tests. It is suspended between them, or its periodic jobs would slow the rest."""
    os.killpg(_shared_server.process.pid, signal.SIGCONT)
    yield _shared_server
    os.killpg(_shared_server.process.pid, signal.SIGSTOP)


def send_half(server, path, *headers):
    sender = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", *headers]
    sender.sendall("\r\n".join([*lines, "", "5\r\n[{}, \r\n"]).encode())
    return sender


def status_of(sender):
    return int(sender.recv(4096).split()[1])
