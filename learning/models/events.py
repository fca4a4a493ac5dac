from collections.abc import Iterable
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import ApiKey, Project
from learning.models.patterns import Pattern
from learning.models.signatures import Signature
from learning.models.vocabulary import MAX_NAME_LENGTH, MAX_SIGNATURE_LENGTH, Outcome, Severity

# A report's fields that only their columns hold. Every other field stays in `details`.
REPORTED_COLUMNS = (
    *("event_id", "task_id", "agent", "intent", "intent_class", "signature_key", "outcome"),
    *("severity", "confidence", "error_message", "fix", "fix_for", "action_trace"),
)
# In `details`, this marks an event whose details retention took, and holds what is left of them.
EXPIRED = "kilearn_expired"


class EventQuerySet(models.QuerySet["Event"]):
    def newest_first(self) -> Self:
        return self.select_related("pattern").order_by("-occurred_at")

    def of_calls(self, call_ids: Iterable[str]) -> Self:
        # SQLite uses a partial index only if the query repeats its condition.
        return self.filter(call_id__gt="", call_id__in=call_ids)

    def detailed(self) -> Self:
        return self.exclude(details__has_key=EXPIRED)

    def in_bucket(self, bucket: str) -> Self:
        return self.filter(pattern__in=Pattern.objects.filter(bucket=bucket))


class Event(models.Model):
    """One outcome that an agent reported. Write it through `ingest` or `corrections` only."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="events", db_index=False, verbose_name=_("project")
    )
    # Empty for an import. Keys are never deleted, so a constraint would only slow reports down.
    key = models.ForeignKey(
        ApiKey,
        models.DO_NOTHING,
        related_name="+",
        null=True,
        blank=True,
        db_constraint=False,
        db_index=False,
        verbose_name=_("API key"),
    )
    event_id = models.CharField(_("event id"), max_length=MAX_NAME_LENGTH)
    task_id = models.CharField(_("task id"), max_length=MAX_NAME_LENGTH, blank=True)
    # Copies of three fields of `details`, for filters.
    call_id = models.CharField(_("call id"), max_length=MAX_NAME_LENGTH, blank=True)
    repository = models.CharField(_("repository"), max_length=MAX_NAME_LENGTH, blank=True)
    branch = models.CharField(_("branch"), max_length=MAX_NAME_LENGTH, blank=True)
    agent = models.CharField(_("agent"), max_length=MAX_NAME_LENGTH)
    intent = models.TextField(_("intent"), blank=True)
    intent_class = models.CharField(_("intent class"), max_length=MAX_NAME_LENGTH)
    signature_key = models.CharField(_("signature key"), max_length=MAX_SIGNATURE_LENGTH)
    signature = models.ForeignKey(
        Signature,
        models.DO_NOTHING,
        related_name="events",
        db_index=False,
        verbose_name=_("signature"),
    )
    outcome = models.CharField(_("outcome"), max_length=7, choices=Outcome)
    severity = models.SmallIntegerField(_("severity"), choices=Severity)
    confidence = models.FloatField(_("confidence"), null=True, blank=True)
    occurred_at = models.DateTimeField(
        _("occurred"), help_text=_("When it ended, and never after its arrival.")
    )
    received_at = models.DateTimeField(_("received"))

    error_message = models.TextField(_("error message"), blank=True)
    # The rules fill these two in where the agent left them blank; `details` has what it sent.
    error_type = models.CharField(_("error type"), max_length=MAX_NAME_LENGTH, blank=True)
    root_cause = models.CharField(_("cause"), max_length=MAX_NAME_LENGTH, blank=True)
    rule = models.CharField(_("rule"), max_length=MAX_NAME_LENGTH, blank=True)
    rules_version = models.SmallIntegerField(_("rules version"))
    # Every failure has a pattern, and its bucket is the pattern's: a person's choice needs one row.
    pattern = models.ForeignKey(
        Pattern,
        models.DO_NOTHING,
        related_name="events",
        null=True,
        blank=True,
        db_index=False,
        verbose_name=_("pattern"),
    )

    fix = models.TextField(_("fix"), blank=True)
    # A corrected command has another signature than the one that it is the fix for.
    fix_for = models.CharField(
        _("signature key that it fixes"), max_length=MAX_SIGNATURE_LENGTH, blank=True
    )
    fix_signature = models.ForeignKey(
        Signature,
        models.DO_NOTHING,
        related_name="+",
        null=True,
        blank=True,
        db_index=False,
        verbose_name=_("signature that it fixes"),
    )
    skill_name = models.CharField(_("skill name"), max_length=MAX_NAME_LENGTH, blank=True)
    skill_version = models.IntegerField(
        _("skill version"), default=0, help_text=_("0 stands for an unmanaged copy.")
    )
    action_trace = models.JSONField(_("trace"), default=list, blank=True)
    details = models.JSONField(
        _("details"), default=dict, blank=True, help_text=_("The rest of the report.")
    )

    objects = ScopedManager.from_queryset(EventQuerySet)()

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        # Each index costs every report a page write, so there are as few as the pages allow.
        constraints = [
            models.UniqueConstraint(fields=["event_id", "project"], name="event_counts_once")
        ]
        indexes = [
            models.Index(
                fields=["occurred_at", "project", "agent", "outcome"], name="event_by_time"
            ),
            models.Index(fields=["signature", "occurred_at"], name="event_by_signature"),
            models.Index(fields=["call_id"], condition=Q(call_id__gt=""), name="event_by_call"),
            models.Index(
                fields=["fix_signature"],
                condition=Q(fix_signature__isnull=False),
                name="fix_by_signature",
            ),
            models.Index(
                fields=["pattern", "occurred_at", "project"],
                condition=Q(pattern__isnull=False),
                name="failure_by_pattern",
            ),
            models.Index(
                fields=["signature", "occurred_at", "pattern", "task_id", "agent"],
                condition=Q(pattern__isnull=False),
                name="failure_by_signature",
            ),
            models.Index(
                fields=["skill_name", "occurred_at", "skill_version", "project", "pattern"],
                condition=Q(pattern__isnull=False),
                name="failure_by_skill",
            ),
            models.Index(
                fields=["skill_name", "skill_version", "occurred_at"],
                condition=Q(skill_name__gt=""),
                name="use_by_version",
            ),
            models.Index(
                fields=["task_id", "occurred_at", "project", "skill_name"],
                condition=Q(pattern__isnull=False, task_id__gt=""),
                name="failure_by_task",
            ),
        ]

    def __str__(self) -> str:
        return self.event_id

    def get_absolute_url(self) -> str:
        return reverse("learning:event", args=[self.pk])

    @property
    def is_expired(self) -> bool:
        return EXPIRED in self.details

    @property
    def bucket(self) -> str:
        return self.pattern.bucket if self.pattern else ""

    @property
    def bucket_reason(self) -> str:
        return "assigned" if self.pattern and self.pattern.is_assigned else self.rule

    @property
    def cause(self) -> str:
        """The root cause that counts: a person's, else the agent's, else the rules'."""
        if self.pattern and self.pattern.is_assigned:
            return self.pattern.root_cause
        return self.root_cause

    def as_report(self) -> dict[str, Any]:
        """What the agent sent, less its secrets. Reporting it again gives the same event."""
        columns = {name: getattr(self, name) for name in REPORTED_COLUMNS}
        return {**self.details, **columns, "severity": Severity(self.severity).name}


class ErasedEvent(models.Model):
    """Keeps an erased event from being stored again. Its id is a hash of the event's."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, verbose_name=_("project")
    )

    objects = ScopedManager["ErasedEvent"]()

    class Meta:
        verbose_name = _("erased event")
        verbose_name_plural = _("erased events")

    def __str__(self) -> str:
        return str(self.pk)


class RemovedCount(models.Model):
    """Events that were deleted, or got another outcome. With these, a total never goes down."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", db_index=False, verbose_name=_("project")
    )
    outcome = models.CharField(_("outcome"), max_length=7, choices=Outcome)
    count = models.BigIntegerField(_("count"))

    objects = ScopedManager["RemovedCount"]()

    class Meta:
        verbose_name = _("count of removed events")
        verbose_name_plural = _("counts of removed events")
        constraints = [
            models.UniqueConstraint(fields=["project", "outcome"], name="one_removed_count")
        ]

    def __str__(self) -> str:
        return f"{self.outcome} {self.count}"


class EditCounter(models.Model):
    """One row, which counts the edits of stored events. A recount restarts when it changes."""

    count = models.BigIntegerField(_("count"))

    class Meta:
        verbose_name = _("edit counter")
        verbose_name_plural = _("edit counters")

    def __str__(self) -> str:
        return str(self.count)

    @classmethod
    def read(cls) -> int:
        return cls.objects.values_list("count", flat=True).first() or 0

    @classmethod
    def increment(cls) -> None:
        """Call it with reports paused, in the transaction that makes the edit."""
        cls(pk=1, count=cls.read() + 1).save()
