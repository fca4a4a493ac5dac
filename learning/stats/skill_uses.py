"""How skills fare in use. An event that names a skill gives the outcome of one use of it."""

from collections.abc import Collection
from datetime import date, datetime
from typing import Any

from django.db.models import Count, F, Max, QuerySet, Sum

from kilearn_core.auth.scoping import scoped_actor
from learning.models import Event, Pattern, SkillDay, SkillTotal
from learning.stats.rates import UseCounts


def total_uses(skill_name: str | None = None) -> dict[tuple[str, int], UseCounts]:
    """By name and version, over all time. Version 0 stands for unmanaged copies."""
    # The totals sum every project, so a person who sees only some gets the sum of their days.
    rows = skill_days_since(date.min) if scoped_actor() else SkillTotal.objects.all()
    if skill_name is not None:
        rows = rows.filter(skill_name=skill_name)
    sums = rows.values_list("skill_name", "version").annotate(
        Sum("uses"), Sum("successes"), Sum("without_outcome")
    )
    return {(name, number): UseCounts(*counts) for name, number, *counts in sums}


def uses_by_version(skill_name: str) -> dict[int, UseCounts]:
    return {number: uses for (_name, number), uses in sorted(total_uses(skill_name).items())}


def skill_days_since(first: date) -> QuerySet[SkillDay]:
    # Given one bound, SQLite would read all days in the order of their names.
    return SkillDay.objects.filter(day__range=(first, date.max))


def count_uses(*, project_id: int | None = None, since: date | None = None) -> dict[str, int]:
    """Each name's uses, with or without an outcome, most used first."""
    days = skill_days_since(since) if since else SkillDay.objects.all()
    if project_id:
        days = days.filter(project=project_id)
    counted = days.values_list("skill_name").annotate(count=Sum(F("uses") + F("without_outcome")))
    return dict(counted.filter(count__gt=0).order_by("-count", "skill_name"))


def last_days_used(names: Collection[str]) -> dict[str, date]:
    days = SkillDay.objects.filter(skill_name__in=names)
    return dict(days.values_list("skill_name").annotate(Max("day")))


def uses_by(
    skill_name: str, *fields: str, since: date | None = None, version: int | None = None
) -> dict[tuple[Any, ...], UseCounts]:
    """Uses grouped and ordered by fields of `SkillDay`: "day", "agent", "project__name", ..."""
    days = SkillDay.objects.filter(skill_name=skill_name)
    if since:
        days = days.filter(day__gte=since)
    if version is not None:
        days = days.filter(version=version)
    sums = days.values_list(*fields).annotate(Sum("uses"), Sum("successes"), Sum("without_outcome"))
    return {
        tuple(group): UseCounts(uses, successes, without_outcome)
        for *group, uses, successes, without_outcome in sums.order_by(*fields)
    }


def failures_under(
    skill_name: str, *, since: datetime | None = None, version: int | None = None
) -> QuerySet[Event]:
    """Newest first, from every project. Filter by project before showing them to a key."""
    failures = Event.objects.filter(skill_name=skill_name, pattern__isnull=False)
    if since:
        failures = failures.filter(occurred_at__gte=since)
    if version is not None:
        failures = failures.filter(skill_version=version)
    return failures.newest_first()


def patterns_under(
    skill_name: str, *, since: datetime | None = None, version: int | None = None, limit: int = 10
) -> list[tuple[Pattern, int]]:
    """The patterns that occurred in the skill's uses, with how often, most frequent first."""
    failures = failures_under(skill_name, since=since, version=version)
    counted = failures.values_list("pattern").annotate(times=Count("*"))
    top = list(counted.order_by("-times", "pattern")[:limit])
    patterns = Pattern.objects.in_bulk([pattern for pattern, _ in top])
    return [(patterns[pattern], times) for pattern, times in top if pattern in patterns]
