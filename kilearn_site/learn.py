"""What `kilearn learn` does: find logs, import them, search for lessons and print them."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import click
from django.urls import reverse
from rich.console import Console
from rich.text import Text

import learning.importers
from kilearn.coding_agents.checkouts import find_checkout
from kilearn.commands import echo_json, printable
from kilearn.connect.connection import Repository
from kilearn.links import is_git_root
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.projects import ensure_project
from kilearn_core.db.bulk import bulk_writes
from kilearn_core.errors import NotFound
from kilearn_core.models import Project
from kilearn_core.transfer import Importer, ImportRun, empty_import_report, import_path
from kilearn_core.web.links import absolute_url
from kilearn_site.commands.common import progress_bar
from learning.memory.lessons.search import needs_search, search_lessons
from learning.memory.lessons.summary import short_count, short_duration, total_cost
from learning.memory.models import Lesson, Status
from learning.stats.skill_uses import count_uses
from learning.transcripts.discovery import find_logs, log_folders
from learning.transcripts.importers import load_logs
from learning.transcripts.log_files import identify
from learning.transcripts.models import DeletedTranscript, Transcript
from skills.automation.learner.backlog import backlogged_if_no_model

LESSONS_PRINTED = 10
SKILLS_PRINTED = 15
ERRORS_PRINTED = 5
MAX_WIDTH = 100
MAX_NAME_CHARS = 90


def learn_from(path: Path | None, name: str) -> Project:
    if path and _holds_logs(path):
        project = ensure_project(actor=OPERATOR, name=name or _as_name(path.resolve().stem))
        logs: Collection[Path] = ()
        _say(f"Reading {path} into the project {project}.")
    elif path and not is_git_root(path):
        raise NotFound(f"Found no Claude Code log, Codex log or events in {path}.")
    else:
        project, logs = _find_in(Repository.around(path or Path.cwd()), name)
        _say(f"Reading {_counted(len(logs), 'log')} into the project {project}.")
    with progress_bar() as show, backlogged_if_no_model(project), bulk_writes():
        run = ImportRun(project, on_progress=show)
        importers = _importers(project)
        if logs:
            importers[0].load(list(filter(importers[0].recognises, logs)), run)
        elif path:
            import_path(path, importers, run)
        if needs_search(project.pk):
            show("Looking for repeated mistakes", 0, 0)
            search_lessons(project.pk)
    for where, reason in run.errors[:ERRORS_PRINTED]:
        _say(f"Left out: {where}: {reason}")
    if more := len(run.errors[ERRORS_PRINTED:]):
        _say(f"Left out {more:,} more.")
    return project


def _holds_logs(path: Path) -> bool:
    logs, *others = _importers(None)
    # A dry run would read the first log to its end, on every run.
    counted = replace(logs, load=lambda paths, run: run.count("logs", len(paths)))
    return empty_import_report(path, [counted, *others], Project(name="unsaved")) is None


def _importers(project: Project | None) -> list[Importer]:
    """Logs and events only. This command runs often, so it leaves a deleted transcript deleted."""
    deleted = set(DeletedTranscript.objects.filter(project=project).values_list("name", flat=True))

    def is_log(path: Path) -> bool:
        return (log := identify(path)) is not None and log.name not in deleted

    return [Importer(is_log, load_logs), *learning.importers.IMPORTERS]


def _find_in(repository: Repository, name: str) -> tuple[Project, Collection[Path]]:
    logs = find_logs(repository)
    if not logs:
        places = " or ".join(map(str, log_folders()[:2]))
        raise NotFound(
            f"Found no session of {repository.root} in {places}. Run this in a repository where "
            "Claude Code or Codex has worked, or name a folder of logs: kilearn learn PATH"
        )
    earlier = Transcript.objects.filter(folder__in=set(logs.values())).order_by("pk").last()
    if earlier and not name:
        return earlier.project, logs
    return ensure_project(actor=OPERATOR, name=name or _name_for(repository)), logs


def _name_for(repository: Repository) -> str:
    """Without a remote, an unrelated folder may have the same name. It gets another project."""
    name = _as_name(find_checkout(str(repository.root)).repository or repository.root.name)
    if "/" not in name and Transcript.objects.filter(project__name=name).exists():
        return f"{name}-{hashlib.sha256(bytes(repository.identity)).hexdigest()[:6]}"
    return name


def _as_name(text: str) -> str:
    return re.sub(r"[^\w ./-]+", "-", text)[:MAX_NAME_CHARS].strip(" ./-") or "default"


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


def print_json(project: Project) -> None:
    from learning.memory.lessons.api import describe_lesson, with_calls  # It loads Ninja.

    lessons = with_calls(Lesson.objects.filter(project=project))
    described = [describe_lesson(lesson) for lesson in lessons]
    echo_json(
        {"project": project.name, "lessons": described, "skills": count_uses(project_id=project.pk)}
    )


def print_report(project: Project) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    lessons = Lesson.objects.filter(project=project).in_use()
    totals = total_cost(lessons)
    console.print()
    if totals.lessons:
        cost = _cost(totals.sessions, totals.calls, totals.seconds, totals.tokens)
        console.print(Text(_counted(totals.lessons, "repeated mistake"), "bold"), f"({cost})\n")
    else:
        console.print("No mistake was made in two or more sessions, so there is no lesson yet.\n")
    for number, lesson in enumerate(lessons.costliest_first()[:LESSONS_PRINTED], start=1):
        _print_lesson(console, number, lesson)
    if totals.lessons > LESSONS_PRINTED:
        console.print(f"    And {totals.lessons - LESSONS_PRINTED:,} more.\n")
    if uses := count_uses(project_id=project.pk):
        listed = [f"{printable(name)} {count:,}" for name, count in uses.items()][:SKILLS_PRINTED]
        more = [f"and {len(uses) - len(listed):,} more"] if len(uses) > len(listed) else []
        console.print(Text("Skills used:", "bold"), ", ".join(listed + more), end="\n\n")
    if proposed := lessons.filter(status=Status.PROPOSED).count():
        waits = "waits" if proposed == 1 else "wait"
        console.print(Text(f"{_counted(proposed, 'lesson')} {waits} for your review.", "bold"))
        # The whole site's URLs would take a fifth of a second to load.
        url = absolute_url(reverse("lessons", urlconf="learning.memory.urls"))
        console.print(_with_code(f"Run `kilearn serve`, sign in, and open {url}"), soft_wrap=True)
        connect = "`kilearn connect claude` or `kilearn connect codex`"
        console.print(_with_code(f"Agents get the approved ones after {connect}."))


def _print_lesson(console: Console, number: int, lesson: Lesson) -> None:
    notes = _cost(
        lesson.session_count, lesson.wasted_calls, lesson.wasted_seconds, lesson.wasted_tokens
    )
    if lesson.status != Status.PROPOSED or lesson.effect:
        notes += f"; {', '.join(filter(None, [lesson.status, lesson.effect]))}"
    console.print(Text(f"{number:>2}. {printable(lesson.title)}", "bold"), soft_wrap=True)
    advice = lesson.text.removeprefix(f"{lesson.title}. ")
    for line in (_with_code(advice), Text(notes, "dim")):
        for row in line.wrap(console, console.width - 4):
            row.rstrip()
            console.print("   ", row)
    console.print()


def _with_code(text: str) -> Text:
    styled = Text(printable(text))
    styled.highlight_regex(r"`[^`]+`", "cyan")
    return styled


def _cost(sessions: int, calls: int, seconds: float, tokens: int) -> str:
    parts = [_counted(sessions, "session"), _counted(calls, "wasted call")]
    if seconds >= 1:
        parts.append(short_duration(seconds))
    if tokens:
        parts.append(f"{short_count(tokens)} tokens")
    return ", ".join(parts)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
