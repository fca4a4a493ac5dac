"""Computes statistics afresh from the stored events, and moves counts when events change.

The events are added up with no lock held. Reports then pause just long enough to add those that
came meanwhile and to swap the rows, so a reader sees the old figures or the new, never a part.

Tallies and patterns cannot be subtracted from, so the caller has those recounted afterwards.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from datetime import date, timedelta
from typing import Protocol, TypeVar

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Coalesce

from kilearn_core.db.batching import chunks
from kilearn_core.models import AuditEntry
from learning.models import (
    DailyCount,
    Event,
    Fix,
    ImportedCounter,
    Pattern,
    PatternDay,
    Signature,
    SkillDay,
    SkillTotal,
    Tally,
    TallyKind,
)
from learning.reports.parsing import COLUMNS, Entry, Fact
from learning.stats.counts import Counts
from learning.stats.fixes import Fixes
from learning.stats.patterns import Patterns, join_patterns
from learning.stats.sql import write_rows
from learning.stats.tallies import Tallies, claim_signatures
from learning.stats.trends import start_of

FACTS_PER_READ = 2000
# What changes events that were already added up, and so makes a recount start again.
EDITS = (
    "event.corrected",
    "event.deleted",
    "event.redated",
    "pattern.assigned",
    "pattern.unassigned",
)


class Summary(Protocol):
    def add(self, facts: Sequence[Fact], /) -> None: ...


AnySummary = TypeVar("AnySummary", bound=Summary)


@contextmanager
def reports_paused() -> Iterator[CursorWrapper]:
    """A transaction that no report overlaps. On SQLite, that is any transaction."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("LOCK TABLE learning_event IN SHARE ROW EXCLUSIVE MODE")
        yield cursor


def stored_facts(events: QuerySet[Event]) -> Iterator[Fact]:
    own_columns = [field.name for field in fields(Fact)][:-3]
    verdict = [Coalesce(f"pattern__{name}", Value("")) for name in ("bucket", "root_cause")]
    rows = events.order_by().values_list(*own_columns, *verdict, "pattern__is_assigned")
    return (Fact(*row) for row in rows.iterator(FACTS_PER_READ))


class _UnderSignatures:
    """An event with `fix_for` bears on two signatures, and a recount may cover just one."""

    def __init__(self, ids: Collection[int]) -> None:
        self.ids, self.tallies, self.fixes = set(ids), Tallies(), Fixes()

    def add(self, facts: Sequence[Fact]) -> None:
        self.tallies.add(facts)
        self.fixes.add(f for f in facts if (f.fix_signature_id or f.signature_id) in self.ids)

    def save(self, cursor: CursorWrapper) -> None:
        self.tallies.keep_only(self.ids)
        self.tallies.save(cursor)
        self.fixes.save(cursor)


def recount_signatures(ids: Collection[int]) -> None:
    def replace(summary: _UnderSignatures, cursor: CursorWrapper) -> None:
        Tally.objects.filter(signature__in=ids).exclude(kind=TallyKind.IMPORTED).delete()
        Fix.objects.filter(signature__in=ids).only("pk").delete()
        summary.save(cursor)
        unused = Signature.objects.filter(pk__in=ids).exclude(
            Exists(Event.objects.filter(signature=OuterRef("pk")))
            | Exists(Event.objects.filter(fix_signature=OuterRef("pk")))
            | Exists(Tally.objects.filter(signature=OuterRef("pk")))
        )
        unused.delete()

    events = Event.objects.filter(Q(signature__in=ids) | Q(fix_signature__in=ids))
    _recount(events, lambda: _UnderSignatures(ids), replace)


def recount_patterns(ids: Collection[int]) -> None:
    def replace(patterns: Patterns, cursor: CursorWrapper) -> None:
        imported = ImportedCounter.objects.filter(pattern__in=patterns.seen).values_list("pattern")
        for pk, undated, severity in imported.annotate(Sum("undated"), Max("severity")):
            patterns.seen[pk].add(undated, severity)
        patterns.save(cursor)
        Pattern.objects.filter(pk__in=set(ids) - patterns.seen.keys()).delete()

    _recount(Event.objects.filter(pattern__in=ids), lambda: Patterns(from_scratch=True), replace)


def recount_day(day: date) -> None:
    def replace(counts: Counts, cursor: CursorWrapper) -> None:
        for model in (DailyCount, PatternDay, SkillDay):
            model.objects.filter(day=day).delete()
        counts.save_days(cursor)

    start, end = start_of(day), start_of(day + timedelta(days=1))
    _recount(Event.objects.filter(occurred_at__gte=start, occurred_at__lt=end), Counts, replace)


def recount_skill_totals(skill_names: Collection[str]) -> None:
    """From the skills' days, which are few."""
    days = SkillDay.objects.filter(skill_name__in=skill_names).values_list("skill_name", "version")
    with reports_paused():
        SkillTotal.objects.filter(skill_name__in=skill_names).delete()
        sums = days.annotate(Sum("uses"), Sum("successes"), Sum("unjudged"))
        SkillTotal.objects.bulk_create(
            SkillTotal(
                skill_name=name, version=version, uses=uses, successes=won, unjudged=unjudged
            )
            for name, version, uses, won, unjudged in sums
        )


def _recount(
    events: QuerySet[Event],
    start: Callable[[], AnySummary],
    replace: Callable[[AnySummary, CursorWrapper], None],
) -> None:
    while True:
        with reports_paused():  # Else a report with a lower id could still commit.
            last_event = Event.objects.aggregate(last=Max("pk", default=0))["last"]
            last_audit = AuditEntry.objects.aggregate(last=Max("pk", default=0))["last"]
        summary = start()
        for facts in chunks(stored_facts(events.filter(pk__lte=last_event)), FACTS_PER_READ):
            summary.add(facts)
        with reports_paused() as cursor:
            if not AuditEntry.objects.filter(pk__gt=last_audit, action__in=EDITS).exists():
                summary.add(list(stored_facts(events.filter(pk__gt=last_event))))
                replace(summary, cursor)
                return


_UPDATE = f"UPDATE learning_event SET {' = %s, '.join(COLUMNS)} = %s WHERE id = %s"  # noqa: S608


def rewrite_events(cursor: CursorWrapper, entries: Mapping[int, Entry]) -> None:
    """`entries` maps an event's primary key to what it becomes."""
    facts = [entry.fact for entry in entries.values()]
    counts = Counts()
    counts.add(stored_facts(Event.objects.filter(pk__in=entries)), sign=-1)
    claim_signatures(cursor, facts)
    join_patterns(cursor, facts)
    write_rows(cursor, _UPDATE, [(*entry.row(), pk) for pk, entry in entries.items()])
    pattern_of_event = Event.objects.filter(pk=OuterRef("event")).values("pattern")
    ImportedCounter.objects.filter(event__in=entries).update(pattern=Subquery(pattern_of_event))
    counts.add(facts)
    counts.save(cursor)
    counts.drop_emptied_rows()


def remove_events(cursor: CursorWrapper, pks: Collection[int]) -> None:
    events = Event.objects.filter(pk__in=pks)
    counts = Counts()
    counts.add(stored_facts(events), sign=-1)
    ImportedCounter.objects.filter(event__in=pks).delete()
    events.delete()
    counts.save(cursor)
    counts.drop_emptied_rows()
