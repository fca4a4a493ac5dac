"""The words that a risk policy and the inbox share. Nothing here touches the database."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from django.db.models import TextChoices
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from kilearn_core.scan import Finding


class Risk(TextChoices):
    LOW = "LOW", _("Low")
    MEDIUM = "MEDIUM", _("Medium")
    HIGH = "HIGH", _("High")

    @property
    def rank(self) -> int:
        return list(Risk).index(self)


def highest(risks: Iterable[Risk]) -> Risk:
    return max(risks, key=lambda risk: risk.rank, default=Risk.LOW)


class RequestStatus(TextChoices):
    PENDING = "pending", _("Pending")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    STALE = "stale", _("Stale")
    WITHDRAWN = "withdrawn", _("Withdrawn")
    EXPIRED = "expired", _("Expired")


class Verdict(TextChoices):
    """An evaluation's verdict on the change. NONE is for a change with nothing to evaluate."""

    NONE = "", _("Does not apply")
    NOT_EVALUATED = "not_evaluated", _("Not evaluated")
    UNTESTED = "untested", _("No tests")
    RUNNING = "running", _("Evaluating")
    HELPS = "helps", _("Helps")
    PASSED = "passed", _("Passed")
    UNCHANGED = "unchanged", _("No difference")
    REGRESSES = "regresses", _("Regresses")
    FAILED = "failed", pgettext_lazy("an evaluation", "Failed")
    INCONCLUSIVE = "inconclusive", _("Inconclusive")


@dataclass(frozen=True)
class Phrase:
    """A sentence that is stored now and translated when read. Mark it with `gettext_noop`."""

    template: str
    params: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        translated = gettext(self.template)
        return translated % self.params if self.params else translated

    def to_json(self) -> dict[str, Any]:
        return {"template": self.template, "params": dict(self.params)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["template"], stored["params"])


@dataclass(frozen=True)
class Assessment:
    """What the owner of a change says about it. The inbox needs nothing else."""

    risk: Risk
    reasons: Sequence[Phrase]
    findings: Sequence[Finding] = ()
    lines_added: int = 0
    lines_removed: int = 0
    verdict: Verdict = Verdict.NONE
    ready: bool = True  # False while there is no draft to read.
