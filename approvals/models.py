from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Assessment, Phrase, RequestStatus, Risk, Verdict, highest
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.models import Authored, Project, User
from kilearn_core.scan import Finding

__all__ = ["ApprovalRequest", "Notification", "RequestStatus", "Risk", "Verdict"]

REASON_PROMPTS = {
    Verdict.REGRESSES.value: _("It breaks tests that pass today. To approve it anyway, write why."),
    Verdict.RUNNING.value: _(
        "Its tests are still running. Wait for them, or write why it should go live now."
    ),
}


class ApprovalQuerySet(models.QuerySet["ApprovalRequest"]):
    def pending(self) -> Self:
        return self.filter(status=RequestStatus.PENDING)

    def in_review_order(self) -> Self:
        """HIGH before MEDIUM, then skills, memory and lessons, then the oldest first.

        Lessons come last because one import files dozens. The alphabet gives both orders.
        """
        return self.order_by("risk", "-kind", "created_at", "pk")


class ApprovalRequest(Authored):
    """A change that waits for a person. The app that `kind` names holds the change itself."""

    kind = models.CharField(_("kind"), max_length=30)
    action = models.CharField(_("action"), max_length=30)
    subject = models.TextField(_("subject"))
    # Shown on pages in place of the subject. It may be unreviewed, so no key, log or chat gets it.
    title = models.TextField(_("title"), blank=True, default="")
    project = models.ForeignKey(
        Project, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    # Its reviewers decide. With none, only those who are reviewers in all projects can.
    owner = models.ForeignKey(
        Project,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("deciding project"),
    )
    fingerprint = models.CharField(_("fingerprint"), max_length=64)
    content_digest = models.CharField(
        _("content digest"), max_length=128, blank=True, db_index=True
    )
    # Rises when the text changes or the risk goes up: consent covers only what was on the screen.
    revision = models.PositiveIntegerField(_("revision"), default=1)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    risk = models.CharField(_("risk"), max_length=6, choices=Risk)
    stored_reasons = models.JSONField(_("reasons"), default=list, blank=True)
    stored_findings = models.JSONField(_("scan findings"), default=list, blank=True)
    lines_added = models.PositiveIntegerField(_("lines added"), default=0)
    lines_removed = models.PositiveIntegerField(_("lines removed"), default=0)
    verdict = models.CharField(_("evaluation"), max_length=20, choices=Verdict, blank=True)
    ready = models.BooleanField(_("ready for review"), default=True)

    status = models.CharField(
        _("status"), max_length=10, choices=RequestStatus, default=RequestStatus.PENDING
    )
    decided_at = models.DateTimeField(_("decided"), null=True, blank=True)
    decided_by = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("decided by")
    )
    comment = models.TextField(_("comment"), blank=True)
    stored_closing_reason = models.JSONField(_("why it was closed"), null=True, blank=True)

    objects = ScopedManager.from_queryset(ApprovalQuerySet)()

    class Meta:
        verbose_name = _("request")
        verbose_name_plural = _("requests")
        indexes = [
            models.Index(fields=["status", "risk", "created_at"], name="request_queue"),
            models.Index(fields=["status", "-decided_at"], name="request_history"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint"],
                condition=Q(status=RequestStatus.PENDING),
                name="one_open_request",
            ),
            models.CheckConstraint(
                condition=Q(risk__in=[Risk.HIGH, Risk.MEDIUM]), name="low_risk_never_waits"
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.action} {self.subject}"

    def get_absolute_url(self) -> str:
        return reverse("approvals:review", args=[self.pk])

    def set_assessment(self, assessment: Assessment) -> None:
        # Once in the inbox it waits for a person, even if it would now pass as LOW.
        self.risk = highest([assessment.risk, Risk.MEDIUM])
        self.stored_reasons = [reason.to_json() for reason in assessment.reasons]
        self.stored_findings = [asdict(finding) for finding in assessment.findings]
        self.lines_added, self.lines_removed = assessment.lines_added, assessment.lines_removed
        self.verdict, self.ready = assessment.verdict, assessment.ready

    @property
    def heading(self) -> str:
        return self.title or self.subject

    @property
    def is_pending(self) -> bool:
        return self.status == RequestStatus.PENDING

    @property
    def reason_prompt(self) -> str:
        """What to ask the reviewer, if the evaluation makes an approval need a written reason."""
        return str(REASON_PROMPTS.get(self.verdict, ""))

    @property
    def reasons(self) -> list[Phrase]:
        return [Phrase.from_json(stored) for stored in self.stored_reasons]

    @property
    def findings(self) -> list[Finding]:
        return [Finding(**stored) for stored in self.stored_findings]

    @property
    def outcome_note(self) -> str:
        """Why it ended: in the reviewer's words, or else in kilearn's."""
        stored = self.stored_closing_reason
        return str(Phrase.from_json(stored)) if stored else self.comment

    @property
    def expires_at(self) -> datetime:
        return self.created_at + timedelta(days=settings.KILEARN_REQUEST_EXPIRY_DAYS)

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        ids = actor.project_ids
        return Q(project__in=ids) | Q(owner__in=ids) | Q(author_user=actor.user_id)


class Notification(models.Model):
    """One line that waits to go out with the next batch."""

    stored_phrase = models.JSONField(_("text"))
    path = models.TextField(_("page"), blank=True)
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager["Notification"]()

    class Meta:
        verbose_name = _("waiting notification")
        verbose_name_plural = _("waiting notifications")

    def __str__(self) -> str:
        return str(Phrase.from_json(self.stored_phrase))
