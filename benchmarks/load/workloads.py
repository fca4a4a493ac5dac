"""The same work for every service."""

import itertools
import json
import statistics
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.load.client import Figures, Request, call, drive
from benchmarks.load.events import Event, event_stream
from benchmarks.load.process import Server
from benchmarks.load.targets import Kilearn, Target

CLIENTS = 8
BATCH = 500


@dataclass(frozen=True)
class Options:
    runs: int = 3
    crashes: int = 1
    singles: int = 4000
    batches: int = 10
    fill: int = 30_000
    fill_seconds: float = 240


def install_size(target: Target) -> dict[str, object]:
    """File bytes in the venv without bytecode, which depends on what has been run."""
    files = (p for p in target.venv.rglob("*") if p.is_file() and not p.is_symlink())
    size = sum(path.stat().st_size for path in files if path.suffix != ".pyc")
    infos = target.venv.glob("lib/*/site-packages/*.dist-info")
    versions = dict(path.stem.rsplit("-", 1) for path in infos)
    return {
        "version": versions.get(target.distribution),
        "mb": size >> 20,
        "packages": len(versions),
    }


def ingest_requests(
    target: Target, events: Iterator[Event], total: int, size: int
) -> list[Request]:
    return [target.ingest(list(itertools.islice(events, size))) for _ in range(-(-total // size))]


def stored_rate(
    target: Target, requests: Sequence[Request], clients: int, limit_s: float
) -> Figures:
    """Records found in the database per second, from the first send until the last is there."""
    before = target.stored()
    load = drive(target.port, requests, clients, limit_s)
    seconds, stored = load.seconds, target.stored() - before
    deadline = time.perf_counter() + 120
    while stored < load.acked and time.perf_counter() < deadline:
        time.sleep(0.05)
        if (now := target.stored() - before) > stored:
            seconds, stored = time.perf_counter() - load.started, now
    return {
        "stored_per_s": stored / seconds,
        "acked_per_s": load.acked / load.seconds,
        "stored": stored,
        "acked": load.acked,
        **load.figures(),
    }


def fill(target: Target, events: Iterator[Event], records: int, limit_s: float) -> None:
    deadline = time.perf_counter() + limit_s
    while (missing := records - target.stored()) > 0 and time.perf_counter() < deadline:
        stored_rate(target, ingest_requests(target, events, min(missing, 5000), BATCH), 1, 30)


def crash(server: Server, requests: Sequence[Request], clients: int) -> Figures:
    """Kill the server right after its last acknowledgement, restart it and count."""
    target = server.target
    before = target.stored()
    load = drive(target.port, requests, clients, 15)
    server.kill()
    restart_s = server.start()
    server.settle()
    lost = load.acked - (target.stored() - before)
    return {"acked": load.acked, "lost": lost, "restart_s": restart_s}


def medians(runs: Iterable[Figures]) -> dict[str, Any]:
    """The median of each figure, with the runs behind it."""
    rows = [{key: round(value, 2) for key, value in run.items()} for run in runs]
    return {key: statistics.median(row[key] for row in rows) for key in rows[0]} | {"runs": rows}


def in_turns(runs: Iterable[Figures]) -> Generator[None, None, dict[str, Any]]:
    """`medians`, with a turn for each of the other services after each run."""
    done = []
    for run in runs:
        done.append(run)
        yield None
    return medians(done)


def measure(server: Server, options: Options) -> Generator[tuple[str, object] | None, None, None]:
    """Yields named figures, and None at the end of a turn. All services take as many turns."""
    target, events, runs = server.target, event_stream(), range(options.runs)
    port = target.port

    yield "install", install_size(target)
    yield "first_start_s", round(server.start(), 2)
    server.settle()
    server.kill()
    yield "second_start_s", round(server.start(), 2)
    server.settle()
    yield "idle", medians([server.memory()])

    fetch = target.publish_prompt()
    if b"Check the migration plan" not in call(port, fetch):
        raise RuntimeError("the prompt did not come back")
    drive(port, [fetch] * 400, CLIENTS, 5)  # warm every worker
    yield None
    loads = (drive(port, [fetch] * 50_000, CLIENTS, 2).figures() for _ in runs)
    yield "prompt_8_clients", (yield from in_turns(loads))

    stored_rate(target, ingest_requests(target, events, 100, 1), CLIENTS, 5)  # warm-up
    for name, total, size, clients, seconds in (
        ("ingest_single", options.singles, 1, CLIENTS, 3),
        ("ingest_batch", options.batches * BATCH, BATCH, 1, 6),
    ):
        sets = (ingest_requests(target, events, total, size) for _ in runs)
        rates = (stored_rate(target, requests, clients, seconds) for requests in sets)
        yield name, (yield from in_turns(rates))

    fill(target, events, options.fill, options.fill_seconds)
    chart = target.errors_per_day()
    covered = {
        "stored": target.stored(),
        "charted": target.records_charted(json.loads(call(port, chart))),
    }
    yield None
    loads = (drive(port, [chart] * 20, 1, 3).figures() for _ in runs)
    yield "errors_per_day", covered | (yield from in_turns(loads))

    # The peers give no advice, so their fetch stands in for it.
    asked = target.advice() * 100 if isinstance(target, Kilearn) else [fetch] * 50_000
    loads = (drive(port, asked, CLIENTS, 2).figures() for _ in runs)
    yield "advice_8_clients", (yield from in_turns(loads))

    for name, total, size, clients in (
        ("crash_single", 500, 1, CLIENTS),
        ("crash_batch", 2000, BATCH, 1),
    ):
        sets = (ingest_requests(target, events, total, size) for _ in range(options.crashes))
        yield name, medians(crash(server, requests, clients) for requests in sets)
