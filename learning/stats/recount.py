"""Computes statistics afresh from the stored events, and moves counts when events change.

The events are added up with no lock held. Reports then pause just long enough to add those that
came meanwhile and to swap the rows, so a reader sees the old figures or the new, never a part.

Tallies and patterns cannot be subtracted from, so the caller has those recounted afterwards.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Protocol, TypeVar

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, Sum, Value
from django.db.models.functions import Coalesce

from kilearn_core.db.batching import chunks
from kilearn_core.jobs import JobAttempt, job
from learning.models import (
    BranchDay,
    DailyCount,
    EditCounter,
    Event,
    Fix,
    Pattern,
    PatternDay,
    Signature,
    SkillDay,
    SkillTotal,
    Tally,
)
from learning.models.events import RemovedCount
from learning.reports.parsing import COLUMNS, COUNTED_COLUMNS, CheckedEvent
from learning.stats import imported
from learning.stats.counts import Counts
from learning.stats.fixes import Fixes
from learning.stats.patterns import Patterns, join_patterns
from learning.stats.sql import Upsert, write_rows
from learning.stats.tallies import Tallies, claim_signatures
from learning.stats.trends import start_of

EVENTS_PER_READ = 2000
IDS_PER_RECOUNT = 100
MOST_EVENTS_RECOUNTED_AT_ONCE = 2000


class Summary(Protocol):
    def add(self, events: Sequence[CheckedEvent], /) -> None: ...


AnySummary = TypeVar("AnySummary", bound=Summary)


@contextmanager
def reports_paused() -> Iterator[CursorWrapper]:
    """A transaction that no report overlaps. On SQLite, that is any transaction."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("LOCK TABLE learning_event IN SHARE ROW EXCLUSIVE MODE")
        yield cursor


def stored_events(events: QuerySet[Event], *more: str) -> Iterator[CheckedEvent]:
    """Only the fields that statistics use are filled in, and the columns in `more`."""
    rows = events.order_by().values(
        *COUNTED_COLUMNS,
        *more,
        bucket=Coalesce("pattern__bucket", Value("")),
        cause=Coalesce("pattern__root_cause", Value("")),
        is_assigned=F("pattern__is_assigned"),
    )
    return (CheckedEvent(**row) for row in rows.iterator(EVENTS_PER_READ))


def recount_soon(signature_ids: Collection[int], pattern_ids: Collection[int] = ()) -> None:
    """A small recount runs in the caller's transaction, and a large one in a job."""
    events = Event.objects.filter(Q(signature__in=signature_ids) | Q(pattern__in=pattern_ids))
    is_small = len(signature_ids) + len(pattern_ids) <= IDS_PER_RECOUNT
    if is_small and not events[MOST_EVENTS_RECOUNTED_AT_ONCE:].exists():
        recount_in_steps(signature_ids, pattern_ids)
    else:
        recount_job.enqueue(signature_ids=list(signature_ids), pattern_ids=list(pattern_ids))


@job("learning.recount")
def recount_job(attempt: JobAttempt, *, signature_ids: list[int], pattern_ids: list[int]) -> None:
    recount_in_steps(signature_ids, pattern_ids)  # Repeating it is harmless, so it needs no lease.


def recount_in_steps(signature_ids: Collection[int], pattern_ids: Collection[int]) -> None:
    for ids in chunks(signature_ids, IDS_PER_RECOUNT):
        recount_signatures(ids)
    for ids in chunks(pattern_ids, IDS_PER_RECOUNT):
        recount_patterns(ids)


class _UnderSignatures:
    """An event with `fix_for` bears on two signatures, and a recount may cover just one."""

    def __init__(self, ids: Collection[int]) -> None:
        self.ids, self.tallies, self.fixes = set(ids), Tallies(), Fixes()

    def add(self, events: Sequence[CheckedEvent]) -> None:
        self.tallies.add(events)
        self.fixes.add(f for f in events if (f.fix_signature_id or f.signature_id) in self.ids)

    def save(self, cursor: CursorWrapper) -> None:
        self.tallies.keep_only(self.ids)
        self.tallies.save(cursor)
        self.fixes.save(cursor)


def recount_signatures(ids: Collection[int]) -> None:
    def replace(summary: _UnderSignatures, cursor: CursorWrapper) -> None:
        Tally.objects.filter(signature__in=ids).exclude(imported.KEPT_TALLIES).delete()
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
        for pk, count, severity in imported.extra_failures(patterns.seen):
            patterns.seen[pk].add(count, severity)
        patterns.save(cursor)
        Pattern.objects.filter(pk__in=set(ids) - patterns.seen.keys()).delete()

    # A pattern's title depends on the call, which is among the details.
    events = Event.objects.filter(pattern__in=ids)
    _recount(events, lambda: Patterns(from_scratch=True), replace, "details")


def recount_day(day: date) -> None:
    def replace(counts: Counts, cursor: CursorWrapper) -> None:
        for model in (DailyCount, BranchDay, PatternDay, SkillDay):
            model.objects.filter(day=day).delete()
        counts.save_days(cursor)

    start, end = start_of(day), start_of(day + timedelta(days=1))
    _recount(Event.objects.filter(occurred_at__gte=start, occurred_at__lt=end), Counts, replace)


def recount_skill_totals(skill_names: Collection[str]) -> None:
    """From the skills' days, which are few."""
    days = SkillDay.objects.filter(skill_name__in=skill_names).values_list("skill_name", "version")
    with reports_paused():
        SkillTotal.objects.filter(skill_name__in=skill_names).delete()
        sums = days.annotate(Sum("uses"), Sum("successes"), Sum("without_outcome"))
        SkillTotal.objects.bulk_create(
            SkillTotal(
                skill_name=name,
                version=version,
                uses=uses,
                successes=successes,
                without_outcome=without_outcome,
            )
            for name, version, uses, successes, without_outcome in sums
        )


def _recount(
    events: QuerySet[Event],
    start: Callable[[], AnySummary],
    replace: Callable[[AnySummary, CursorWrapper], None],
    *columns: str,
) -> None:
    while True:
        with reports_paused():  # Else a report with a lower id could still commit.
            last_event = Event.objects.aggregate(last=Max("pk", default=0))["last"]
            edits = EditCounter.read()
        summary = start()
        earlier = stored_events(events.filter(pk__lte=last_event), *columns)
        for batch in chunks(earlier, EVENTS_PER_READ):
            summary.add(batch)
        with reports_paused() as cursor:
            if EditCounter.read() == edits:  # Else what was added up may be out of date.
                summary.add(list(stored_events(events.filter(pk__gt=last_event), *columns)))
                replace(summary, cursor)
                return


_UPDATE = f"UPDATE learning_event SET {' = %s, '.join(COLUMNS)} = %s WHERE id = %s"  # noqa: S608


def rewrite_events(cursor: CursorWrapper, changed: Mapping[int, CheckedEvent]) -> None:
    """`changed` maps an event's primary key to what it becomes."""
    EditCounter.increment()
    events = list(changed.values())
    counts = Counts()
    old = list(stored_events(Event.objects.filter(pk__in=changed)))
    counts.add(old, sign=-1)
    _count_removed(cursor, old, events)
    claim_signatures(cursor, events)
    join_patterns(cursor, events)
    write_rows(cursor, _UPDATE, [(*event.row(), pk) for pk, event in changed.items()])
    imported.follow_events(changed)
    counts.add(events)
    counts.save(cursor)
    counts.drop_emptied_rows()


def remove_events(cursor: CursorWrapper, pks: Collection[int]) -> None:
    EditCounter.increment()
    events = Event.objects.filter(pk__in=pks)
    counts = Counts()
    counts.add(old := list(stored_events(events)), sign=-1)
    _count_removed(cursor, old, [])
    imported.forget_events(pks)
    events.delete()
    counts.save(cursor)
    counts.drop_emptied_rows()


_ADD_REMOVED = Upsert(
    RemovedCount,
    ["project_id", "outcome", "count"],
    key=["project_id", "outcome"],
    merge={"count": "kept.count + excluded.count"},
)


def _count_removed(
    cursor: CursorWrapper, old: Sequence[CheckedEvent], new: Sequence[CheckedEvent]
) -> None:
    before, after = (Counter((e.project_id, e.outcome) for e in events) for events in (old, new))
    _ADD_REMOVED.run(cursor, [(*key, count) for key, count in (before - after).items()])


def ids_to_recount(events: Collection[Event | CheckedEvent]) -> tuple[set[int], set[int]]:
    """The signatures and the patterns whose statistics count these events."""
    signatures = (pk for event in events for pk in (event.signature_id, event.fix_signature_id))
    return set(filter(None, signatures)), {each.pattern_id for each in events if each.pattern_id}
