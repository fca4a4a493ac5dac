"""Which live versions are failing badly enough for kilearn to propose a repair."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import accumulate

from django.db.models import Count, Exists, F, OuterRef, Q, Sum
from django.utils import timezone

from kilearn_core.auth.actors import ActorKind
from kilearn_core.auth.projects import projects_hidden_from
from learning.models import Event, Pattern, PatternStatus, SkillDay, SkillTotal
from learning.stats.rates import UseCounts
from learning.stats.trends import first_of_last
from skills.models import Action, Origin, Proposal, Skill, SkillQuerySet
from skills.policy import Health, health_of
from skills.vocabulary import OPEN_STAGES

WINDOW = timedelta(days=30)
RECURRING_FAILURES = 5
# A busy skill meets even a rare error five times a month, so the share must be high too.
RECURRING_SHARE = 0.02
ENOUGH_USES = 10
LATEST_USES = 20
PATTERNS_AS_EVIDENCE = 5


@dataclass(frozen=True)
class FailingSkill:
    skill: Skill
    usage: UseCounts
    days: list[UseCounts]  # Those of the window, newest first.
    # Most frequent first, each with its count. All are of the project that gets the request.
    patterns: list[tuple[Pattern, int]]

    @property
    def has_low_rate(self) -> bool:
        return self.usage.uses >= ENOUGH_USES and health_of(self.usage) != Health.HEALTHY

    @property
    def recent_drop(self) -> UseCounts | None:
        """The uses of the latest days, if they went badly. A long good record would hide them."""
        latest = next((uses for uses in accumulate(self.days) if uses.uses >= LATEST_USES), None)
        return latest if latest and health_of(latest) != Health.HEALTHY else None

    @property
    def recurring(self) -> list[tuple[Pattern, int]]:
        enough = max(RECURRING_FAILURES, RECURRING_SHARE * sum(day.uses for day in self.days))
        return [(pattern, times) for pattern, times in self.patterns if times >= enough]

    @property
    def is_serious(self) -> bool:
        return bool(self.has_low_rate or self.recent_drop or self.recurring)


def find_failing_skills() -> list[FailingSkill]:
    """Worst success rate first. It runs all day, so it takes the same few queries at any size."""
    totals = SkillTotal.objects.filter(uses__gte=F("successes") + RECURRING_FAILURES)
    usage = {(row.skill_name, row.version): UseCounts(row.uses, row.successes) for row in totals}
    if not usage:
        return []
    lives = _unattended_skills().values_list("name", "live__number")
    failing = {name: number for name, number in lives if number and (name, number) in usage}
    days, occurrences = _uses_by_day(failing), _count_failures(failing)
    patterns = Pattern.objects.in_bulk({pk for counts in occurrences.values() for pk in counts})
    hidden_from = cache(projects_hidden_from)
    failing_skills = [
        FailingSkill(
            skill,
            usage[name, failing[name]],
            days[name],
            _worth_fixing(occurrences[name], patterns, hidden_from(skill.owner_id)),
        )
        for skill in Skill.objects.filter(name__in=failing).select_related("live")
        if skill.live.number == failing[name := skill.name]  # Unless it has just moved.
    ]
    serious = (each for each in failing_skills if each.is_serious)
    return sorted(serious, key=lambda each: (each.recent_drop or each.usage).rate or 0)


def _unattended_skills() -> SkillQuerySet:
    """kilearn asks once for each version, and not while someone else's answer is on its way."""
    own = Q(origin=Origin.REPAIR, author_kind=ActorKind.SYSTEM)
    improvements = Proposal.objects.filter(
        own | Q(stage__in=OPEN_STAGES), action=Action.IMPROVE, base=OuterRef("live")
    )
    return Skill.objects.offered().filter(~Exists(improvements), canary=None)


def _uses_by_day(versions: dict[str, int]) -> dict[str, list[UseCounts]]:
    recent = SkillDay.objects.filter(skill_name__in=versions, day__gte=first_of_last(WINDOW.days))
    sums = recent.values_list("skill_name", "version", "day").annotate(
        Sum("uses"), Sum("successes")
    )
    days = defaultdict(list)
    for name, version, _day, uses, successes in sums.order_by("-day"):
        if version == versions[name]:
            days[name].append(UseCounts(uses, successes))
    return days


def _count_failures(versions: dict[str, int]) -> dict[str, Counter[int]]:
    failures = Event.objects.filter(
        skill_name__in=versions, occurred_at__gte=timezone.now() - WINDOW, pattern__isnull=False
    )
    counted = failures.values_list("skill_name", "skill_version", "pattern").annotate(Count("pk"))
    occurrences: dict[str, Counter[int]] = defaultdict(Counter)
    for name, version, pattern_id, times in counted:
        if version == versions[name]:
            occurrences[name][pattern_id] = times
    return occurrences


def _worth_fixing(
    occurrences: Counter[int], patterns: dict[int, Pattern], hidden: set[int]
) -> list[tuple[Pattern, int]]:
    """A repair quotes failures to the owner's people, so it takes none of `hidden` projects."""
    active = [
        (patterns[pk], times)
        for pk, times in occurrences.most_common()
        if pk in patterns and patterns[pk].status in (PatternStatus.OPEN, PatternStatus.REGRESSED)
    ]
    active = [pair for pair in active if pair[0].project_id not in hidden]
    of_one_project = [pair for pair in active if pair[0].project_id == active[0][0].project_id]
    return of_one_project[:PATTERNS_AS_EVIDENCE]
