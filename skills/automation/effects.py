"""Did it work? A targeted pattern's rate before and after the release that aimed at it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Min, Q, QuerySet, Sum
from django.utils import timezone

from learning.models import Pattern, SkillDay
from learning.stats.trends import day_of, start_of
from skills.models import Action, Evidence, EvidenceKind, Release, Skill

WINDOW = timedelta(days=30)
DAY = timedelta(days=1)
# With this many failures expected, seeing none by chance happens one time in twenty.
MIN_EXPECTED_FAILURES = 3
MAX_EFFECTS = 10


@dataclass(frozen=True)
class Rate:
    failures: int
    exposure: float  # Uses, or days.

    @property
    def value(self) -> float | None:
        return self.failures / self.exposure if self.exposure else None


@dataclass(frozen=True)
class LivePeriod:
    """While a release's text was live. Later failures do not count against the release."""

    versions: set[int | None]
    ended_at: datetime | None
    is_removed: bool


@dataclass(frozen=True)
class ReleaseEffect:
    release: Release
    pattern: Pattern
    before: Rate
    after: Rate
    is_per_use: bool
    live_period: LivePeriod

    @property
    def expected_failures(self) -> float:
        """The failures that the old rate predicts since the release."""
        return (self.before.value or 0) * self.after.exposure

    @property
    def is_under_a_day(self) -> bool:
        """A quiet night or one burst says nothing of a day's rate."""
        return not self.is_per_use and self.after.exposure < 1

    @property
    def is_too_early(self) -> bool:
        is_few = max(self.expected_failures, self.after.failures) < MIN_EXPECTED_FAILURES
        return is_few or self.is_under_a_day

    @property
    def has_fallen(self) -> bool:
        """By half or more."""
        if self.live_period.is_removed or self.is_too_early:
            return False
        return self.after.failures <= self.expected_failures / 2


def effects_of_skill(skill: Skill) -> list[ReleaseEffect]:
    return _measure(Release.objects.filter(skill=skill), MAX_EFFECTS)


def follow_pattern(old_id: int, new: Pattern) -> None:
    """New rules regrouped a pattern's failures, so the proposals that aimed at it aim at `new`."""
    aimed = Evidence.objects.filter(kind=EvidenceKind.PATTERN)
    already = aimed.filter(reference=str(new.pk)).values("proposal")
    aimed.filter(reference=str(old_id)).exclude(proposal__in=already).update(
        reference=str(new.pk), url=new.get_absolute_url()
    )


def effects_on_pattern(pattern: Pattern) -> list[ReleaseEffect]:
    return _measure(Release.objects.all(), MAX_EFFECTS, Q(reference=str(pattern.pk)))


def recent_effects(*, limit: int = MAX_EFFECTS) -> list[ReleaseEffect]:
    """Those of the last 30 days' releases, newest first, whether or not they worked."""
    return _measure(Release.objects.filter(created_at__gte=timezone.now() - WINDOW), limit)


def _measure(releases: QuerySet[Release], limit: int, *only: Q) -> list[ReleaseEffect]:
    targets = Evidence.objects.filter(
        *only, kind=EvidenceKind.PATTERN, proposal__releases__in=releases
    ).order_by("-proposal__releases", "pk")
    pairs = list(targets.values_list("proposal__releases", "reference")[:limit])
    released = releases.select_related("skill", "version").in_bulk([pk for pk, _pattern in pairs])
    patterns = Pattern.objects.in_bulk([int(reference) for _pk, reference in pairs])
    periods = {pk: _live_period(release) for pk, release in released.items()}
    return [
        _per_use(released[pk], pattern, periods[pk]) or _per_day(released[pk], pattern, periods[pk])
        for pk, reference in pairs
        if (pattern := patterns.get(int(reference)))
    ]


def _live_period(release: Release) -> LivePeriod:
    versions, descendants = {release.version.number}, {release.version.number}
    ended_at, is_kept = None, True
    later = release.skill.releases.filter(pk__gt=release.pk).order_by("pk")
    for action, number, folder, at in later.values_list(
        "action", "version__number", "version__folder", "created_at"
    ):
        if action == Action.ROLLBACK:
            is_kept = number in descendants
        elif is_kept:
            descendants.add(number)
        # A version that changes only the tests serves the same text.
        if folder == release.version.folder_id:
            versions.add(number)
        else:
            ended_at = ended_at or at
    return LivePeriod(versions, ended_at, is_removed=not is_kept or bool(release.skill.deleted_at))


def _per_use(release: Release, pattern: Pattern, live_period: LivePeriod) -> ReleaseEffect | None:
    """By version, not by time, so that a canary's uses and slow pulls land on the right side."""
    name, number = release.skill.name, release.version.number
    day = day_of(release.created_at)
    first, last = day - WINDOW, day + WINDOW
    failures = pattern.events.filter(
        skill_name=name, occurred_at__gte=start_of(first), occurred_at__lt=start_of(last)
    )
    days = SkillDay.objects.filter(
        skill_name=name, project=pattern.project_id, day__gte=first, day__lt=last
    )

    def rate(lookup: str, value: object) -> Rate:
        uses = days.filter(**{f"version__{lookup}": value}).aggregate(n=Sum("uses", default=0))
        return Rate(failures.filter(**{f"skill_version__{lookup}": value}).count(), uses["n"])

    before = rate("lt", number)
    if not before.failures:
        return None
    return ReleaseEffect(
        release, pattern, before, rate("in", live_period.versions), True, live_period
    )


def _per_day(release: Release, pattern: Pattern, live_period: LivePeriod) -> ReleaseEffect:
    """For failures that name no skill, such as single tool calls."""
    at = release.created_at

    def rate(start: datetime, end: datetime) -> Rate:
        failures = pattern.events.filter(occurred_at__gte=start, occurred_at__lt=end)
        return Rate(failures.count(), (end - start) / DAY)

    before = rate(min(max(at - WINDOW, pattern.first_seen), at - DAY), at)
    # These failures name no skill, so a later fix in any skill could be what ended them.
    next_fix = Release.objects.filter(
        pk__gt=release.pk,
        proposal__evidence__kind=EvidenceKind.PATTERN,
        proposal__evidence__reference=str(pattern.pk),
    ).aggregate(at=Min("created_at"))["at"]
    live_period = replace(
        live_period, ended_at=min(filter(None, [live_period.ended_at, next_fix]), default=None)
    )
    after = rate(at, min(at + WINDOW, live_period.ended_at or timezone.now()))
    return ReleaseEffect(release, pattern, before, after, False, live_period)
