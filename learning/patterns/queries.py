"""Questions about patterns: recent counts, look-up by error text, and fixes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import NamedTuple, Self

from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from kilearn.redaction import redact
from kilearn_core.db.sql import fetch_all, placeholders
from kilearn_core.text import storable
from learning.advice.relay import hash_fix, relay_fixes
from learning.classification import message_fingerprint
from learning.models import (
    ALL_AGENTS,
    BannedFix,
    Event,
    Pattern,
    PatternDay,
    ReviewedFix,
)
from learning.reports.cleaning import cut_text
from learning.stats.trends import day_of, start_of

COUNTED_PERIOD = timedelta(days=30)


def with_count_30d(patterns: QuerySet[Pattern]) -> QuerySet[Pattern]:
    """Add `count_30d`, exact to the second: whole days from their counts, the rest from events."""
    since = timezone.now() - COUNTED_PERIOD
    first_whole_day = day_of(since) + timedelta(days=1)
    days = PatternDay.objects.filter(agent=ALL_AGENTS, day__gte=first_whole_day)
    events = Event.objects.filter(occurred_at__gte=since, occurred_at__lt=start_of(first_whole_day))
    of_pattern = {"pattern": OuterRef("pk")}
    in_days = days.filter(**of_pattern).values("pattern").annotate(n=Sum("count")).values("n")
    before = events.filter(**of_pattern).values("pattern").annotate(n=Count("*")).values("n")
    return patterns.annotate(
        count_30d=Coalesce(Subquery(in_days), 0) + Coalesce(Subquery(before), 0)
    )


def most_frequent(patterns: QuerySet[Pattern], needed: int) -> QuerySet[Pattern]:
    """By `count_30d`. Those that cannot be among the first `needed` may be left out."""
    # Counting is the slow part, and none has more failures in 30 days than it has in all.
    recent = patterns.filter(last_seen__gte=timezone.now() - COUNTED_PERIOD)
    likely = Pattern.objects.filter(pk__in=recent.order_by("-count").values("pk")[:needed])
    counts = with_count_30d(likely).values_list(F("count_30d"), flat=True)
    if len(counts) == needed and (least := min(counts)):
        patterns = recent.filter(count__gte=least)
    return by_frequency(patterns)


def by_frequency(patterns: QuerySet[Pattern]) -> QuerySet[Pattern]:
    return with_count_30d(patterns).order_by(F("count_30d").desc(), "-count", "pk")


def patterns_of_error(project_id: int, error: str) -> QuerySet[Pattern]:
    """One text has several patterns only if agents gave it different causes."""
    as_stored = cut_text(redact(storable(error)))
    return Pattern.objects.filter(
        project_id=project_id, message_fingerprint=message_fingerprint(as_stored)
    )


def agents_hit(pattern_ids: Collection[int]) -> dict[int, list[str]]:
    days = PatternDay.objects.filter(pattern__in=pattern_ids, agent__gt=ALL_AGENTS)
    agents: dict[int, list[str]] = defaultdict(list)
    for pattern, agent in sorted(days.values_list("pattern", "agent").distinct()):
        agents[pattern].append(agent)
    return agents


MAX_FIXES = 10

# The uses that answered their own task's failure, then the precautions.
_FOLLOWED = """
    SELECT answers.pattern_id, fix.text, answers.uses FROM (
        SELECT pattern_id, fix_id, COUNT(*) AS uses FROM learning_fixuse
        WHERE pattern_id IN ({ids}) GROUP BY pattern_id, fix_id
    ) answers JOIN learning_fix fix ON fix.id = answers.fix_id
    UNION ALL
    SELECT pattern_id, text, worked - (
        SELECT COUNT(*) FROM learning_fixuse WHERE fix_id = fix.id AND pattern_id IS NOT NULL
    ) FROM learning_fix fix WHERE pattern_id IN ({ids})
"""
_NAMED = """
    SELECT hit.pattern_id, fix.text, SUM(fix.worked) FROM (
        SELECT DISTINCT pattern_id, signature_id FROM learning_tally WHERE pattern_id IN ({ids})
    ) hit JOIN learning_fix fix ON fix.signature_id = hit.signature_id
    WHERE NOT EXISTS (
        SELECT 1 FROM learning_pattern WHERE id = fix.pattern_id AND is_muted
    ) AND NOT EXISTS (
        SELECT 1 FROM learning_fixuse used
        JOIN learning_pattern pattern ON pattern.id = used.pattern_id
        WHERE used.fix_id = fix.id AND used.pattern_id IS NOT NULL AND pattern.is_muted
    )
    GROUP BY hit.pattern_id, fix.text
"""


class PatternFix(NamedTuple):
    """If it `followed` the pattern, `worked` counts only the uses that did."""

    fix: str
    worked: int
    followed: bool
    reviewed: bool = False

    @property
    def fix_hash(self) -> int:
        return hash_fix(self.fix)


class FixDecisions:
    """What reviewers decided about these patterns' fixes. A muted pattern passes on none."""

    @classmethod
    def load(cls, pattern_ids: Collection[int], *, with_muted: bool = False) -> Self:
        patterns = Pattern.objects.filter(pk__in=pattern_ids)
        patterns = patterns if with_muted else patterns.filter(is_muted=False)
        return cls(dict(patterns.values_list("pk", "project")))

    def __init__(self, project_of: dict[int, int]) -> None:
        self.project_of = project_of
        projects = set(self.project_of.values())
        self.reviewed: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        self.replaced: defaultdict[int, set[int]] = defaultdict(set)
        self.banned: defaultdict[int, set[int]] = defaultdict(set)
        reviewed = ReviewedFix.objects.filter(pattern__project__in=projects)
        for project, pk, fix_hash, text in reviewed.values_list(
            "pattern__project", "pattern", "fix_hash", "text"
        ):
            self.reviewed[pk].append((fix_hash, text))
            if fix_hash != hash_fix(text):
                self.replaced[project].add(fix_hash)
        for ban in BannedFix.objects.filter(project__in=projects):
            self.banned[ban.project_id].add(ban.fix_hash)

    def followed(self, pk: int, counted: Counter[str]) -> Iterator[PatternFix]:
        banned = self.banned[self.project_of[pk]]
        for fix, worked, reviewed in relay_fixes(_best_first(counted), self.reviewed[pk], banned):
            yield PatternFix(fix, worked, followed=True, reviewed=reviewed)

    def others(self, pk: int, ranked: dict[str, int]) -> Iterator[PatternFix]:
        """Fixes that answered another error, if any. An edit made there withholds them here too."""
        if (project := self.project_of.get(pk)) is not None:
            own = (fix_hash for fix_hash, _ in self.reviewed[pk])
            withheld = {*self.banned[project], *self.replaced[project], *own}
            for fix, worked, _ in relay_fixes(ranked, (), withheld):
                yield PatternFix(fix, worked, followed=False)


def fixes_that_followed(pattern_ids: Collection[int]) -> dict[int, list[PatternFix]]:
    """The best of those that answer the pattern itself."""
    decisions = FixDecisions.load(pattern_ids)
    counted = _count(_FOLLOWED, decisions.project_of)
    return {pk: [] for pk in pattern_ids} | {
        pk: list(islice(decisions.followed(pk, counted[pk]), MAX_FIXES))
        for pk in decisions.project_of
    }


def fixes_for(
    pattern_ids: Collection[int], limit: int = MAX_FIXES, *, with_muted: bool = False
) -> dict[int, list[PatternFix]]:
    """Reviewers' fixes, those that followed the pattern, then the rest, each most often first."""
    fixes = _best_fixes(FixDecisions.load(pattern_ids, with_muted=with_muted), limit)
    return {pk: fixes.get(pk, []) for pk in pattern_ids}


def fixes_and_bans(pattern: Pattern, limit: int) -> tuple[list[PatternFix], list[PatternFix]]:
    """For a reviewer: the pattern's best fixes, even if it is muted, and its banned fixes."""
    decisions = FixDecisions({pattern.pk: pattern.project_id})
    bans = decisions.banned[pattern.project_id]
    reported = reported_fixes(pattern) if bans else {}
    banned = [PatternFix(reported[ban], 0, followed=False) for ban in bans if ban in reported]
    return _best_fixes(decisions, limit)[pattern.pk], sorted(banned)


def _best_fixes(decisions: FixDecisions, limit: int) -> dict[int, list[PatternFix]]:
    own = _count(_FOLLOWED, decisions.project_of)
    fixes = {
        pk: list(islice(decisions.followed(pk, own[pk]), limit)) for pk in decisions.project_of
    }
    # A pattern can span thousands of signatures, so they are read only where room is left.
    for pk, named in _count(_NAMED, [pk for pk in fixes if len(fixes[pk]) < limit]).items():
        rest = Counter({fix: worked for fix, worked in named.items() if fix not in own[pk]})
        fixes[pk] += islice(decisions.others(pk, _best_first(rest)), limit - len(fixes[pk]))
    return fixes


def reported_fixes(pattern: Pattern) -> dict[int, str]:
    """By hash, all that agents or an imported system named for it. For people's eyes only."""
    sources: list[Iterable[str]] = [
        *(_count(sql, [pattern.pk])[pattern.pk] for sql in (_FOLLOWED, _NAMED)),
        *pattern.imported_counters.values_list("suggested_fixes", flat=True),
    ]
    return {hash_fix(fix): fix for source in sources for fix in source}


def _count(sql: str, pattern_ids: Collection[int]) -> defaultdict[int, Counter[str]]:
    counted: defaultdict[int, Counter[str]] = defaultdict(Counter)
    if pattern_ids:
        params = list(pattern_ids) * sql.count("{ids}")
        for pk, fix, worked in fetch_all(sql.format(ids=placeholders(len(pattern_ids))), params):
            if worked:
                counted[pk][fix] += int(worked)
    return counted


def _best_first(fixes: Counter[str]) -> dict[str, int]:
    return dict(sorted(fixes.items(), key=lambda pair: (-pair[1], pair[0])))
