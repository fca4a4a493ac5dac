"""A server on a database, and a stopwatch for its requests and for commands. Linux only."""

import http.client
import json
import os
import resource
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.load.client import HOST, Request
from benchmarks.load.process import Server
from benchmarks.load.targets import Kilearn

KILEARN = str(Path(sys.executable).with_name("kilearn"))
RUNS = 5
IDLE_SECONDS = 2.5

_UNFINISHED_JOBS = """
    SELECT 1 FROM kilearn_core_job
    WHERE key != 'periodic' AND status IN ('queued', 'running')
        AND due_at <= datetime('now', '+1 second')
"""


class Refused(RuntimeError):
    """The page is not for this person."""


class Busy(RuntimeError):
    """The server asks to be tried again."""


class Figures(NamedTuple):
    ms: float
    cpu_ms: float | None = None
    peak_mb: float | None = None


Row = tuple[str, Figures]


class _EchoingKilearn(Kilearn):
    """Its evaluations run on `cat`, so that they take no time of their own."""

    def environment(self) -> dict[str, str]:
        return super().environment() | {"KILEARN_AGENT_COMMAND": "cat"}


class Site(Server):
    def __init__(self, home: Path) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        super().__init__(_EchoingKilearn(Path(sys.prefix), home, self.port))

    def finish_jobs(self) -> None:
        """Wait until no job has been due for a while. Some are queued by a periodic look."""
        with closing(sqlite3.connect(self.target.home / "kilearn.sqlite3", timeout=60)) as database:
            idle_since = time.monotonic()
            while time.monotonic() - idle_since < IDLE_SECONDS:
                if database.execute(_UNFINISHED_JOBS).fetchall():
                    idle_since = time.monotonic()
                time.sleep(0.1)

    def cpu_seconds(self) -> dict[int, float]:
        """By process. The ticks in /proc are too coarse, so this reads each one's CPU clock."""
        used = {}
        for pid in self._tree():
            with suppress(OSError):
                used[pid] = time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid(3) has it.
        return used

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection(HOST, self.port, timeout=300))


def seconds_for(connection: http.client.HTTPConnection, request: Request) -> float:
    started = time.perf_counter()
    connection.request(request.method, request.path, request.body, dict(request.headers))
    reply = connection.getresponse()
    body = reply.read()
    is_signed_out = "/login/" in reply.getheader("Location", "")
    if reply.status >= 400 or is_signed_out or request.status not in (None, reply.status):
        error = {403: Refused, 404: Refused, 503: Busy}.get(reply.status, RuntimeError)
        raise error(f"{request.method} {request.path}: {reply.status} {body[:400]!r}")
    return time.perf_counter() - started


@dataclass(frozen=True)
class Bench:
    """What every workload needs. `samples` comes from `sampling.describe_database`."""

    site: Site
    scratch: Path
    samples: dict[str, Any]

    def api(self, method: str, path: str, body: object = None, *, role: str = "agent") -> Request:
        key = self.samples["keys"][role]
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        return Request(method, path, b"" if body is None else json.dumps(body).encode(), headers)

    def time_requests(self, requests: Sequence[Request]) -> Figures:
        """The median wait and the server's mean CPU time. The first request only warms up."""
        with self.site.connect() as connection:
            seconds_for(connection, requests[0])
            before = self.site.cpu_seconds()
            waits = [seconds_for(connection, request) for request in requests[1:]]
            after = self.site.cpu_seconds()
        used = sum(after[pid] - before[pid] for pid in before.keys() & after.keys())
        return Figures(statistics.median(waits) * 1e3, used / len(waits) * 1e3)

    def environment(self) -> dict[str, str]:
        return self.site.target.environment() | {
            "PATH": os.defpath,
            "HOME": str(self.scratch),
            "KILEARN_URL": f"http://{HOST}:{self.site.port}",
            "KILEARN_KEY": self.samples["keys"]["agent"],
        }

    def time_command(self, *arguments: object, stdin: str = "", program: str = KILEARN) -> Figures:
        command, environment = [program, *map(str, arguments)], self.environment()
        with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
            given.write(stdin)
            given.seek(0)
            started = time.perf_counter()
            streams: dict[str, Any] = {"stdin": given, "stdout": output, "stderr": output}
            process = subprocess.Popen(command, cwd=self.scratch, env=environment, **streams)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                output.seek(0)
                raise RuntimeError(f"{command} failed:\n{output.read()[-2000:]}")
        # A child's peak starts at its parent's, so a lower one cannot be seen.
        is_seen = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = usage.ru_maxrss / 1024 if is_seen else None
        return Figures(seconds * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3, peak_mb)
