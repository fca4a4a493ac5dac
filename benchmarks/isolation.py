"""What one project's agent feels while another project's client misbehaves. Linux only.

python -m benchmarks.isolation [--database-url POSTGRES]
"""

import argparse
import fcntl
import http.client
import json
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.load.client import HOST, Request, call
from benchmarks.load.process import Server
from benchmarks.load.targets import Kilearn
from benchmarks.scale import data

TRANSCRIPT_BYTES = 19_500_000
TROUBLE_SECONDS = 6
PAUSE_SECONDS = 0.02
SUBJECT = {"signature_key": "send", "intent_class": "mail"}
OPEN_WRITE = (
    "SELECT 1 FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND application_name = %s"
)
HEADING = "| slowest ms (statuses) | advice | `/healthz` | a report |\n|---|--:|--:|--:|"

Answers = list[tuple[int, float]]  # Each status, and the milliseconds that it took.


def nothing(site: Kilearn) -> Callable[[], object]:
    return lambda: time.sleep(TROUBLE_SECONDS)


def half_bodies(site: Kilearn) -> Callable[[], object]:
    half = site.request("POST", "/api/events", "x" * 1000).encode(site.port)[:-500]

    def stall() -> None:
        with ExitStack() as stack:
            for _ in range(64):
                stack.enter_context(socket.create_connection((HOST, site.port))).sendall(half)
            time.sleep(TROUBLE_SECONDS)

    return stall


def large_transcript(site: Kilearn) -> Callable[[], object]:
    messages, size = [], 0
    for message in data.conversation(seed=1):
        if message["role"] == "user" and isinstance(result := message["content"][0], dict):
            result["content"] *= 2  # Else the bytes would need more messages than a request takes.
        size += len(json.dumps(message))
        messages.append(message)
        if size > TRANSCRIPT_BYTES:
            break
    body = {"offset": 0, "messages": messages}
    request = site.request("POST", "/api/transcripts/large/messages", body)
    return lambda: call(site.port, request)


def stopped_import(site: Kilearn) -> Callable[[], object]:
    path = site.home / "events.jsonl"
    events = islice(data.fresh_events(data.SIZES["small"], seed=1), 20_000)
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    command = [site.command()[0], "import", str(path), "--project", "bench"]
    environment = site.environment() | {"PGAPPNAME": path.name}

    def stop_it() -> None:
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                while not site.stored() and process.poll() is None:
                    time.sleep(0.01)
                _stop_in_transaction(process, site, path.name)
                time.sleep(TROUBLE_SECONDS)
            finally:
                process.kill()

    return stop_it


def _stop_in_transaction(process: "subprocess.Popen[bytes]", site: Kilearn, name: str) -> None:
    while process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.05)
        if _is_writing(site, name):
            return
        process.send_signal(signal.SIGCONT)
        time.sleep(0.02)
    raise RuntimeError("The import ended before it could be stopped.")


def _is_writing(site: Kilearn, name: str) -> bool:
    if site.database_url:
        import psycopg

        with psycopg.connect(site.database_url) as database:
            return bool(database.execute(OPEN_WRITE, [name]).fetchall())
    with (site.home / "kilearn.sqlite3-turn").open("ab") as turn:
        for _ in range(50):  # The server's own writes hold it only for a moment.
            try:
                fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.002)
            else:
                return False
    return True


TROUBLES = {
    "nothing, for comparison": nothing,
    "64 bodies that stop halfway": half_bodies,
    "an import, stopped inside a transaction": stopped_import,
    "a transcript of 19.5 MB": large_transcript,
}


@contextmanager
def asking(port: int, request: Request) -> Iterator[Answers]:
    """Each on a new connection, so that every worker is asked."""
    answers: Answers = []
    done = threading.Event()

    def ask() -> None:
        while not done.wait(PAUSE_SECONDS):
            began = time.perf_counter()
            with closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
                connection.request(request.method, request.path, request.body, {**request.headers})
                status = connection.getresponse().status
            answers.append((status, (time.perf_counter() - began) * 1e3))

    with ThreadPoolExecutor(1) as pool:
        asker = pool.submit(ask)
        try:
            yield answers
        finally:
            done.set()
        asker.result()


def describe(answers: Answers) -> str:
    statuses = ", ".join(map(str, sorted({status for status, _ in answers})))
    return f"{max(ms for _, ms in answers):,.0f} ({statuses})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    parser.add_argument("--port", type=int, default=18100)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the server is still killed.
    with tempfile.TemporaryDirectory(prefix="kilearn-isolation-") as home:
        site, other = (
            Kilearn(Path(sys.prefix), Path(home), given.port, given.database_url, project)
            for project in ("bench", "other")
        )
        server = Server(site)
        try:
            server.start()
            requests = [
                other.request("GET", f"/api/advice?{urlencode(SUBJECT)}"),
                other.request("GET", "/healthz"),
                other.request(
                    "POST", "/api/events", SUBJECT | {"agent": "a", "outcome": "SUCCESS"}
                ),
            ]
            for request in requests * 20:
                call(site.port, request)
            print(HEADING)
            for label, prepare in TROUBLES.items():
                trouble = prepare(site)
                with ExitStack() as stack:
                    answers = [stack.enter_context(asking(site.port, each)) for each in requests]
                    trouble()
                print(f"| {label} | {' | '.join(map(describe, answers))} |", flush=True)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
