"""Defining and queueing jobs, and the lease that lets one attempt write the result."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib import import_module
from typing import Any, Self
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone

from kilearn_core.auth.actors import Actor
from kilearn_core.models import PERIODIC, Job

Work = Callable[..., None]


@dataclass
class JobType:
    name: str
    work: Work
    attempts: int
    every: timedelta | None
    give_up: Work | None = None

    def enqueue(self, *, key: str = "", delay: timedelta = timedelta(), **arguments: Any) -> None:
        """Add the job in the caller's transaction, so that both commit or neither does.

        Jobs with the same `key` run one at a time, and one that has yet to start absorbs the next.
        """
        enqueue_by_name(self.name, key=key, delay=delay, **arguments)

    def on_giving_up(self, handler: Work) -> Work:
        """Register `handler(error, **arguments)`, called once if the last attempt fails."""
        self.give_up = handler
        return handler


_JOB_TYPES: dict[str, JobType] = {}


@cache
def load_job_types() -> dict[str, JobType]:
    for module in settings.JOB_MODULES:
        import_module(module)
    return _JOB_TYPES


def job(
    name: str, *, every: timedelta | None = None, attempts: int = 3
) -> Callable[[Work], JobType]:
    """Rows store `name`, so it must outlive a refactoring. An exception means another attempt."""

    def register(work: Work) -> JobType:
        _JOB_TYPES[name] = JobType(name, work, attempts, every)
        return _JOB_TYPES[name]

    return register


def enqueue_by_name(
    name: str,
    /,
    *,
    key: str = "",
    delay: timedelta = timedelta(),
    asked_by: Actor | None = None,
    **arguments: Any,
) -> None:
    """`JobType.enqueue`, for a module that the job's own module imports.

    With `asked_by`, the job takes turns with those of other projects, keys and people.
    """
    row = Job(name=name, key=key, arguments=arguments, due_at=timezone.now() + delay)
    if asked_by:
        row.project_id = asked_by.project_id
        row.queued_by = f"{asked_by.kind} {asked_by.key_id or asked_by.user_id or ''}".strip()
    Job.objects.bulk_create([row], ignore_conflicts=True)


def schedule_periodic_jobs() -> None:
    """Each periodic job is one row that re-arms itself, however many workers there are."""
    for job_type in load_job_types().values():
        if job_type.every:
            job_type.enqueue(key=PERIODIC)


logger = logging.getLogger(__name__)

# Short, and renewed while the work runs, so that a dead worker's job is soon taken over.
LEASE = timedelta(seconds=8)


class LeaseLost(Exception):
    """Another attempt has taken the job over, so this one must write nothing."""


@dataclass
class JobAttempt:
    job: Job
    finished: bool = False

    @classmethod
    def claim(cls, job_id: int) -> Self | None:
        """The UPDATE is the check, so two workers cannot both win."""
        known = load_job_types()  # The first call imports, which no writer should wait for.
        with transaction.atomic():
            free = Job.objects.due().free().filter(pk=job_id, name__in=known)
            claimed = free.update(
                status=Job.Status.RUNNING,
                attempt=F("attempt") + 1,
                lease=uuid4(),
                due_at=timezone.now() + LEASE,
            )
            return cls(Job.objects.get(pk=job_id)) if claimed else None

    @property
    def type(self) -> JobType:
        return load_job_types()[self.job.name]

    @property
    def number(self) -> int:
        return self.job.attempt

    @contextmanager
    def finishing(self, *, error: str = "") -> Iterator[None]:
        """A transaction that ends the job, and opens only while this attempt holds the lease."""
        now = timezone.now()
        with transaction.atomic():
            if self.job.key == PERIODIC and self.type.every:
                ending = {
                    "status": Job.Status.QUEUED,
                    "due_at": now + self.type.every,
                    "attempt": 0,
                }
            else:
                ending = {"status": Job.Status.FAILED if error else Job.Status.DONE, "due_at": None}
            if not self._update(lease=None, finished_at=now, error=error, **ending):
                raise LeaseLost(self.job)
            yield
        self.finished = True

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A transaction for progress along the way, under the same condition as `finishing`."""
        with transaction.atomic():
            if not self._renew():
                raise LeaseLost(self.job)
            yield

    def hand_back(self, *, error: str, delay: timedelta = timedelta()) -> None:
        due_at = timezone.now() + delay
        self._update(status=Job.Status.QUEUED, lease=None, error=error, due_at=due_at)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        over = threading.Event()

        def renew_until_over() -> None:
            while not over.wait(LEASE.total_seconds() / 4):
                try:
                    self._renew()
                except DatabaseError as error:
                    logger.warning("Could not renew the lease of %s: %s", self.job, error)
                finally:
                    connection.close()

        # Inside a caller's transaction the claim is uncommitted, so nobody can take the job over.
        if not connection.in_atomic_block:
            threading.Thread(target=renew_until_over, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _renew(self) -> bool:
        return self._update(due_at=timezone.now() + LEASE)

    @transaction.atomic
    def _update(self, **changes: Any) -> bool:
        return bool(Job.objects.filter(pk=self.job.pk, lease=self.job.lease).update(**changes))
