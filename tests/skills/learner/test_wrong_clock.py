from datetime import timedelta

import time_machine
from django.utils import timezone

from skills.automation.jobs import watch
from skills.models.learner import LearnerResult, LearnerRun
from tests.skills.learner.replies import teaching
from tests.support.model import TOKENS_PER_CALL


def test_a_ceiling_reached_in_the_wrong_year_does_not_stop_the_learner(
    learn, model, project, run_jobs
):
    model.reply = teaching()
    project.daily_token_ceiling = TOKENS_PER_CALL
    project.save()
    with time_machine.travel(timezone.now() + timedelta(days=365)):
        assert [learn().outcome for _ in range(2)] == [LearnerResult.READ, LearnerResult.CEILING]

    run_jobs(watch)

    assert LearnerRun.objects.latest("pk").outcome == LearnerResult.READ
