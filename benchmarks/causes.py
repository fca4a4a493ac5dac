"""Scores the causes that kilearn gives the failures in a folder of coding agents' logs.

python -m benchmarks.causes LOGS LABELS.json [--misses]

LABELS.json is `{"causes": {CALL_ID: CLASS}}`. A class is one of those below, "benign" for a call
that is no failure, or "other". The logs go through `kilearn import` into a new database, so the
score covers the outcome and the cut as well as the rules.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks.scratch import scratch_database

PROJECT = "scored"
CLASS_OF_BUCKET = {"config": "setup", "network": "network", "timeout": "timeout", "ui": "ui"}
CLASS_OF_CAUSE = {
    cause: name
    for name, causes in {
        "lint": "LintFailed",
        "test": "TestFailed",
        "compile": "CompileError",
        "edit": "StaleEdit",
        "shell": "ShellSyntax",
        "vcs": "VersionControl",
        "path": "MissingPath WrongDirectory",
        "usage": "ToolMisuse BadRequest MissingResource AlreadyExists",
        "code": "CodeError Crashed MalformedData DatabaseError OutOfResources",
    }.items()
    for cause in causes.split()
}


@click.command()
@click.argument("logs", type=click.Path(exists=True, path_type=Path))
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--misses", is_flag=True, help="List each failure that got another class.")
def main(logs: Path, labels: Path, misses: bool) -> None:
    expected = json.loads(labels.read_bytes())["causes"]
    with imported(logs):
        report(expected, misses=misses)


@contextmanager
def imported(logs: Path) -> Iterator[None]:
    """Django, on a new database that holds the logs in the project PROJECT."""
    with scratch_database():
        command = [sys.executable, "-m", "kilearn", "import", str(logs), "--project", PROJECT]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        yield


def report(expected: dict[str, str], *, misses: bool) -> None:
    from learning.models import Event, Pattern

    failures = Event.objects.filter(pattern__isnull=False).select_related("pattern")
    by_call = {event.call_id: event for event in failures}
    labelled, right, named = Counter(), Counter(), Counter()
    for call_id, label in expected.items():
        found = "benign"
        if event := by_call.get(call_id):
            found = CLASS_OF_CAUSE.get(event.cause) or CLASS_OF_BUCKET.get(event.bucket, "other")
            if event.bucket != "unknown":
                named[found == label] += 1
        labelled[label] += 1
        right[label] += found == label
        if misses and found != label:
            why = f"{event.rule}: {event.pattern}" if event else "not a failure"
            click.echo(f"{call_id} is {label}, got {found} ({why})")

    for label, count in labelled.most_common():
        click.echo(f"  {label}: {share(right[label], count)}")
    click.echo(f"Causes right: {share(right.total(), labelled.total())}")
    click.echo(f"Right among those in a named bucket: {share(named[True], named.total())}")
    click.echo(
        f"{len(by_call)} failures, labelled or not, make {Pattern.objects.count()} patterns, "
        f"{Pattern.objects.filter(count=1).count()} of them seen once."
    )


def share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.1%})" if whole else "")


if __name__ == "__main__":
    main()
