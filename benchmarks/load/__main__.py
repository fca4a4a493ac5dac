"""Run each service in turn on loopback, and print how kilearn compares with the better peer.

python -m benchmarks.load [--phoenix VENV] [--mlflow VENV] [--database-url POSTGRES]
"""

import argparse
import json
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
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


def advice_or_fetch(results: Results) -> float:
    """The peers give no advice, so their fetch stands in for it."""
    return results.get("advice_8_clients", results["prompt_8_clients"])["requests_per_s"]


ROWS = [
    Row("events/s, one a request, 8 clients", lambda r: r["ingest_single"]["stored_per_s"], max),
    Row("events/s, batches of 500", lambda r: r["ingest_batch"]["stored_per_s"], max),
    Row("skill fetches/s, 8 clients", lambda r: r["prompt_8_clients"]["requests_per_s"], max),
    Row("advice/s, 8 clients", advice_or_fetch, max),
    Row("30-day trend, ms", lambda r: r["errors_per_day"]["p50_ms"], min),
    Row("start, s", lambda r: r["second_start_s"], min),
    Row("idle memory (PSS), MB", lambda r: r["idle"]["pss_mb"], min),
]


def run(name: str, make: Callable[..., Target], venv: Path, port: int, options: Options) -> Results:
    results: Results = {}
    with tempfile.TemporaryDirectory(prefix="kilearn-load-") as home:
        server = Server(make(venv.absolute(), Path(home), port))
        try:
            for figure, value in measure(server, options):
                results[figure] = value
                print(name, figure, json.dumps(value), file=sys.stderr, flush=True)
        finally:
            server.kill()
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

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the server is still killed.
    ours = run("kilearn", Kilearn, Path(sys.prefix), given.port, options)
    if given.database_url:
        on_postgres = partial(Kilearn, database_url=given.database_url)
        theirs = run("PostgreSQL", on_postgres, Path(sys.prefix), given.port, options)
        print(*comparison(theirs, {"SQLite": ours}, "PostgreSQL", "SQLite"), sep="\n", end="\n\n")
    peers = {
        name: run(name, target, venv, given.port, options)
        for name, target, venv in [
            ("Phoenix", Phoenix, given.phoenix),
            ("MLflow", Mlflow, given.mlflow),
        ]
        if venv
    }
    print(*comparison(ours, peers), sep="\n")


if __name__ == "__main__":
    main()
