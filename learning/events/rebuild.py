"""Applies today's rules and settings to all history, a little at a time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

from django.conf import settings
from django.db.backends.utils import CursorWrapper
from django.db.models import Min, QuerySet
from django.utils.module_loading import import_string

from kilearn_core.db.batching import chunks
from kilearn_core.jobs import JobAttempt, job
from learning.classification import RULES_VERSION
from learning.events.corrections import read_correction
from learning.events.stored_secrets import mask_stored_secrets
from learning.models import (
    BranchDay,
    DailyCount,
    Event,
    Pattern,
    PatternDay,
    ReviewedFix,
    Signature,
    SkillDay,
    SkillTotal,
)
from learning.reports.parsing import CheckedEvent
from learning.stats import recount
from learning.stats.counts import move_failures
from learning.stats.recount import rewrite_events
from learning.stats.trends import day_of, start_of

EVENTS_PER_STEP = 500
ROWS_PER_STEP = 100


def rebuild_statistics(progress: Callable[[int, int], None] = lambda done, total: None) -> None:
    """Every step is a short transaction that leaves whole statistics, so it is safe to stop."""
    mask_stored_secrets()  # Today's rules would refuse to read those events again.
    failures = Event.objects.filter(pattern__isnull=False)
    days = days_to_recount()
    total = failures.count() + Signature.objects.count() + Pattern.objects.count() + len(days)
    done = 0
    for finished in _steps(failures, days):
        done = min(done + finished, total)
        progress(done, total)
    progress(total, total)


@job("learning.rebuild")
def rebuild_after_upgrade(attempt: JobAttempt) -> None:
    rebuild_statistics()


def _steps(failures: QuerySet[Event], days: Sequence[date]) -> Iterator[int]:
    last = 0
    while events := list(failures.filter(pk__gt=last).order_by("pk")[:EVENTS_PER_STEP]):
        reclassify(events)
        last = events[-1].pk
        yield len(events)
    for ids in chunks(list(Signature.objects.values_list("pk", flat=True)), ROWS_PER_STEP):
        recount.recount_signatures(ids)
        yield len(ids)
    for day in days:
        recount.recount_day(day)
        yield 1
    for ids in chunks(list(Pattern.objects.values_list("pk", flat=True)), ROWS_PER_STEP):
        recount.recount_patterns(ids)
        yield len(ids)
    skills = SkillDay.objects.values_list("skill_name", flat=True)
    skills = skills.union(SkillTotal.objects.values_list("skill_name", flat=True))
    for names in chunks(list(skills), ROWS_PER_STEP):
        recount.recount_skill_totals(names)


def days_to_recount() -> list[date]:
    """The days that have events, and those that have counts for events that are gone."""
    days: set[date] = set()
    for model in (DailyCount, BranchDay, PatternDay, SkillDay):
        days.update(model.objects.values_list("day", flat=True).distinct())
    later = Event.objects.all()
    while first := later.aggregate(first=Min("occurred_at"))["first"]:
        days.add(day := day_of(first))
        later = Event.objects.filter(occurred_at__gte=start_of(day + timedelta(days=1)))
    return sorted(days, reverse=True)


def reclassify(failures: Sequence[Event]) -> None:
    changed = [event.pk for event in failures if _differs(event, read_correction(event, {}))]
    outdated = [event.pk for event in failures if event.rules_version != RULES_VERSION]
    if not changed and not outdated:
        return
    with recount.reports_paused() as cursor:
        # Read again: an admin may have corrected one since.
        events = Event.objects.filter(pk__in=changed).select_related("pattern")
        reread = {event.pk: read_correction(event, {}) for event in events}
        rewrite_events(cursor, reread)
        follow_moves(cursor, [(event, reread[event.pk]) for event in events])
        Event.objects.filter(pk__in=outdated).update(rules_version=RULES_VERSION)


def _differs(event: Event, reread: CheckedEvent) -> bool:
    stored = (event.pattern_id, event.error_type, event.root_cause, event.rule)
    return stored != (reread.pattern_id, reread.error_type, reread.root_cause, reread.rule)


def follow_moves(cursor: CursorWrapper, rewritten: Sequence[tuple[Event, CheckedEvent]]) -> None:
    """Where a failure is now in another pattern, what people decided goes with it."""
    for old, new_id in {(event.pattern, new.pattern_id) for event, new in rewritten}:
        if old and new_id and old.pk != new_id:
            _pass_on_decisions(cursor, old, new_id)


def _pass_on_decisions(cursor: CursorWrapper, old: Pattern, new_id: int) -> None:
    for fix_hash, text in old.reviewed_fixes.values_list("fix_hash", "text"):
        ReviewedFix.objects.get_or_create(
            pattern_id=new_id, fix_hash=fix_hash, defaults={"text": text}
        )
    new = Pattern.objects.get(pk=new_id)
    import_string(settings.PATTERN_FOLLOWER)(old.pk, new)
    if not (old.is_assigned or old.is_muted or old.resolved_at):
        return
    if old.is_assigned and not new.is_assigned:
        move_failures(cursor, new, bucket=old.bucket, root_cause=old.root_cause)
        new.bucket, new.root_cause, new.is_assigned = old.bucket, old.root_cause, True
    if not (new.is_muted or new.resolved_at):
        new.is_muted, new.resolved_at = old.is_muted, old.resolved_at
    elif new.resolved_at and old.resolved_at:
        # Merged, the failures of the one resolved later must not look like a regression.
        new.resolved_at = max(new.resolved_at, old.resolved_at)
    new.save()
