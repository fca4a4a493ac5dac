"""Transcripts that came before a model was set. They cost tokens, so an admin asks for them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

from django.db import transaction
from django.db.models import Count, F, IntegerField, Q, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from kilearn_core import llm
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.models import Project
from learning.transcripts.models import Transcript
from skills.automation.learner.schedule import (
    LOOK_BACK,
    MAX_MESSAGES_A_RUN,
    MIN_MESSAGES,
    STOP_AT_SHARE,
    DailySpending,
    grown_transcripts,
)
from skills.models.learner import Bookmark

# A full excerpt with its instructions, related memory and reply, at four characters a token.
TOKENS_A_RUN = 4000


@dataclass(frozen=True)
class Backlog:
    project: Project
    transcripts: int
    tokens: int

    @property
    def days(self) -> int:
        """At the daily ceiling. 0 where that allows nothing."""
        a_day = STOP_AT_SHARE * DailySpending(self.project, tokens=0).ceiling
        return ceil(self.tokens / a_day) if a_day else 0


def estimate_backlogs(projects: Sequence[Project]) -> list[Backlog]:
    unread = F("message_count") - Coalesce("bookmark__read_by_model", 0)
    runs = Sum((unread + MAX_MESSAGES_A_RUN - 1) / MAX_MESSAGES_A_RUN, output_field=IntegerField())
    totals = _unread().values_list("project").annotate(count=Count("pk"), runs=runs)
    found = {pk: (count, TOKENS_A_RUN * runs) for pk, count, runs in totals}
    return [Backlog(project, *found[project.pk]) for project in projects if project.pk in found]


@transaction.atomic
def read_backlog(*, actor: Actor, project: Project) -> int:
    """Make the project's unread transcripts due, and return how many they are."""
    require_role(actor, Role.ADMIN, project.pk)
    llm.require_model(learner=True)
    now, unread = timezone.now(), _unread().filter(project=project)
    count = Bookmark.objects.filter(transcript__in=unread).update(resume_at=now)
    unseen = unread.filter(bookmark=None).values_list("pk", flat=True)
    bookmarks = [Bookmark(transcript_id=pk, resume_at=now) for pk in unseen]
    count += len(Bookmark.objects.bulk_create(bookmarks, ignore_conflicts=True))
    if count:
        record_audit(
            actor=actor,
            action="learner.backlog_requested",
            subject=project,
            project_id=project.pk,
            after={"transcripts": count},
        )
    return count


@contextmanager
def backlogged_if_no_model(project: Project) -> Iterator[None]:
    """For an import. A server that later starts with a model would take its transcripts as new."""
    try:
        yield
    finally:
        if not llm.is_configured(learner=True):
            # What came with a key is a live session, which a running server may be about to read.
            due = grown_transcripts().filter(project=project, key=None)
            Bookmark.objects.bulk_create(
                [
                    Bookmark(transcript_id=pk, messages_seen=messages, turns_seen=turns)
                    for pk, messages, turns in due.values_list("pk", "message_count", "turn_count")
                ],
                update_conflicts=True,
                unique_fields=["transcript"],
                update_fields=["messages_seen", "turns_seen"],
            )


def _unread() -> QuerySet[Transcript]:
    skipped = Q(bookmark__read_by_model__lt=F("bookmark__messages_seen"), bookmark__resume_at=None)
    too_old = Q(bookmark=None, received_at__lt=timezone.now() - LOOK_BACK)
    return Transcript.objects.filter(skipped | too_old, message_count__gte=MIN_MESSAGES)
