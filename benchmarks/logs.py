"""Times `kilearn learn` on a folder of logs, against `json.loads` on each of their lines.

python -m benchmarks.logs ~/.claude/projects
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

SAMPLE_SECONDS = 0.05


def time_parsing(logs: list[Path]) -> float:
    """In CPU time, so that other work on the machine cannot flatter the ratios."""
    started = time.process_time()
    for path in logs:
        with path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    json.loads(line)
    return time.process_time() - started


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def time_learning(path: Path, home: str) -> tuple[float, int]:
    """Seconds, and the peak megabytes of all its processes together."""
    command = [sys.executable, "-m", "kilearn", "learn", str(path), "--project", "timed"]
    settings = {"KILEARN_HOME": home, "KILEARN_DATABASE_URL": ""}
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        raise click.ClickException(f"kilearn learn exited with {process.returncode}.")
    return time.perf_counter() - started, peak >> 20


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    logs = sorted(folder.rglob("*.jsonl"))
    parsing = min(time_parsing(logs) for _ in range(2))
    megabytes = sum(path.stat().st_size for path in logs) / 1e6
    click.echo(f"json.loads: {parsing:.2f} s for {len(logs)} logs, {megabytes:.0f} MB")
    with TemporaryDirectory() as home:
        for run in ("first run, in a new database", "second run"):
            before = children_cpu_seconds()
            seconds, peak = time_learning(folder, home)
            cpu = children_cpu_seconds() - before
            ratio = f"{seconds / parsing:.1f} times as long"
            click.echo(f"{run}: {seconds:.1f} s, {ratio}, {cpu:.1f} s of CPU, {peak} MB")


if __name__ == "__main__":
    main()
