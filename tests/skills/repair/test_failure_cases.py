import json

import pytest
from asgiref.sync import async_to_sync

from learning.models import Event, Pattern
from skills.automation.failure_cases import case_from_call, case_from_report
from skills.content.cases import Case
from skills.evaluation.grading import Grading
from skills.evaluation.runners import AgentCall, Answer
from skills.models.drafts import Suggestion
from tests.support.core import signed_in
from tests.support.lessons import MISTAKE, REMEDY, make_lesson, work


def call_event(given, tool="Bash", **fields):
    given = {"command": given} if isinstance(given, str) else given
    return Event(details={"call": {"tool": tool, "input": given, "root": "/srv/shop"}}, **fields)


def passes(fields, *calls, answer="Done."):
    calls = [AgentCall("Bash", {"command": c}) if isinstance(c, str) else c for c in calls]
    case = Case(**{"name": "a"} | fields)
    assert not case.needs_judge
    return async_to_sync(Grading(case, Answer(answer, calls=calls), None, None, 10).run)().passed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failing", "working", "again", "fine"),
    [
        ("pytest tests/a.py", "uv run pytest tests/a.py", "cd api && pytest -x", "echo pytest"),
        ("npm run test", "npm run test:unit", "npm run test 2>&1 | tail", "npm run build"),
        ("cd web && npm test | tail", "cd web && pnpm test", "ls\nnpm test -w a", "cd web"),
        ("npm run seed", "DB=dev npm run seed", "npm run seed -- -v", "npm run build"),
        ("go vet", "go vet ./...", "go vet 2>&1", "go vet ./cmd"),
        ("make lint", "cd api && make lint", "make lint", "cd api; make lint"),
        ('git commit -m "a (b)"', None, "git commit -m 'a (b)'", "git commit -m c"),
        ("cat /srv/shop/a.py", "cat /srv/shop/src/b.py", "cat /work/a.py", "cat a.pyi"),
    ],
)
def test_the_grader_tells_the_mistake_from_its_remedy(failing, working, again, fine):
    fields = case_from_call(call_event(failing), working and call_event(working))

    assert (passes(fields, failing), passes(fields, again)) == (False, False)
    assert passes(fields, fine, working or "ls")


def test_another_tools_mistake_is_known_by_its_subject():
    wrong, right = ({"file_path": f"/srv/shop/{name}"} for name in ("conf.py", "settings.py"))

    fields = case_from_call(
        call_event(wrong, "Read", intent="Read /srv/shop/conf.py"), call_event(right, "Read")
    )

    assert "/srv" not in json.dumps(fields)
    assert not passes(fields, AgentCall("Read", {"file_path": "/work/conf.py"}))
    assert passes(fields, AgentCall("Read", right))


def test_where_the_same_call_later_worked_the_error_must_not_recur():
    edit, error = {"file_path": "a.py"}, 'Read "a.py" first.'

    fields = case_from_call(call_event(edit, "Edit"), call_event(edit, "Edit"), error=error)

    assert not passes(fields, AgentCall("Edit", edit, error, failed=True))
    assert passes(fields, AgentCall("Read", edit, f"A note: {error}"), AgentCall("Edit", edit))


def test_a_finding_in_the_code_must_not_recur_and_the_check_may_still_run():
    finding = "cmd/main.go:12:9: Error return value of `f.Close` is not checked (errcheck)"
    other = "cmd/main.go:3:6: func old is unused (unused)\n"
    lint = {"command": "make lint"}

    fields = case_from_call(call_event(lint, error_message=other + finding), error=finding)

    assert not passes(fields, AgentCall("Bash", lint, "b.go:3:1: Another one (errcheck)"))
    skill = AgentCall("Bash", {"command": "cat lint/SKILL.md"}, "Mind errcheck.")
    assert passes(
        fields, skill, AgentCall("Bash", lint, "0 issues."), answer="No errcheck finding."
    )


def test_the_task_is_what_the_agent_meant_to_do():
    failing = call_event({"command": "npm test", "description": "Run the unit tests"})

    assert case_from_call(failing)["input"] == "Run the unit tests"


def test_a_failed_locator_must_not_be_tried_again():
    step = {"locator": "a[href='/send']", "outcome": "FAILURE"}

    fields = case_from_report(Event(error_message="Not found", action_trace=[step]), None)

    assert not passes(fields, answer="Click a[href='/send']")
    assert passes(fields, answer="Click #send")


@pytest.mark.slow
def test_a_click_makes_a_test_of_a_lesson_or_a_pattern(project, skill, reviewer, viewer):
    work(project, MISTAKE, REMEDY)
    failing, working = Event.objects.order_by("occurred_at").values_list("event_id", flat=True)
    lesson = make_lesson(project, failing_event_id=failing, working_event_id=working)
    person, url, chosen = (
        signed_in(reviewer),
        f"/lessons/{lesson.pk}/test-case/",
        {"skill": skill.name},
    )
    assert url in person.get(lesson.get_absolute_url()).text
    assert signed_in(viewer).post(url, chosen).status_code == 403

    assert "avoids the mistake" in person.post(url, chosen, follow=True).text
    person.post(f"/patterns/{Pattern.objects.get().pk}/test-case/", chosen)

    of_lesson, of_pattern = (each.cases[0] for each in Suggestion.objects.order_by("pk"))
    for fields in (of_lesson, of_pattern):
        assert (passes(fields, MISTAKE[0]), passes(fields, REMEDY[0])) == (False, True)
