"""The app's background jobs. Importing a module registers the jobs that it defines."""

from kilearn_core.jobs import JobAttempt, job
from learning.events import clock_jumps, time_zone  # noqa: F401
from learning.events.rebuild import rebuild_statistics


@job("learning.rebuild")
def rebuild(attempt: JobAttempt) -> None:
    rebuild_statistics()
