from datetime import timedelta

from django.db.models import Count

from kilearn_core import llm
from kilearn_core.jobs import Attempt, job
from learning.memory.models import MemoryEntry

FULL_AT_ENTRIES = 300
ENTRIES_BETWEEN_SUGGESTIONS = 10


@job("memory.check_sizes", every=timedelta(days=1))
def check_sizes(attempt: Attempt) -> None:
    with attempt.finishing():
        sizes = MemoryEntry.objects.in_use().values("project").annotate(size=Count("pk"))
        for project_id in sizes.filter(size__gte=FULL_AT_ENTRIES).values_list("project", flat=True):
            _ask_for_summaries(project_id)


@job("memory.summarise")
def summarise(attempt: Attempt, *, project_id: int) -> None:
    from learning.memory.summaries import suggest_summaries  # Spares start-up rapidfuzz.

    suggest_summaries(project_id)


def suggest_summaries_if_full(*, project_id: int, size: int) -> None:
    if size >= FULL_AT_ENTRIES and (size - FULL_AT_ENTRIES) % ENTRIES_BETWEEN_SUGGESTIONS == 0:
        _ask_for_summaries(project_id)


def _ask_for_summaries(project_id: int) -> None:
    if llm.model_name(learner=True):
        summarise.enqueue(key=str(project_id), project_id=project_id)
