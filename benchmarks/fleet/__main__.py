import os
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.fleet import runs
from benchmarks.fleet.runs import PER_AGENT, SHARED, compare, measure_yardsticks
from benchmarks.fleet.strategies import Advised, AdvisedInMemory, Strategy
from benchmarks.fleet.world import WORLDS
from kilearn import LearningClient

# The ranking was tuned on seeds below 2000.
FIRST_SEED = 50_000


@click.command()
@click.option(
    "--world", "worlds", type=click.Choice(list(WORLDS)), multiple=True, default=[*WORLDS]
)
@click.option("--seeds", default=20, show_default=True)
@click.option("--releases", default=5, show_default=True)
@click.option("--browser", is_flag=True, help="Click in real Chromium. Use few seeds and releases.")
@click.option("--in-memory", is_flag=True, help="Call the ranking directly, with no server.")
@click.option("--yardsticks", is_flag=True, help="Add strategies that know the world. Slow.")
def main(
    worlds: tuple[str, ...],
    seeds: int,
    releases: int,
    browser: bool,
    in_memory: bool,
    yardsticks: bool,
) -> None:
    """Count a fleet's failed attempts under four strategies, against a throwaway kilearn server.

    \b
    python -m benchmarks.fleet
    python -m benchmarks.fleet --in-memory --seeds 200
    python -m benchmarks.fleet --browser --world flaky --seeds 2 --releases 2
    """
    chosen = range(FIRST_SEED, FIRST_SEED + seeds)
    click.echo("| world | strategy | failed attempts | of per-agent | of shared | seconds |")
    click.echo("|---|---|--:|--:|--:|--:|")
    pooled: Counter[str] = Counter()
    with (
        nullcontext(AdvisedInMemory) if in_memory else _served() as advised,
        (runs.chromium if browser else runs.simulated)() as stage,
    ):
        for name in worlds:
            costs = compare(WORLDS[name], stage, advised, seeds=chosen, releases=releases)
            failed = {strategy: cost.failed_attempts for strategy, cost in costs.items()}
            if yardsticks:
                failed |= measure_yardsticks(WORLDS[name], seeds=chosen, releases=releases)
            _print_rows(name, failed, {each: f"{cost.seconds:.0f}" for each, cost in costs.items()})
            pooled.update(failed)
    if len(worlds) > 1:
        _print_rows("pooled", pooled, {})


def _print_rows(world: str, failed: Mapping[str, int], seconds: Mapping[str, str]) -> None:
    for strategy, count in failed.items():
        shares = [f"{count / max(failed[each], 1):.3f}" for each in (PER_AGENT, SHARED)]
        cells = [world, strategy, f"{count:,}", *shares, seconds.get(strategy, "")]
        click.echo(f"| {' | '.join(cells)} |")


@contextmanager
def _served() -> Iterator[Callable[[], Strategy]]:
    kilearn = str(Path(sys.executable).with_name("kilearn"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("KILEARN_")}
        env["KILEARN_HOME"] = home
        create_key = [kilearn, "key", "create", "--project", "fleet", "--role", "agent"]
        key = subprocess.check_output(create_key, env=env, text=True).strip()
        serve = [kilearn, "serve", "--port", str(port)]
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                if not any("is running" in line for line in server.stdout or ()):
                    raise click.ClickException("The server did not start.")
                # A busy machine must not turn advice into "unavailable" and skew the count.
                client = LearningClient(f"http://127.0.0.1:{port}", key, advice_timeout=30)
                yield lambda: Advised(client)
            finally:
                server.terminate()


main()
