from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import ApprovalRequest
from kilearn_core.auth.actors import KeyActor
from kilearn_core.models import ApiKey, Authored, Project
from kilearn_core.search import search_text_of
from learning.memory.duplicates import digest_of
from learning.transcripts.identifiers import split_code
from learning.transcripts.models import Transcript, message_url

MAX_TEXT_LENGTH = 800
LIFETIME = timedelta(days=90)


class MemoryKind(models.TextChoices):
    FACT = "fact", _("Fact")
    DECISION = "decision", _("Decision")
    GOTCHA = "gotcha", _("Gotcha")
    COMMAND = "command", _("Command")


class MemorySource(models.TextChoices):
    DIRECT = "direct", _("Added directly")
    LEARNER = "learner", _("Learned by the model")
    CORRECTED_COMMAND = "corrected_command", _("A corrected command")  # Only in older data.
    IMPORT = "import", _("Imported")
    SUMMARY = "summary", _("A summary of entries")


class Status(models.TextChoices):
    PROPOSED = "proposed", _("Proposed")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    RETIRED = "retired", _("Retired")


class MemoryAction(models.TextChoices):
    ADD = "AddMemory", _("Add memory")
    EDIT = "EditMemory", _("Edit memory")
    SUMMARISE = "SummariseMemory", _("Summarise memory")


class MemoryText(Authored):
    """A text for one project's agents, and where it came from."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    kind = models.CharField(_("kind"), max_length=10, choices=MemoryKind)
    text = models.TextField(_("text"), max_length=MAX_TEXT_LENGTH)
    source = models.CharField(_("source"), max_length=20, choices=MemorySource)
    transcript = models.ForeignKey(
        Transcript,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("transcript"),
    )
    position = models.PositiveIntegerField(_("position in the transcript"), default=0)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        # Never the text: the audit log and the admin's history keep this after a deletion.
        return f"{self._meta.verbose_name} #{self.pk}"

    @property
    def transcript_url(self) -> str:
        return message_url(self.transcript_id, self.position) if self.transcript_id else ""


class EntryQuerySet(models.QuerySet["MemoryEntry"]):
    def current(self) -> Self:
        return self.filter(Q(pinned=True) | Q(expires_at__gt=timezone.now()))

    def expired(self) -> Self:
        """Expiry only hides an entry, so a wrong clock destroys nothing."""
        return self.filter(pinned=False, expires_at__lte=timezone.now())

    def approved(self) -> Self:
        return self.filter(status=Status.APPROVED)

    def in_use(self) -> Self:
        return self.current().filter(status__in=[Status.PROPOSED, Status.APPROVED])

    def visible_to(self, key: KeyActor) -> Self:
        """The project's approved entries, and the proposed ones that came from this key."""
        own = MemoryEntry.source_keys.through.objects.filter(apikey=key.key_id)
        return self.filter(
            Q(status=Status.APPROVED) | Q(status=Status.PROPOSED, pk__in=own.values("memoryentry")),
            project=key.project_id,
        )


class MemoryEntry(MemoryText):
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PROPOSED)
    source_keys = models.ManyToManyField(
        ApiKey, blank=True, related_name="+", verbose_name=_("keys that it came from")
    )
    # Rises with each change, so that a stale form can neither overwrite nor approve it.
    revision = models.PositiveIntegerField(_("revision"), default=1)
    digest = models.CharField(_("digest"), max_length=64, editable=False)
    search_text = models.TextField(_("search terms"), editable=False)
    pinned = models.BooleanField(_("pinned"), default=False)
    recall_count = models.PositiveIntegerField(_("times found by a search"), default=0)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))

    objects = EntryQuerySet.as_manager()

    class Meta:
        verbose_name = _("memory entry")
        verbose_name_plural = _("memory entries")
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_entry_per_text")
        ]

    def get_absolute_url(self) -> str:
        return reverse("memory:edit", args=[self.pk])

    @property
    def spans(self) -> list[tuple[str, bool]]:
        """The text in runs, each with whether it stood between backticks."""
        return [(run, at % 2 == 1) for at, run in enumerate(split_code(self.text))]

    def set_text(self, text: str) -> None:
        self.text, self.digest, self.search_text = text, digest_of(text), search_text_of(text)


class DeletedEntry(models.Model):
    """The digest of a deleted text, which keeps agents and imports from adding it again."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", db_index=False, verbose_name=_("project")
    )
    digest = models.CharField(_("digest"), max_length=64)

    class Meta:
        verbose_name = _("deleted memory entry")
        verbose_name_plural = _("deleted memory entries")
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_deletion_per_text")
        ]

    def __str__(self) -> str:
        return self.digest[:12]


class MemoryProposal(MemoryText):
    """A text that waits in the inbox. Agents cannot recall it."""

    request = models.OneToOneField(
        ApprovalRequest, models.PROTECT, related_name="memory_proposal", verbose_name=_("request")
    )
    replaces = models.JSONField(_("texts that it replaces, by entry"), default=dict, blank=True)

    class Meta:
        verbose_name = _("proposed memory")
        verbose_name_plural = _("proposed memory")
