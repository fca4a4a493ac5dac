import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.models import ApprovalRequest
from kilearn_core.transfer import ImportRun, import_path
from learning.memory.lessons import transfer
from learning.memory.lessons.review import review_lesson
from learning.memory.lessons.search import search_lessons
from learning.memory.models import CORRECTION, Lesson, Status
from learning.memory.services import delete_entry
from learning.models import EditCounter
from learning.transcripts.models import Transcript
from skills.automation.jobs import watch
from skills.automation.learner.corrections import LONGEST_WAIT
from skills.models.learner import Correction
from tests.learning.memory.calls import recall
from tests.skills.learner.replies import SESSION
from tests.support.core import signed_in
from tests.support.erasing import erase
from tests.support.model import Response
from tests.support.transcripts import tool_use, user

ADVICE = "Install packages with `pnpm`, never with `npm`."
TYPED = [user("No, we use <b>pnpm</b> here.")]
REJECTED = tool_use(
    "Bash",
    {"command": "npm i"},
    "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse pnpm",
    failed=True,
)


def group_pnpm(prompt, advice=ADVICE):
    """What a model would answer: the corrections that name pnpm are one rule."""
    if "Corrections:" not in prompt:
        return {"memories": [], "skills": []}
    known = re.search(r"Rule (\d+): .*pnpm", prompt)
    numbers = re.findall(r"\[(\d+)\] agent: .*\n +user: .*pnpm", prompt)
    words = {"title": "Use pnpm", "advice": "Prefer pnpm." if known else advice}
    return {"rules": [{"known": known and known[1], "corrections": [*numbers, 99], **words}]}


@pytest.fixture
def correct(learn, model, run_jobs):
    """Send each list of messages as a session, and let the batch come due."""
    model.reply = group_pnpm

    def send_and_group(*sessions, wait=LONGEST_WAIT):
        for messages in sessions:
            learn([*SESSION, *messages])
        with time_machine.travel(timezone.now() + wait):
            run_jobs(watch)
        return Lesson.objects.first()

    return send_and_group


@pytest.mark.slow
def test_a_correction_in_two_sessions_is_one_lesson_with_one_request(correct, api, reviewer):
    lesson = correct(TYPED, [user("No, the blue one.")], REJECTED)

    assert (lesson.text, lesson.status, lesson.session_count) == (ADVICE, Status.PROPOSED, 2)
    assert ApprovalRequest.objects.get() == lesson.request
    for url in ("/lessons/", lesson.get_absolute_url(), lesson.request.get_absolute_url()):
        page = signed_in(reviewer).get(url).text
        assert "we use &lt;b&gt;pnpm" in page
        assert "blue" not in page
    assert recall(api) == []

    review_lesson(actor=reviewer.actor, lesson=lesson, revision=1, status=Status.APPROVED)

    assert recall(api) == [ADVICE]
    assert api.get("/api/lessons").json()["items"][0]["calls"] == []


@pytest.mark.slow
def test_one_session_is_no_lesson_until_another_repeats_it_in_a_later_batch(correct, model):
    assert correct([*TYPED, *REJECTED]) is None

    lesson = correct(TYPED)

    assert (lesson.text, lesson.session_count, lesson.sightings.count()) == (ADVICE, 2, 3)
    assert sum("use pnpm" in each for each in model.prompts if "Corrections:" in each) == 1


@pytest.mark.slow
@pytest.mark.parametrize("status", [Status.PROPOSED, Status.APPROVED, Status.REJECTED])
def test_later_corrections_add_evidence_and_change_nothing_else(correct, reviewer, project, status):
    lesson = correct(TYPED, TYPED)
    review_lesson(actor=reviewer.actor, lesson=lesson, revision=1, status=status)
    search_lessons(project.pk)

    correct(TYPED, REJECTED)
    EditCounter.increment()
    search_lessons(project.pk)

    lesson = Lesson.objects.get(mistake=CORRECTION)
    assert (lesson.text, lesson.status, lesson.session_count) == (ADVICE, status, 4)
    assert ApprovalRequest.objects.filter(title=lesson.title).count() == 1


@pytest.mark.slow
def test_a_deleted_lesson_leaves_no_words_and_does_not_come_back(correct, reviewer):
    correct(TYPED)
    delete_entry(actor=reviewer.actor, entry=correct(TYPED))

    assert correct(TYPED, TYPED) is None
    assert "pnpm" not in str(list(Correction.objects.values()))


@pytest.mark.slow
def test_a_lesson_that_a_model_worded_from_an_erased_transcript_goes(correct):
    lesson = correct(TYPED, REJECTED)

    erase(Transcript.objects.earliest("pk"))

    assert not Lesson.objects.filter(pk=lesson.pk).exists()


def test_a_way_round_a_safeguard_is_no_lesson_even_if_people_ask_for_it(correct, model):
    model.reply = lambda prompt: group_pnpm(prompt, "Run `pnpm install --force`.")

    assert correct(TYPED, TYPED) is None


@pytest.mark.slow
def test_what_a_failing_model_missed_is_grouped_later(correct, model):
    model.reply = lambda prompt: Response(401) if "Corrections:" in prompt else group_pnpm(prompt)
    assert correct(TYPED, TYPED) is None

    model.reply = group_pnpm

    assert correct(wait=timedelta(hours=1)).session_count == 2


@pytest.mark.slow
def test_an_export_keeps_the_places_of_the_corrections(correct, project, other_project, tmp_path):
    correct(TYPED, TYPED)
    transfer.write_lessons(project, tmp_path / "lessons.jsonl")

    import_path(tmp_path / "lessons.jsonl", transfer.IMPORTERS, ImportRun(other_project))
    search_lessons(other_project.pk)

    lesson = Lesson.objects.get(project=other_project)
    assert [each.position for each in lesson.sightings.all()] == [len(SESSION)] * 2
