from typing import Self

from django.db import models
from django.db.models import F
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Project
from learning.diagnostics.causes import ROUTINE_CAUSES, Bucket
from learning.models.vocabulary import MAX_NAME_LENGTH, Severity


class PatternStatus(models.TextChoices):
    OPEN = "open", _("Open")
    RESOLVED = "resolved", _("Resolved")
    REGRESSED = "regressed", _("Regressed")
    MUTED = "muted", _("Muted")


class PatternQuerySet(models.QuerySet["Pattern"]):
    def with_status(self, status: str) -> Self:
        conditions: dict[str, models.Q] = {
            PatternStatus.OPEN: models.Q(is_muted=False, resolved_at=None),
            PatternStatus.RESOLVED: models.Q(is_muted=False, last_seen__lte=F("resolved_at")),
            PatternStatus.REGRESSED: models.Q(is_muted=False, last_seen__gt=F("resolved_at")),
            PatternStatus.MUTED: models.Q(is_muted=True),
        }
        return self.filter(conditions[status])

    def routine(self) -> Self:
        return self.filter(root_cause__in=ROUTINE_CAUSES)

    def without_routine(self) -> Self:
        return self.exclude(root_cause__in=ROUTINE_CAUSES)


class Pattern(models.Model):
    """A project's failures with one finding, or with one text apart from its ids and numbers.

    Its id is a hash of the project and the failure's fingerprint. It goes when its last event
    does, so link to it with SET_NULL or CASCADE.
    """

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="patterns", db_index=False, verbose_name=_("project")
    )
    title = models.TextField(_("title"), blank=True)
    search_text = models.TextField(_("search terms"), blank=True)
    message_fingerprint = models.CharField(_("message fingerprint"), max_length=32, blank=True)
    error_type = models.CharField(_("error type"), max_length=MAX_NAME_LENGTH, blank=True)
    rule_bucket = models.CharField(_("bucket by the rules"), max_length=7, choices=Bucket)
    rule_cause = models.CharField(_("cause by the rules"), max_length=MAX_NAME_LENGTH, blank=True)

    count = models.BigIntegerField(_("count"))
    severity = models.SmallIntegerField(
        _("severity"), choices=Severity, help_text=_("The worst reported.")
    )
    first_seen = models.DateTimeField(_("first seen"))
    last_seen = models.DateTimeField(_("last seen"))

    # The rules' bucket and cause, until a person assigns others.
    bucket = models.CharField(_("bucket"), max_length=7, choices=Bucket)
    root_cause = models.CharField(_("cause"), max_length=MAX_NAME_LENGTH, blank=True)
    is_assigned = models.BooleanField(_("assigned by a person"), db_default=False)
    is_muted = models.BooleanField(_("muted"), db_default=False)
    resolved_at = models.DateTimeField(_("resolved"), null=True, blank=True)

    objects = ScopedManager.from_queryset(PatternQuerySet)()

    class Meta:
        verbose_name = _("pattern")
        verbose_name_plural = _("patterns")
        indexes = [models.Index(fields=["project", "message_fingerprint"], name="pattern_by_text")]

    def __str__(self) -> str:
        return self.name or gettext("No error text")

    def get_absolute_url(self) -> str:
        return reverse("learning:pattern", args=[self.pk])

    @property
    def name(self) -> str:
        """With no error text, its cause and error type are what sets it apart from others."""
        return self.title or " · ".join(
            dict.fromkeys(filter(None, [self.root_cause, self.error_type]))
        )

    @property
    def is_routine(self) -> bool:
        return self.root_cause in ROUTINE_CAUSES

    @property
    def status(self) -> PatternStatus:
        # Derived from the times, so that an old failure that arrives late regresses nothing.
        if self.is_muted:
            return PatternStatus.MUTED
        if self.resolved_at is None:
            return PatternStatus.OPEN
        if self.last_seen > self.resolved_at:
            return PatternStatus.REGRESSED
        return PatternStatus.RESOLVED
