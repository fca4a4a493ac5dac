from functools import cached_property
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Verdict
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import InScope, ScopedManager
from kilearn_core.models import Authored, Project
from skills.content.cases import Case
from skills.models.library import Skill, Version
from skills.models.proposals import Proposal
from skills.vocabulary import Arm, EvaluationStatus, Obstacle, Reason, RunnerKind

UNFINISHED = (EvaluationStatus.QUEUED, EvaluationStatus.RUNNING)


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def unfinished(self) -> "EvaluationQuerySet":
        return self.filter(status__in=UNFINISHED)

    def conclusive(self) -> "EvaluationQuerySet":
        return self.filter(status__in=(EvaluationStatus.PASSED, EvaluationStatus.FAILED))

    def visible_to(self, project_id: int) -> "EvaluationQuerySet":
        """A candidate's evaluation tells of unapproved text, so only its own project sees it."""
        of_live = Q(proposal=None, is_dry_run=False)
        skills = Skill.objects.visible_to(project_id)
        return self.filter((of_live & Q(skill__in=skills)) | (~of_live & Q(project=project_id)))


class Evaluation(Authored):
    """The runs of a version's cases. A candidate's also run on the base and with no skill."""

    skill = models.ForeignKey(
        Skill,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="evaluations",
        verbose_name=_("skill"),
    )
    name = models.CharField(_("skill"), max_length=200)
    version = models.ForeignKey(
        Version, models.PROTECT, related_name="evaluations", verbose_name=_("version")
    )
    base = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("base version"),
    )
    proposal = models.ForeignKey(
        Proposal,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="evaluations",
        verbose_name=_("proposal"),
    )
    is_dry_run = models.BooleanField(_("of a candidate that nobody proposed"), default=False)
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    cases = models.JSONField(_("cases"), default=list)
    left_out = models.JSONField(_("cases left out"), default=list, blank=True)
    # A search chose the candidate for passing these, so they can show a loss but never a gain.
    searched = models.JSONField(_("keys of the cases searched on"), default=list, blank=True)
    threshold = models.FloatField(_("pass threshold"), default=1.0)
    runner = models.CharField(_("run on"), max_length=10, choices=RunnerKind)

    status = models.CharField(
        _("status"), max_length=12, choices=EvaluationStatus, default=EvaluationStatus.QUEUED
    )
    verdict = models.CharField(
        _("verdict"), max_length=15, choices=Verdict, default=Verdict.RUNNING
    )
    obstacle = models.CharField(_("obstacle"), max_length=12, choices=Obstacle, blank=True)
    score = models.FloatField(_("score"), null=True, blank=True)
    runs_planned = models.PositiveIntegerField(_("runs planned so far"), default=0)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True, blank=True)

    objects = ScopedManager.from_queryset(EvaluationQuerySet)()

    class Meta:
        verbose_name = _("evaluation")
        verbose_name_plural = _("evaluations")
        ordering = ["-pk"]

    def __str__(self) -> str:
        return gettext("Evaluation %(id)s of %(name)s") % {"id": self.pk, "name": self.name}

    def get_absolute_url(self) -> str:
        return reverse("skills:evaluation", args=[self.pk])

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_comparison(self) -> bool:
        return self.is_dry_run or self.proposal_id is not None

    @property
    def versions(self) -> dict[Arm, Version | None]:
        """What the agent is given in each arm."""
        if not self.is_comparison:
            return {Arm.SUBJECT: self.version}
        live = {Arm.LIVE: self.base} if self.base else {}
        return {Arm.SUBJECT: self.version, **live, Arm.NO_SKILL: None}

    @cached_property
    def suite(self) -> list[Case]:
        return [Case(**fields) for fields in self.cases]

    def cases_in(self, arm: Arm) -> dict[int, Case]:
        """By position. A test of the skill's use would always fail without the skill."""
        cases = enumerate(self.suite)
        return {at: case for at, case in cases if arm != Arm.NO_SKILL or not case.needs_skill}

    @cached_property
    def runs_done(self) -> int:
        return self.results.count()

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        of_live = Q(InScope("skill"), proposal=None, is_dry_run=False)
        own_dry_run = Q(is_dry_run=True, project__in=actor.project_ids)
        return of_live | own_dry_run | Q(InScope("proposal"))


class CaseResult(models.Model):
    """One run. It is written as the run ends, so that a page can follow the evaluation."""

    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="results", verbose_name=_("evaluation")
    )
    arm = models.CharField(_("arm"), max_length=10, choices=Arm)
    position = models.PositiveIntegerField(_("case number"))
    number = models.PositiveSmallIntegerField(_("run number"), default=1)
    reached = models.BooleanField(_("reached"), default=True)
    reason = models.CharField(_("reason"), max_length=15, choices=Reason, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    answer = models.TextField(_("answer"), blank=True)
    seconds = models.FloatField(_("seconds"), default=0.0)
    tokens = models.PositiveBigIntegerField(_("tokens"), null=True, blank=True)
    cost = models.FloatField(_("cost in US dollars"), null=True, blank=True)
    calls = models.JSONField(_("calls"), default=list, blank=True)
    changes = models.JSONField(_("changed files"), default=list, blank=True)
    grades = models.JSONField(_("grades"), default=list, blank=True)
    is_reused = models.BooleanField(_("copied from an earlier evaluation"), default=False)
    # A digest of all that the run depended on. It is blank if no other evaluation may reuse it.
    reuse_key = models.CharField(_("reuse key"), max_length=64, blank=True)

    objects = ScopedManager["CaseResult"]()
    scoped_by = "evaluation"

    class Meta:
        verbose_name = _("case result")
        verbose_name_plural = _("case results")
        indexes = [models.Index(fields=["reuse_key"], name="result_by_reuse_key")]
        constraints = [
            models.UniqueConstraint(
                fields=["evaluation", "arm", "position", "number"], name="one_result_per_run"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_arm_display()} #{self.position + 1}"


class Trial(Authored):
    """One run of a test from the editor, before the test is saved. It is deleted after a while."""

    # Only its author is given the id, since a draft may quote one project's failure.
    id = models.UUIDField(_("id"), primary_key=True, default=uuid4)
    version = models.ForeignKey(
        Version, models.CASCADE, related_name="+", verbose_name=_("version")
    )
    test = models.JSONField(_("test"))
    # A CaseResult's fields, once the run has ended.
    result = models.JSONField(_("result"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager["Trial"]()
    scoped_by = "version"

    class Meta:
        verbose_name = _("trial")
        verbose_name_plural = _("trials")

    def __str__(self) -> str:
        return self.case.name

    @cached_property
    def case(self) -> Case:
        return Case(**self.test)
