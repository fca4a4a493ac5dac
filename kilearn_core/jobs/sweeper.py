"""Finds the jobs that are due, and chooses which start, so that none holds up the rest."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count

from django.db import connection
from django.db.models import Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from kilearn_core.clock import CLOCK_TOLERANCE
from kilearn_core.db.sql import fetch_one
from kilearn_core.jobs.queue import LEASE, load_job_types
from kilearn_core.jobs.running import running_attempts
from kilearn_core.models import PERIODIC, Job

# For one kind of job, on one worker. Each limit leaves a place free for someone else.
MAX_RUNNING_PER_TYPE = 4
MAX_RUNNING_PER_PROJECT = 3
MAX_RUNNING_PER_ACTOR = 2

RESEND_SECONDS = 2
IDLE_SWEEP_SECONDS = 3
# How long a clock that has jumped must keep its new time before anything expires by it.
SETTLING_TIME = timedelta(minutes=10)
LONGEST_RETRY_DELAY = timedelta(days=1)

_ANY_DUE = "SELECT 1 FROM kilearn_core_job WHERE due_at <= %s LIMIT 1"

Queue = tuple[object, ...]


def _queues_of(job: Job) -> dict[Queue, int]:
    """The queues that a job stands in, widest first, each with its limit."""
    queues: dict[Queue, int] = {(job.name,): MAX_RUNNING_PER_TYPE}
    if job.queued_by:
        queues[job.name, job.project_id] = MAX_RUNNING_PER_PROJECT
        queues[job.name, job.project_id, job.queued_by] = MAX_RUNNING_PER_ACTOR
    return queues


class FairQueue:
    """Projects take turns, and so do the keys and people within each."""

    def __init__(self) -> None:
        self.clock = count(1)
        self.last_turn: Counter[Queue] = Counter()

    def choose(self, waiting: Iterable[Job], busy: Iterable[Job]) -> Iterator[Job]:
        """`waiting` is oldest first, which breaks ties."""
        running = Counter(queue for job in busy for queue in _queues_of(job))

        def has_room(job: Job) -> bool:
            return all(running[queue] < limit for queue, limit in _queues_of(job).items())

        def priority(job: Job) -> list[tuple[int, int]]:
            return [(running[queue], self.last_turn[queue]) for queue in _queues_of(job)]

        while waiting := list(filter(has_room, waiting)):
            job = min(waiting, key=priority)
            waiting.remove(job)
            for queue in _queues_of(job):
                running[queue] += 1
                self.last_turn[queue] = next(self.clock)
            yield job


class Sweeper:
    """Says which jobs to send to the workers. One that nobody takes is sent again."""

    def __init__(self) -> None:
        self.fair_queue = FairQueue()
        self.swept_at = float("-inf")
        self.sent_at: dict[tuple[int, int], float] = {}
        self.overdue_since: dict[tuple[int, datetime | None], float] = {}

    def needs_sweep(self) -> bool:
        """A cheap look, for an idle worker. It still sweeps at times, in case the clock jumped."""
        if time.monotonic() - self.swept_at > IDLE_SWEEP_SECONDS:
            return True
        return bool(fetch_one(_ANY_DUE, [connection.ops.adapt_datetimefield_value(timezone.now())]))

    def next_jobs(self) -> list[int]:
        now = self.swept_at = time.monotonic()
        self.sent_at = {key: at for key, at in self.sent_at.items() if now - at < RESEND_SECONDS}
        _bring_forward_postponed_jobs()
        due = Job.objects.due().free().filter(name__in=load_job_types())
        due = due.exclude(pk__in=self._overdue_jobs_to_delay(now)).defer("arguments", "error")
        place = Window(RowNumber(), ["name", "project", "queued_by"], order_by=["due_at", "pk"])
        heads = due.annotate(place=place).filter(place__lte=MAX_RUNNING_PER_TYPE)
        waiting: list[Job] = []
        busy = [attempt.job for attempt in list(running_attempts.values())]
        for row in heads.order_by("due_at", "pk"):
            (busy if (row.pk, row.attempt) in self.sent_at else waiting).append(row)
        chosen = list(self.fair_queue.choose(waiting, busy))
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
    for row in Job.objects.filter(due_at__gt=now + CLOCK_TOLERANCE, name__in=load_job_types()):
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
    job_type = load_job_types().get(job.name)
    return (job_type and job_type.every) or timedelta()
