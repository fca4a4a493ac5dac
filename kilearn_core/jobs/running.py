"""Runs each attempt of a job, retries or gives up, and deletes old jobs."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from kilearn.redaction import redact
from kilearn_core.jobs.queue import JobAttempt, LeaseLost, job
from kilearn_core.models import Job
from kilearn_core.text import storable

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=2)
MAX_INTERRUPTIONS = 10
KEEP_FINISHED_JOBS = timedelta(days=14)

running_attempts: dict[int, JobAttempt] = {}


def run_job(job_id: int, *, reraise: bool = False) -> bool:
    """Run the job if it is due and free, and say whether it was."""
    attempt = JobAttempt.claim(job_id)
    if attempt is None:
        return False
    running_attempts[job_id] = attempt
    try:
        with attempt.renewing(), suppress(LeaseLost):
            _work(attempt)
    except Exception as error:
        if reraise:
            raise
        logger.exception("Attempt %d of %s failed", attempt.number, attempt.job)
        _retry_or_give_up(attempt, storable(redact(f"{type(error).__name__}: {error}")))
    finally:
        running_attempts.pop(job_id, None)
    return True


def abandon_running_jobs() -> None:
    """For a worker that stops: the next one need not wait for these leases to run out."""
    for attempt in list(running_attempts.values()):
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


@job("core.housekeeping", every=timedelta(hours=6))
def delete_what_has_expired(attempt: JobAttempt) -> None:
    now = timezone.now()
    with attempt.finishing():
        Job.objects.filter(due_at=None, finished_at__lt=now - KEEP_FINISHED_JOBS).delete()
        call_command("clearsessions")
