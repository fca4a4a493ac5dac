import pytest

from learning.memory.lessons.review import review_lesson
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, Sighting, Status, Telling
from learning.models import Event
from tests.learning.memory.calls import add
from tests.support.lessons import ADVICE, TRIGGERS, approved_lesson, failure, make_lesson


def matched(api, event, query=""):
    reply = api.post(f"/api/lessons/match{query}", event)
    assert reply.status_code == 200, reply.content
    return [lesson["advice"] for lesson in reply.json()["lessons"]]


def recalled(api, **query):
    return [entry["text"] for entry in api.get("/api/memory", query).json()["items"]]


def advised(api, path="/api/advice", **query):
    step = {"signature_key": "tool:shell/cat", "intent_class": "shell"}
    return [lesson["advice"] for lesson in api.get(path, step | query).json()["lessons"]]


def sight(api, *lessons):
    api.post("/api/events", [failure(), failure()])
    for lesson in lessons:
        for event in Event.objects.all():
            seen = {name: getattr(event, name) for name in ("event_id", "signature_id")}
            Sighting.objects.create(lesson=lesson, occurred_at=event.occurred_at, **seen)


def test_the_costliest_lessons_come_before_other_entries(api, project):
    approved_lesson(project, "Cheap.", cost=1)
    approved_lesson(project, "Costly.", cost=50)
    add(api, "New.")

    assert recalled(api) == ["Costly.", "Cheap.", "New."]
    assert recalled(api, budget=len("Costly.")) == ["Costly."]


def test_a_failure_gets_its_lesson_once_in_each_session_and_subagent(api, project):
    lesson = approved_lesson(project, ADVICE, triggers=TRIGGERS)
    api.post("/api/lessons/told", {"lessons": [lesson.pk], "task_id": "s1"})

    assert matched(api, failure()) == [ADVICE]
    assert matched(api, failure()) == []
    assert matched(api, failure(), "?subagent=a1") == [ADVICE]
    assert matched(api, failure(task_id="s2")) == [ADVICE]
    assert [matched(api, failure(task_id=None)) for _ in range(2)] == [[ADVICE]] * 2
    assert lesson.tellings.count() == 6
    assert not Event.objects.exists()


def test_other_failures_and_successes_get_nothing(api, project):
    approved_lesson(project, ADVICE, triggers=TRIGGERS)

    assert matched(api, failure("notes.txt")) == []
    assert matched(api, failure(outcome="SUCCESS")) == []
    assert api.post("/api/lessons/match", failure(outcome="?")).status_code == 422
    assert api.post("/api/lessons/match", [1]).status_code == 422


@pytest.mark.parametrize("status", [Status.PROPOSED, Status.REJECTED, Status.RETIRED])
def test_only_an_approved_lesson_is_told(api, project, status):
    lesson = make_lesson(project, ADVICE, triggers=TRIGGERS, status=status)
    sight(api, lesson)

    assert recalled(api) == recalled(api, q="settings") == []
    assert matched(api, failure()) == advised(api) == []
    assert api.post("/api/lessons/told", {"lessons": [lesson.pk]}).json() == {"recorded": 0}


def test_another_project_is_told_nothing(api, other_api, project):
    lesson = approved_lesson(project, ADVICE, triggers=TRIGGERS)
    sight(api, lesson)
    other_api.post("/api/events", failure())
    other_api.post("/api/lessons/told", {"lessons": [lesson.pk]})

    assert recalled(other_api) == matched(other_api, failure()) == advised(other_api) == []
    assert not Telling.objects.exists()


@pytest.mark.parametrize(
    ("learned_in", "working_in", "is_told"),
    [
        ("acme/shop", "acme/shop", True),
        ("acme/shop", "Acme/Shop", True),
        ("acme/shop", "acme/billing", False),
        ("acme/shop", "", True),
        ("", "acme/billing", True),
    ],
)
def test_a_lesson_stays_in_its_repository(api, project, learned_in, working_in, is_told):
    sight(api, approved_lesson(project, ADVICE, triggers=TRIGGERS, repository=learned_in))
    expected = [ADVICE] * is_told

    assert recalled(api, repository=working_in) == expected
    assert recalled(api, repository=working_in, q="settings") == expected
    assert matched(api, failure(repository=working_in)) == expected
    assert advised(api, repository=working_in) == expected


def test_advice_has_the_lessons_of_its_step(api, project):
    sight(
        api, approved_lesson(project, "Cheap.", cost=1), approved_lesson(project, "Costly.", cost=9)
    )
    approved_lesson(project, "Elsewhere.")

    assert advised(api) == advised(api, "/api/risks") == ["Costly.", "Cheap."]
    assert advised(api, signature_key="tool:shell/ls") == []


def test_a_python_agent_is_told_what_its_earlier_runs_learned(api, project, reviewer):
    step = {"signature_key": "tool:get_order", "intent_class": "get_order"}

    def call(task_id, order_id):
        works = order_id.startswith("ORD-")
        return step | {
            "agent": "/support",
            "task_id": task_id,
            "call": {"tool": "get_order", "input": {"order_id": order_id}},
            "outcome": "SUCCESS" if works else "FAILURE",
            "error_message": "" if works else f"LookupError: no order with id {order_id}",
        }

    for number in ("4812", "5920", "6133"):
        api.post("/api/events", [call(number, number), call(number, f"ORD-{number}")])
    search_lessons(project.pk)
    assert advised(api, **step) == []
    lesson = Lesson.objects.get()
    review_lesson(
        actor=reviewer.actor, lesson=lesson, revision=lesson.revision, status=Status.APPROVED
    )

    assert "ORD-" in lesson.text
    assert advised(api, **step) == matched(api, call("later", "7001")) == [lesson.text]
