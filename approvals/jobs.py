from datetime import timedelta

from approvals import notifications as notifications  # Registers its two jobs.
from approvals.services import expire_requests
from kilearn_core.jobs import JobAttempt, job


@job("approvals.expire", every=timedelta(minutes=10))
def expire(attempt: JobAttempt) -> None:
    expire_requests()
