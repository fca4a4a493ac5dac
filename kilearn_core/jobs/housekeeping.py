from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from kilearn_core.jobs.queue import JobAttempt, job
from kilearn_core.models import Job

KEEP_FINISHED_JOBS = timedelta(days=14)


@job("core.housekeeping", every=timedelta(hours=6))
def delete_what_has_expired(attempt: JobAttempt) -> None:
    now = timezone.now()
    with attempt.finishing():
        Job.objects.filter(due_at=None, finished_at__lt=now - KEEP_FINISHED_JOBS).delete()
        call_command("clearsessions")
