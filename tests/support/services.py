"""Throwaway PostgreSQL and Redis servers on loopback.

`python -m tests.support.services COMMAND` runs a command, such as `make test`, on PostgreSQL.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.support.programs import accepts_connections, free_port, need_program, wait_for


class Postgres:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)
        self.pg_ctl = need_program("pg_ctl", *debian)
        self.folder, self.port = folder, free_port()
        self.url = f"postgres://kilearn@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(folder, self.user)
        self._control("init", "-o", "--username=kilearn --auth=trust --encoding=UTF8 --no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -F -N 300"
        self._control("start", "--log", f"{self.folder}/log", "-o", options)

    def stop(self):
        self._control("stop", "--mode", "immediate")

    def _control(self, *arguments):
        command = [self.pg_ctl, "--silent", "--pgdata", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="kilearn-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def running_pooler(url):
    """PgBouncer in transaction mode, in front of `url`."""
    target, port = urlsplit(url), free_port()
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write(
            f"[databases]\n* = host=127.0.0.1 port={target.port} user={target.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        config.flush()
        Path(config.name).chmod(0o644)
        program = need_program("pgbouncer", Path("/usr/sbin/pgbouncer"))
        with subprocess.Popen([program, "--quiet", config.name], user=user) as pooler:
            try:
                wait_for(lambda: accepts_connections(port))
                yield url.replace(f":{target.port}/", f":{port}/")
            finally:
                pooler.kill()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    import psycopg

    name = f"store_{uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(postgres.url)._replace(path=name).geturl()


@pytest.fixture
def redis_url(tmp_path):
    port = free_port()
    command = [need_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        [*command, "--save", ""], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as redis:
        wait_for(lambda: accepts_connections(port))
        yield f"redis://127.0.0.1:{port}/0"
        redis.kill()


if __name__ == "__main__":
    with running_postgres() as database:
        env = {**os.environ, "KILEARN_TEST_DATABASE_URL": database.url}
        sys.exit(subprocess.call(sys.argv[1:], env=env))
