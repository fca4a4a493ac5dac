"""What was asked of a skill, why, and what went live because of it."""

from dataclasses import asdict
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import ApprovalRequest
from approvals.vocabulary import Phrase, RequestStatus, Verdict
from kilearn.folders import MAX_NAME_CHARACTERS
from kilearn.text import one_line
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import InScope, ScopedManager
from kilearn_core.models import Authored, Project
from skills.content.diff_summary import DiffSummary, summarise_diff
from skills.models.library import Skill, Version
from skills.vocabulary import OPEN_STAGES, WRITING_ACTIONS, Action, EvidenceKind, Origin, Stage


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> Self:
        return self.filter(stage__in=OPEN_STAGES)


class Proposal(Authored):
    """One change that met the gate: its exact candidate, and the base that it was made from.

    It has a request only if it had to wait for a person.
    """

    action = models.CharField(_("action"), max_length=20, choices=Action)
    origin = models.CharField(_("origin"), max_length=10, choices=Origin, default=Origin.DIRECT)
    stage = models.CharField(_("stage"), max_length=10, choices=Stage, default=Stage.READY)
    # Blank until a skill that was asked for by topic has its draft.
    name = models.CharField(_("name"), max_length=MAX_NAME_CHARACTERS, blank=True)
    skill = models.ForeignKey(
        Skill,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="proposals",
        verbose_name=_("skill"),
    )
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    base = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("base version"),
    )
    candidate = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="proposals",
        help_text=_("For a rollback, the version to return to."),
        verbose_name=_("candidate"),
    )
    edited = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text=_("The reviewer's edit of the candidate, which went live in its place."),
        verbose_name=_("edited version"),
    )
    note = models.TextField(_("reason, topic or guidance"), blank=True)
    request = models.OneToOneField(
        ApprovalRequest,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="proposal",
        verbose_name=_("request"),
    )
    replaces = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="successors",
        verbose_name=_("replaced proposal"),
    )
    fingerprint = models.CharField(_("fingerprint"), max_length=64)
    is_machine_written = models.BooleanField(_("no person wrote it"), default=False)
    # The fields of a `DiffSummary`.
    stored_footprint = models.JSONField(_("what it changes"), null=True, blank=True)
    verdict = models.CharField(
        _("verdict"), max_length=20, choices=Verdict, default=Verdict.NONE, blank=True
    )
    is_proven = models.BooleanField(_("passed evaluation without a regression"), default=False)
    is_held = models.BooleanField(_("not run until a reviewer asks"), default=False)
    closed_reason = models.JSONField(_("why it was closed"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager.from_queryset(ProposalQuerySet)()

    class Meta:
        verbose_name = _("proposal")
        verbose_name_plural = _("proposals")
        indexes = [models.Index(fields=["name", "stage"], name="proposal_by_name")]
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint"],
                condition=Q(stage__in=OPEN_STAGES),
                name="proposal_open_once",
            )
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.subject}"

    def get_absolute_url(self) -> str:
        # Without a request it is LOW, and so belongs to a skill that exists.
        page = self.request or self.skill
        return page.get_absolute_url() if page else ""

    @property
    def subject(self) -> str:
        return self.name or one_line(self.note)[:MAX_NAME_CHARACTERS]

    @property
    def owner_id(self) -> int | None:
        """The project whose reviewers decide on it."""
        decided = self.request or self.skill
        return decided.owner_id if decided else None

    @property
    def is_open(self) -> bool:
        return self.stage in OPEN_STAGES

    @property
    def awaits_proof(self) -> bool:
        """Whether a search has yet to show that it has anything to propose."""
        if self.action != Action.IMPROVE or self.stage not in (Stage.DRAFTING, Stage.EVALUATING):
            return False
        search = getattr(self, "search", None)
        return bool(search and not search.drafts_once and not search.is_confirmed)

    @property
    def searched_cases(self) -> list[str]:
        """The keys of the cases for which a search chose this text, or the stale one before it."""
        if search := getattr(self, "search", None):
            return [] if search.drafts_once else list(search.cases)
        return self.replaces.searched_cases if self.replaces else []

    @property
    def is_in_progress(self) -> bool:
        """Whether kilearn is still at work, with nothing yet for a person to decide."""
        is_unfiled = self.is_open and self.request_id is None
        return self.stage == Stage.DRAFTING or is_unfiled or self.awaits_proof

    @property
    def writes_version(self) -> bool:
        return self.action in WRITING_ACTIONS

    @property
    def brings_history(self) -> bool:
        """A newly imported skill has a past, which stored events may already describe."""
        return self.origin == Origin.IMPORT and self.base_id is None

    @property
    def status(self) -> str:
        if self.stage == Stage.APPLIED:
            return self.stage
        if self.request:
            return self.request.status
        return RequestStatus.PENDING if self.is_open else self.stage

    @property
    def closed_phrase(self) -> Phrase | None:
        return Phrase.from_json(self.closed_reason) if self.closed_reason else None

    @property
    def diff_summary(self) -> DiffSummary:
        self.measure()
        return (
            DiffSummary.from_json(self.stored_footprint) if self.stored_footprint else DiffSummary()
        )

    def measure(self) -> None:
        """Compare the candidate with its base, once: neither changes, and it scans their text."""
        if self.candidate and self.stored_footprint is None:
            diff_summary = summarise_diff(
                before=self.base.files if self.base else {},
                after=self.candidate.files,
                cases_before=self.base.cases if self.base else [],
                cases_after=self.candidate.cases,
                was_executable=self.base.executable if self.base else [],
                executable=self.candidate.executable,
            )
            self.stored_footprint = asdict(diff_summary)

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        ids = actor.project_ids
        return Q(InScope("request")) | Q(Q(project__in=ids) | Q(skill__owner__in=ids), request=None)


class Evidence(models.Model):
    """What led to a proposal. It holds a link, not a key, because events can be deleted."""

    proposal = models.ForeignKey(
        Proposal, models.CASCADE, related_name="evidence", verbose_name=_("proposal")
    )
    kind = models.CharField(_("kind"), max_length=10, choices=EvidenceKind)
    reference = models.CharField(_("reference"), max_length=255, db_index=True)
    url = models.TextField(_("link"), blank=True)
    excerpt = models.TextField(_("excerpt"), blank=True)
    summary = models.JSONField(_("summary"), null=True, blank=True)

    objects = ScopedManager["Evidence"]()

    class Meta:
        verbose_name = _("piece of evidence")
        verbose_name_plural = _("evidence")
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["proposal", "kind", "reference"], name="evidence_once")
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.reference}"

    @property
    def summary_phrase(self) -> Phrase | None:
        return Phrase.from_json(self.summary) if self.summary else None

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        """It quotes the asking project's failures, which the skill's owner may not see."""
        return Q(proposal__project__in=actor.project_ids)


class Release(Authored):
    """One move of a skill's live version, forward or back. Its author is whoever let it happen."""

    skill = models.ForeignKey(
        Skill, models.PROTECT, related_name="releases", verbose_name=_("skill")
    )
    version = models.ForeignKey(
        Version, models.PROTECT, related_name="releases", verbose_name=_("version")
    )
    previous = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("previous version"),
    )
    action = models.CharField(_("action"), max_length=20, choices=Action)
    proposal = models.ForeignKey(
        Proposal, models.PROTECT, related_name="releases", verbose_name=_("proposal")
    )
    created_at = models.DateTimeField(_("released"), default=timezone.now, db_index=True)

    objects = ScopedManager["Release"]()
    scoped_by = "skill"

    class Meta:
        verbose_name = _("release")
        verbose_name_plural = _("releases")

    def __str__(self) -> str:
        return str(self.version)
