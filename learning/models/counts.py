"""Counts per day in the team's time zone, which let pages and charts leave the events alone."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import ApiKey, Project
from learning.diagnostics.causes import Bucket
from learning.models.patterns import Pattern
from learning.models.vocabulary import MAX_NAME_LENGTH, Outcome

ALL_AGENTS = ""
NO_PATTERN = NO_KEY = 0  # A unique constraint would take no two nulls for equal.


class CountedZone(models.Model):
    """One row, which names the time zone of the counts' days. With no row, that is UTC."""

    name = models.CharField(_("time zone"), max_length=MAX_NAME_LENGTH)

    class Meta:
        verbose_name = _("time zone")
        verbose_name_plural = _("time zones")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def read(cls) -> str:
        return cls.objects.values_list("name", flat=True).first() or "UTC"


class DayCount(models.Model):
    day = models.DateField(_("day"))
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, verbose_name=_("project")
    )
    agent = models.CharField(_("agent"), max_length=MAX_NAME_LENGTH, blank=True)

    class Meta:
        abstract = True


class DailyCount(DayCount):
    """Every event, once. Bucket and cause are blank unless it is a failure."""

    outcome = models.CharField(_("outcome"), max_length=7, choices=Outcome)
    bucket = models.CharField(_("bucket"), max_length=7, choices=Bucket, blank=True)
    root_cause = models.CharField(_("cause"), max_length=MAX_NAME_LENGTH, blank=True)
    count = models.BigIntegerField(_("count"))

    objects = ScopedManager["DailyCount"]()

    class Meta:
        verbose_name = _("daily count")
        verbose_name_plural = _("daily counts")
        constraints = [
            models.UniqueConstraint(
                fields=["day", "project", "agent", "outcome", "bucket", "root_cause"],
                name="one_daily_count",
            )
        ]
        # In the order of a trend's groups, which saves sorting every project's and agent's rows.
        indexes = [
            models.Index(fields=["day", "outcome", "bucket", "root_cause"], name="count_by_kind")
        ]

    def __str__(self) -> str:
        return f"{self.day} {self.agent} {self.outcome}"


class PatternDay(DayCount):
    """Every failure, twice: under its agent and under ALL_AGENTS. Always filter by `agent`.

    Most pages ask about all agents, and so read a row a day instead of one for each agent.
    """

    pattern = models.ForeignKey(
        Pattern, models.CASCADE, related_name="days", db_index=False, verbose_name=_("pattern")
    )
    count = models.BigIntegerField(_("count"))

    objects = ScopedManager["PatternDay"]()

    class Meta:
        verbose_name = _("pattern's daily count")
        verbose_name_plural = _("pattern's daily counts")
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "day", "project", "pattern"], name="one_pattern_day"
            )
        ]
        indexes = [models.Index(fields=["pattern", "agent", "day"], name="day_by_pattern")]

    def __str__(self) -> str:
        return f"{self.day} {self.agent}"


class BranchDay(DayCount):
    """Every event that has a repository, a branch or a key, once. Only filters by those read it.

    The other counts would grow with the number of branches if they held these columns.
    """

    repository = models.CharField(_("repository"), max_length=MAX_NAME_LENGTH, blank=True)
    branch = models.CharField(_("branch"), max_length=MAX_NAME_LENGTH, blank=True)
    key = models.ForeignKey(
        ApiKey,
        models.DO_NOTHING,
        related_name="+",
        default=NO_KEY,
        db_constraint=False,
        db_index=False,
        verbose_name=_("API key"),
    )
    outcome = models.CharField(_("outcome"), max_length=7, choices=Outcome)
    pattern = models.ForeignKey(
        Pattern,
        models.DO_NOTHING,
        related_name="+",
        db_constraint=False,
        db_index=False,
        verbose_name=_("pattern"),
    )
    count = models.BigIntegerField(_("count"))

    objects = ScopedManager["BranchDay"]()

    class Meta:
        verbose_name = _("branch's daily count")
        verbose_name_plural = _("branch's daily counts")
        constraints = [
            models.UniqueConstraint(
                fields=[
                    *("repository", "branch", "day", "project"),
                    *("agent", "key", "outcome", "pattern"),
                ],
                name="one_branch_day",
            )
        ]
        indexes = [models.Index(fields=["day"], name="branch_day_by_day")]

    def __str__(self) -> str:
        return f"{self.day} {self.repository} {self.branch}"


class SkillCount(models.Model):
    """A use is a SUCCESS, FAILURE or PARTIAL. UNKNOWN is `without_outcome`, and in no rate."""

    skill_name = models.CharField(_("skill name"), max_length=MAX_NAME_LENGTH)
    version = models.IntegerField(_("version"))
    uses = models.BigIntegerField(_("uses"))
    successes = models.BigIntegerField(_("successes"))
    without_outcome = models.BigIntegerField(_("uses without an outcome"))

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.skill_name} v{self.version}"


class SkillDay(SkillCount, DayCount):
    objects = ScopedManager["SkillDay"]()

    class Meta:
        verbose_name = _("skill's daily count")
        verbose_name_plural = _("skill's daily counts")
        constraints = [
            models.UniqueConstraint(
                fields=["skill_name", "day", "version", "project", "agent"], name="one_skill_day"
            )
        ]
        indexes = [models.Index(fields=["day"], name="skill_day_by_day")]


class SkillTotal(SkillCount):
    """A version's uses over all days and projects, which every fetch of a skill reads."""

    class Meta:
        verbose_name = _("skill's total")
        verbose_name_plural = _("skill's totals")
        constraints = [
            models.UniqueConstraint(fields=["skill_name", "version"], name="one_skill_total")
        ]
