"""Which approved lessons an agent is told after a failure, and the record of every telling."""

from collections.abc import Collection

from django.db import IntegrityError, transaction

from learning.memory.models import Lesson, Occasion, Telling
from learning.mistakes import Call, triggers_of

MAX_LESSONS_PER_FAILURE = 3


def tell_after_failure(*, project_id: int, call: Call, subagent: str = "") -> list[Lesson]:
    """The lessons that match a failed call, less those that its session was told this way.

    A subagent has a context of its own, so it is told apart from its session.
    """
    told: list[Lesson] = []
    for lesson_id in _find_matches(project_id, call):
        telling = Telling(
            lesson_id=lesson_id, occasion=Occasion.FAILURE, session=call.session, subagent=subagent
        )
        if _save_once(telling):
            told.append(telling.lesson)
        if len(told) == MAX_LESSONS_PER_FAILURE:
            break
    return told


def record_tellings(
    *, project_id: int, lesson_ids: Collection[int], session: str, occasion: Occasion
) -> int:
    """For lessons that a client has read and passed on. Returns how many were recorded."""
    lessons = Lesson.objects.approved().filter(project=project_id, pk__in=lesson_ids)
    tellings = [
        Telling(lesson_id=pk, occasion=occasion, session=session)
        for pk in lessons.values_list("pk", flat=True)
    ]
    return len(Telling.objects.bulk_create(tellings))


def _find_matches(project_id: int, call: Call) -> list[int]:
    """The most specific match comes first, and then the costliest lesson."""
    lessons = Lesson.objects.approved().filter(project=project_id).for_repository(call.repository)
    candidates = list(lessons.costliest_first().values_list("pk", "triggers"))
    if not candidates or call.error is None:
        return []
    rank_of = {trigger: rank for rank, trigger in enumerate(dict.fromkeys(triggers_of(call)))}
    matches = {
        pk: min(ranks)
        for pk, triggers in candidates
        if (ranks := [rank_of[trigger] for trigger in triggers if trigger in rank_of])
    }
    return sorted(matches, key=matches.__getitem__)


def _save_once(telling: Telling) -> bool:
    """The constraint decides, since an agent's parallel calls can fail at the same moment."""
    try:
        with transaction.atomic():
            telling.save()
    except IntegrityError:
        return False
    return True
