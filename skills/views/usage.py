"""A skill's recent uses and its success chart, for the pages."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Sum
from django.utils.translation import gettext as _

from kilearn_core.web.charts import Chart, ChartMarker, Series
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import skill_days_since, uses_by
from learning.stats.trends import day_of, first_of_last, start_of
from skills.models import Action, Skill

RECENT_DAYS = 30
WEEK_DAYS = 7
NAMES_LISTED = 5
# For the versions beside the live one, newest first. Older ones are left off the chart.
OTHER_COLOURS = ("timeout", "network", "no_ack", "config", "unknown")


@dataclass(frozen=True)
class Reach:
    """Who used a skill lately, whatever the outcome."""

    agents: Counter[str]
    projects: Counter[str]
    live_this_week: UseCounts

    @property
    def uses(self) -> int:
        return self.agents.total()

    @property
    def top_agents(self) -> list[tuple[str, int]]:
        return self.agents.most_common(NAMES_LISTED)

    @property
    def top_projects(self) -> list[tuple[str, int]]:
        return self.projects.most_common(NAMES_LISTED)


def recent_reach(skill: Skill) -> Reach:
    week = uses_this_week(skill.name).get((skill.name, skill.live.number), UseCounts())
    reach = Reach(Counter(), Counter(), week)
    recent = uses_by(skill.name, "agent", "project__name", since=first_of_last(RECENT_DAYS))
    for (agent, project), uses in recent.items():
        reach.agents[agent] += uses.total
        reach.projects[project] += uses.total
    return reach


def uses_this_week(name: str | None = None) -> dict[tuple[str, int | None], UseCounts]:
    """By name and version. A long good record would hide that a skill has begun to fail."""
    days = skill_days_since(first_of_last(WEEK_DAYS))
    if name is not None:
        days = days.filter(skill_name=name)
    sums = days.values_list("skill_name", "version").annotate(Sum("uses"), Sum("successes"))
    return {(skill, number): UseCounts(*counts) for skill, number, *counts in sums}


def success_chart(skill: Skill, *, days: int) -> Chart | None:
    """A line for each version, and a mark for each release. None if no use had a known outcome."""
    first = first_of_last(days)
    periods = [first + timedelta(days=offset) for offset in range(days)]
    daily = uses_by(skill.name, "version", "day", since=first)
    used = sorted({number for (number, _day), uses in daily.items() if uses.uses}, reverse=True)
    if not used:
        return None
    others = [number for number in used if number != skill.live.number]
    colours = {skill.live.number: "accent", **dict(zip(others, OTHER_COLOURS, strict=False))}
    series = [
        Series(
            f"v{number}" if number else _("Unmanaged copies"),
            [daily.get((number, day), UseCounts()).rate for day in periods],
            colour=colours[number],
            style="line",
        )
        for number in reversed(used)
        if number in colours
    ]
    releases = skill.releases.filter(created_at__gte=start_of(first)).order_by("pk")
    marks = [
        ChartMarker(day_of(at), _name_release(action, number))
        for at, action, number in releases.values_list("created_at", "action", "version__number")
    ]
    return Chart(_("Success rate by day and version"), periods, series, "ratio", marks)


def _name_release(action: str, number: int | None) -> str:
    label = _("Back to v%(number)s") if action == Action.ROLLBACK else _("v%(number)s live")
    return label % {"number": number}
