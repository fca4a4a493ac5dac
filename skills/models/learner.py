from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Phrase
from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Project
from learning.memory.models import Lesson
from learning.transcripts.models import Message, Transcript, message_url
from skills.models.proposals import Proposal


class Bookmark(models.Model):
    """How far the learner has got in a transcript. The model may lag behind what was seen."""

    transcript = models.OneToOneField(
        Transcript, models.CASCADE, related_name="bookmark", verbose_name=_("transcript")
    )
    messages_seen = models.PositiveIntegerField(_("messages seen"), default=0)
    turns_seen = models.PositiveIntegerField(_("turns seen"), default=0)
    read_by_model = models.PositiveIntegerField(_("messages read by the model"), default=0)
    resume_at = models.DateTimeField(_("resumes"), null=True, blank=True, db_index=True)

    class Meta:
        verbose_name = _("bookmark")
        verbose_name_plural = _("bookmarks")

    def __str__(self) -> str:
        return f"{self.transcript_id}:{self.messages_seen}"


class LearnerResult(models.TextChoices):
    READ = "read", _("Read by the model")
    NO_MODEL = "no_model", _("Skipped: no model is set")
    NOTHING_NEW = "nothing_new", _("Skipped: nothing to learn from")
    CEILING = "ceiling", _("Skipped: 80 percent of the daily token ceiling is spent")
    UNAVAILABLE = "unavailable", _("Put off: the model gave no whole answer")
    UNUSABLE = "unusable", _("The model's reply was unusable")
    CRASHED = "crashed", _("Skipped: an internal error, which is in the log")


class LearnerTask(models.TextChoices):
    TRANSCRIPT = "transcript", _("A transcript")
    WORDING = "wording", _("A repeated mistake")
    CORRECTIONS = "corrections", _("People's corrections")


class LearnerRun(models.Model):
    task = models.CharField(
        _("what it read"), max_length=20, choices=LearnerTask, default=LearnerTask.TRANSCRIPT
    )
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", db_index=False, verbose_name=_("project")
    )
    transcript = models.ForeignKey(
        Transcript,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("transcript"),
    )
    lesson = models.ForeignKey(
        Lesson, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("lesson")
    )
    start = models.PositiveIntegerField(_("first message"), default=0)
    stop = models.PositiveIntegerField(_("up to message"), default=0)
    outcome = models.CharField(_("outcome"), max_length=20, choices=LearnerResult)
    tokens = models.PositiveIntegerField(_("tokens"), default=0)
    stored_remarks = models.JSONField(_("remarks"), default=list, blank=True)
    created_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)

    objects = ScopedManager["LearnerRun"]()

    class Meta:
        verbose_name = _("learner run")
        verbose_name_plural = _("learner runs")
        indexes = [models.Index(fields=["project", "created_at"], name="runs_by_project")]

    def __str__(self) -> str:
        return f"#{self.pk} {self.outcome}"

    @property
    def is_put_off(self) -> bool:
        """Whether the model is still to read these messages."""
        return self.outcome in (LearnerResult.CEILING, LearnerResult.UNAVAILABLE)

    @property
    def transcript_url(self) -> str:
        return message_url(self.transcript_id, self.start) if self.transcript_id else ""

    @property
    def remarks(self) -> list[tuple[Phrase, str]]:
        """What came of the run, each with the page that shows it, if there is one."""
        return [(Phrase.from_json(stored), stored["url"]) for stored in self.stored_remarks]

    def remark(self, template: str, *, url: str = "", **params: object) -> None:
        self.stored_remarks.append({**Phrase(template, params).to_json(), "url": url})


class Correction(models.Model):
    """A person's correction, which the model reads once."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    message = models.OneToOneField(
        Message, models.CASCADE, related_name="+", verbose_name=_("message")
    )
    is_read = models.BooleanField(_("read by the model"), default=False, db_index=True)
    # The rule that the model saw in it, until another session repeats that and it is a lesson.
    title = models.TextField(_("title"), blank=True)
    advice = models.TextField(_("advice"), blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager["Correction"]()

    class Meta:
        verbose_name = _("correction")
        verbose_name_plural = _("corrections")

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} #{self.pk}"


class FirstSighting(models.Model):
    """A skill's section that only one session has taught. No agent or reviewer is shown it."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    transcript = models.ForeignKey(
        Transcript, models.CASCADE, related_name="+", verbose_name=_("transcript")
    )
    section = models.JSONField(_("section"))
    url = models.TextField(_("link"))
    excerpt = models.TextField(_("excerpt"))

    objects = ScopedManager["FirstSighting"]()

    class Meta:
        verbose_name = _("first sighting")
        verbose_name_plural = _("first sightings")

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} #{self.pk}"


class ProposedSection(models.Model):
    """Finds a learned section under any heading, so that a rejected one does not come back."""

    digest = models.CharField(_("digest"), max_length=64, db_index=True)
    proposal = models.ForeignKey(
        Proposal, models.CASCADE, related_name="sections", verbose_name=_("proposal")
    )

    class Meta:
        verbose_name = _("proposed section")
        verbose_name_plural = _("proposed sections")

    def __str__(self) -> str:
        return self.digest[:12]
