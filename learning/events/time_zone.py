"""Keeps the daily counts in the team's time zone."""

import os

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.jobs import JobAttempt, job
from learning.models import CountedZone, Event


def follow_time_zone() -> None:
    """Call it when a process starts. A new zone has every day counted again."""
    counted = CountedZone.read()
    if counted == settings.TIME_ZONE:
        return
    if not settings.KILEARN_TIME_ZONE:
        # A command that is run without the server's variables must count the same days.
        os.environ["KILEARN_TIME_ZONE"] = settings.TIME_ZONE = counted
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
        return
    with transaction.atomic():
        CountedZone(pk=1, name=settings.TIME_ZONE).save()
        if Event.objects.exists():
            recount_days.enqueue(key="all")
            record_audit(
                actor=OPERATOR,
                action="time_zone.changed",
                subject="kilearn",
                before={"time_zone": counted},
                after={"time_zone": settings.TIME_ZONE},
            )


@job("learning.recount_days")
def recount_days(attempt: JobAttempt) -> None:
    # Every command imports this module, and few need the classifier that these two load.
    from learning.events.rebuild import days_to_recount
    from learning.stats.recount import recount_day

    for day in days_to_recount():
        recount_day(day)
