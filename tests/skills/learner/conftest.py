from itertools import count

import pytest

from skills.automation.jobs import watch
from skills.models.learner import LearnerRun
from tests.skills.learner.replies import SESSION
from tests.support.transcripts import send


@pytest.fixture
def learn(api, run_jobs):
    """Send messages, by default as a new transcript, and return the learner's latest run."""
    names = count()

    def send_and_learn(messages=SESSION, *, name=None, offset=0, by=api):
        assert send(by, messages, name=name or f"t{next(names)}", offset=offset).status_code == 200
        run_jobs(watch)
        return LearnerRun.objects.order_by("pk").last()

    return send_and_learn


@pytest.fixture
def learn_twice(learn):
    """A section is proposed only once two sessions have taught it."""
    return lambda: learn() and learn()
