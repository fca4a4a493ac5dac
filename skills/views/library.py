"""The library page: every skill with the health of its live version."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Q, TextChoices
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from kilearn_core.search import fold
from kilearn_core.web.access import PageRequest
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import count_uses, last_days_used, total_uses
from learning.stats.trends import first_of_last
from skills.models import Proposal, Skill
from skills.policy import MIN_USES, Health, health_of
from skills.queries import records_of
from skills.serving import find_skills
from skills.views.activity import listing_tokens
from skills.views.forms import QueryForm
from skills.views.usage import RECENT_DAYS, uses_this_week

SKILLS_PER_PAGE = 50

Totals = Mapping[tuple[str, int], UseCounts]


class Tab(TextChoices):
    OFFERED = "", _("Offered")
    FAILING = "failing", _("Failing")
    UNTESTED = "untested", _("Untested")
    UNUSED = "unused", _("Unused for 30 days")
    UNMANAGED = "unmanaged", _("Not managed here")
    DEPRECATED = "deprecated", _("Deprecated")
    DELETED = "deleted", _("Deleted")


class Order(TextChoices):
    NAME = "", _("Name")
    WORST = "worst", _("Lowest success rate")
    USED = "used", _("Most used")
    CHANGED = "changed", _("Last changed")


class LibraryFilter(QueryForm):
    q = forms.CharField(
        label=_("Search"),
        initial="",
        required=False,
        widget=forms.SearchInput({"placeholder": _("A name, or a task to find a skill for")}),
    )
    order = forms.ChoiceField(label=_("Order"), choices=Order.choices, initial="", required=False)
    shelf = forms.ChoiceField(
        choices=Tab.choices, initial="", required=False, widget=forms.HiddenInput
    )


class SkillSummary(NamedTuple):
    """Enough to filter and sort a skill. Only the skills on the page are loaded whole."""

    pk: int
    name: str
    uses: UseCounts
    this_week: UseCounts
    updated_at: datetime
    tabs: list[Tab]
    recent_uses: int
    tokens: int


@dataclass(frozen=True)
class LibraryRow:
    skill: Skill
    uses: UseCounts
    this_week: UseCounts
    open_proposals: int
    recent_uses: int
    last_used: date | None
    tokens: int


_TONES = {Health.FAILING: "bad", Health.UNRELIABLE: "warn", Health.HEALTHY: "good"}
_SORT_KEYS: dict[str, Callable[[SkillSummary], Any]] = {
    Order.NAME: lambda entry: entry.name,
    # By the interval's upper end, so that one unlucky use does not lead the list.
    Order.WORST: lambda entry: (entry.uses.interval or (2, 2))[1],
    Order.USED: lambda entry: (-entry.recent_uses, -entry.uses.total),
    Order.CHANGED: lambda entry: -entry.updated_at.timestamp(),
}


@require_safe
def library(request: PageRequest) -> HttpResponse:
    filters = LibraryFilter(request.GET)
    recent = count_uses(since=first_of_last(RECENT_DAYS))
    totals = total_uses()
    entries = list_entries(recent, totals)
    found = _search_and_sort(entries, query=filters.value("q"), order=filters.value("order"))
    counts = Counter(tab for entry in found for tab in entry.tabs)
    shelf, folded_query = filters.value("shelf"), fold(filters.value("q"))
    shown = [entry for entry in found if shelf in entry.tabs]
    used, managed = _by_name(totals), {entry.name for entry in entries}
    unmanaged = [name for name in used if name not in managed and folded_query in fold(name)]
    counts[Tab.UNMANAGED] = len(unmanaged)
    tab = shelf if entries or not unmanaged else Tab.UNMANAGED
    if tab == Tab.UNMANAGED:
        names = Paginator(unmanaged, SKILLS_PER_PAGE).get_page(request.GET.get("page"))
        last = last_days_used(list(names))
        rows = [(name, used[name], recent.get(name, 0), last.get(name)) for name in names]
        listing: dict[str, Any] = {"page": names, "unmanaged": rows}
    else:
        page = Paginator(shown, SKILLS_PER_PAGE).get_page(request.GET.get("page"))
        listing = {"page": page, "rows": _load_rows(page)}
    context = {
        "filters": filters,
        "tabs": [(tab, counts[tab]) for tab in Tab],
        "current_tab": tab,
        "is_empty": not entries and not used,
        "tokens": sum(entry.tokens for entry in shown) if tab in (Tab.OFFERED, Tab.UNUSED) else 0,
        **listing,
    }
    return render(request, "skills/library.html", context)


def tone_of(uses: UseCounts) -> str:
    """The colour class of a success rate, by the risk policy's bounds. Few uses get none."""
    health = health_of(uses)
    return _TONES[health] if health and uses.uses >= MIN_USES else ""


def _by_name(totals: Totals) -> dict[str, int]:
    """Each name's uses, with or without an outcome, most used first."""
    used: Counter[str] = Counter()
    for (name, _version), counts in sorted(totals.items()):
        used[name] += counts.total
    return dict((+used).most_common())


def list_entries(
    recent_uses: Mapping[str, int], totals: Totals | None = None
) -> list[SkillSummary]:
    skills = Skill.objects.annotate(untested=Q(live__tests=[], live__folder__has_evals=False))
    rows = skills.order_by("name").values_list(
        "pk",
        "name",
        "live__number",
        "updated_at",
        "deleted_at",
        "deprecated_at",
        "untested",
        "live__description",
    )
    entries, records, weeks = [], records_of(own=totals), uses_this_week()
    for pk, name, number, updated_at, deleted_at, deprecated_at, untested, description in rows:
        uses, week = (
            records.get((name, number), UseCounts()),
            weeks.get((name, number), UseCounts()),
        )
        is_failing = not {"bad", "warn"}.isdisjoint([tone_of(uses), tone_of(week)])
        tabs = _tabs(is_failing, deleted_at, deprecated_at, untested)
        if not (recent := recent_uses.get(name, 0)) and Tab.OFFERED in tabs:
            tabs.append(Tab.UNUSED)
        tokens = listing_tokens(name, description)
        entries.append(SkillSummary(pk, name, uses, week, updated_at, tabs, recent, tokens))
    return entries


def _search_and_sort(
    entries: Sequence[SkillSummary], *, query: str, order: str
) -> list[SkillSummary]:
    """A search is ordered by fit, unless another order was chosen."""
    if query:
        by_pk = {entry.pk: entry for entry in entries}
        entries = [by_pk[pk] for pk in find_skills(Skill.objects.all(), query) if pk in by_pk]
    return list(entries) if query and not order else sorted(entries, key=_SORT_KEYS[order])


def _load_rows(entries: Sequence[SkillSummary]) -> list[LibraryRow]:
    pks = [entry.pk for entry in entries]
    light = Skill.objects.select_related("live__folder").defer("live__folder__files_json")
    skills = light.in_bulk(pks)
    waiting = Proposal.objects.open().filter(skill__in=pks).values_list("skill")
    last = last_days_used([entry.name for entry in entries if not entry.recent_uses])
    counts = dict(waiting.annotate(Count("pk")))
    return [
        LibraryRow(
            skills[entry.pk],
            entry.uses,
            entry.this_week,
            counts.get(entry.pk, 0),
            entry.recent_uses,
            last.get(entry.name),
            entry.tokens,
        )
        for entry in entries
    ]


def _tabs(
    failing: bool, deleted: datetime | None, deprecated: datetime | None, untested: bool
) -> list[Tab]:
    if deleted or deprecated:
        return [Tab.DELETED if deleted else Tab.DEPRECATED]
    tabs = [Tab.OFFERED]
    if failing:
        tabs.append(Tab.FAILING)
    if untested:
        tabs.append(Tab.UNTESTED)
    return tabs
