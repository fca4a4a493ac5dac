from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import ApiKey, Project
from learning.transcripts.annotator import FinishedCall
from learning.transcripts.fields import ExactJSONField
from learning.transcripts.messages import MAX_RECORD_ID_LENGTH, Mark, MessageKind, ParsedMessage
from learning.transcripts.readers import Format

MAX_NAME_LENGTH = 200
MESSAGES_PER_PAGE = 100


class Transcript(models.Model):
    """One conversation. It only ever grows, so a position always names the same message."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    # The key that sent every message. Empty after an import, or if several keys sent messages.
    key = models.ForeignKey(
        ApiKey, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("API key")
    )
    format = models.CharField(_("format"), max_length=10, choices=Format)
    agent = models.CharField(_("agent"), max_length=100)
    title = models.TextField(_("first request"), blank=True)
    folder = models.TextField(_("working folder"), blank=True)
    last_message_at = models.DateTimeField(_("last message"), default=timezone.now, db_index=True)
    received_at = models.DateTimeField(_("last received"), default=timezone.now, db_index=True)
    annotator_state = ExactJSONField(_("annotator state"), default=dict, editable=False)
    bookmarks = ExactJSONField(_("imported files"), default=list, editable=False)

    line_count = models.PositiveIntegerField(_("log lines"), default=0)
    message_count = models.PositiveIntegerField(_("messages"), default=0)
    turn_count = models.PositiveIntegerField(_("user turns"), default=0)
    call_count = models.PositiveIntegerField(_("tool calls"), default=0)
    failure_count = models.PositiveIntegerField(_("failed calls"), default=0)
    rejection_count = models.PositiveIntegerField(_("rejections"), default=0)
    skill_use_count = models.PositiveIntegerField(_("skill uses"), default=0)
    command_count = models.PositiveIntegerField(_("slash commands"), default=0)
    interrupt_count = models.PositiveIntegerField(_("interrupts"), default=0)
    compaction_count = models.PositiveIntegerField(_("compactions"), default=0)

    objects = ScopedManager["Transcript"]()

    class Meta:
        verbose_name = _("transcript")
        verbose_name_plural = _("transcripts")
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_transcript_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("transcripts:detail", args=[self.pk])


def message_url(transcript_id: int, position: int) -> str:
    page = position // MESSAGES_PER_PAGE + 1
    return f"{reverse('transcripts:detail', args=[transcript_id])}?page={page}#m{position}"


class Message(models.Model):
    transcript = models.ForeignKey(
        Transcript,
        models.CASCADE,
        related_name="messages",
        db_index=False,
        verbose_name=_("transcript"),
    )
    position = models.PositiveIntegerField(_("position"))
    kind = models.CharField(_("kind"), max_length=10, choices=MessageKind)
    mark = models.CharField(_("mark"), max_length=10, choices=Mark, blank=True)
    by_subagent = models.BooleanField(_("by a subagent"), default=False)
    at = models.DateTimeField(_("time"), null=True, blank=True)
    record_id = models.CharField(_("record id"), max_length=MAX_RECORD_ID_LENGTH, blank=True)
    stored_calls = ExactJSONField(_("calls that it ends"), default=list, blank=True)
    body = ExactJSONField(_("message"))

    objects = ScopedManager["Message"]()
    scoped_by = "transcript"

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        constraints = [
            models.UniqueConstraint(
                fields=["transcript", "position"], name="one_message_per_position"
            )
        ]
        indexes = [
            models.Index(fields=["transcript", "record_id"], name="message_by_record"),
            models.Index(
                fields=["transcript", "position"], condition=~Q(mark=""), name="marked_messages"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.transcript_id}:{self.position}"

    def get_absolute_url(self) -> str:
        return message_url(self.transcript_id, self.position)

    @property
    def parsed(self) -> ParsedMessage:
        return ParsedMessage(
            MessageKind(self.kind), self.body, self.at, by_subagent=self.by_subagent
        )

    @property
    def finished_calls(self) -> list[FinishedCall]:
        return [FinishedCall(**stored) for stored in self.stored_calls]


class DeletedTranscript(models.Model):
    """Without this, the hook of a session that is still open would send its whole log again."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH, db_index=True)

    objects = ScopedManager["DeletedTranscript"]()

    class Meta:
        verbose_name = _("deleted transcript")
        verbose_name_plural = _("deleted transcripts")

    def __str__(self) -> str:
        return self.name
