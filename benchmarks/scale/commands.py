"""Commands, each as a process of its own, and whether they delay the agents meanwhile."""

import statistics
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from random import randrange

from benchmarks.load.client import Request
from benchmarks.scale.calls import advice_requests
from benchmarks.scale.data import PROJECT, Size, fresh_events
from benchmarks.scale.timing import KILEARN, Bench, Busy, Figures, Row, seconds_for


def time_commands(bench: Bench, size: Size) -> Iterator[Row]:
    commands = {
        "--help": ["--help"],
        "key create": ["key", "create", "--project", PROJECT, "--role", "agent"],
        "key list": ["key", "list"],
        "user list": ["user", "list"],
        "skills pull, a new folder": ["skills", "pull", "pulled"],
        "skills pull, nothing new": ["skills", "pull", "pulled"],
        "skills push, nothing new": ["skills", "push", "pulled"],
    }
    for label, arguments in commands.items():
        yield label, bench.time_command(*arguments)


def time_upkeep(bench: Bench, size: Size) -> Iterator[Row]:
    yield from under_traffic(bench, size, "`sleep 3`, for comparison", "3", program="sleep")
    yield from under_traffic(bench, size, "backup", "backup", "backup.sqlite3")
    yield from under_traffic(bench, size, "export", "export", "export")
    yield from under_traffic(bench, size, "rebuild", "rebuild")
    yield "restore", bench.time_command("restore", "--yes", "backup.sqlite3")


PAUSE_SECONDS = 0.02


def under_traffic(
    bench: Bench, size: Size, label: str, *arguments: object, program: str = KILEARN
) -> Iterator[Row]:
    """Time a command while one agent reports and another asks, each some 40 times a second."""
    events = fresh_events(size, seed=randrange(2**32))
    agents: dict[str, Iterable[Request]] = {
        "a report": (bench.api("POST", "/api/events", event) for event in events),
        "advice": cycle(advice_requests(bench, size)),
    }
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        waits = {name: pool.submit(_send, bench, each, done) for name, each in agents.items()}
        try:
            figures = bench.time_command(*arguments, program=program)
        finally:
            done.set()
    yield label, figures
    for name, future in waits.items():
        ordered = sorted(future.result())
        yield f"{label}: {name} meanwhile, median", Figures(statistics.median(ordered))
        yield f"{label}: {name} meanwhile, slowest", Figures(ordered[-1])


def _send(bench: Bench, requests: Iterable[Request], done: threading.Event) -> list[float]:
    waits = []
    with bench.site.connect() as connection:
        for request in requests:
            started = time.perf_counter()
            try:
                seconds_for(connection, request)
            except Busy:  # A client sends it again, and has then waited for both.
                seconds_for(connection, request)
            waits.append((time.perf_counter() - started) * 1e3)
            if done.wait(PAUSE_SECONDS):
                break
    return waits
