import time
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from kilearn_core.auth.actors import Actor, ActorKind
from kilearn_core.jobs import JobAttempt, LeaseLost, job, queue, run_job
from kilearn_core.jobs.queue import LEASE
from kilearn_core.jobs.sweeper import MAX_RUNNING_PER_TYPE, SETTLING_TIME, Sweeper
from kilearn_core.models import Job, Project

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def only_this_tests_jobs():
    job_types = queue.load_job_types()
    real = dict(job_types)
    job_types.clear()
    yield
    job_types.clear()
    job_types.update(real)


@pytest.fixture
def make_project():
    @job("make_project")
    def make(attempt, *, name):
        with attempt.finishing():
            Project.objects.create(name=name)

    return make


def later(delta):
    return time_machine.travel(timezone.now() + delta)


def test_a_job_runs_once_however_often_its_message_arrives(make_project):
    make_project.enqueue(name="shop")
    row = Job.objects.get()

    assert [run_job(row.pk), run_job(row.pk)] == [True, False]
    assert Project.objects.count() == 1
    assert Job.objects.get().status == Job.Status.DONE


def test_a_job_is_not_queued_if_its_transaction_rolls_back(make_project):
    with transaction.atomic():
        make_project.enqueue(name="shop")
        transaction.set_rollback(True)

    assert not Job.objects.exists()


def test_only_the_attempt_that_took_over_writes_the_result(make_project):
    make_project.enqueue(name="from the second")
    stalled = JobAttempt.claim(Job.objects.get().pk)
    assert JobAttempt.claim(stalled.job.pk) is None

    with later(LEASE * 2):
        assert run_job(stalled.job.pk)
        with pytest.raises(LeaseLost), stalled.finishing():
            Project.objects.create(name="from the first")

    assert [project.name for project in Project.objects.all()] == ["from the second"]


def test_a_failing_job_is_retried_then_given_up_once(run_jobs):
    tries, given_up = [], []

    @job("broken", attempts=3)
    def broken(attempt, *, what):
        tries.append(attempt.number)
        raise ValueError("login failed, password=hunter2hunter2")

    broken.on_giving_up(lambda error, what: given_up.append((error, what)))
    broken.enqueue(what="sync")

    assert run_jobs(reraise=False) == 1  # The retry waits.
    run_jobs(hurry=True, reraise=False)

    assert tries == [1, 2, 3]
    assert given_up == [("ValueError: login failed, password=[REDACTED]", "sync")]
    assert Job.objects.get().status == Job.Status.FAILED


def test_a_waiting_job_absorbs_its_twin_but_a_running_one_is_followed(make_project):
    make_project.enqueue(key="shop", name="first")
    make_project.enqueue(key="shop", name="absorbed")
    running = JobAttempt.claim(Job.objects.get().pk)

    make_project.enqueue(key="shop", name="next")
    following = Job.objects.latest("pk")
    assert not run_job(following.pk)
    with running.finishing():
        pass

    assert run_job(following.pk)
    assert Project.objects.get().name == "next"


def test_a_periodic_job_runs_once_a_period_however_many_workers_start(run_jobs):
    runs = []
    job("tick", every=timedelta(hours=1))(runs.append)

    for _ in range(3):
        queue.schedule_periodic_jobs()
        run_jobs()
    assert len(runs) == 1

    with later(timedelta(minutes=61)):
        run_jobs()
    assert len(runs) == 2
    assert Job.objects.count() == 1


def test_a_long_queue_of_one_kind_does_not_hide_another(make_project):
    slow = job("slow")(lambda attempt: None)
    for _ in range(20):
        slow.enqueue()
    make_project.enqueue(name="urgent")
    sweeper = Sweeper()

    names = Job.objects.filter(pk__in=sweeper.next_jobs()).values_list("name", flat=True)

    assert sorted(names) == ["make_project", *["slow"] * MAX_RUNNING_PER_TYPE]
    assert sweeper.next_jobs() == []


def test_an_idle_worker_sweeps_once_a_job_is_due_or_a_while_has_passed(make_project):
    sweeper = Sweeper()
    sweeper.swept_at = float("inf")
    when_idle = sweeper.needs_sweep()
    at_its_start = Sweeper().needs_sweep()
    make_project.enqueue(name="urgent")

    assert (when_idle, at_its_start, sweeper.needs_sweep()) == (False, True, True)


def queue_for(slow, project, key_id, count=1):
    actor = Actor(ActorKind.AGENT, "key", key_id=key_id, project_id=project.pk)
    for _ in range(count):
        slow.enqueue(asked_by=actor)


def owners(job_ids):
    return [Job.objects.get(pk=pk).queued_by for pk in job_ids]


def test_a_flood_from_one_key_leaves_room_for_another_key_and_another_project(
    project, other_project
):
    slow, sweeper = job("slow")(lambda attempt: None), Sweeper()
    queue_for(slow, project, key_id=1, count=50)
    assert owners(sweeper.next_jobs()) == ["agent 1"] * 2

    queue_for(slow, project, key_id=2, count=50)
    assert owners(sweeper.next_jobs()) == ["agent 2"]

    queue_for(slow, other_project, key_id=3)
    assert owners(sweeper.next_jobs()) == ["agent 3"]


def test_a_newcomer_is_next_when_more_projects_flood_than_there_are_places(db):
    slow, sweeper = job("slow")(lambda attempt: None), Sweeper()
    for number in range(1, MAX_RUNNING_PER_TYPE + 1):
        queue_for(slow, Project.objects.create(name=f"busy-{number}"), key_id=number, count=5)
    first, *_still_running = sweeper.next_jobs()
    queue_for(slow, Project.objects.create(name="new"), key_id=99)
    assert sweeper.next_jobs() == []

    run_job(first)

    assert owners(sweeper.next_jobs()) == ["agent 99"]


def sweep(sweeper):
    sweeper.sent_at.clear()
    return [run_job(pk) for pk in sweeper.next_jobs()]


@pytest.fixture
def expiries(run_jobs):
    """The runs of an hourly job, after its first."""
    runs = []
    job("expire", every=timedelta(hours=1))(runs.append)
    queue.schedule_periodic_jobs()
    run_jobs()
    runs.clear()
    return runs


def test_nothing_expires_by_a_clock_until_it_has_kept_its_new_time(expiries, monkeypatch):
    sweeper, started = Sweeper(), time.monotonic()

    def sweep_after(elapsed):
        monkeypatch.setattr(time, "monotonic", lambda: started + elapsed.total_seconds())
        sweep(sweeper)

    with later(timedelta(days=365)):
        sweep_after(timedelta())
        sweep_after(timedelta(seconds=4))
    sweep_after(timedelta(seconds=5))
    with later(timedelta(days=365)):
        sweep_after(SETTLING_TIME * 2)
        assert expiries == []
        sweep_after(SETTLING_TIME * 3.1)
    assert len(expiries) == 1


def test_jobs_that_a_wrong_clock_put_off_for_a_year_run_soon(expiries, make_project, run_jobs):
    with later(timedelta(days=365)):
        run_jobs()
        for name in ("of a dead worker", "retried", "new"):
            make_project.enqueue(name=name)
        first, second, _ = Job.objects.filter(name="make_project").order_by("pk")
        JobAttempt.claim(first.pk)
        JobAttempt.claim(second.pk).hand_back(error="Try again.")
    make_project.enqueue(name="delayed on purpose", delay=timedelta(days=2))

    sweep(Sweeper())
    with later(SETTLING_TIME + LEASE):
        sweep(Sweeper())

    assert {each.name for each in Project.objects.all()} == {"of a dead worker", "retried", "new"}
    assert len(expiries) == 2


def test_workers_load_every_module_that_defines_a_job(settings):
    root = Path(__file__).parents[2]
    defining = [
        ".".join(path.relative_to(root).with_suffix("").parts)
        for package in ("approvals", "kilearn_core", "kilearn_site", "learning", "skills")
        for path in (root / package).rglob("*.py")
        if "\n@job(" in path.read_text()
    ]

    assert sorted(defining) == settings.JOB_MODULES
