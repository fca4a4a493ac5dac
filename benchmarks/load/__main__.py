"""Run the services on loopback, and print how kilearn compares with the better peer.

python -m benchmarks.load [--phoenix VENV] [--mlflow VENV] [--database-url POSTGRES]
"""

import argparse
import json
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from inspect import GEN_CLOSED, getgeneratorstate
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.load.process import Server
from benchmarks.load.targets import Kilearn, Mlflow, Phoenix, Target
from benchmarks.load.workloads import Options, measure

Results = dict[str, Any]


class Row(NamedTuple):
    label: str
    read: Callable[[Results], float]
    best: Callable[..., float]


ROWS = [
    Row("events/s, one a request, 8 clients", lambda r: r["ingest_single"]["stored_per_s"], max),
    Row("events/s, batches of 500", lambda r: r["ingest_batch"]["stored_per_s"], max),
    Row("skill fetches/s, 8 clients", lambda r: r["prompt_8_clients"]["requests_per_s"], max),
    Row("advice/s, 8 clients", lambda r: r["advice_8_clients"]["requests_per_s"], max),
    Row("30-day trend, ms", lambda r: r["errors_per_day"]["p50_ms"], min),
    Row("start, s", lambda r: r["second_start_s"], min),
    Row("idle memory (PSS), MB", lambda r: r["idle"]["pss_mb"], min),
]


def run(services: dict[str, Callable[..., Target]], port: int, options: Options) -> Results:
    """By service. They take short turns, since a machine's speed changes within minutes."""
    results: Results = {name: {} for name in services}
    with ExitStack() as stack:
        running = {}
        for number, (name, make) in enumerate(services.items()):
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="kilearn-load-"))
            server = Server(make(Path(home), port + number))
            stack.callback(server.kill)
            running[name] = server, measure(server, options)
        while running:
            for name, (server, figures) in list(running.items()):
                server.signal(signal.SIGCONT)
                server.settle()  # All that fell due meanwhile would else run in this short turn.
                for figure, value in iter(figures.__next__, None):
                    results[name][figure] = value
                    print(name, figure, json.dumps(value), file=sys.stderr, flush=True)
                server.signal(signal.SIGSTOP)  # So that its background work slows no other.
                if getgeneratorstate(figures) == GEN_CLOSED:
                    del running[name]
    return results


def comparison(
    ours: Results, peers: dict[str, Results], name: str = "kilearn", rival: str = "the better peer"
) -> Iterator[str]:
    yield f"| work | {name} | {' | '.join([*peers, f'against {rival}'])} |"
    yield "|---" * (len(peers) + 3) + "|"
    for row in ROWS:
        own, theirs = row.read(ours), [row.read(each) for each in peers.values()]
        gain = ""
        if theirs:
            ratio = own / row.best(theirs)
            gain = f"{ratio if row.best is max else 1 / ratio:.2f}×"
        figures = " | ".join(f"{value:,.1f}" for value in [own, *theirs])
        yield f"| {row.label} | {figures} | {gain} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phoenix", type=Path, help="a virtual environment with arize-phoenix")
    parser.add_argument("--mlflow", type=Path, help="a virtual environment with mlflow")
    parser.add_argument(
        "--database-url", help="an empty PostgreSQL database, to time kilearn on too"
    )
    parser.add_argument("--fill", type=int, default=Options.fill, help="events under the trend")
    parser.add_argument("--port", type=int, default=18100)
    parser.add_argument("--runs", type=int, default=Options.runs, help="runs per timed workload")
    given = parser.parse_args()
    options = Options(runs=given.runs, fill=given.fill)

    own = Path(sys.prefix)
    services: dict[str, Callable[..., Target]] = {"kilearn": partial(Kilearn, own)}
    if given.database_url:
        services["PostgreSQL"] = partial(Kilearn, own, database_url=given.database_url)
    for name, peer, venv in [("Phoenix", Phoenix, given.phoenix), ("MLflow", Mlflow, given.mlflow)]:
        if venv:
            services[name] = partial(peer, venv.absolute())

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the servers are still killed.
    peers = run(services, given.port, options)
    ours = peers.pop("kilearn")
    if theirs := peers.pop("PostgreSQL", None):
        print(*comparison(theirs, {"SQLite": ours}, "PostgreSQL", "SQLite"), sep="\n", end="\n\n")
    print(*comparison(ours, peers), sep="\n")


if __name__ == "__main__":
    main()
