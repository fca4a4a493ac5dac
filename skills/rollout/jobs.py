from datetime import timedelta

from kilearn_core.jobs import Attempt, job
from skills.rollout.services import review_canaries
from skills.rollout.watch import watch_releases


@job("rollout.review_canaries", every=timedelta(seconds=10))
def review_running_canaries(attempt: Attempt) -> None:
    """A report ends a canary too. This covers imported or corrected events, and no traffic."""
    review_canaries()


@job("rollout.watch_releases", every=timedelta(seconds=10))
def watch_recent_releases(attempt: Attempt) -> None:
    watch_releases()
