"""One suite through `kilearn eval` and `claude plugin eval`, each at its defaults.

Both run the real Claude Code on the same scripted model, which gets some cases right only after
it has loaded the skill. So this times the two tools, and says nothing about any model.
"""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

import click

from tests.support.scripted_model import Call, Request, ScriptedModel

KILEARN = Path(sys.executable).with_name("kilearn")
SKILL = """\
---
name: order-lines
description: Puts the lines of a list in the team's order.
---
The team's order is by length, shortest first.
"""
WORDS = ["fig", "pear", "apple", "banana", "apricot", "mandarin", "pineapple"]
CASE = """\
schema_version: "1.1"
name: list-{number}
execution:
  prompt: "Write these to out.txt in the team's order, one a line: {words}."
  allowed_tools: [Skill, Write]
graders:
  - {{name: written, type: file_exists, path: out.txt}}
  - name: ordered
    type: regex
    target: {{source: file, path: out.txt}}
    pattern: '^{ordered}$'
"""


@dataclass(order=True)
class Timing:
    seconds: float
    cpu_seconds: float
    runs: int
    passed: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s | {self.cpu_seconds:.1f} s | {self.runs}"


def write_suite(folder: Path, cases: int) -> None:
    folder.mkdir()
    (folder / "SKILL.md").write_text(SKILL)
    for number in range(cases):
        words = [f"{word}{number}" for word in WORDS]
        case = folder / "evals" / f"list-{number}" / "case.yaml"
        case.parent.mkdir(parents=True)
        shuffled, ordered = " ".join(sorted(words)), r"\n".join(words)
        case.write_text(CASE.format(number=number, words=shuffled, ordered=ordered))


def script(request: Request, *, latency: float, helped: int) -> list[object]:
    time.sleep(latency)
    words = request.text.partition("one a line: ")[2].partition(".")[0].split()
    skill = re.search(r"[\w:-]*order-lines(?=: Puts)", request.text.replace("\\n", " "))
    if int(words[0].lstrip(ascii_lowercase)) >= helped or "shortest first" in request.text:
        words.sort(key=len)
    write = Call("Write", {"file_path": "out.txt", "content": "\n".join(words)})
    return [*([Call("Skill", {"skill": skill[0]})] if skill else []), write, "Done."]


def time_tool(tool: str, *, cases: int, latency: float, helped: int) -> Timing:
    """With a new home each time, so kilearn creates its database and has no run to reuse."""
    with TemporaryDirectory() as name, ScriptedModel() as model:
        folder = Path(name)
        write_suite(suite := folder / "order-lines", cases)
        model.script = lambda request: script(request, latency=latency, helped=helped)
        environment = model.sign_in(folder / "user")
        if tool == "kilearn":
            environment["KILEARN_AGENT"] = "claude-code"
            command = [KILEARN, "eval", suite, "--json"]
        else:
            command = ["claude", "plugin", "eval", suite, "--trust-plugin", "--no-publish"]
            command += ["--json", "--allow-tools", "Write"]
        before, started = os.times(), time.perf_counter()
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        seconds, after = time.perf_counter() - started, os.times()
        if done.returncode:
            raise click.ClickException(f"{tool} failed: {done.stdout[-3000:]}{done.stderr}")
        return Timing(
            seconds=seconds,
            cpu_seconds=sum(after[2:4]) - sum(before[2:4]),
            runs=sum(not request.results for request in model.seen),
            passed=cases_passed(tool, json.loads(done.stdout)),
        )


def cases_passed(tool: str, report: Any) -> int:
    if tool == "claude":
        return report["aggregates"]["casesPassed"]
    return sum(case["status"] == "passed" for case in report[0]["evaluation"]["results"])


def compare(*, repeats: int, cases: int, helped: int, latency: float) -> list[Timing]:
    """The median of each tool. They take turns, so that a busy moment is not one tool's alone."""
    timings: dict[str, list[Timing]] = {"kilearn": [], "claude": []}
    for _ in range(repeats):
        for tool, found in timings.items():
            found.append(time_tool(tool, cases=cases, helped=helped, latency=latency))
            if found[-1].passed != cases:
                raise click.ClickException(f"{tool} passed {found[-1].passed} of {cases} cases.")
    return [sorted(found)[repeats // 2] for found in timings.values()]


@click.command()
@click.option("--cases", default=6, show_default=True)
@click.option("--repeats", default=3, show_default=True)
@click.option("--latency", "latencies", multiple=True, default=[0.0, 1.0], show_default=True)
def main(cases: int, repeats: int, latencies: list[float]) -> None:
    """--latency is the seconds that the model takes for a turn."""
    click.echo(
        "| cases helped | a turn | kilearn | CPU | runs | plugin eval | CPU | runs | ratio |"
    )
    click.echo("|--:" * 9 + "|")
    for latency in latencies:
        for helped in (cases, 2):
            ours, theirs = compare(repeats=repeats, cases=cases, helped=helped, latency=latency)
            ratio = ours.seconds / theirs.seconds
            click.echo(f"| {helped} of {cases} | {latency:g} s | {ours} | {theirs} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
