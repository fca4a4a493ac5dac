"""A period's most frequent patterns, found without summing the days of every pattern."""

from functools import cached_property

from learning.models import Pattern
from learning.models.patterns import PatternQuerySet
from learning.stats.trends import ALL_PATTERNS, TOP_PATTERNS, start_of
from learning.views.filters import Scope

MAX_CANDIDATES = 1000
CANDIDATES_PER_PLACE = 4


class Candidates:
    """Of the patterns seen since the period began, those with the most failures of all time.

    None has more failures in a period than it has in all, so most need not be summed.
    """

    def __init__(self, scope: Scope, patterns: PatternQuerySet) -> None:
        self.patterns = patterns.filter(last_seen__gte=start_of(scope.first))
        if scope.project_id:
            self.patterns = self.patterns.filter(project=scope.project_id)

    @cached_property
    def counts(self) -> dict[int, int]:
        return dict(self.patterns.order_by("-count").values_list("pk", "count")[:MAX_CANDIDATES])

    def top(self, period: Scope, limit: int) -> dict[int, int] | None:
        """Failures by pattern id, most first. None if only a full ranking can tell."""
        first_try = limit * CANDIDATES_PER_PLACE
        # No index finds a pattern among the days of branches.
        if period.reads_branch_days or first_try > MAX_CANDIDATES:
            return None
        likely = list(self.counts)[:first_try]
        ranked = period.ranked_patterns(limit, among=likely)
        least = min(ranked.values()) if len(ranked) == limit else 0
        possible = [pk for pk, count in self.counts.items() if count >= least]
        if len(possible) == MAX_CANDIDATES:
            return None
        is_settled = len(possible) <= len(likely)
        return ranked if is_settled else period.ranked_patterns(limit, among=possible)


class Ranking:
    """Ranks all of the period's patterns at most once, however many lists a page draws."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.full: dict[int, int] | None = None

    def top(self, patterns: PatternQuerySet, limit: int) -> list[int]:
        if self.full is None:
            top = Candidates(self.scope, patterns).top(self.scope, limit)
            if top is not None:
                return list(top)
            self.full = self.scope.ranked_patterns(ALL_PATTERNS)
        wanted = set(patterns.values_list("pk", flat=True))
        return [pk for pk in self.full if pk in wanted][:limit]

    def sort(self, ids: list[int]) -> list[int]:
        """Equal counts keep their order."""
        among = ids if len(ids) <= MAX_CANDIDATES else None
        failures = self.scope.ranked_patterns(ALL_PATTERNS, among)
        return sorted(ids, key=lambda pk: -failures.get(pk, 0))


def top_fives(periods: list[Scope]) -> list[dict[int, int]]:
    """The top five patterns of each period. The periods differ only in their days."""
    candidates = Candidates(min(periods, key=lambda period: period.first), Pattern.objects.all())
    tops = [(period, candidates.top(period, TOP_PATTERNS)) for period in periods]
    return [period.ranked_patterns() if top is None else top for period, top in tops]
