from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import resolve, reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Phrase
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import InScope, ScopedManager
from kilearn_core.models import Authored
from learning.models import Event
from skills.models.library import Skill, Version
from skills.models.proposals import Proposal
from skills.vocabulary import NO_SEARCH, CaseMark, SearchEnding


class Briefing(models.Model):
    """What the model that drafted a proposal was shown. Every other case was kept from it."""

    proposal = models.OneToOneField(
        Proposal, models.CASCADE, related_name="briefing", verbose_name=_("proposal")
    )
    model = models.CharField(_("model"), max_length=200)
    shown_cases = models.JSONField(_("keys of the cases shown"), default=list, blank=True)
    tokens = models.PositiveIntegerField(_("tokens"))

    class Meta:
        verbose_name = _("briefing")
        verbose_name_plural = _("briefings")

    def __str__(self) -> str:
        return str(self.proposal)


class Search(models.Model):
    """An Improve's drafts so far, and what they have cost. Each step's job goes on from it."""

    proposal = models.OneToOneField(
        Proposal, models.CASCADE, related_name="search", verbose_name=_("proposal")
    )
    cases = models.JSONField(_("keys of the cases shown"), default=list, blank=True)
    # The fields of each `drafting.search.Draft`.
    drafts = models.JSONField(_("drafts"), default=list, blank=True)
    runs = models.PositiveIntegerField(_("runs"), default=0)
    max_runs = models.PositiveIntegerField(_("most runs"), default=0)
    cost = models.FloatField(_("cost in US dollars"), null=True, blank=True)
    max_cost = models.FloatField(_("cost ceiling"), default=0)
    tokens = models.PositiveIntegerField(_("tokens"), default=0)
    ending = models.CharField(_("why it ended"), max_length=15, choices=SearchEnding, blank=True)
    is_confirmed = models.BooleanField(_("its winner helped on unseen cases"), default=False)

    objects = ScopedManager["Search"]()
    scoped_by = "proposal"

    class Meta:
        verbose_name = _("search for an improvement")
        verbose_name_plural = _("searches for improvements")

    def __str__(self) -> str:
        return str(self.proposal)

    @property
    def drafts_once(self) -> bool:
        return self.ending in NO_SEARCH

    @property
    def runs_left(self) -> int:
        return self.max_runs - self.runs


class SuggestionQuerySet(models.QuerySet["Suggestion"]):
    def made_from(self, events: models.QuerySet[Event]) -> Self:
        urls = self.exclude(failure_url="").values_list("pk", "failure_url")
        failures = {pk: resolve(url).kwargs["pk"] for pk, url in urls}
        found = events.only("pk").in_bulk(failures.values())
        return self.filter(pk__in=[pk for pk, failure in failures.items() if failure in found])


class Suggestion(Authored):
    """Test cases that are no part of a skill until a person accepts them."""

    class State(models.TextChoices):
        DRAFTING = "drafting", _("Being drafted")
        TRYING = "trying", _("Being tried")
        READY = "ready", _("Ready for review")
        FAILED = "failed", _("Failed")
        ACCEPTED = "accepted", _("Accepted")

    skill = models.ForeignKey(
        Skill, models.CASCADE, related_name="suggestions", verbose_name=_("skill")
    )
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.DRAFTING)
    cases = models.JSONField(_("cases"), default=list, blank=True)
    # By a case's name, the fields of its `drafting.trying.Tried`.
    tried = models.JSONField(_("how each case did"), default=dict, blank=True)
    failure_url = models.TextField(_("the failure that it was made from"), blank=True)
    problem = models.JSONField(_("why it failed"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager.from_queryset(SuggestionQuerySet)()

    class Meta:
        verbose_name = _("suggestion of tests")
        verbose_name_plural = _("suggestions of tests")

    def __str__(self) -> str:
        return gettext("Suggested tests for %(name)s") % {"name": self.skill.name}

    def get_absolute_url(self) -> str:
        return reverse("skills:suggestion", args=[self.pk])

    @property
    def is_busy(self) -> bool:
        return self.state in (self.State.DRAFTING, self.State.TRYING)

    @property
    def held_cases(self) -> list[str]:
        return [name for name, tried in self.tried.items() if tried["mark"] == CaseMark.HELD]

    @property
    def problem_phrase(self) -> Phrase | None:
        return Phrase.from_json(self.problem) if self.problem else None

    def versions_holding(self) -> list[Version]:
        """Released or not. Whoever accepts a test may edit it, so its name or its task will do."""
        marks = {case[key] for case in self.cases for key in ("name", "input")}
        later = Version.objects.filter(name=self.skill.name, created_at__gte=self.created_at)
        return [
            version
            for version in later.order_by("pk")
            if any(marks & {test["name"], test["input"]} for test in version.tests)
        ]

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        """A test that was made from a failure quotes it."""
        return Q(author_user=actor.user_id) | Q(InScope("skill"), failure_url="")
