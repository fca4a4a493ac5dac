from collections.abc import Collection

from django.db.models import Q

from kilearn_core.db.batching import chunks
from kilearn_core.jobs import JobAttempt, job
from learning.models import Event
from learning.stats.recount import recount_patterns, recount_signatures

IDS_PER_RECOUNT = 100
MOST_EVENTS_RECOUNTED_AT_ONCE = 2000


@job("learning.recount")
def recount(attempt: JobAttempt, *, signature_ids: list[int], pattern_ids: list[int]) -> None:
    _recount(signature_ids, pattern_ids)  # Doing it twice is harmless, so it needs no lease.


@job("learning.rebuild")
def rebuild(attempt: JobAttempt) -> None:
    from learning.stats.rebuild import rebuild_statistics  # It imports this module.

    rebuild_statistics()


def recount_soon(signature_ids: Collection[int], pattern_ids: Collection[int] = ()) -> None:
    """In the caller's transaction if that is quick. Otherwise in a job, so as not to hold it up."""
    events = Event.objects.filter(Q(signature__in=signature_ids) | Q(pattern__in=pattern_ids))
    is_small = len(signature_ids) + len(pattern_ids) <= IDS_PER_RECOUNT
    if is_small and not events[MOST_EVENTS_RECOUNTED_AT_ONCE:].exists():
        _recount(signature_ids, pattern_ids)
    else:
        recount.enqueue(signature_ids=list(signature_ids), pattern_ids=list(pattern_ids))


def _recount(signature_ids: Collection[int], pattern_ids: Collection[int]) -> None:
    for ids in chunks(signature_ids, IDS_PER_RECOUNT):
        recount_signatures(ids)
    for ids in chunks(pattern_ids, IDS_PER_RECOUNT):
        recount_patterns(ids)
