"""Time everything on a small and a large database, and print Markdown tables.

python -m benchmarks.scale [--homes DIR] [--sizes small large] [--only pages admin ...]
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.scale import calls, commands, forms, hooks, imports, mcp_tools, pages
from benchmarks.scale.data import SIZES, Size
from benchmarks.scale.timing import Bench, Figures, Row, Site

# In this order, what only reads sees the database as it was filled.
GROUPS: dict[str, Callable[[Bench, Size], Iterator[Row]]] = {
    "pages": pages.time_pages,
    "members": pages.time_members,
    "admin": pages.time_admin,
    "downloads": pages.time_downloads,
    "api": calls.time_calls,
    "mcp": mcp_tools.time_tools,
    "hooks": hooks.time_hooks,
    "commands": commands.time_commands,
    "forms": forms.time_forms,
    "upkeep": commands.time_upkeep,
    "imports": imports.time_imports,
}
COLUMNS = {"ms": "ms", "cpu_ms": "CPU ms", "peak_mb": "peak MB"}

Table = dict[str, dict[str, Figures]]  # By label, then by size.


def filled_data_directory(homes: Path, size: str) -> Path:
    home = homes / size
    if not home.exists():
        print(f"Filling {home}", file=sys.stderr)
        homes.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=homes) as scratch:
            draft = Path(scratch, size)
            in_django(draft, "fill", size)
            with serving(draft):  # The learner works through the transcripts.
                pass
            draft.rename(home)
    return home


def in_django(home: Path, *arguments: str) -> str:
    command = ["nice", sys.executable, "-m", "benchmarks.scale.database", *arguments]
    environment = {"PATH": os.defpath, "KILEARN_HOME": str(home), "KILEARN_AGENT_COMMAND": "cat"}
    if arguments[0] == "fill":  # With no runner, a thousand requests queue no evaluations.
        del environment["KILEARN_AGENT_COMMAND"]
    return subprocess.check_output(command, env=environment, text=True)


@contextmanager
def serving(home: Path) -> Iterator[Site]:
    site = Site(home)
    try:
        site.start()
        site.finish_jobs()
        yield site
    finally:
        site.kill()


def measure(filled: Path, size: Size, groups: list[str]) -> Iterator[tuple[str, Row]]:
    """On a copy, so that the filled database can be used again."""
    with tempfile.TemporaryDirectory(prefix="kilearn-scale-") as scratch:
        home, work = Path(scratch, "home"), Path(scratch, "work")
        shutil.copytree(filled, home)
        os.sync()  # Or the first commits would wait for the copy to reach the disk.
        work.mkdir()
        samples = json.loads(in_django(home, "describe"))
        with serving(home) as site:
            for group in groups:
                for row in GROUPS[group](Bench(site, work, samples), size):
                    yield group, row


def markdown(group: str, table: Table, sizes: list[str]) -> Iterator[str]:
    measured = [figures._asdict() for row in table.values() for figures in row.values()]
    names = [name for name in COLUMNS if any(figures[name] for figures in measured)]
    columns = [(size, name) for name in names for size in sizes]
    yield f"| {group} | {' | '.join(f'{size}, {COLUMNS[name]}' for size, name in columns)} |"
    yield f"|---{'|--:' * len(columns)}|"
    for label, row in table.items():
        cells = (_number(getattr(row[size], name)) for size, name in columns)
        yield f"| {label} | {' | '.join(cells)} |"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.{2 if value < 10 else 0}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=Path, help="keep the filled databases here, and reuse them")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    given = parser.parse_args()
    groups = [group for group in GROUPS if group in given.only]

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the server is still killed.
    tables: dict[str, Table] = {group: defaultdict(dict) for group in groups}
    with ExitStack() as stack:
        homes = given.homes or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for size in given.sizes:
            filled = filled_data_directory(homes.absolute(), size)
            for group, (label, figures) in measure(filled, SIZES[size], groups):
                tables[group][label][size] = figures
                print(size, group, label, *map(_number, figures), sep="\t", file=sys.stderr)
    for group, table in tables.items():
        print(*markdown(group, table, given.sizes), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
