"""What repeated mistakes have cost, for Home and for `kilearn learn`."""

from dataclasses import dataclass

from django.db.models import Count, Sum
from django.utils.translation import gettext as _

from learning.memory.models import LessonQuerySet, Sighting, Status


@dataclass(frozen=True)
class TotalCost:
    lessons: int
    sessions: int
    calls: int
    seconds: float
    tokens: int


def total_cost(lessons: LessonQuerySet) -> TotalCost:
    """A rejected lesson is no mistake, so it costs nothing."""
    real = lessons.exclude(status=Status.REJECTED)
    sessions = Sighting.objects.filter(lesson__in=real).values("lesson__project", "session")
    sums = real.aggregate(
        lessons=Count("pk"),
        calls=Sum("wasted_calls", default=0),
        seconds=Sum("wasted_seconds", default=0),
        tokens=Sum("wasted_tokens", default=0),
    )
    return TotalCost(sessions=sessions.distinct().count() if sums["lessons"] else 0, **sums)


def short_duration(seconds: float) -> str:
    if seconds < 90:
        return _("%(count)s s") % {"count": round(seconds)}
    if seconds < 100 * 60:
        return _("%(count)s min") % {"count": round(seconds / 60)}
    return _("%(count)s h") % {"count": f"{seconds / 3600:,.1f}"}


def short_count(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:,.1f}M"
