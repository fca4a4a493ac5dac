"""Durable jobs. A job is a database row; a Celery message only says "look at row N".

    @job("skills.evaluate")
    def evaluate(attempt: JobAttempt, *, evaluation_id: int) -> None:
        results = run_cases(evaluation_id)  # Slow, so no transaction is open.
        with attempt.finishing():
            save(results)

    evaluate.enqueue(evaluation_id=1)

A job may start more than once, but `finishing` commits for exactly one attempt. List its module in
the setting JOB_MODULES.
"""

from kilearn_core.jobs.queue import JobAttempt, LeaseLost, enqueue_by_name, job
from kilearn_core.jobs.running import run_job

__all__ = ["JobAttempt", "LeaseLost", "enqueue_by_name", "job", "run_job"]
