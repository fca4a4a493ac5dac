"""One run of the learner: over a lesson, a batch of corrections, or a transcript's new part."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db import DatabaseError, transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from kilearn.redaction import redact
from kilearn_core import llm
from kilearn_core.errors import NotConfigured
from kilearn_core.models import Project
from kilearn_core.text import storable
from learning.memory.models import Lesson
from learning.transcripts.models import Transcript
from skills.automation.learner.corrections import (
    group_corrections,
    projects_with_a_batch,
    queue_corrections,
)
from skills.automation.learner.excerpt import choose_lines
from skills.automation.learner.prompts import ask_what_was_learned
from skills.automation.learner.proposing import keep_learned, known_skills
from skills.automation.learner.related import describe_entry, related_entries
from skills.automation.learner.schedule import (
    MAX_MESSAGES_A_RUN,
    due_projects,
    failures_in_a_row,
    is_paused,
    may_spend,
    next_due,
    pause_after,
    start_of_today,
)
from skills.automation.learner.wording import next_to_word, unworded_lessons, word_lesson
from skills.models.learner import Bookmark, LearnerResult, LearnerRun, LearnerTask

logger = logging.getLogger(__name__)

MAX_HALVINGS = 3

MODEL_SAID = gettext_noop("The cause: %(error)s")


def projects_with_work() -> set[int]:
    waiting: set[int] = set()
    if llm.is_configured(learner=True):
        unworded = unworded_lessons().values_list("project", flat=True).distinct()
        waiting = {*unworded, *projects_with_a_batch()}
    return due_projects() | {pk for pk in waiting if _lesson_work(pk)}


def run_next(project_id: int) -> LearnerRun | None:
    """Lessons come before transcripts: they are few, and worth the most for their tokens."""
    if llm.is_configured(learner=True) and (due := _lesson_work(project_id)):
        run, work = due
        _attempt(run, work)
        if run.lesson_id and not Lesson.objects.filter(pk=run.lesson_id).exists():
            run.lesson = None
        run.save()
        return run
    transcript = next_due(project_id)
    return learn_from(transcript) if transcript else None


def _lesson_work(project_id: int) -> tuple[LearnerRun, Callable[[], None]] | None:
    has_batch = project_id in projects_with_a_batch()
    if not (has_batch or unworded_lessons().filter(project=project_id).exists()):
        return None
    project = Project.objects.get(pk=project_id)
    if not may_spend(project):
        return None
    runs = LearnerRun.objects.filter(project=project)
    # While the model is down, it is not tried for each lesson in turn.
    wordings = failures_in_a_row(runs.filter(task=LearnerTask.WORDING))
    if not is_paused(wordings) and (lesson := next_to_word(project_id)):
        run = LearnerRun(project=project, task=LearnerTask.WORDING, lesson=lesson)
        return run, partial(word_lesson, lesson, run)
    groupings = failures_in_a_row(runs.filter(task=LearnerTask.CORRECTIONS))
    if has_batch and not is_paused(groupings):
        run = LearnerRun(project=project, task=LearnerTask.CORRECTIONS)
        return run, partial(group_corrections, run, failed_tries=groupings.count())
    return None


def learn_from(transcript: Transcript) -> LearnerRun:
    bookmark, _ = Bookmark.objects.get_or_create(transcript=transcript)
    run = LearnerRun(
        project=transcript.project,
        transcript=transcript,
        start=bookmark.read_by_model,
        stop=transcript.message_count,
    )
    if not llm.model_name(learner=True):
        run.outcome = LearnerResult.NO_MODEL
    else:
        queue_corrections(transcript, run.start)
        if may_spend(run.project):
            _attempt(run, partial(_read_with_model, transcript, run))
        else:
            run.outcome = LearnerResult.CEILING

    is_unread = run.is_put_off or run.outcome == LearnerResult.NO_MODEL
    with transaction.atomic():
        run.save()
        Bookmark.objects.filter(pk=bookmark.pk).update(
            messages_seen=transcript.message_count,
            turns_seen=transcript.turn_count,
            read_by_model=run.start if is_unread else run.stop,
            resume_at=_resume_at(run, transcript),
        )
    return run


def _attempt(run: LearnerRun, work: Callable[[], None]) -> None:
    run.outcome = LearnerResult.READ
    try:
        work()
    except llm.UnusableReply as error:
        run.tokens += error.tokens
        run.outcome = LearnerResult.UNUSABLE
    except (llm.ModelError, NotConfigured) as error:
        run.tokens += getattr(error, "tokens", 0)
        run.remark(MODEL_SAID, error=redact(storable(str(error))))
        run.outcome = LearnerResult.UNAVAILABLE
    except DatabaseError:
        raise
    except Exception:
        # The learner moves on, or one odd transcript would block its project forever.
        logger.exception("The learner failed on transcript %s (%s)", run.transcript_id, run.task)
        run.outcome = LearnerResult.CRASHED


def _read_with_model(transcript: Transcript, run: LearnerRun) -> None:
    # A reply may have been cut short or late because the model had too much to read.
    most = MAX_MESSAGES_A_RUN >> min(_failed_tries(run), MAX_HALVINGS)
    run.stop = min(run.stop, run.start + most)
    messages = transcript.messages.filter(position__gte=run.start, position__lt=run.stop)
    lines = choose_lines(list(messages.order_by("position")))
    if not lines:
        run.outcome = LearnerResult.NOTHING_NEW
        return
    passage = "\n".join(line.text for line in lines)
    entries = related_entries(transcript, passage)
    memory = {number: describe_entry(entry) for number, entry in entries.items()}
    reply = ask_what_was_learned(lines, known_skills(transcript, passage), memory)
    run.tokens = reply.tokens
    run.save()  # At once, so that the tokens count whatever happens next.
    keep_learned(reply.output, lines, entries, transcript, run)


def _resume_at(run: LearnerRun, transcript: Transcript) -> datetime | None:
    if run.outcome == LearnerResult.CEILING:
        return start_of_today() + timedelta(days=1)
    if run.outcome == LearnerResult.UNAVAILABLE:
        return timezone.now() + pause_after(_failed_tries(run))
    return timezone.now() if run.stop < transcript.message_count else None


def _failed_tries(run: LearnerRun) -> int:
    return LearnerRun.objects.filter(
        transcript=run.transcript, start=run.start, outcome=LearnerResult.UNAVAILABLE
    ).count()
