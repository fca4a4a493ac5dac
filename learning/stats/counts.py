"""The counts per day, and per skill version."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from learning.models import (
    ALL_AGENTS,
    NO_KEY,
    NO_PATTERN,
    BranchDay,
    DailyCount,
    EditCounter,
    Outcome,
    Pattern,
    PatternDay,
    SkillDay,
    SkillTotal,
)
from learning.reports.parsing import CheckedEvent
from learning.stats.sql import Upsert
from learning.stats.trends import day_of

Key = tuple[Any, ...]


def _adding(model: type[Model], key: str, counters: str) -> Upsert:
    merge = {name: f"kept.{name} + excluded.{name}" for name in counters.split()}
    return Upsert(model, [*key.split(), *merge], key=key.split(), merge=merge)


_SKILL_COUNTERS = "uses successes without_outcome"
_ADD_EVENTS = _adding(DailyCount, "day project_id agent outcome bucket root_cause", "count")
_ADD_FAILURES = _adding(PatternDay, "agent day project_id pattern_id", "count")
_ADD_TO_BRANCHES = _adding(
    BranchDay, "day project_id agent repository branch key_id outcome pattern_id", "count"
)
_ADD_USES = _adding(SkillDay, "skill_name version day project_id agent", _SKILL_COUNTERS)
_ADD_TOTALS = _adding(SkillTotal, "skill_name version", _SKILL_COUNTERS)


class Counts:
    def __init__(self) -> None:
        self.events: defaultdict[Key, int] = defaultdict(int)
        self.failures: defaultdict[Key, int] = defaultdict(int)
        self.branches: defaultdict[Key, int] = defaultdict(int)
        self.uses: defaultdict[Key, list[int]] = defaultdict(lambda: [0, 0, 0])

    def add(self, events: Iterable[CheckedEvent], sign: int = 1) -> None:
        for event in events:
            day, project, agent = (
                day_of(event.occurred_at).isoformat(),
                event.project_id,
                event.agent,
            )
            self.events[day, project, agent, event.outcome, event.bucket, event.cause] += sign
            if event.pattern_id is not None:
                self.failures[agent, day, project, event.pattern_id] += sign
                self.failures[ALL_AGENTS, day, project, event.pattern_id] += sign
            if event.repository or event.branch or event.key_id:
                kind = (event.key_id or NO_KEY, event.outcome, event.pattern_id or NO_PATTERN)
                self.branches[day, project, agent, event.repository, event.branch, *kind] += sign
            if event.skill_name:
                counters = self.uses[event.skill_name, event.skill_version, day, project, agent]
                counters[2 if event.outcome == "UNKNOWN" else 0] += sign
                if event.outcome == "SUCCESS":
                    counters[1] += sign

    def save(self, cursor: CursorWrapper) -> None:
        self.save_days(cursor)
        totals: dict[Key, list[int]] = {}
        for (skill_name, version, *_), (uses, successes, without_outcome) in self.uses.items():
            total = totals.setdefault((skill_name, version), [0, 0, 0])
            total[0] += uses
            total[1] += successes
            total[2] += without_outcome
        _ADD_TOTALS.run(cursor, [(*key, *totals[key]) for key in sorted(totals)])

    def save_days(self, cursor: CursorWrapper) -> None:
        for upsert, counts in (
            (_ADD_EVENTS, self.events),
            (_ADD_FAILURES, self.failures),
            (_ADD_TO_BRANCHES, self.branches),
        ):
            upsert.run(cursor, [(*key, counts[key]) for key in sorted(counts)])
        _ADD_USES.run(cursor, [(*key, *self.uses[key]) for key in sorted(self.uses)])

    def drop_emptied_rows(self) -> None:
        """After subtracting: a row of zeros would still name its agent or its day."""
        days = {day for day, *_ in self.events}
        DailyCount.objects.filter(day__in=days, count=0).delete()
        if self.branches:
            BranchDay.objects.filter(day__in=days, count=0).delete()
        PatternDay.objects.filter(pattern__in={pk for *_, pk in self.failures}, count=0).delete()
        skills = {skill_name for skill_name, *_ in self.uses}
        for rows in (SkillDay.objects.filter(day__in=days), SkillTotal.objects.all()):
            rows.filter(skill_name__in=skills, uses=0, without_outcome=0).delete()


def move_failures(cursor: CursorWrapper, pattern: Pattern, *, bucket: str, root_cause: str) -> None:
    """Move the pattern's daily counts from its present bucket and cause to these."""
    EditCounter.increment()
    counts = Counts()
    days = pattern.days.exclude(agent=ALL_AGENTS).values_list("day", "agent", "count")
    for day, agent, count in days:
        failures = (day.isoformat(), pattern.project_id, agent, Outcome.FAILURE.value)
        counts.events[*failures, pattern.bucket, pattern.root_cause] -= count
        counts.events[*failures, bucket, root_cause] += count
    counts.save(cursor)
    counts.drop_emptied_rows()
