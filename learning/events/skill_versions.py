"""Decides which version of a skill a reported use counts for.

The answer is stored in the event's `skill`, so a rebuild and an export keep it. Where it differs
from the version that the agent named, `reported_skill` holds what was sent.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any, Protocol

from django.conf import settings
from django.db.models import Min
from django.utils import timezone
from django.utils.module_loading import import_string

from kilearn_core.db.batching import chunks
from kilearn_core.text import storable
from learning.models import EditCounter, Event, SkillDay
from learning.reports.schema import UNMANAGED, SkillUse
from learning.reports.times import parse_time
from learning.stats.counts import Counts
from learning.stats.recount import reports_paused, stored_events
from learning.stats.trends import start_of

EVENTS_PER_STEP = 1000

Sent = dict[str, Any]


class SkillHistory(Protocol):
    """What the skills app knows of one skill, as one project sees it."""

    is_visible: bool

    def existed(self, number: int, at: datetime) -> bool: ...
    def live_at(self, at: datetime) -> int | None: ...
    def uses_recorded(self) -> None: ...


def resolve_versions(*, project_id: int, uses: Iterable[object]) -> set[SkillHistory]:
    """Correct each report's `skill` in place, and return the histories of the skills named."""
    histories = set()
    for use, skill, at, history in _uses_of_known_skills(project_id, uses):
        histories.add(history)
        if not history.is_visible:  # The project's own skill, which only shares the name.
            use.update(skill=None, reported_skill=use["skill"])
        elif isinstance(use["skill"], str) or use["skill"].get("version") is None:
            _fill_in_version(use, history, at)
        elif skill.version and not history.existed(skill.version, at):
            _mark_unmanaged(use)
    return histories


def check_imported_versions(*, project_id: int, events: Iterable[object]) -> None:
    """An imported use may name another system's version, whose number is also in use here."""
    for use, skill, at, history in _uses_of_known_skills(project_id, events):
        if skill.version and not history.existed(skill.version, at):
            _mark_unmanaged(use)


def disown_earlier_uses(skill_name: str, number: int) -> None:
    """A version gets `number` now, so no stored use was of it, or of any later one."""
    days = SkillDay.objects.filter(skill_name=skill_name, version__gte=number)
    if (first_day := days.aggregate(first=Min("day"))["first"]) is None:
        return
    named = Event.objects.filter(
        skill_name=skill_name,
        skill_version__gte=number,
        occurred_at__gte=start_of(first_day),
    )
    with reports_paused() as cursor:
        EditCounter.increment()
        counts = Counts()
        for pks in chunks(list(named.values_list("pk", flat=True)), EVENTS_PER_STEP):
            events = Event.objects.filter(pk__in=pks)
            counts.add(stored_events(events), sign=-1)
            changed = list(events.only("details"))
            for event in changed:
                event.skill_version = UNMANAGED
                _mark_unmanaged(event.details)
            Event.objects.bulk_update(changed, ["skill_version", "details"])
            counts.add(stored_events(events))
        counts.save(cursor)
        counts.drop_emptied_rows()


def _uses_of_known_skills(
    project_id: int, events: Iterable[object]
) -> Iterator[tuple[Sent, SkillUse, datetime, SkillHistory]]:
    # The skills app is a higher layer, so a setting names its function.
    read: Callable[[str, int], SkillHistory | None] = import_string(settings.SKILL_HISTORY_READER)
    history_of = cache(lambda name: read(name, project_id))
    for use in events:
        if not isinstance(use, dict) or not use.get("skill"):
            continue
        now = timezone.now()
        try:
            skill = SkillUse.model_validate(_skill_of(use))
            at = parse_time(use.get("ts_end")) or parse_time(use.get("ts_start")) or now
        except ValueError:  # Ingest will name the field.
            continue
        if skill.name and (history := history_of(storable(skill.name))):
            yield use, skill, min(at, now), history


def _skill_of(use: Sent) -> Sent:
    return use["skill"] if isinstance(use["skill"], dict) else {"name": use["skill"]}


def _fill_in_version(use: Sent, history: SkillHistory, ended_at: datetime) -> None:
    """A use that names no version gets the one that was live when it began."""
    try:
        number = history.live_at(min(parse_time(use.get("ts_start")) or ended_at, ended_at))
    except ValueError:  # Ingest will name the field.
        return
    if number and history.existed(number, ended_at):
        use["skill"] = _skill_of(use) | {"version": number}


def _mark_unmanaged(use: Sent) -> None:
    use.update(skill=_skill_of(use) | {"version": "unmanaged"}, reported_skill=use["skill"])
