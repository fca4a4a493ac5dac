"""Fixes, the failure that each answered, and what reviewers decided about them.

`learning.stats.fixes` has the rule for credit. A decision names an agent's fix by a hash, so
that the text goes when its events do.
"""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Project
from learning.models.patterns import Pattern
from learning.models.signatures import Signature
from learning.models.vocabulary import MAX_NAME_LENGTH


def _followed_pattern() -> "models.ForeignKey[Pattern | None]":
    return models.ForeignKey(
        Pattern,
        models.SET_NULL,
        related_name="+",
        null=True,
        blank=True,
        db_index=False,
        verbose_name=_("pattern that it followed"),
    )


class Fix(models.Model):
    """What successes named under one signature. Its id is a hash of the two."""

    signature = models.ForeignKey(
        Signature, models.CASCADE, related_name="fixes", db_index=False, verbose_name=_("signature")
    )
    text = models.TextField(_("fix"))
    worked = models.BigIntegerField(_("successes"))
    first_used = models.DateTimeField(_("first seen"))
    # The failure that the fix was first used for.
    pattern = _followed_pattern()

    class Meta:
        verbose_name = _("fix")
        verbose_name_plural = _("fixes")
        indexes = [
            models.Index(fields=["signature", "first_used"], name="fix_by_first_use"),
            models.Index(
                fields=["pattern"], condition=Q(pattern__isnull=False), name="fix_by_pattern"
            ),
        ]

    def __str__(self) -> str:
        return self.text


class FixUse(models.Model):
    """One success that named a fix."""

    fix = models.ForeignKey(
        Fix, models.CASCADE, related_name="uses", db_index=False, verbose_name=_("fix")
    )
    signature = models.ForeignKey(
        Signature, models.DO_NOTHING, related_name="+", db_index=False, verbose_name=_("signature")
    )
    agent = models.CharField(_("agent"), max_length=MAX_NAME_LENGTH)
    task_id = models.CharField(_("task id"), max_length=MAX_NAME_LENGTH, blank=True)
    used_at = models.DateTimeField(_("occurred"))
    # Stored, because the two databases share no way to subtract from a time.
    looks_back_to = models.DateTimeField(_("looks back to"))
    # The same task's failure just before this use, if there was one.
    pattern = _followed_pattern()

    class Meta:
        verbose_name = _("use of a fix")
        verbose_name_plural = _("uses of fixes")
        indexes = [
            models.Index(fields=["signature", "used_at"], name="use_by_signature"),
            models.Index(fields=["fix", "pattern"], name="use_by_fix"),
            models.Index(
                fields=["pattern", "fix"], condition=Q(pattern__isnull=False), name="use_by_pattern"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.agent} {self.used_at}"


class ReviewedFix(models.Model):
    """A reviewer's fix for a pattern. One row is for its own text, and one for each it replaces."""

    pattern = models.ForeignKey(
        Pattern,
        models.CASCADE,
        related_name="reviewed_fixes",
        db_index=False,
        verbose_name=_("pattern"),
    )
    fix_hash = models.BigIntegerField(_("hash of the fix"))
    text = models.TextField(_("fix"))

    class Meta:
        verbose_name = _("reviewed fix")
        verbose_name_plural = _("reviewed fixes")
        constraints = [
            models.UniqueConstraint(fields=["pattern", "fix_hash"], name="fix_has_one_wording")
        ]

    def __str__(self) -> str:
        return self.text


class BannedFix(models.Model):
    """A fix that is passed on nowhere in the project, whoever reports it."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, verbose_name=_("project")
    )
    fix_hash = models.BigIntegerField(_("hash of the fix"))

    objects = ScopedManager["BannedFix"]()

    class Meta:
        verbose_name = _("banned fix")
        verbose_name_plural = _("banned fixes")
        constraints = [
            models.UniqueConstraint(fields=["project", "fix_hash"], name="fix_is_banned_once")
        ]

    def __str__(self) -> str:
        return str(self.fix_hash)
