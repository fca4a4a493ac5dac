"""Which transcripts the learner is due to read, and what it may spend in a UTC day."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from kilearn_core.models import Project
from learning.transcripts.models import Transcript
from skills.models.learner import Bookmark, LearnerResult, LearnerRun

STOP_AT_SHARE = 0.8

MIN_MESSAGES = 6
MAX_MESSAGES_A_RUN = 400
TURNS_BETWEEN_RUNS = 3
MESSAGES_BETWEEN_RUNS = 8

# Keeps the search, which runs every few seconds, off the whole history.
LOOK_BACK = timedelta(days=7)
# No pause is this long, unless a clock that was ahead set its end.
IMPOSSIBLE_PAUSE = timedelta(days=2)
RETRY_AFTER = timedelta(minutes=15)
MAX_DOUBLINGS = 6


@dataclass(frozen=True)
class DailySpending:
    project: Project
    tokens: int

    @property
    def ceiling(self) -> int:
        own = self.project.daily_token_ceiling
        return int(settings.KILEARN_LEARNER_DAILY_TOKENS if own is None else own)

    @property
    def is_stopped(self) -> bool:
        return self.tokens >= STOP_AT_SHARE * self.ceiling


def start_of_today() -> datetime:
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)


def spending_today(projects: list[Project]) -> list[DailySpending]:
    start = start_of_today()
    runs = LearnerRun.objects.filter(
        project__in=projects, created_at__gte=start, created_at__lt=start + timedelta(days=1)
    )
    spent = dict(
        runs.values("project").annotate(total=Sum("tokens")).values_list("project", "total")
    )
    return [DailySpending(project, spent.get(project.pk, 0)) for project in projects]


def may_spend(project: Project) -> bool:
    return not spending_today([project])[0].is_stopped


def pause_after(tries: int) -> timedelta:
    """A call that timed out may be billed all the same, so each try waits twice as long."""
    return RETRY_AFTER * (1 << min(tries - 1, MAX_DOUBLINGS))


def is_paused(tries: QuerySet[LearnerRun]) -> bool:
    """Whether it is too soon to follow these tries with another."""
    times = list(tries.order_by("-pk").values_list("created_at", flat=True)[: MAX_DOUBLINGS + 1])
    return bool(times) and abs(timezone.now() - times[0]) < pause_after(len(times))


def failures_in_a_row(runs: QuerySet[LearnerRun]) -> QuerySet[LearnerRun]:
    """Those since the last of `runs` that the model answered."""
    answered = runs.filter(outcome=LearnerResult.READ).order_by("created_at").last()
    return runs.filter(pk__gt=answered.pk) if answered else runs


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
