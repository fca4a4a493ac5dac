"""The library's rows: every skill with the health of its live version."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Q, TextChoices
from django.utils.translation import gettext_lazy as _

from learning.stats.rates import UseCounts
from skills.models import Proposal, Skill
from skills.policy import MIN_USES, Health, health_of
from skills.queries import records_of
from skills.serving import find_skills
from skills.views.usage import uses_this_week


class Shelf(TextChoices):
    OFFERED = "", _("In use")
    FAILING = "failing", _("Failing")
    UNTESTED = "untested", _("Untested")
    DEPRECATED = "deprecated", _("Deprecated")
    DELETED = "deleted", _("Deleted")


class Order(TextChoices):
    NAME = "", _("Name")
    WORST = "worst", _("Lowest success rate")
    USED = "used", _("Most used")
    CHANGED = "changed", _("Last changed")


class Entry(NamedTuple):
    """Enough to shelve and sort a skill. Only those on the page are loaded whole."""

    pk: int
    name: str
    uses: UseCounts
    this_week: UseCounts
    updated_at: datetime
    shelves: list[Shelf]


@dataclass(frozen=True)
class Row:
    skill: Skill
    uses: UseCounts
    this_week: UseCounts
    open_proposals: int


_TONES = {Health.FAILING: "bad", Health.UNRELIABLE: "warn", Health.HEALTHY: "good"}
_SORT_KEYS: dict[str, Callable[[Entry], Any]] = {
    Order.NAME: lambda entry: entry.name,
    # By the interval's upper end, so that one unlucky use does not lead the list.
    Order.WORST: lambda entry: (entry.uses.interval or (2, 2))[1],
    Order.USED: lambda entry: -entry.uses.uses,
    Order.CHANGED: lambda entry: -entry.updated_at.timestamp(),
}


def tone_of(uses: UseCounts) -> str:
    """The colour class of a success rate, by the risk policy's bounds. Few uses get none."""
    health = health_of(uses)
    return _TONES[health] if health and uses.uses >= MIN_USES else ""


def list_entries() -> list[Entry]:
    skills = Skill.objects.annotate(untested=Q(live__tests=[], live__folder__has_evals=False))
    rows = skills.order_by("name").values_list(
        "pk",
        "name",
        "live__number",
        "updated_at",
        "deleted_at",
        "deprecated_at",
        "untested",
    )
    entries, records, weeks = [], records_of(), uses_this_week()
    for pk, name, number, updated_at, *state in rows:
        uses, week = (
            records.get((name, number), UseCounts()),
            weeks.get((name, number), UseCounts()),
        )
        is_failing = not {"bad", "warn"}.isdisjoint([tone_of(uses), tone_of(week)])
        entries.append(Entry(pk, name, uses, week, updated_at, _shelves(is_failing, *state)))
    return entries


def arrange(entries: Sequence[Entry], *, query: str, order: str) -> list[Entry]:
    """A search is ordered by fit, unless another order was chosen."""
    if query:
        by_pk = {entry.pk: entry for entry in entries}
        entries = [by_pk[pk] for pk in find_skills(Skill.objects.all(), query) if pk in by_pk]
    return list(entries) if query and not order else sorted(entries, key=_SORT_KEYS[order])


def load_rows(entries: Sequence[Entry]) -> list[Row]:
    pks = [entry.pk for entry in entries]
    light = Skill.objects.select_related("live__folder").defer("live__folder__files_json")
    skills = light.in_bulk(pks)
    waiting = Proposal.objects.open().filter(skill__in=pks).values_list("skill")
    counts = dict(waiting.annotate(Count("pk")))
    return [
        Row(skills[entry.pk], entry.uses, entry.this_week, counts.get(entry.pk, 0))
        for entry in entries
    ]


def _shelves(
    failing: bool, deleted: datetime | None, deprecated: datetime | None, untested: bool
) -> list[Shelf]:
    if deleted or deprecated:
        return [Shelf.DELETED if deleted else Shelf.DEPRECATED]
    shelves = [Shelf.OFFERED]
    if failing:
        shelves.append(Shelf.FAILING)
    if untested:
        shelves.append(Shelf.UNTESTED)
    return shelves
