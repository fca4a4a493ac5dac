"""One run of the learner over what is new in one transcript."""

import logging
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from kilearn.redaction import redact
from kilearn_core import llm
from kilearn_core.errors import NotConfigured
from kilearn_core.text import storable
from learning.transcripts.models import Transcript
from skills.automation.learner.excerpt import choose_lines
from skills.automation.learner.prompts import ask_what_was_learned
from skills.automation.learner.proposing import keep_learned, known_skills
from skills.automation.learner.schedule import may_spend, start_of_today
from skills.models.learner import Bookmark, LearnerResult, LearnerRun

logger = logging.getLogger(__name__)

MAX_MESSAGES_A_RUN = 400
RETRY_AFTER = timedelta(minutes=15)
MAX_DOUBLINGS = 6
MAX_HALVINGS = 3

MODEL_SAID = gettext_noop("The cause: %(error)s")


def learn_from(transcript: Transcript) -> LearnerRun:
    bookmark, _ = Bookmark.objects.get_or_create(transcript=transcript)
    run = LearnerRun(
        project=transcript.project,
        transcript=transcript,
        start=bookmark.read_by_model,
        stop=transcript.message_count,
    )
    try:
        run.outcome = _read_with_model(transcript, run)
    except DatabaseError:
        raise
    except Exception:
        # The bookmark moves on, or one odd transcript would block its project forever.
        logger.exception("The learner failed on transcript %d", transcript.pk)
        run.outcome = LearnerResult.CRASHED

    with transaction.atomic():
        run.save()
        Bookmark.objects.filter(pk=bookmark.pk).update(
            messages_seen=transcript.message_count,
            turns_seen=transcript.turn_count,
            read_by_model=run.start if run.is_put_off else run.stop,
            resume_at=_resume_at(run, transcript),
        )
    return run


def _read_with_model(transcript: Transcript, run: LearnerRun) -> LearnerResult:
    if not llm.model_name(learner=True):
        return LearnerResult.NO_MODEL
    if not may_spend(run.project):
        return LearnerResult.CEILING
    # A reply may have been cut short or late because the model had too much to read.
    most = MAX_MESSAGES_A_RUN >> min(_failed_tries(run), MAX_HALVINGS)
    run.stop = min(run.stop, run.start + most)
    messages = transcript.messages.filter(position__gte=run.start, position__lt=run.stop)
    lines = choose_lines(list(messages.order_by("position")))
    if not lines:
        return LearnerResult.NOTHING_NEW
    try:
        reply = ask_what_was_learned(lines, known_skills(transcript))
        # Saved at once, so that the tokens count whatever happens next.
        run.tokens, run.outcome = reply.tokens, LearnerResult.READ
        run.save()
        keep_learned(reply.output, lines, transcript, run)
    except llm.UnusableReply as error:
        run.tokens += error.tokens
        return LearnerResult.UNUSABLE
    except (llm.ModelError, NotConfigured) as error:
        run.tokens += getattr(error, "tokens", 0)
        run.remark(MODEL_SAID, error=redact(storable(str(error))))
        return LearnerResult.UNAVAILABLE
    return LearnerResult.READ


def _resume_at(run: LearnerRun, transcript: Transcript) -> datetime | None:
    if run.outcome == LearnerResult.CEILING:
        return start_of_today() + timedelta(days=1)
    if run.outcome == LearnerResult.UNAVAILABLE:
        # A call that timed out may be billed all the same, so each try waits twice as long.
        return timezone.now() + RETRY_AFTER * (1 << min(_failed_tries(run) - 1, MAX_DOUBLINGS))
    return timezone.now() if run.stop < transcript.message_count else None


def _failed_tries(run: LearnerRun) -> int:
    return LearnerRun.objects.filter(
        transcript=run.transcript, start=run.start, outcome=LearnerResult.UNAVAILABLE
    ).count()
