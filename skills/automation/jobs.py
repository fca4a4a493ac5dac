"""The periodic work: canaries, the regression watch, repair and the learner."""

import logging
import time
from datetime import timedelta

from django.utils import timezone

from kilearn_core import llm
from kilearn_core.auth.actors import ActorKind
from kilearn_core.errors import Refusal
from kilearn_core.jobs import JobAttempt, job
from skills.automation.failing_skills import find_failing_skills
from skills.automation.learner.running import projects_with_work, run_next
from skills.automation.repair import find_proven_fixes, propose_repair
from skills.automation.watch import watch_releases
from skills.models import Origin, Proposal
from skills.models.learner import LearnerRun
from skills.services import review_canaries

logger = logging.getLogger(__name__)

# An outage makes every skill fail at once. It must not flood the inbox or run up the model's bill.
MAX_OPEN_REPAIRS = 20
SECONDS_A_TURN = 5
RUNS_KEPT_FOR = timedelta(days=30)


@job("rollout.review_canaries", every=timedelta(seconds=10))
def review_running_canaries(attempt: JobAttempt) -> None:
    """A report ends a canary too. This covers imported or corrected events, and no traffic."""
    review_canaries()


@job("rollout.watch_releases", every=timedelta(seconds=10))
def watch_recent_releases(attempt: JobAttempt) -> None:
    watch_releases()


@job("skills.repair", every=timedelta(seconds=15))
def propose_repairs(attempt: JobAttempt) -> None:
    own = Proposal.objects.open().filter(origin=Origin.REPAIR, author_kind=ActorKind.SYSTEM)
    room = MAX_OPEN_REPAIRS - own.count()
    failing_skills = find_failing_skills() if room > 0 else []
    patterns = [pattern for failing in failing_skills for pattern, _times in failing.recurring]
    fixes = {} if llm.is_configured() else find_proven_fixes(patterns)
    for failing in failing_skills:
        if room <= 0:
            return
        try:
            room -= propose_repair(failing=failing, fixes=fixes) is not None
        except Refusal as refusal:  # Such as a text that a reviewer has already rejected.
            logger.debug("No repair of %s: %s", failing.skill, refusal)


@job("learner.watch", every=timedelta(seconds=2))
def watch(attempt: JobAttempt) -> None:
    for project_id in projects_with_work():
        learn.enqueue(key=str(project_id), project_id=project_id)


@job("learner.learn")
def learn(attempt: JobAttempt, *, project_id: int) -> None:
    """One job a project, which keeps its ceiling exact. A backlog takes turns with other jobs."""
    until = time.monotonic() + SECONDS_A_TURN
    while time.monotonic() < until:
        if run_next(project_id) is None:
            return


@job("learner.forget_runs", every=timedelta(days=1))
def forget_runs(attempt: JobAttempt) -> None:
    with attempt.finishing():
        LearnerRun.objects.filter(created_at__lt=timezone.now() - RUNS_KEPT_FOR).delete()
