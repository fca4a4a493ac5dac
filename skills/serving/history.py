"""Which version of a skill a project could have been served, and when."""

from datetime import datetime
from functools import cached_property

from django.db.models import Exists, OuterRef

from skills.models import Origin, Skill
from skills.rollout.services import review_canaries


class ServingHistory:
    """Read once for each batch of events. Most batches need only a part of it."""

    def __init__(self, skill: Skill, *, is_visible: bool) -> None:
        self.skill, self.is_visible = skill, is_visible

    def existed(self, number: int, at: datetime) -> bool:
        if self.skill.deleted_at and at >= self.skill.deleted_at:
            return False
        since = self._numbered_at.get(number)
        # Many agents report their times in whole seconds.
        return bool(since and at >= since.replace(microsecond=0)) or number <= self._imported_number

    def live_at(self, at: datetime) -> int | None:
        """None during a canary, when a use could be of either version."""
        if any(start <= at and (end is None or at < end) for start, end in self._canaries):
            return None
        earlier = [number for since, number, _ in self._releases if since <= at]
        return earlier[-1] if earlier else self._releases[0][1]

    def uses_recorded(self) -> None:
        if self.is_visible and self.skill.canary_id:
            review_canaries(skill=self.skill)

    @cached_property
    def _numbered_at(self) -> dict[int | None, datetime | None]:
        return dict(self.skill.versions.values_list("number", "released_at"))

    @cached_property
    def _releases(self) -> list[tuple[datetime, int | None, str]]:
        releases = self.skill.releases.order_by("created_at", "pk")
        return list(releases.values_list("created_at", "version__number", "proposal__origin"))

    @cached_property
    def _canaries(self) -> list[tuple[datetime, datetime | None]]:
        return list(self.skill.canaries.values_list("started_at", "ended_at"))

    @property
    def _imported_number(self) -> int:
        """The versions up to this one were in use before the skill was imported."""
        _, first, origin = self._releases[0]
        return max(first or 0, self.skill.numbers_reserved) if origin == Origin.IMPORT else 0


def read_history(name: str, project_id: int) -> ServingHistory | None:
    visible = Skill.objects.visible_to(project_id).filter(pk=OuterRef("pk"))
    skill = Skill.objects.filter(name=name).annotate(is_visible=Exists(visible)).first()
    return ServingHistory(skill, is_visible=skill.is_visible) if skill else None
