"""Which key may deliver the events that another key left in the spool."""

import json
from pathlib import Path

import pytest

from kilearn.errors import WrongKey
from kilearn.reporting.spool import Spool
from kilearn.storage import file_name_for, state_folder, write_atomically
from kilearn.transport import Transport
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.keys import create_key, revoke_key
from kilearn_core.models import Project
from learning.models import Event
from tests.support.events import failure

pytestmark = pytest.mark.usefixtures("online")


@pytest.fixture
def new_key():
    def create(project):
        project, _ = Project.objects.get_or_create(name=project)
        return create_key(actor=OPERATOR, project=project, role="agent")

    return create


def spool_of(secret):
    return Spool(Transport(key=secret), Path.cwd(), warn=print)


def line():
    return json.dumps(failure(), default=str).encode()


def projects_with_events():
    return list(Event.objects.values_list("project__name", flat=True))


def leave_events_and_be_refused(secret):
    spool_of(secret).add([line()])
    with pytest.raises(WrongKey):
        spool_of(secret).deliver_batch()


def leave_events(secret):
    spool_of(secret).add([line()])


def leave_events_as_version_0_1(secret):
    folder = state_folder("spool", file_name_for(secret))
    write_atomically(folder / "1-00-100-partial.jsonl", line())
    write_atomically(folder / f"refused-{file_name_for(Transport().url, Path.cwd())}", b"")


@pytest.mark.parametrize(
    "leave", [leave_events_and_be_refused, leave_events, leave_events_as_version_0_1]
)
def test_a_revoked_keys_events_go_only_with_a_key_of_its_project(leave, new_key):
    key, secret = new_key("a")
    revoke_key(actor=OPERATOR, key=key)
    leave(secret)

    other = spool_of(new_key("b")[1])
    assert not other.deliver_batch()
    assert not other.has_events()
    assert projects_with_events() == []

    assert spool_of(new_key("a")[1]).deliver_batch()
    assert projects_with_events() == ["a"]


def test_a_key_that_worked_and_is_gone_is_not_taken_for_a_mistyped_one(new_key):
    key, secret = new_key("a")
    spool_of(secret).send([line()])
    key.delete()  # As after a restore from before the key was made.
    leave_events_and_be_refused(secret)

    assert not spool_of(new_key("b")[1]).deliver_batch()
    assert projects_with_events() == ["a"]
