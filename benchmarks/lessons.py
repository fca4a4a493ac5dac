"""Scores the lessons that kilearn finds in a folder of coding agents' logs, and their telling.

python -m benchmarks.lessons LOGS LABELS.json [--show] [--without-shapes]

LABELS.json is `{"causes": {CALL_ID: CLASS}, "lessons": [{"title", "calls", "key"}]}`. `causes`
names every labelled failure, and `key` is a pattern that any right advice matches. The logs go
through `kilearn import` into a new database. docs/benchmarks.md defines the figures.
"""

import json
import re
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from unittest import mock

import click

from benchmarks.causes import PROJECT, imported, share

if TYPE_CHECKING:
    from learning.mistakes import Call


class Label(NamedTuple):
    title: str
    calls: frozenset[str]
    key: str


class Labels(NamedTuple):
    failures: frozenset[str]
    lessons: list[Label]

    @classmethod
    def read(cls, path: Path) -> "Labels":
        labels = json.loads(path.read_bytes())
        lessons = [Label(x["title"], frozenset(x["calls"]), x["key"]) for x in labels["lessons"]]
        return cls(frozenset(labels["causes"]), lessons)

    def holding(self, call_ids: Collection[str]) -> list[Label]:
        """The labelled lessons that make a proposal real. One with no labelled call is not."""
        labelled = self.failures.intersection(call_ids)
        return [x for x in self.lessons if 0 < len(labelled) <= 2 * len(labelled & x.calls)]

    def found_by(self, call_ids: Collection[str], text: str) -> set[Label]:
        return {x for x in self.holding(call_ids) if re.search(x.key, text, re.IGNORECASE)}


@click.command()
@click.argument("logs", type=click.Path(exists=True, path_type=Path))
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--show", is_flag=True, help="List every proposal, and the lessons that were missed.")
@click.option(
    "--without-shapes",
    is_flag=True,
    help="Know no compiler's, linter's, runner's or git's wording, as for tools never seen.",
)
def main(logs: Path, labels: Path, show: bool, without_shapes: bool) -> None:
    expected = Labels.read(labels)
    with imported(logs):
        from kilearn_core.models import Project
        from learning.memory.lessons.history import read_history

        project_id = Project.objects.get(name=PROJECT).pk
        calls = read_history(project_id).calls
        with no_tool_shapes() if without_shapes else nullcontext():
            score_finding(project_id, calls, expected, show=show)
            score_telling(project_id, calls, expected)


def no_tool_shapes() -> AbstractContextManager[object]:
    """What is left knows the shell, the agent's own tools, and lines that say "error"."""
    from learning.diagnostics import Kind, finding
    from learning.diagnostics.shapes import SHAPES

    kept = [each for each in SHAPES if each.kind in (Kind.SHELL, Kind.TIMEOUT, Kind.ERROR)]
    return mock.patch.object(finding, "_SHAPES", finding.Matcher(kept))


def score_finding(project_id: int, calls: Sequence["Call"], labels: Labels, *, show: bool) -> None:
    from learning.memory.lessons.history import read_inputs
    from learning.mistakes import find_lessons

    started = time.process_time()
    proposals = find_lessons(calls, read_inputs=partial(read_inputs, project_id))
    seconds = time.process_time() - started
    found, real = set(), 0
    for proposal in proposals:
        call_ids = [call.id for call in proposal.calls]
        is_real = bool(labels.holding(call_ids))
        real += is_real
        found |= labels.found_by(call_ids, f"{proposal.title} {proposal.advice}")
        if show:
            mark = "real" if is_real else "not real"
            click.echo(f"  {mark}, {proposal.cost.sessions} sessions: {proposal.advice}")
    for label in labels.lessons if show else ():
        if label not in found:
            click.echo(f"  missed, {len(label.calls)} calls: {label.title}")
    click.echo(f"Read {len(calls)} calls in {seconds:.2f} s of CPU.")
    click.echo(f"Coverage: {share(len(calls_in(found)), len(calls_in(labels.lessons)))}")
    click.echo(f"Real proposals: {share(real, len(proposals))}")
    unlabelled = sum(labels.failures.isdisjoint(c.id for c in each.calls) for each in proposals)
    click.echo(f"Proposals with no labelled call, which count as not real: {unlabelled}")


def score_telling(project_id: int, calls: Sequence["Call"], labels: Labels) -> None:
    """Learn from the earlier half of the sessions, approve everything, and replay the rest."""
    from learning.memory.telling import tell_after_failure

    sessions = list(dict.fromkeys(call.session for call in calls))
    earlier = set(sessions[: len(sessions) // 2])
    teaches = learn_from(project_id, earlier, labels)
    at_start = set().union(*(teaches[pk] for pk in told_at_start(project_id)))
    seen_in = {
        label: len({c.session for c in calls if c.id in label.calls and c.session in earlier})
        for label in labels.lessons
    }
    later = [call for call in calls if call.session not in earlier and call.id in labels.failures]
    # A session hears each lesson once, so each failure is given a session of its own.
    notes = {
        call.id: tell_after_failure(project_id=project_id, call=replace(call, session=call.id))
        for call in later
    }
    for least, name in (
        (2, "Later repeats"),
        (1, "With mistakes made in only one earlier session"),
    ):
        repeats = started = after = 0
        for call in later:
            if made := {x for x in labels.lessons if call.id in x.calls and seen_in[x] >= least}:
                repeats += 1
                started += bool(made & at_start)
                after += any(made & teaches[lesson.pk] for lesson in notes[call.id])
        click.echo(f"{name}:")
        click.echo(f"  covered at the start: {share(started, repeats)}")
        click.echo(f"  covered after the failure: {share(after, repeats)}")
    others = notes.keys() - calls_in(labels.lessons)
    noted = sum(bool(notes[call_id]) for call_id in others)
    click.echo(f"Other failures with a note: {share(noted, len(others))}")


def learn_from(project_id: int, sessions: set[str], labels: Labels) -> dict[int, set[Label]]:
    """Keep only these sessions and approve their lessons. Returns what each lesson teaches."""
    from learning.memory.lessons.search import search_lessons
    from learning.memory.models import Lesson, Status
    from learning.models import Event

    Lesson.objects.all().delete()
    Event.objects.exclude(task_id__in=sessions).delete()
    search_lessons(project_id)
    Lesson.objects.update(status=Status.APPROVED)
    return {
        lesson.pk: labels.found_by(
            list(lesson.sightings.values_list("call_id", flat=True)), lesson.text
        )
        for lesson in Lesson.objects.all()
    }


def told_at_start(project_id: int) -> list[int]:
    from kilearn.hooks.session_start import MEMORY_BUDGET_CHARS
    from kilearn_core.search import fit_budget
    from learning.memory.models import MemoryEntry, MemorySource
    from learning.memory.recall import measure_matches

    lessons = MemoryEntry.objects.current().filter(project=project_id, source=MemorySource.LESSON)
    return fit_budget(measure_matches(lessons, ""), MEMORY_BUDGET_CHARS)


def calls_in(labels: Collection[Label]) -> set[str]:
    return {call_id for label in labels for call_id in label.calls}


if __name__ == "__main__":
    main()
