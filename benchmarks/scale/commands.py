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
from benchmarks.scale.data import LONG_TRANSCRIPT, PROJECT, Size, fresh_events, name_of
from benchmarks.scale.timing import KILEARN, Bench, Busy, Figures, Row, seconds_for
from kilearn.api import Api
from kilearn.folders import TESTS_FILE, decode_files

SKILLS_BEHIND = 10


def time_commands(bench: Bench, size: Size) -> Iterator[Row]:
    commands = {
        "--help": ["--help"],
        "key create": ["key", "create", "--project", PROJECT, "--role", "agent"],
        "key list": ["key", "list"],
        "user list": ["user", "list"],
        "skills pull, a new folder": ["skills", "pull", "pulled"],
        "skills pull, nothing new": ["skills", "pull", "pulled"],
        "skills push, nothing new": ["skills", "push", "pulled"],
        "lessons write": ["lessons", "write", "AGENTS.md"],
    }
    for label, arguments in commands.items():
        yield label, bench.time_command(*arguments)
    yield from _time_git(bench)


def _time_git(bench: Bench) -> Iterator[Row]:
    """A repository of all the skills, in which a few lack their tests."""
    environment, behind = bench.environment(), 0
    api = Api(environment["KILEARN_URL"], environment["KILEARN_KEY"])
    for skill in api.list_skills():
        files = decode_files(api.get_folder(skill["name"], skill["version"])["files"])
        if behind < SKILLS_BEHIND and files.pop(TESTS_FILE, None):
            behind += 1
        for path, content in files.items():
            file = bench.scratch / "repository/skills" / skill["name"] / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    author = "-c", "user.name=kilearn", "-c", "user.email="
    for arguments in (["init"], ["add", "."], ["commit", "--message=Start"]):
        bench.time_command("-C", "repository", *author, *arguments, program="git")
    for command, work in (
        ("sync", f"{behind} commits"),
        ("sync", "nothing new"),
        ("push", "nothing new, in Git"),
    ):
        yield (
            f"skills {command}, {work}",
            bench.time_command("skills", command, "repository/skills"),
        )


def time_upkeep(bench: Bench, size: Size) -> Iterator[Row]:
    yield from under_traffic(bench, size, "`sleep 3`, for comparison", "3", program="sleep")
    yield from under_traffic(bench, size, "backup", "backup", "backup.sqlite3")
    yield from under_traffic(bench, size, "export", "export", "export")
    yield from under_traffic(bench, size, "rebuild", "rebuild")
    erase = "erase", "--project", PROJECT, "--yes"
    yield from under_traffic(bench, size, "erase a text", *erase, "--text", name_of(7))
    yield from under_traffic(
        bench, size, "erase a transcript", *erase, "--transcript", LONG_TRANSCRIPT
    )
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
