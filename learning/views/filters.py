"""The filters in a page's address: whose events, and over which days."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from math import ceil
from typing import Any, Self
from urllib.parse import urlencode

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Max, QuerySet, Sum, TextChoices
from django.http import QueryDict
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from kilearn_core.models import Project
from learning.classification import Bucket
from learning.models import (
    ALL_AGENTS,
    BranchDay,
    DailyCount,
    Event,
    Outcome,
    Pattern,
    PatternDay,
    Signature,
)
from learning.models.patterns import PatternQuerySet
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.stats.trends import (
    MAX_DAYS,
    TOP_PATTERNS,
    FailureStats,
    failure_stats,
    first_of_last,
    rank_patterns,
    start_of,
    today,
)
from learning.views.senders import SenderForm

DEFAULT_DAYS = 30
LATEST_DAYS = 60


@dataclass(frozen=True)
class Scope:
    first: date
    last: date
    project_id: int | None = None
    agent: str = ALL_AGENTS
    repository: str = ""
    branch: str = ""
    key_id: int | None = None
    person_id: int | None = None
    has_dates: bool = False  # Else it is the last so many days, and moves on at midnight.

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def previous(self) -> Self:
        """The period of the same length just before."""
        length = timedelta(days=self.days)
        return replace(self, first=self.first - length, last=self.last - length)

    def dates(self) -> list[date]:
        return [self.first + timedelta(days=n) for n in range(self.days)]

    def spans(self, at_most: int) -> list[Self]:
        """The period cut into equal runs of days, oldest first. Only the oldest may be short."""
        step, dated = ceil(self.days / at_most), replace(self, has_dates=True)
        lasts = [self.last - timedelta(days=n) for n in range(0, self.days, step)]
        return [
            replace(dated, first=max(last - timedelta(days=step - 1), self.first), last=last)
            for last in reversed(lasts)
        ]

    def stats(self) -> FailureStats:
        return failure_stats(**self._arguments())

    def ranked_patterns(
        self, limit: int = TOP_PATTERNS, among: list[int] | None = None
    ) -> dict[int, int]:
        return rank_patterns(**self._arguments(), limit=limit, among=among)

    def _arguments(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "has_dates"}

    @property
    def reads_branch_days(self) -> bool:
        return bool(self.repository or self.branch or self.key_id or self.person_id)

    @property
    def columns(self) -> dict[str, Any]:
        """`parameters`, as a query names them."""
        renamed = {"person": "key__person"}
        return {renamed.get(name, name): value for name, value in self.parameters.items()}

    @property
    def parameters(self) -> dict[str, Any]:
        """The filters in use, apart from the period."""
        filters = {
            "project": self.project_id,
            "agent": self.agent,
            "repository": self.repository,
            "branch": self.branch,
            "key": self.key_id,
            "person": self.person_id,
        }
        return {name: value for name, value in filters.items() if value}

    def all_pattern_days(self) -> QuerySet[Any]:
        """Rows with a pattern, a day and a count of failures. A day may have several."""
        if self.reads_branch_days:
            return BranchDay.objects.filter(outcome=Outcome.FAILURE, **self.columns)
        return PatternDay.objects.filter(**self.columns | {"agent": self.agent})

    def branch_days(self) -> QuerySet[BranchDay]:
        return BranchDay.objects.filter(day__range=(self.first, self.last), **self.columns)

    def event_days(self) -> QuerySet[Any]:
        """Rows with an outcome and a count of events."""
        if self.reads_branch_days:
            return self.branch_days()
        return DailyCount.objects.filter(day__range=(self.first, self.last), **self.columns)

    def has_more_events_than(self, count: int) -> bool:
        """Reads no more rows than could be needed."""
        days = self._event_days_in_order().filter(count__gt=0).values("count")[: count + 1]
        return bool(days.aggregate(total=Sum("count", default=0))["total"] > count)

    def _event_days_in_order(self) -> QuerySet[Any]:
        # This order makes SQLite take the index that also holds the project and the agent.
        return self.event_days().order_by("day", "project_id")

    def pattern_days(self) -> QuerySet[Any]:
        return self.all_pattern_days().filter(day__range=(self.first, self.last))

    def events(
        self, since: datetime | None = None, until: datetime | None = None
    ) -> QuerySet[Event]:
        """Merges the time bounds: given two on one side, SQLite may seek by the wider."""
        first, last = self.first, self.last
        # No index starts with these, but a branch or an agent often lives for only days.
        if self.agent or self.reads_branch_days:
            days = self._event_days_in_order().values_list("day", flat=True)
            first, last = days.first() or last, days.last() or first
        start, end = start_of(first), start_of(last + timedelta(days=1)) - timedelta.resolution
        span = max(start, since or start), min(end, until or end)
        return Event.objects.filter(occurred_at__range=span, **self.columns)

    def latest_failure_days(self) -> list[date]:
        """The days with failures in the last two months that had any, newest first."""
        counts = BranchDay.objects if self.reads_branch_days else DailyCount.objects
        failed = counts.filter(
            outcome=Outcome.FAILURE, day__lte=self.last, count__gt=0, **self.columns
        )
        days = list(failed.order_by("-day").values_list("day", flat=True).distinct()[:LATEST_DAYS])
        return [day for day in days if (days[0] - day).days < LATEST_DAYS]

    def query(self, **more: object) -> str:
        """What to add to a path in order to keep these filters."""
        period: dict[str, object] = {"days": None if self.days == DEFAULT_DAYS else self.days}
        if self.has_dates:
            period = {"first": self.first, "last": self.last}
        filters = {**self.parameters, **period, **more}
        query = urlencode({name: value for name, value in filters.items() if value})
        return f"?{query}" if query else ""

    def link(self, view_name: str, **more: object) -> str:
        """The address of another page, about the same events."""
        return reverse(view_name) + self.query(**more)


PERIOD_DAYS = (1, 7, DEFAULT_DAYS, 90, 365, MAX_DAYS)
MAX_BRANCHES_OFFERED = 500
MAX_QUERY_LENGTH = 2000
# In an address, a blank cause means any cause.
NO_CAUSE = "unknown"


def days_to_reach(day: date) -> int:
    """The shortest usual period, of a month or more, that includes this day."""
    age = (today() - day).days
    return next((days for days in PERIOD_DAYS if days >= DEFAULT_DAYS and days > age), MAX_DAYS)


def _day_field(label: Any) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(2999, 1, 1))],
        widget=forms.DateInput({"type": "date"}),
    )


class ErrorBox(forms.Textarea):
    """A search box that keeps the lines of a pasted error, which an input would join."""

    def __init__(self, attrs: dict[str, Any]) -> None:
        super().__init__({"rows": 1, "class": "error-box", "enterkeyhint": "search", **attrs})


class SearchField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        """A browser counts a line end as one character, and sends two."""
        return super().to_python(value and value.replace("\r\n", "\n"))


def _search_field(placeholder: Any, widget: type[forms.Widget] = ErrorBox) -> SearchField:
    return SearchField(
        label=_("Search"),
        required=False,
        max_length=MAX_QUERY_LENGTH,
        widget=widget({"placeholder": placeholder}),
    )


class ProjectFilterForm(forms.Form):
    project = forms.ModelChoiceField(
        Project.objects.order_by("name"),
        label=_("Project"),
        required=False,
        empty_label=_("All projects"),
    )

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data, label_suffix="")
        self.full_clean()


class ScopeForm(SenderForm, ProjectFilterForm):
    agent = forms.CharField(label=_("Agent"), required=False, max_length=MAX_NAME_LENGTH)
    repository = forms.CharField(label=_("Repository"), required=False, max_length=MAX_NAME_LENGTH)
    branch = forms.CharField(label=_("Branch"), required=False, max_length=MAX_NAME_LENGTH)
    days = forms.IntegerField(label=_("Period"), required=False, min_value=1, max_value=MAX_DAYS)
    first = _day_field(_("From"))
    last = _day_field(_("To"))

    def __init__(
        self, data: QueryDict, default_days: int = DEFAULT_DAYS, agents: Iterable[str] | None = None
    ) -> None:
        super().__init__(data)
        given = self.cleaned_data
        days = given.get("days") or default_days
        has_dates = bool(given.get("first") or given.get("last"))
        self.query, self.has_period = data, has_dates or bool(given.get("days"))
        # The menu shows the period that is in use.
        self.data = {**data.dict(), "days": "" if has_dates else days}
        last = given.get("last") or today()
        first = given.get("first") or last - timedelta(days=days - 1)
        if not 0 <= (last - first).days < MAX_DAYS:
            self.add_error("first", _("Choose a day up to ten years before the last."))
            first, last = first_of_last(days), today()
        project, key, person = (
            row.pk if (row := given.get(name)) else None for name in ("project", "key", "person")
        )
        agent, repository, branch = (given.get(it, "") for it in ("agent", "repository", "branch"))
        self.scope = Scope(first, last, project, agent, repository, branch, key, person, has_dates)
        # Read only if the menu is shown: a page may build several forms and show one.
        agent_choices: Any = cache(lambda: self._agent_choices(agents))
        self.fields["agent"].widget = forms.Select(choices=agent_choices)
        periods = [(each, _name_period(each)) for each in sorted({*PERIOD_DAYS, days})]
        self.fields["days"].widget = forms.Select(choices=[*periods, ("", _("Between dates"))])

    def moved_to_latest_failures(self) -> Self | None:
        """Imported logs are often older than the default period, which would open empty."""
        if self.has_period or not (days := self.scope.latest_failure_days()):
            return None
        if days[0] >= self.scope.first:
            return None
        query = self.query.copy()
        query["first"], query["last"] = str(days[-1]), str(days[0])
        return type(self)(query)

    def checkout_fields(self) -> list[forms.BoundField]:
        """The menus of repositories and branches, latest first, where events name any."""
        days = self._in_project(BranchDay.objects.all())
        days = days.values_list("repository", "branch").annotate(last=Max("day"))
        known = list(days.order_by("-last", "repository", "branch")[:MAX_BRANCHES_OFFERED])
        menus = {"repository": _("All repositories"), "branch": _("All branches")}
        fields = []
        for column, (name, everything) in enumerate(menus.items()):
            values = dict.fromkeys([getattr(self.scope, name), *(row[column] for row in known)])
            if choices := [(value, value) for value in values if value]:
                self.fields[name].widget = forms.Select(choices=[("", everything), *choices])
                fields.append(self[name])
        return fields

    def _in_project(self, days: QuerySet[Any]) -> QuerySet[Any]:
        return days.filter(project=self.scope.project_id) if self.scope.project_id else days

    def _agent_choices(self, known: Iterable[str] | None) -> list[tuple[str, Any]]:
        if known is None:
            days = self._in_project(DailyCount.objects.all())
            known = days.values_list("agent", flat=True).distinct()
        agents = {*known, self.scope.agent} - {""}
        return [("", _("All agents")), *((agent, agent) for agent in sorted(agents))]


def _name_period(days: int) -> str:
    if days == MAX_DAYS:
        return str(_("All time"))
    return ngettext("Last %(days)d day", "Last %(days)d days", days) % {"days": days}


class KindForm(ScopeForm):
    bucket = forms.ChoiceField(
        label=_("Bucket"), required=False, choices=[("", _("All buckets")), *Bucket.choices]
    )
    cause = forms.CharField(
        label=_("Cause"), required=False, max_length=MAX_NAME_LENGTH, widget=forms.HiddenInput
    )

    def patterns_of_kind(self) -> PatternQuerySet:
        patterns = Pattern.objects.all()
        if self.scope.project_id:
            patterns = patterns.filter(project=self.scope.project_id)
        if bucket := self.cleaned_data.get("bucket"):
            patterns = patterns.filter(bucket=bucket)
        if cause := self.cleaned_data.get("cause"):
            patterns = patterns.filter(root_cause="" if cause == NO_CAUSE else cause)
        return patterns


class Listing(TextChoices):
    TOP = "top", _("Top")
    NEW = "new", _("New")
    REGRESSED = "regressed", _("Regressed")
    RESOLVED = "resolved", _("Resolved")
    MUTED = "muted", _("Muted")
    ALL = "all", _("All")


class PatternSearchForm(KindForm):
    q = _search_field(_("Words, or a whole error"))
    show = forms.ChoiceField(required=False, choices=Listing, widget=forms.HiddenInput)
    page = forms.IntegerField(label=_("Page"), required=False, min_value=1, max_value=1_000_000)


class EventSearchForm(KindForm):
    q = _search_field(_("Error text, signature, event or task id"))
    outcome = forms.ChoiceField(
        label=_("Outcome"), required=False, choices=[("", _("All outcomes")), *Outcome.choices]
    )
    pattern = forms.ModelChoiceField(
        Pattern.objects.all(), label=_("Pattern"), required=False, widget=forms.HiddenInput
    )
    signature = forms.ModelChoiceField(
        Signature.objects.all(), label=_("Signature"), required=False, widget=forms.HiddenInput
    )
    skill = forms.CharField(
        label=_("Failed under skill"),
        required=False,
        max_length=MAX_NAME_LENGTH,
        widget=forms.HiddenInput,
    )
    after = forms.IntegerField(label=_("Page"), required=False)
    all_text = forms.BooleanField(required=False)


class SignatureSearchForm(ProjectFilterForm):
    q = _search_field(_("Signature key or intent class"), forms.SearchInput)


class AssignmentForm(forms.Form):
    bucket = forms.ChoiceField(label=_("Bucket"), choices=Bucket)
    root_cause = forms.CharField(
        label=_("Cause"),
        required=False,
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"list": "causes", "autocomplete": "off"}),
        help_text=_(
            "It applies to past and future failures. A listed cause also chooses the guards."
        ),
    )
