from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from learning.memory.lessons.checks import find_fault
from learning.memory.lessons.review import review_lesson
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, Status
from skills.automation.jobs import watch
from skills.automation.learner import wording
from skills.automation.learner.schedule import RETRY_AFTER
from skills.models.learner import LearnerRun
from tests.learning.memory.calls import SUSPECT
from tests.skills.learner.replies import remarks
from tests.support.lessons import MISTAKE, REMEDY, make_lesson, work
from tests.support.model import TOKENS_PER_CALL, Response
from tests.support.transcripts import send, shell, tool_use

ADVICE = "Run the tests with `npm run test:unit`; `npm test` has no `test` script here."


def repeat_mistake(project, *commands, sessions=2):
    for _ in range(sessions):
        work(project, *(commands or (MISTAKE, REMEDY)))
    search_lessons(project.pk)
    return Lesson.objects.get()


def later(run_jobs, wait):
    with time_machine.travel(timezone.now() + wait):
        run_jobs(watch)


def test_one_call_words_a_lesson_and_later_sightings_keep_those_words(project, model, run_jobs):
    model.reply = {"advice": ADVICE}
    found = repeat_mistake(project)
    assert model.requests == []

    run_jobs(watch)
    lesson = repeat_mistake(project)
    later(run_jobs, timedelta(days=1))

    assert (lesson.text, lesson.session_count, lesson.is_untouched) == (ADVICE, 4, True)
    assert len(model.requests) == 1
    assert found.text in model.prompts[0]
    assert lesson.request_id == found.request_id
    assert lesson.revision > found.revision


@pytest.mark.slow
@pytest.mark.parametrize("decision", [{"text": "Mine."}, {"status": Status.APPROVED}])
@pytest.mark.parametrize("is_during_the_call", [False, True])
def test_a_reviewers_words_are_never_reworded(
    project, model, run_jobs, reviewer, monkeypatch, decision, is_during_the_call
):
    model.reply = {"advice": ADVICE}
    lesson, ask = repeat_mistake(project), wording.ask_to_word

    def decide():
        review_lesson(actor=reviewer.actor, lesson=lesson, revision=lesson.revision, **decision)

    if is_during_the_call:
        monkeypatch.setattr(wording, "ask_to_word", lambda prompt: decide() or ask(prompt))
    else:
        decide()
    run_jobs(watch)

    assert Lesson.objects.get().text == lesson.text != ADVICE
    assert len(model.requests) == is_during_the_call


def test_a_remedy_that_is_seen_later_replaces_the_models_warning(project, model, run_jobs):
    model.reply = {"advice": "`npm test` fails: there is no `test` script."}
    repeat_mistake(project, MISTAKE)
    run_jobs(watch)
    assert Lesson.objects.get().is_worded_by_model

    assert "npm run test:unit" in repeat_mistake(project).text

    model.reply = {"advice": ADVICE}
    later(run_jobs, RETRY_AFTER)
    assert Lesson.objects.get().text == ADVICE


def test_words_that_fail_the_checks_are_asked_for_once_more_and_never_used(
    project, model, run_jobs
):
    model.reply = {"advice": "Run the right script."}
    found = repeat_mistake(project)

    for days in range(4):
        later(run_jobs, timedelta(days=days))

    assert (Lesson.objects.get().text, len(model.requests)) == (found.text, 2)
    assert "leave out the mistake or remedy" in remarks(LearnerRun.objects.last())


@pytest.mark.parametrize(
    ("advice", "fault"),
    [
        ("Commit with `git commit --no-verify`.", "bypassing"),
        ("Do not wait, run `git push --force`.", "bypassing"),
        ("Never push without `--force`.", "bypassing"),
        ("Don't fix it and use `sudo make` instead.", "bypassing"),
        ("Add `//nolint:errcheck` to the line.", "bypassing"),
        ("Put `// eslint-disable-next-line` above it.", "bypassing"),
        ("Read /home/ada/notes first.", "home directory"),
        ("Revert 9ae2d71ae8a2 first.", "an id"),
        (SUSPECT, "content scan"),
        ("Read `docs/setup/first.md`.", "not shown"),
        ("Be careful. " * 40, "too long"),
        ("", "empty"),
        ("Never use `--no-verify`. Fix what the hook reports.", None),
        ("Handle the error instead of adding `//nolint`.", None),
        ("Read `src/pay/card.py` first.", None),
    ],
)
def test_a_models_advice_passes_the_checks_of_the_rules(advice, fault):
    found = find_fault(advice, shown="cat src/pay/card.py")

    assert fault in found if fault else found == ""


@pytest.mark.slow
def test_while_the_model_is_down_the_rules_words_stay_and_one_lesson_is_tried(
    project, model, run_jobs
):
    model.reply = Response(401)
    texts = [make_lesson(project).text for _ in range(3)]

    run_jobs(watch)
    run_jobs(watch)
    assert [lesson.text for lesson in Lesson.objects.all()] == texts
    assert LearnerRun.objects.count() == 1

    model.reply = {"advice": ADVICE}
    later(run_jobs, RETRY_AFTER)
    assert {lesson.text for lesson in Lesson.objects.all()} == {ADVICE}


def test_the_costliest_are_worded_first_within_the_ceiling(project, model, run_jobs):
    model.reply = {"advice": ADVICE}
    project.daily_token_ceiling = TOKENS_PER_CALL
    project.save()
    for cost in (1, 9):
        make_lesson(project, cost=cost)

    run_jobs(watch)
    assert Lesson.objects.get(text=ADVICE).cost == 9

    later(run_jobs, timedelta(days=1))
    assert Lesson.objects.filter(text=ADVICE).count() == 2


def test_the_model_is_shown_the_edit_that_fixed_this_mistake(project, api, model, run_jobs):
    model.reply = {"advice": "Wrap errors (`wrapcheck`)."}
    error = "card.go:4:1: error is unwrapped (wrapcheck)\ntill.go:9:1: func x is unused (unused)"
    for name in "ab":
        messages = [
            *shell("golangci-lint run", error=error),
            *tool_use("Edit", {"file_path": "till.go", "old_string": "func x()"}),
            *tool_use("Edit", {"file_path": "card.go", "old_string": "e", "new_string": "wrap(e)"}),
            *shell("golangci-lint run"),
        ]
        send(api, messages, name=name)
    search_lessons(project.pk)

    run_jobs(watch)

    [prompt] = [each for each in model.prompts if "Mistake: Lint rule `wrapcheck`" in each]
    assert "edit card.go: e => wrap(e)" in prompt
    assert "till.go" not in prompt
