"""Leaving out patterns by their all-time counts never changes a ranking."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from learning.models import Event, Pattern
from learning.stats.trends import first_of_last, today
from learning.views import ranking
from learning.views.filters import Scope
from tests.support.events import ago, failure, record

NAMES = [first + second for first in "xyz" for second in "abcdefghij"]


@pytest.fixture
def history(project):
    """The patterns that lead over all time have faded, and many others are tied."""
    rng = random.Random(1)
    counts = [(name, 20, 12) for name in NAMES[:9]] + [(name, 0, 1) for name in NAMES[:9]]
    counts += [(name, rng.randrange(4), rng.randrange(1, 4)) for name in NAMES[9:] * 2]
    record(
        project,
        *(
            failure(f"Lost {name}", ts_end=ago(days=age), agent=rng.choice(["/a", "/b"]))
            for name, age, times in counts
            for _ in range(times)
        ),
    )


def counted_from_events(scope):
    events = Event.objects.filter(occurred_at__date__range=(scope.first, scope.last))
    counts = Counter(events.filter(agent__startswith=scope.agent).values_list("pattern", flat=True))
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


@pytest.mark.parametrize("candidates", [4, 21, 1000])
def test_a_ranking_is_that_of_the_events(history, monkeypatch, candidates):
    monkeypatch.setattr(ranking, "MAX_CANDIDATES", candidates)
    patterns = Pattern.objects.exclude(title="Lost xa")
    listed = set(patterns.values_list("pk", flat=True))

    for days, agent in [(1, ""), (3, ""), (30, ""), (3, "/a")]:
        scope = Scope(first_of_last(days), today(), agent=agent)
        ids = [pk for pk, _count in counted_from_events(scope) if pk in listed]
        for limit in (1, 2, 5, 40):
            assert ranking.Ranking(scope).top(patterns, limit) == ids[:limit]
        assert ranking.Ranking(scope).sort(sorted(ids)) == ids

        before = scope.first - timedelta(days=1)
        periods = [scope, Scope(first_of_last(60), before, agent=agent), *scope.spans(3)]
        tops = [list(top.items()) for top in ranking.top_fives(periods)]
        assert tops == [counted_from_events(period)[:5] for period in periods]


def test_a_pattern_that_failed_once_ties_with_the_leaders_of_all_time(project):
    record(project, *(failure(f"Lost {name}") for name in NAMES))
    first, *others = Pattern.objects.order_by("pk")
    record(project, *(failure(each.title, ts_end=ago(days=20)) for each in others))

    assert ranking.Ranking(Scope(today(), today())).top(Pattern.objects.all(), 1) == [first.pk]
