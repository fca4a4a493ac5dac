from functools import cached_property

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Verdict
from kilearn_core.models import Authored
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
        """A proposal's evaluation tells of unapproved text, so only its own project sees it."""
        skills = Skill.objects.visible_to(project_id)
        return self.filter(Q(proposal=None, skill__in=skills) | Q(proposal__project=project_id))


class Evaluation(Authored):
    """One run of a version's cases. A proposal's also runs them on the base and with no skill."""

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
    cases = models.JSONField(_("cases"), default=list)
    left_out = models.JSONField(_("cases left out"), default=list, blank=True)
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
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True, blank=True)

    objects = EvaluationQuerySet.as_manager()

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
    def arms(self) -> list[Arm]:
        """In the order they run."""
        if self.proposal_id is None:
            return [Arm.SUBJECT]
        return [arm for arm in Arm if arm != Arm.LIVE or self.base_id]

    @property
    def runs_in_all(self) -> int:
        return len(self.cases) * len(self.arms)

    @cached_property
    def runs_done(self) -> int:
        return self.results.count()


class CaseResult(models.Model):
    """Written as each case ends, so that a page can follow the run."""

    evaluation = models.ForeignKey(
        Evaluation, models.CASCADE, related_name="results", verbose_name=_("evaluation")
    )
    arm = models.CharField(_("arm"), max_length=10, choices=Arm)
    position = models.PositiveIntegerField(_("case number"))
    reached = models.BooleanField(_("reached"), default=True)
    reason = models.CharField(_("reason"), max_length=15, choices=Reason, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    answer = models.TextField(_("answer"), blank=True)
    seconds = models.FloatField(_("seconds"), default=0.0)

    class Meta:
        verbose_name = _("case result")
        verbose_name_plural = _("case results")
        constraints = [
            models.UniqueConstraint(
                fields=["evaluation", "arm", "position"], name="one_result_per_case_and_arm"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_arm_display()} #{self.position + 1}"
