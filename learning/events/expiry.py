"""Takes old events' details away, and leaves what the statistics are counted from.

An expired event keeps its row, so a rebuild gives the same sums, and a resent copy is a duplicate.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from kilearn_core.db.batching import chunks
from learning.events.rebuild import reclassify
from learning.models import Event
from learning.models.events import EXPIRED
from learning.reports.parsing import outcome_of_step, summarise_failure
from learning.stats.recount import reports_paused
from learning.stats.tallies import cause_of_step

EVENTS_PER_STEP = 200
KEPT_DETAILS = ("ts_start", "ts_end", "call_id", "repository", "branch", "skill", "reported_skill")
KEPT_OF_A_STEP = ("action", "layer", "locator_kind", "locator", "latency_ms")


def expire_events(project_id: int, *, before: datetime) -> int:
    """Return how many there were."""
    old = Event.objects.filter(project=project_id, occurred_at__lt=before).detailed()
    pks = list(old.values_list("pk", flat=True))
    for some in chunks(pks, EVENTS_PER_STEP):
        step = Event.objects.filter(pk__in=some).detailed().select_related("pattern")
        reclassify(list(step.filter(pattern__isnull=False)))  # No rule can read them afterwards.
        with reports_paused():
            for event in step:
                Event.objects.filter(pk=event.pk).update(
                    intent="",
                    error_message="",
                    action_trace=list(_steps(event)),
                    details=_details(event),
                )
    return len(pks)


def _details(event: Event) -> dict[str, Any]:
    kept = {name: event.details[name] for name in KEPT_DETAILS if name in event.details}
    return kept | {
        EXPIRED: summarise_failure(event, event.pattern).model_dump(mode="json")
        if event.pattern
        else {}
    }


def _steps(event: Event) -> Iterator[dict[str, Any]]:
    for step in event.action_trace:
        is_last = step is event.action_trace[-1]
        kept = {name: step[name] for name in KEPT_OF_A_STEP if name in step}
        kept["outcome"] = outcome_of_step(step, is_last=is_last, event_outcome=event.outcome)
        if own := cause_of_step(step, ends_a_failure=is_last and bool(event.pattern_id)):
            kept[EXPIRED] = list(own)
        yield kept
