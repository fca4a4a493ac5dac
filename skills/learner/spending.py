"""A project's daily token ceiling. Days are UTC."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from kilearn_core.models import Project
from skills.learner.models import Run

STOP_AT_SHARE = 0.8


@dataclass(frozen=True)
class Spending:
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


def spending_today(projects: list[Project]) -> list[Spending]:
    start = start_of_today()
    runs = Run.objects.filter(
        project__in=projects, created_at__gte=start, created_at__lt=start + timedelta(days=1)
    )
    spent = dict(
        runs.values("project").annotate(total=Sum("tokens")).values_list("project", "total")
    )
    return [Spending(project, spent.get(project.pk, 0)) for project in projects]


def may_spend(project: Project) -> bool:
    return not spending_today([project])[0].is_stopped
