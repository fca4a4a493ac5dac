from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Project
from learning.models.patterns import Pattern
from learning.models.vocabulary import MAX_NAME_LENGTH, MAX_SIGNATURE_LENGTH


class Signature(models.Model):
    """One intent in one situation: what advice is asked about. Its id is a hash of its fields."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="signatures", verbose_name=_("project")
    )
    key = models.CharField(_("key"), max_length=MAX_SIGNATURE_LENGTH)
    intent_class = models.CharField(_("intent class"), max_length=MAX_NAME_LENGTH)

    objects = ScopedManager["Signature"]()

    class Meta:
        verbose_name = _("signature")
        verbose_name_plural = _("signatures")

    def __str__(self) -> str:
        return f"{self.intent_class} · {self.key}"

    def get_absolute_url(self) -> str:
        return reverse("learning:signature", args=[self.pk])


class TallyKind(models.TextChoices):
    EVENTS = "events", _("Events, by cause")
    STEP = "step", _("An action or locator")
    PATTERN = "pattern", _("A failure pattern")
    FIX = "fix", _("A fix")
    # No events stand behind these, so a rebuild keeps them.
    IMPORTED = "imported", _("A locator's imported history")


class Tally(models.Model):
    """The evidence on one subject under a signature. One read of these rows is all of advice.

    Evidence that fades at another pace has a row of its own. The id is a hash of the first group
    of fields; `learning.advice.evidence.FadingEvidence` explains the second.
    """

    signature = models.ForeignKey(
        Signature,
        models.CASCADE,
        related_name="tallies",
        db_index=False,
        verbose_name=_("signature"),
    )
    kind = models.CharField(_("kind"), max_length=8, choices=TallyKind)
    name = models.TextField(_("name"), blank=True, help_text=_("The cause, action or fix."))
    layer = models.TextField(_("layer"), blank=True)
    locator_kind = models.TextField(_("locator kind"), blank=True)
    locator = models.TextField(_("locator"), blank=True)
    pattern = models.ForeignKey(
        Pattern,
        models.CASCADE,
        related_name="tallies",
        null=True,
        blank=True,
        db_index=False,
        verbose_name=_("pattern"),
    )
    half_life_days = models.FloatField(_("half-life in days"))

    as_of = models.FloatField(_("weights as of"))
    successes = models.BigIntegerField(_("successes"))
    failures = models.BigIntegerField(_("failures"))
    success_weight = models.FloatField(_("success weight"))
    failure_weight = models.FloatField(_("failure weight"))
    severity_weight = models.FloatField(_("weight by severity"))
    latency_sum = models.FloatField(_("latency sum"))
    latency_weight = models.FloatField(_("latency weight"))
    last_cause = models.TextField(_("last cause"), blank=True)
    success_times = models.BinaryField(_("success times"))
    failure_times = models.BinaryField(_("failure times"))
    partial_times = models.BinaryField(_("times of partial results"), default=b"")

    class Meta:
        verbose_name = _("tally")
        verbose_name_plural = _("tallies")
        indexes = [
            models.Index(fields=["signature", "kind"], name="tally_by_signature"),
            models.Index(
                fields=["pattern", "signature"],
                condition=Q(pattern__isnull=False),
                name="tally_by_pattern",
            ),
        ]

    def __str__(self) -> str:
        return self.locator or self.name or self.get_kind_display()


class BreakerSetting(models.Model):
    """A breaker set from outside the events: reset by a person, or imported while open."""

    signature = models.ForeignKey(
        Signature, models.CASCADE, related_name="breaker_settings", verbose_name=_("signature")
    )
    layer = models.TextField(_("layer"), blank=True)
    locator_kind = models.TextField(_("locator kind"), blank=True)
    locator = models.TextField(_("locator"))
    set_at = models.FloatField(
        _("time of setting"), help_text=_("Failures up to this Unix time no longer count.")
    )
    open_until = models.FloatField(_("open until"), null=True, blank=True)

    class Meta:
        verbose_name = _("breaker setting")
        verbose_name_plural = _("breaker settings")

    def __str__(self) -> str:
        return self.locator
