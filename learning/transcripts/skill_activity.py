"""What the logs tell of a skill's uses: who, where, and what came next. It is no outcome."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from kilearn_core.models import ApiKey
from learning.models import Event
from learning.transcripts.messages import Mark
from learning.transcripts.models import Message, Transcript

FOLLOWING = timedelta(minutes=30)
# For each version, so that a page takes no longer as history grows.
MAX_USES_READ = 200

_HOME = re.compile(r"(?:[a-z]:|/mnt/[a-z])?/(?:users|home)/([^/]+)")
_WORKTREE = re.compile(r"/(?:\.claude/|\.)?worktrees/.*")

Session = tuple[int, str]  # A project's id, and a task's.


class _Use(NamedTuple):
    at: datetime
    version: int
    project_id: int
    task_id: str
    key_id: int | None
    repository: str

    @property
    def session(self) -> Session:
        return self.project_id, self.task_id


@dataclass
class Activity:
    """Of the latest uses of one version."""

    last_used_at: datetime
    uses_read: int = 0
    uses_with_transcript: int = 0  # Only a transcript shows rejections and corrections.
    people: set[str] = field(default_factory=set)
    repositories: set[str] = field(default_factory=set)
    followed_by: Counter[str] = field(default_factory=Counter)  # By `Mark`.
    example: tuple[int, int] | None = None  # The transcript and position of the latest objection.


def read_activity(skill_name: str, versions: Iterable[int]) -> dict[int, Activity]:
    """What follows a use counts for the skill's last use before it, in the same session."""
    uses = sorted((use for each in versions for use in _latest_uses(skill_name, each)), key=_time)
    sessions: dict[Session, list[_Use]] = defaultdict(list)
    for use in uses:
        if use.task_id:
            sessions[use.session].append(use)
    logs = Transcript.objects.filter(
        name__in={task for _, task in sessions}, project__in={project for project, _ in sessions}
    )
    transcripts = {
        (project, name): (pk, folder.replace("\\", "/").casefold())
        for pk, project, name, folder in logs.values_list("pk", "project", "name", "folder")
        if (project, name) in sessions
    }
    activity = _count_uses(uses, {session: folder for session, (_, folder) in transcripts.items()})

    def followed(session: Session, at: datetime) -> Activity | None:
        earlier = sessions.get(session, [])
        index = bisect_left(earlier, at, key=_time) - 1
        is_near = index >= 0 and at - earlier[index].at <= FOLLOWING
        return activity[earlier[index].version] if is_near else None

    for project, task, at in _failed_calls(sessions):
        if found := followed((project, task), at):
            found.followed_by[Mark.FAILURE] += 1
    session_of = {pk: session for session, (pk, _) in transcripts.items()}
    objections = (
        Message.objects.filter(transcript__in=session_of)
        .exclude(mark="")
        .exclude(mark=Mark.FAILURE)
    )
    for pk, position, mark, when in objections.order_by("at").values_list(
        "transcript", "position", "mark", "at"
    ):
        if when and (found := followed(session_of[pk], when)):
            found.followed_by[mark] += 1
            found.example = pk, position
    return activity


def _latest_uses(skill_name: str, version: int) -> list[_Use]:
    # SQLite uses a partial index only if the query repeats its condition.
    events = Event.objects.filter(skill_name__gt="", skill_name=skill_name, skill_version=version)
    columns = "occurred_at", "skill_version", "project", "task_id", "key", "repository"
    rows = events.order_by("-occurred_at").values_list(*columns)[:MAX_USES_READ]
    return list(map(_Use._make, rows))


def _count_uses(uses: Sequence[_Use], folders: Mapping[Session, str]) -> dict[int, Activity]:
    keys = ApiKey._base_manager.filter(pk__in={use.key_id for use in uses if use.key_id})
    owners: dict[int | None, int | None] = dict(keys.values_list("pk", "person"))
    activity: dict[int, Activity] = {}
    for use in reversed(uses):
        found, folder = activity.setdefault(use.version, Activity(use.at)), folders.get(use.session)
        found.uses_read += 1
        found.uses_with_transcript += folder is not None
        home = _HOME.match(folder or "")
        if person := owners.get(use.key_id):
            found.people.add(f"person {person}")
        elif home or use.key_id:
            found.people.add(f"home {home[1]}" if home else f"key {use.key_id}")
        # A log that is read on another machine names its folder, but no remote.
        if place := use.repository.casefold() or _WORKTREE.sub("", folder or ""):
            found.repositories.add(place.rstrip("/").rpartition("/")[2])
    return activity


def _failed_calls(sessions: Mapping[Session, list[_Use]]) -> Iterable[tuple[int, str, datetime]]:
    if not sessions:
        return []
    first = min(uses[0].at for uses in sessions.values())
    last = max(uses[-1].at for uses in sessions.values()) + FOLLOWING
    failures = Event.objects.filter(
        pattern__isnull=False,
        task_id__gt="",
        task_id__in={task for _, task in sessions},
        occurred_at__range=(first, last),
    )
    # A failure that names a skill is an outcome. As `skill_name=""`, SQLite takes a slow index.
    return failures.exclude(skill_name__gt="").values_list("project", "task_id", "occurred_at")


def _time(use: _Use) -> datetime:
    return use.at
