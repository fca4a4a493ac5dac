"""Which transcripts the learner is due to read."""

from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from learning.transcripts.models import Transcript
from skills.learner.models import Bookmark

MIN_MESSAGES = 6
TURNS_BETWEEN_RUNS = 3
MESSAGES_BETWEEN_RUNS = 8

# Keeps the search, which runs every few seconds, off the whole history.
LOOK_BACK = timedelta(days=7)
# No pause is this long, unless a clock that was ahead set its end.
IMPOSSIBLE_PAUSE = timedelta(days=2)


def grown_transcripts() -> QuerySet[Transcript]:
    return Transcript.objects.filter(
        Q(bookmark=None)
        | Q(turn_count__gte=F("bookmark__turns_seen") + TURNS_BETWEEN_RUNS)
        | Q(message_count__gte=F("bookmark__messages_seen") + MESSAGES_BETWEEN_RUNS),
        message_count__gte=MIN_MESSAGES,
        received_at__gte=timezone.now() - LOOK_BACK,
    )


def resumable_bookmarks() -> QuerySet[Bookmark]:
    now = timezone.now()
    return Bookmark.objects.filter(Q(resume_at__lte=now) | Q(resume_at__gt=now + IMPOSSIBLE_PAUSE))


def due_projects() -> set[int]:
    return {
        *grown_transcripts().values_list("project", flat=True).distinct(),
        *resumable_bookmarks().values_list("transcript__project", flat=True).distinct(),
    }


def next_due(project_id: int) -> Transcript | None:
    """The newest comes first, so that a backlog of imports never holds up a live session."""
    if grown := grown_transcripts().filter(project=project_id).order_by("-last_message_at").first():
        return grown
    waiting = resumable_bookmarks().filter(transcript__project=project_id)
    bookmark = waiting.order_by("-transcript__last_message_at").first()
    return bookmark.transcript if bookmark else None
