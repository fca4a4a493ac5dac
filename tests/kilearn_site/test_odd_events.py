"""An event keeps unknown and ill-shaped fields as they were sent. None may stop what reads it."""

from itertools import product

import pytest

from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, Status
from learning.models import Event, Pattern
from tests.support.core import signed_in
from tests.support.erasing import erase
from tests.support.lessons import MISTAKE, REMEDY, failure, work
from tests.support.skills import make_skill

ODD = ["text", "", 7, -(10**30), 10**30, 1.5, True, [], [None, {"a": 1}], {"a": [1]}, "x" * 300]
FIELDS = "call call_id repository branch input context locator arguments details occurred_at"
INPUTS = "command cmd file_path path description pattern url skill old_string timeout workdir"


def odd_events():
    for name, value in product(FIELDS.split(), ODD):
        yield {"call": None, name: value}
    call = failure()["call"]
    for name, value in product(["tool", "input", "cwd", "root", "tokens"], ODD):
        yield {"call": call | {name: value}}
    for tool, name, value in product(["Bash", "Read", "Skill"], INPUTS.split(), ODD):
        yield {"call": {"tool": tool, "input": {name: value}}}


@pytest.mark.slow
def test_odd_fields_stop_no_lesson_page_or_erasure(api, project, admin):
    odd = list(odd_events())
    for session, outcome in product(["s1", "s2"], ["FAILURE", "SUCCESS"]):
        events = [failure(task_id=session, outcome=outcome, **fields) for fields in odd]
        assert api.post("/api/events", events).json()["rejected"] == []
    for _ in range(2):
        work(project, MISTAKE, REMEDY)

    search_lessons(project.pk)

    assert Lesson.objects.filter(text__contains=REMEDY[0]).update(status=Status.APPROVED) == 1
    for fields in odd[::3]:
        assert api.post("/api/lessons/match", failure(**fields)).status_code == 200, fields
    client, skill = signed_in(admin), make_skill()
    for event in Event.objects.filter(task_id="s1", outcome="FAILURE")[:165:4]:
        assert client.get(event.get_absolute_url()).status_code == 200, event.details
    for pattern in Pattern.objects.all():
        made = client.post(f"/patterns/{pattern.pk}/test-case/", {"skill": skill.name})
        assert made.status_code == 302
    erase(api.key)
    assert Lesson.objects.get().session_count == 2
