"""Find and rank entries. A recall by an agent also keeps what it returns from expiring."""

from collections.abc import Sequence
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, FloatField, Func, Q
from django.db.models.functions import Exp, Greatest, Least, Length, Ln
from django.utils import timezone

from kilearn_core.auth.actors import KeyActor
from kilearn_core.db.sql import fetch_all
from kilearn_core.search import fold, needle_of, rarity, terms
from learning.memory.models import LIFETIME, EntryQuerySet, Lesson, MemoryEntry, MemorySource

MAX_RANKED = 5000
MAX_QUERY_TERMS = 40
MIN_SHARE_OF_BEST = 0.4
FRESH_FOR = timedelta(days=30)
RENEW_AFTER = timedelta(days=1)


class _Found(NamedTuple):
    pk: int
    text: str
    search_text: str


def recallable_entries(key: KeyActor, repository: str) -> EntryQuerySet:
    """What the key may read, less the lessons of other repositories."""
    lessons = Lesson.objects.approved().filter(project=key.project_id).for_repository(repository)
    holds_here = ~Q(source=MemorySource.LESSON) | Q(pk__in=lessons.values("pk"))
    return MemoryEntry.objects.current().visible_to(key).filter(holds_here)


def measure_matches(entries: EntryQuerySet, query: str) -> list[tuple[int, int]]:
    """The id and the text's length of each match, best first. A blank query matches all.

    It builds no models: thousands of them would be most of the time that a recall takes.
    """
    if not query.strip():
        lengths = _by_priority(entries).values_list("pk", Length("text"))
        return fetch_all(*lengths.query.sql_with_params())
    needles = list(dict.fromkeys(map(needle_of, terms(query)[:MAX_QUERY_TERMS])))
    has_a_word = reduce(or_, (Q(search_text__contains=needle) for needle in needles), Q(pk=None))
    found = _by_priority(entries.filter(has_a_word)).values_list(*_Found._fields)
    ranked = _rank([_Found(*row) for row in found], needles, phrase=query)
    return [(entry.pk, len(entry.text)) for entry in ranked]


def load_entries(entries: EntryQuerySet, ids: Sequence[int]) -> list[MemoryEntry]:
    """In the order of `ids`, less those that have been deleted since."""
    found = entries.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def mark_recalled(entries: Sequence[MemoryEntry], *, by_search: bool) -> None:
    """Only a search raises an entry's priority, or the entries served first would stay first."""
    if not by_search:  # So that a session's start seldom waits for its turn to write.
        renewed_by = timezone.now() + LIFETIME - RENEW_AFTER
        entries = [entry for entry in entries if entry.expires_at < renewed_by]
    if not entries:
        return
    with transaction.atomic():
        # Locked in one order, so that two recalls cannot deadlock on PostgreSQL.
        recalled = MemoryEntry.objects.filter(pk__in=[entry.pk for entry in entries])
        locked = list(recalled.select_for_update().order_by("pk").values_list("pk", flat=True))
        MemoryEntry.objects.filter(pk__in=locked).update(
            expires_at=timezone.now() + LIFETIME, recall_count=F("recall_count") + int(by_search)
        )


def _rank(entries: list[_Found], needles: list[str], *, phrase: str) -> list[_Found]:
    """A rare word weighs more than a common one. Equal matches keep their order."""
    scores = [0.0] * len(entries)
    for needle in needles:
        matching = [at for at, entry in enumerate(entries) if needle in entry.search_text]
        for at in matching:
            scores[at] += rarity(matches=len(matching), total=len(entries))
    least = max(scores, default=0) * MIN_SHARE_OF_BEST
    phrase = fold(phrase).strip()
    matches = [
        (score, phrase in fold(entry.text), entry)
        for score, entry in zip(scores, entries, strict=True)
        if score and score >= least
    ]
    return [entry for *_, entry in sorted(matches, key=lambda match: match[:2], reverse=True)]


def _by_priority(entries: EntryQuerySet) -> EntryQuerySet:
    """Pinned entries first, then lessons by cost, then entries that are often found or new."""
    age = (timezone.now().timestamp() - _UnixTime("created_at")) / FRESH_FOR.total_seconds()
    freshness = Exp(0.0 - Least(Greatest(age, 0.0), 100.0))  # PostgreSQL refuses to underflow.
    priority = Ln(F("recall_count") + 1.0) + 2.0 * freshness
    cost = F("lesson__cost").desc(nulls_last=True)
    return entries.order_by("-pinned", cost, priority.desc(), "-pk")[:MAX_RANKED]


class _UnixTime(Func):
    template = "EXTRACT(EPOCH FROM %(expressions)s)::float"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "((julianday(%(expressions)s) - 2440587.5) * 86400)"
        return self.as_sql(compiler, connection, template=template, **extra)
