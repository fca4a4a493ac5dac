from datetime import timedelta

import time_machine
from django.utils import timezone

from approvals.models import ApprovalRequest
from kilearn_core.jobs import queue, run_job
from kilearn_core.jobs.sweeper import Sweeper


def test_a_clock_that_jumps_a_year_ahead_and_back_expires_no_request(ask, run_jobs):
    request, sweeper = ask("store"), Sweeper()
    queue.schedule_periodic_jobs()
    run_jobs()

    for ahead in (timedelta(days=365), timedelta(days=365, seconds=4), timedelta()):
        with time_machine.travel(timezone.now() + ahead):
            for job_id in sweeper.next_jobs():
                run_job(job_id)

    assert list(ApprovalRequest.objects.pending()) == [request]
