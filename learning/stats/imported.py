"""All that the statistics know of other systems' counts, which no recount can derive."""

from collections.abc import Collection, Iterable

from django.db.models import Max, OuterRef, Q, Subquery, Sum

from learning.models import Event, ImportedCounter, TallyKind

KEPT_TALLIES = Q(kind=TallyKind.IMPORTED)


def extra_failures(pattern_ids: Collection[int]) -> Iterable[tuple[int, int, int]]:
    """Each pattern's id, with the number and the worst severity of failures that have no event."""
    counters = ImportedCounter.objects.filter(pattern__in=pattern_ids)
    return counters.values_list("pattern").annotate(Sum("undated"), Max("severity"))


def follow_events(event_pks: Collection[int]) -> None:
    """Move the counters of these events to the patterns that the events are in now."""
    pattern = Event.objects.filter(pk=OuterRef("event")).values("pattern")
    ImportedCounter.objects.filter(event__in=event_pks).update(pattern=Subquery(pattern))


def forget_events(event_pks: Collection[int]) -> None:
    ImportedCounter.objects.filter(event__in=event_pks).delete()
