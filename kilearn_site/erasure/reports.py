"""What an erasure takes, and where its data stays all the same."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from django.apps import apps
from django.db.models import Model, TextChoices
from django.utils.translation import gettext_lazy as _

from skills.models import Version


class Holder(TextChoices):
    VERSION = "version", _("Skill version")
    CANDIDATE = "candidate", _("Unreleased version of a skill")
    NAME = "name", _("Name or description")
    PROJECT = "project", _("Other project")
    BACKUP = "backup", _("Backup")
    EXPORT = "export", _("Export, which was not searched")


@dataclass
class ErasureReport:
    rows: Counter[str] = field(default_factory=Counter)  # By the label of their model.
    holders: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Counter(stored.get("rows")), [(a, b) for a, b in stored.get("holders", ())])

    def count(self, model: type[Model], number: int = 1) -> None:
        if number:
            self.rows[model._meta.label] += number

    def name(self, holder: Holder, name: object) -> None:
        if (named := (holder.value, str(name))) not in self.holders:
            self.holders.append(named)

    def name_versions(self, versions: Iterable[Version]) -> None:
        for version in versions:
            if version.number:
                self.name(Holder.VERSION, f"{version.name} v{version.number}")
            else:
                self.name(Holder.CANDIDATE, f"{version.name} (#{version.pk})")

    def row_lines(self) -> Iterator[tuple[str, int]]:
        names = {model._meta.label: model._meta.verbose_name_plural for model in apps.get_models()}
        return ((str(names.get(label, label)), count) for label, count in self.rows.most_common())

    def holder_lines(self) -> Iterator[tuple[str, str]]:
        return ((str(Holder(holder).label), name) for holder, name in self.holders)
