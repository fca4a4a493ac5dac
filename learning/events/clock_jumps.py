"""Corrects what was dated in the future while the server's clock was ahead.

Left alone, those events would outweigh all real ones, and stay the newest until their date came.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.clock import CLOCK_TOLERANCE
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.models import AuditEntry, Project
from learning.events.corrections import redate_events
from learning.models import BreakerSetting, Event, Pattern

EVENTS_PER_STEP = 500


@job("learning.correct_future_times", every=timedelta(seconds=30))
def check_for_future_times(attempt: JobAttempt) -> None:
    correct_future_times()


def correct_future_times() -> None:
    now = timezone.now()
    latest = now + CLOCK_TOLERANCE
    if not _clock_was_ahead(now):
        return
    future = Event.objects.filter(occurred_at__gt=latest)
    while events := list(future.order_by("-pk")[:EVENTS_PER_STEP]):
        # They arrived before the next event that was stored, so they go just before it, in order.
        following = Event.objects.filter(pk__gt=events[0].pk).order_by("pk").first()
        end = min(following.received_at, now) if following else now
        tick = timedelta(microseconds=1)
        times = {event.pk: end - tick * place for place, event in enumerate(events, start=1)}
        redate_events(actor=SYSTEM, received_at=times)
    resolved = Pattern.objects.filter(resolved_at__gt=latest)
    resets = BreakerSetting.objects.filter(set_at__gt=latest.timestamp(), open_until=None)
    if resolved.exists() or resets.exists():
        with transaction.atomic():
            after = {
                "patterns": resolved.update(resolved_at=now),
                "breakers": resets.update(set_at=now.timestamp()),
            }
            record_audit(actor=SYSTEM, action="decisions.redated", subject="kilearn", after=after)


def _clock_was_ahead(now: datetime) -> bool:
    """A clock that is behind now also sees a future, and must not rewrite real history.

    A jump ahead leaves a short stretch of rows far away. Real history begins with the first
    project, and is long compared with its gaps.
    """
    latest = now + CLOCK_TOLERANCE
    events = Event.objects.filter(occurred_at__gt=latest).aggregate(
        Min("occurred_at"), Max("occurred_at")
    )
    audited = AuditEntry.objects.filter(at__gt=latest).aggregate(Min("at"), Max("at"))
    times: list[datetime] = [at for at in (*events.values(), *audited.values()) if at]
    if not times or not Project.objects.filter(created_at__lte=latest).exists():
        return False
    return max(times) - min(times) < min(times) - now
