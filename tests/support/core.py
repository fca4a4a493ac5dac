"""Projects, people, keys and jobs."""

from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from kilearn_core.auth import quotas
from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.auth.keys import authenticate_key, create_key
from kilearn_core.auth.people import create_user
from kilearn_core.jobs import run_job
from kilearn_core.models import PERIODIC, Job, Project, User


class ApiClient(Client):
    """Django's test client with a key. Bodies go as JSON: `api.post("/api/events", {...})`."""

    def __init__(self, project, role="agent", name=""):
        self.key, self.secret = create_key(actor=OPERATOR, project=project, role=role, name=name)
        self.actor = authenticate_key(self.secret)
        super().__init__(headers={"Authorization": f"Bearer {self.secret}"})

    def post(self, path, data=None, content_type="application/json", **extra):
        return super().post(path, data, content_type, **extra)

    def put(self, path, data="", content_type="application/json", **extra):
        return super().put(path, data, content_type, **extra)

    def delete(self, path, data="", content_type="application/json", **extra):
        return super().delete(path, data, content_type, **extra)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def member(name, **roles):
    """A person with a role in some projects only: `member("dev", shop=Role.VIEWER)`."""
    projects = {Project.objects.get(name=project).pk: role for project, role in roles.items()}
    return create_user(
        actor=OPERATOR, username=name, role="", project_roles=projects, password=None
    )


@pytest.fixture
def project(db):
    quotas._meters.clear()  # They are kept by key id, which the next test's keys get again.
    return Project.objects.create(name="shop")


@pytest.fixture
def other_project(db):
    return Project.objects.create(name="billing")


@pytest.fixture
def api(project):
    return ApiClient(project)


@pytest.fixture
def maintainer_api(project):
    return ApiClient(project, "maintainer")


@pytest.fixture
def other_api(other_project):
    return ApiClient(other_project)


@pytest.fixture
def viewer(db):
    return User.objects.create(username="viewer", role=Role.VIEWER, password="!")


@pytest.fixture
def reviewer(db):
    return User.objects.create(username="reviewer", role=Role.REVIEWER, password="!")


@pytest.fixture
def admin(db):
    return User.objects.create(username="admin", role=Role.ADMIN, password="!")


def run_due_jobs(*periodic, hurry=False, reraise=True):
    """Run queued jobs here and now, until none is due, and return how many ran.

    `run_jobs(periodic_job)` also gives that job one turn. `hurry=True` skips delays, and
    `reraise=False` lets a job fail and be retried as it would in a worker.
    """
    for job_type in periodic:
        job_type.enqueue(key=PERIODIC)
        Job.objects.filter(name=job_type.name, key=PERIODIC).update(due_at=timezone.now())
    ran = 0
    while True:
        if hurry:
            waiting = Job.objects.filter(status=Job.Status.QUEUED).exclude(key=PERIODIC)
            waiting.update(due_at=timezone.now())
        row = Job.objects.due().free().order_by("due_at", "pk").first()
        if row is None or not run_job(row.pk, reraise=reraise):
            return ran
        ran += 1


@pytest.fixture
def run_jobs(db):
    return run_due_jobs


def as_tags(text):
    """In Unicode's tag characters, which a model reads and a person cannot see."""
    return "".join(chr(0xE0000 + ord(character)) for character in text)


def days_later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))
