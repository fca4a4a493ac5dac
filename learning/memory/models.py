import hashlib
from collections.abc import Iterable
from datetime import timedelta
from typing import Self, TypeVar

from django.db import models
from django.db.models import Count, Q
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import ApprovalRequest
from kilearn_core.auth.actors import KeyActor
from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import ApiKey, Authored, Project
from kilearn_core.scan import Finding, scan_text
from kilearn_core.search import search_text_of
from learning.memory.duplicates import digest_of
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.transcripts.models import Transcript, message_url

MAX_TEXT_LENGTH = 800
LIFETIME = timedelta(days=90)
CORRECTION = "correction"  # The kind of mistake that people point out, with no failed call.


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
    LESSON = "lesson", _("A repeated mistake")


class Status(models.TextChoices):
    PROPOSED = "proposed", _("Proposed")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    RETIRED = "retired", _("Retired")


class Effect(models.TextChoices):
    """What became of a mistake after its lesson was approved. Blank while it is too early."""

    STOPPED = "stopped", _("Stopped")
    RARER = "rarer", _("Rarer")
    RECURS = "recurs", _("Still recurs")
    CONTRADICTED = "contradicted", _("Contradicted")


class Occasion(models.TextChoices):
    START = "start", _("At the start of a session")
    FAILURE = "failure", _("After a failure")
    REQUEST = "request", _("When the agent asked")


# The effects that ask a reviewer to reword or retire the lesson.
FLAGS = (Effect.RECURS, Effect.CONTRADICTED)


class MemoryAction(models.TextChoices):
    ADD = "AddMemory", _("Add memory")
    EDIT = "EditMemory", _("Edit memory")
    SUMMARISE = "SummariseMemory", _("Summarise memory")
    REPLACE = "ReplaceMemory", _("Replace memory")
    RETIRE = "RetireMemory", _("Retire memory")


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


Entry = TypeVar("Entry", bound="MemoryEntry")

# A lesson that works is never needed again, so it is retired by a person and not by the clock.
_LASTING = Q(pinned=True) | Q(source=MemorySource.LESSON)


class BaseEntryQuerySet(models.QuerySet[Entry]):
    def current(self) -> Self:
        return self.filter(_LASTING | Q(expires_at__gt=timezone.now()))

    def expired(self) -> Self:
        """Expiry only hides an entry, so a wrong clock destroys nothing."""
        return self.filter(~_LASTING, expires_at__lte=timezone.now())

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


class EntryQuerySet(BaseEntryQuerySet["MemoryEntry"]):
    def without_lessons(self) -> Self:
        return self.exclude(source=MemorySource.LESSON)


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

    objects = ScopedManager.from_queryset(EntryQuerySet)()

    class Meta:
        verbose_name = _("memory entry")
        verbose_name_plural = _("memory entries")
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_entry_per_text")
        ]

    def get_absolute_url(self) -> str:
        return reverse("memory:edit", args=[self.pk])

    def set_text(self, text: str) -> None:
        self.text, self.search_text = text, search_text_of(text)
        if self.source != MemorySource.LESSON:  # Its digest names the mistake, however worded.
            self.digest = digest_of(text)


class LessonQuerySet(BaseEntryQuerySet["Lesson"]):
    def for_repository(self, repository: str) -> Self:
        """Where either repository is unknown, a lesson holds in the whole project."""
        holds_here = Q(repository="") | Q(repository__iexact=repository)
        return self.filter(holds_here) if repository else self

    def costliest_first(self) -> Self:
        return self.order_by("-cost", "pk")

    def for_pages(self) -> Self:
        tellings = Telling.objects.filter(lesson=models.OuterRef("pk")).values("lesson")
        times_told = models.Subquery(tellings.annotate(count=Count("*")).values("count"))
        return self.select_related("project").annotate(times_told=Coalesce(times_told, 0))


class Lesson(MemoryEntry):
    """An entry whose text is the advice against one repeated mistake, with the evidence for it."""

    key = models.CharField(_("key"), max_length=MAX_NAME_LENGTH)
    mistake = models.CharField(_("kind of mistake"), max_length=30)
    title = models.TextField(_("title"))
    repository = models.CharField(_("repository"), max_length=MAX_NAME_LENGTH, blank=True)
    triggers = models.JSONField(_("triggers"), default=list)
    # kilearn's latest wording. It replaces `text` only until a person edits or decides.
    suggestion = models.TextField(_("suggested advice"))
    is_worded_by_model = models.BooleanField(_("worded by a model"), default=False)
    model_replies = models.PositiveSmallIntegerField(_("wordings by a model"), default=0)
    has_remedy = models.BooleanField(_("a remedy was seen"), default=False)
    request = models.OneToOneField(
        ApprovalRequest,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="lesson",
        verbose_name=_("request"),
    )
    approved_at = models.DateTimeField(_("approved"), null=True, blank=True)

    failing = models.TextField(_("failing call"), blank=True)
    error = models.TextField(_("error"), blank=True)
    working = models.TextField(_("working call"), blank=True)
    failing_event_id = models.CharField(_("failing event"), max_length=MAX_NAME_LENGTH, blank=True)
    working_event_id = models.CharField(_("working event"), max_length=MAX_NAME_LENGTH, blank=True)
    bypasses = models.JSONField(_("bypasses"), default=list, blank=True)

    session_count = models.PositiveIntegerField(_("sessions"), default=0)
    wasted_calls = models.PositiveIntegerField(_("wasted calls"), default=0)
    wasted_seconds = models.FloatField(_("wasted seconds"), default=0)
    wasted_tokens = models.BigIntegerField(_("wasted tokens"), default=0)
    cost = models.FloatField(_("cost"), default=0)
    last_seen_at = models.DateTimeField(_("last seen"), null=True, blank=True)

    # Sessions that began before and after the approval. A mistake counts once in each.
    sessions_before = models.PositiveIntegerField(_("sessions before"), default=0)
    mistakes_before = models.PositiveIntegerField(_("mistakes before"), default=0)
    sessions_after = models.PositiveIntegerField(_("sessions after"), default=0)
    mistakes_after = models.PositiveIntegerField(_("mistakes after"), default=0)
    effect = models.CharField(_("effect"), max_length=20, choices=Effect, blank=True)
    contradicting_event_id = models.CharField(
        _("contradicting event"), max_length=MAX_NAME_LENGTH, blank=True
    )

    objects = ScopedManager.from_queryset(LessonQuerySet)()  # type: ignore[misc]

    class Meta:
        verbose_name = _("lesson")
        verbose_name_plural = _("lessons")

    def get_absolute_url(self) -> str:
        return reverse("memory:lesson", args=[self.pk])

    @staticmethod
    def digest_for(key: str) -> str:
        """No text has this digest, since a text holds no NUL."""
        return hashlib.sha256(f"lesson\0{key}".encode()).hexdigest()

    @classmethod
    def digests_for(cls, key: str, triggers: Iterable[str]) -> list[str]:
        """What is kept of a deleted lesson. Its key alone would change with its remedy."""
        return [cls.digest_for(name) for name in (key, *triggers)]

    @property
    def is_from_corrections(self) -> bool:
        return self.mistake == CORRECTION

    @property
    def is_edited(self) -> bool:
        return self.text != self.suggestion

    @property
    def is_untouched(self) -> bool:
        return self.status == Status.PROPOSED and not self.is_edited

    @property
    def findings(self) -> list[Finding]:
        return self.findings_in(self.text)

    def findings_in(self, text: str) -> list[Finding]:
        """Agents can read the title too."""
        return scan_text(f"{self.title}\n\n{text}")

    @property
    def rate_before(self) -> float | None:
        return 100 * self.mistakes_before / self.sessions_before if self.sessions_before else None

    @property
    def rate_after(self) -> float | None:
        return 100 * self.mistakes_after / self.sessions_after if self.sessions_after else None


class Sighting(models.Model):
    """One call that made a lesson's mistake, or one correction of it by a person."""

    lesson = models.ForeignKey(
        Lesson, models.CASCADE, related_name="sightings", db_index=False, verbose_name=_("lesson")
    )
    event_id = models.CharField(_("event id"), max_length=MAX_NAME_LENGTH)
    call_id = models.CharField(_("call id"), max_length=MAX_NAME_LENGTH)
    session = models.CharField(_("session"), max_length=MAX_NAME_LENGTH, blank=True)
    # A correction's place in the transcript that `session` names.
    position = models.PositiveIntegerField(_("position in the transcript"), null=True, blank=True)
    occurred_at = models.DateTimeField(_("occurred"))
    # The event's, so that advice finds a step's lessons without reading events.
    signature_id = models.BigIntegerField(_("signature"), default=0)

    objects = ScopedManager["Sighting"]()
    scoped_by = "lesson"

    class Meta:
        verbose_name = _("sighting")
        verbose_name_plural = _("sightings")
        constraints = [
            models.UniqueConstraint(fields=["lesson", "event_id"], name="sighting_counts_once")
        ]
        indexes = [models.Index(fields=["signature_id", "lesson"], name="sighting_by_signature")]

    def __str__(self) -> str:
        return self.call_id or self.event_id


class Telling(models.Model):
    """One time that a lesson was put into an agent's context."""

    lesson = models.ForeignKey(
        Lesson, models.CASCADE, related_name="tellings", verbose_name=_("lesson")
    )
    occasion = models.CharField(_("occasion"), max_length=10, choices=Occasion)
    session = models.CharField(_("session"), max_length=MAX_NAME_LENGTH, blank=True)
    subagent = models.CharField(_("subagent"), max_length=MAX_NAME_LENGTH, blank=True)
    told_at = models.DateTimeField(_("told"), default=timezone.now)

    objects = ScopedManager["Telling"]()
    scoped_by = "lesson"

    class Meta:
        verbose_name = _("telling")
        verbose_name_plural = _("tellings")
        constraints = [
            models.UniqueConstraint(
                fields=["lesson", "session", "subagent"],
                condition=Q(occasion=Occasion.FAILURE) & ~Q(session=""),
                name="told_once_after_a_failure",
            )
        ]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} #{self.pk}"


class LessonSearch(models.Model):
    """The latest search of a project's events for lessons."""

    project = models.OneToOneField(
        Project, models.CASCADE, related_name="+", verbose_name=_("project")
    )
    # The search is repeated once one of these three has changed.
    last_event = models.BigIntegerField(_("last event"), default=0)
    edit_count = models.BigIntegerField(_("edits of events"), default=0)
    rules = models.CharField(_("rules"), max_length=64, blank=True)
    finished_at = models.DateTimeField(_("finished"), default=timezone.now)
    seconds = models.FloatField(_("seconds"), default=0)

    objects = ScopedManager["LessonSearch"]()

    class Meta:
        verbose_name = _("search for lessons")
        verbose_name_plural = _("searches for lessons")

    def __str__(self) -> str:
        return str(self.project)


class DeletedEntry(models.Model):
    """The digest of a deleted text, which keeps agents and imports from adding it again."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", db_index=False, verbose_name=_("project")
    )
    digest = models.CharField(_("digest"), max_length=64)

    objects = ScopedManager["DeletedEntry"]()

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

    objects = ScopedManager["MemoryProposal"]()

    class Meta:
        verbose_name = _("proposed memory")
        verbose_name_plural = _("proposed memory")
