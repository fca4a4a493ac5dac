"""Finds the jobs that are due, runs each attempt, and deletes old jobs."""

import logging
import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.core.management import call_command
from django.db.models import Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from kilearn.redaction import redact
from kilearn_core.clock import CLOCK_TOLERANCE
from kilearn_core.jobs.fairness import MAX_RUNNING_PER_TYPE, Turns
from kilearn_core.jobs.queue import JOB_TYPES, LEASE, JobAttempt, LeaseLost, job
from kilearn_core.models import PERIODIC, Job
from kilearn_core.text import storable

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=2)
MAX_INTERRUPTIONS = 10

running: dict[int, JobAttempt] = {}


def run_job(job_id: int, *, reraise: bool = False) -> bool:
    """Run the job if it is due and free, and say whether it was."""
    attempt = JobAttempt.claim(job_id)
    if attempt is None:
        return False
    running[job_id] = attempt
    try:
        with attempt.renewing(), suppress(LeaseLost):
            _work(attempt)
    except Exception as error:
        if reraise:
            raise
        logger.exception("Attempt %d of %s failed", attempt.number, attempt.job)
        _retry_or_give_up(attempt, storable(redact(f"{type(error).__name__}: {error}")))
    finally:
        running.pop(job_id, None)
    return True


def abandon_running_jobs() -> None:
    """For a worker that stops: the next one need not wait for these leases to run out."""
    for attempt in list(running.values()):
        attempt.hand_back(error="The worker was stopped.")


def _work(attempt: JobAttempt) -> None:
    # A restart or a crash is rarely the job's own fault, so those get a longer allowance.
    if attempt.number > attempt.type.attempts + MAX_INTERRUPTIONS:
        _give_up(attempt, "Its worker stopped during every attempt.")
        return
    attempt.type.work(attempt, **attempt.job.arguments)
    if not attempt.finished:
        with attempt.finishing():
            pass


def _retry_or_give_up(attempt: JobAttempt, error: str) -> None:
    if attempt.number < attempt.type.attempts:
        attempt.hand_back(error=error, delay=FIRST_RETRY * 4 ** (attempt.number - 1))
    else:
        _give_up(attempt, error)


def _give_up(attempt: JobAttempt, error: str) -> None:
    with suppress(LeaseLost), attempt.finishing(error=error):
        if attempt.type.give_up:
            attempt.type.give_up(error, **attempt.job.arguments)


RESEND_SECONDS = 2
# How long a clock that has jumped must keep its new time before anything expires by it.
SETTLING_TIME = timedelta(minutes=10)
LONGEST_RETRY_DELAY = timedelta(days=1)


class Sweeper:
    def __init__(self) -> None:
        self.turns = Turns()
        self.sent_at: dict[tuple[int, int], float] = {}
        self.overdue_since: dict[tuple[int, datetime | None], float] = {}

    def next_jobs(self) -> list[int]:
        now = time.monotonic()
        self.sent_at = {key: at for key, at in self.sent_at.items() if now - at < RESEND_SECONDS}
        _bring_forward_postponed_jobs()
        due = Job.objects.due().free().filter(name__in=JOB_TYPES)
        due = due.exclude(pk__in=self._overdue_jobs_to_delay(now)).defer("arguments", "error")
        place = Window(RowNumber(), ["name", "project", "queued_by"], order_by=["due_at", "pk"])
        heads = due.annotate(place=place).filter(place__lte=MAX_RUNNING_PER_TYPE)
        waiting: list[Job] = []
        busy = [attempt.job for attempt in list(running.values())]
        for row in heads.order_by("due_at", "pk"):
            (busy if (row.pk, row.attempt) in self.sent_at else waiting).append(row)
        chosen = list(self.turns.choose(waiting, busy))
        self.sent_at |= {(row.pk, row.attempt): now for row in chosen}
        return [row.pk for row in chosen]

    def _overdue_jobs_to_delay(self, now: float) -> list[int]:
        """Periodic jobs delete and expire by the clock, so one that is long overdue waits a while.

        Either the server was off or the clock has jumped. A wrong clock is soon corrected, and the
        job is then no longer due.
        """
        late = Job.objects.filter(key=PERIODIC, due_at__lt=timezone.now() - SETTLING_TIME)
        jobs = {(job.pk, job.due_at): job for job in late}
        self.overdue_since = {key: self.overdue_since.get(key, now) for key in jobs}
        return [
            job.pk
            for key, job in jobs.items()
            if now - self.overdue_since[key] < min(_period(job), SETTLING_TIME).total_seconds()
        ]


def _bring_forward_postponed_jobs() -> None:
    """A clock that was ahead leaves jobs due later than any schedule, lease or retry allows."""
    now = timezone.now()
    for row in Job.objects.filter(due_at__gt=now + CLOCK_TOLERANCE, name__in=JOB_TYPES):
        if row.status == Job.Status.RUNNING:
            longest, wait = LEASE, LEASE
        elif row.key == PERIODIC:
            # Not at once: the clock may be behind now, and not have been ahead before.
            longest, wait = _period(row), min(_period(row), SETTLING_TIME)
        elif row.attempt:
            longest, wait = LONGEST_RETRY_DELAY, timedelta()
        elif row.created_at > now + CLOCK_TOLERANCE:
            longest, wait = timedelta(), timedelta()
        else:
            continue
        if row.due_at and row.due_at > now + longest + CLOCK_TOLERANCE:
            Job.objects.filter(pk=row.pk, due_at=row.due_at).update(due_at=now + wait)


def _period(job: Job) -> timedelta:
    job_type = JOB_TYPES.get(job.name)
    return (job_type and job_type.every) or timedelta()


KEEP_FINISHED_JOBS = timedelta(days=14)


@job("core.housekeeping", every=timedelta(hours=6))
def delete_what_has_expired(attempt: JobAttempt) -> None:
    now = timezone.now()
    with attempt.finishing():
        Job.objects.filter(due_at=None, finished_at__lt=now - KEEP_FINISHED_JOBS).delete()
        call_command("clearsessions")
