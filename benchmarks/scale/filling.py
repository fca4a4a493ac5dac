"""Fills KILEARN_HOME through the services that the API and the importers call."""

import tempfile
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path

from approvals.errors import ApprovalRequired
from benchmarks.scale import data
from benchmarks.scale.data import (
    LONG_CHAT,
    LONG_TRANSCRIPT,
    MEMBERS,
    PROJECT,
    PROJECT_SHARES,
    Size,
    history,
    name_of,
)
from kilearn_core.auth.actors import OPERATOR, Actor, Role
from kilearn_core.auth.keys import authenticate_key, create_key
from kilearn_core.auth.people import create_user
from kilearn_core.auth.projects import create_project
from kilearn_core.db.batching import chunks
from kilearn_core.models import Project
from kilearn_core.transfer import ImportRun, import_path
from kilearn_site.importers import IMPORTERS
from learning.events.ingest import MAX_BATCH, record_events
from learning.memory.lessons.search import search_lessons
from learning.memory.models import MemoryKind
from learning.memory.services import remember
from learning.models import Pattern
from learning.patterns.decisions import mute_pattern, resolve_pattern
from learning.transcripts.services import append_messages
from skills.content.cases import read_cases
from skills.models import Skill
from skills.services import create_skill, update_skill

REQUESTS_PER_KEY = 40
VERSIONS_OF_THE_BUSIEST_SKILL = 30


def fill(size: Size) -> None:
    projects = {name: create_project(actor=OPERATOR, name=name) for name in PROJECT_SHARES}
    person = create_user(actor=OPERATOR, username="reviewer", role=Role.ADMIN, password=None).actor
    project = projects[PROJECT]
    for name, own in MEMBERS.items():
        roles = {projects[each].pk: Role.REVIEWER for each in own}
        create_user(actor=OPERATOR, username=name, role="", password=None, project_roles=roles)
    _add_skills(size, project, person)
    _add_events(size, projects, person)
    _add_transcripts(size, project)
    _add_requests(size, project)
    _add_lessons(size, project)
    for number in range(size.memory_entries):
        text, kind = (
            data.memory_text(number),
            MemoryKind.values[number % len(MemoryKind.values)],
        )
        remember(actor=person, project_id=project.pk, text=text, kind=kind)


def _add_skills(size: Size, owner: Project, person: Actor) -> None:
    for number in range(size.skills):
        tests = read_cases(data.skill_tests(number))
        create_skill(actor=person, files=data.skill_files(number), tests=tests, owner=owner)
    for revision in range(1, VERSIONS_OF_THE_BUSIEST_SKILL):
        _revise(0, revision, person)


def _add_events(size: Size, projects: dict[str, Project], person: Actor) -> None:
    for number, batch in enumerate(chunks(history(size), MAX_BATCH * 5)):
        by_project = defaultdict(list)
        for name, event in batch:
            by_project[name].append(event)
        for name, events in by_project.items():
            if rejected := record_events(project_id=projects[name].pk, events=events).rejected:
                raise RuntimeError(f"Batch {number}: {rejected[0].message}")
    for number, pattern in enumerate(Pattern.objects.all()[: size.faults // 20]):
        (resolve_pattern if number % 4 else mute_pattern)(actor=person, pattern=pattern)


def _add_transcripts(size: Size, project: Project) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, run = Path(scratch), ImportRun(project)
        short = {f"session-{number}": 0.02 for number in range(1, size.short_transcripts)}
        for seed, (name, mb) in enumerate({LONG_TRANSCRIPT: size.transcript_mb, **short}.items()):
            lines = data.claude_lines(name, seed)
            data.write_log(folder / f"{name}.jsonl", lines, megabytes=mb)
        import_path(folder, IMPORTERS, run)
    if run.errors:
        raise RuntimeError(run.errors[0])
    messages = list(islice(data.conversation(seed=-1), 2000))
    append_messages(
        project_id=project.pk, name=LONG_CHAT, agent="chat", offset=0, messages=messages
    )


def _add_lessons(size: Size, project: Project) -> None:
    record_events(project_id=project.pk, events=data.repeated_mistakes(size))
    search_lessons(project.pk)


def _add_requests(size: Size, project: Project) -> None:
    for numbers in chunks(range(size.pending_requests), REQUESTS_PER_KEY):
        agent = _new_agent(project)
        for number in numbers:
            with suppress(ApprovalRequired):
                _revise(number, 1 if number else VERSIONS_OF_THE_BUSIEST_SKILL, agent)


def _revise(number: int, revision: int, actor: Actor) -> None:
    skill = Skill.objects.get(name=name_of(number))
    files = data.skill_files(number, revision=revision)
    update_skill(actor=actor, skill=skill, files=files, base_version=skill.live.number or 0)


def _new_agent(project: Project) -> Actor:
    _, secret = create_key(actor=OPERATOR, project=project, role="agent")
    agent = authenticate_key(secret)
    assert agent
    return agent
