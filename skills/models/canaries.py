from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Authored
from learning.stats.rates import UseCounts
from skills.models.library import Skill, Version
from skills.models.proposals import Proposal


class CanaryEnding(models.TextChoices):
    PROVED_SOUND = "proved_sound", _("Promoted: it proved sound")
    PROVED_WORSE = "proved_worse", _("Withdrawn: it proved worse")
    PROMOTED = "promoted", _("Promoted by a reviewer")
    WITHDRAWN = "withdrawn", _("Withdrawn by a reviewer")
    INTERRUPTED = "interrupted", _("Ended by another change to the skill")


PROMOTIONS = frozenset({CanaryEnding.PROVED_SOUND, CanaryEnding.PROMOTED})


class Canary(Authored):
    """The trial of a candidate beside the live version. Its author is the reviewer who began it."""

    skill = models.ForeignKey(
        Skill, models.PROTECT, related_name="canaries", verbose_name=_("skill")
    )
    proposal = models.OneToOneField(
        Proposal, models.PROTECT, related_name="canary", verbose_name=_("proposal")
    )
    control = models.ForeignKey(
        Version, models.PROTECT, related_name="+", verbose_name=_("control")
    )
    candidate = models.OneToOneField(
        Version, models.PROTECT, related_name="trial", verbose_name=_("candidate")
    )
    share = models.PositiveSmallIntegerField(_("share in percent"))
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    # The control's totals at the start, which tell its history from its part in the trial.
    earlier_uses = models.PositiveIntegerField(_("earlier uses"))
    earlier_successes = models.PositiveIntegerField(_("earlier successes"))
    stalled_at = models.DateTimeField(_("handed to a person"), null=True, blank=True)

    ended_at = models.DateTimeField(_("ended"), null=True, blank=True)
    ending = models.CharField(_("ending"), max_length=15, choices=CanaryEnding, blank=True)
    ended_by = models.CharField(_("ended by"), max_length=150, blank=True)
    # The figures that it ended on. Later events do not rewrite them.
    control_uses = models.PositiveIntegerField(_("control's uses"), default=0)
    control_successes = models.PositiveIntegerField(_("control's successes"), default=0)
    candidate_uses = models.PositiveIntegerField(_("candidate's uses"), default=0)
    candidate_successes = models.PositiveIntegerField(_("candidate's successes"), default=0)

    objects = ScopedManager["Canary"]()
    scoped_by = "skill"

    class Meta:
        verbose_name = _("canary")
        verbose_name_plural = _("canaries")
        constraints = [
            models.UniqueConstraint(
                fields=["skill"], condition=Q(ended_at=None), name="one_running_canary"
            )
        ]

    def __str__(self) -> str:
        return str(self.candidate)

    def get_absolute_url(self) -> str:
        return f"{self.skill.get_absolute_url()}?canary={self.pk}#canary"

    @property
    def is_running(self) -> bool:
        return self.ended_at is None

    @property
    def was_promoted(self) -> bool:
        return self.ending in PROMOTIONS

    @property
    def candidate_usage(self) -> UseCounts:
        """As it stood at the end."""
        return UseCounts(self.candidate_uses, self.candidate_successes)

    @property
    def earlier(self) -> UseCounts:
        return UseCounts(self.earlier_uses, self.earlier_successes)
