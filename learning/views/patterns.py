"""The list of patterns, a pattern's page, and what a reviewer decides there."""

import sys
from math import ceil

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from kilearn_core.auth.actors import Role
from kilearn_core.errors import Invalid
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from learning.classification import Cause, Guard, guards_for, is_guess, message_fingerprint
from learning.models import ALL_AGENTS, Event, Outcome, Pattern, Signature
from learning.models.patterns import PatternQuerySet
from learning.patterns import decisions, fix_reviews
from learning.patterns.imported_counters import imported_for
from learning.patterns.queries import (
    MAX_FIXES,
    PatternFix,
    fixes_and_bans,
    fixes_for,
    with_count_30d,
)
from learning.stats.trends import MAX_DAYS, day_of
from learning.views.figures import (
    MAX_LISTED,
    PatternRow,
    Similar,
    most_failing,
    pattern_chart,
    pattern_rows,
)
from learning.views.filters import (
    AssignmentForm,
    Listing,
    PatternSearchForm,
    Scope,
    ScopeForm,
    days_to_reach,
)
from learning.views.ranking import Ranking
from learning.views.searching import events_with_text, patterns_named, patterns_of_message
from learning.views.senders import list_senders

PER_PAGE = 40
EXAMPLES = 3
MAX_FAILURES_READ = 5000

DECISIONS = {
    "resolve": (decisions.resolve_pattern, _("Resolved. If it returns, it shows as regressed.")),
    "mute": (decisions.mute_pattern, _("Muted. Agents get none of its fixes.")),
    "unmute": (decisions.unmute_pattern, _("Unmuted. Agents get its fixes again.")),
    "reopen": (decisions.reopen_pattern, _("The pattern is open again.")),
    "unassign": (decisions.unassign_pattern, _("The rules decide its bucket and cause again.")),
}


class FixForm(forms.Form):
    text = forms.CharField(
        label=_("Fix"),
        widget=forms.Textarea({"rows": 3}),
        help_text=_("Agents that ask about this error get it first."),
    )


class FixChoiceForm(forms.Form):
    decision = forms.ChoiceField(choices=[(it, it) for it in ("write", "remove", "ban", "unban")])
    # A fix is named by its hash, since a browser would alter line ends in its text.
    fix_hash = forms.IntegerField(required=False, min_value=0, max_value=2**62)


@require_safe
def search(request: PageRequest) -> HttpResponse:
    form = PatternSearchForm(request.GET)
    # A search must also find what is resolved, muted or older.
    text = form.cleaned_data.get("q")
    listing = form.cleaned_data.get("show") or (Listing.ALL if text else Listing.TOP)
    page = form.cleaned_data.get("page") or 1
    start = (page - 1) * PER_PAGE
    patterns = _matching(form, text) if text else form.patterns_of_kind()

    def rows_in(scope: Scope) -> list[PatternRow]:
        return pattern_rows(
            Ranking(scope), listing, patterns, start=start, stop=start + PER_PAGE + 1
        )

    rows = rows_in(form.scope)
    if latest := None if any(row.failures for row in rows) else form.moved_to_latest_failures():
        form, rows = latest, rows_in(latest.scope)
    context = {
        "form": form,
        "shows_latest": bool(latest),
        "is_first_period": not any(row.previous or not row.is_new for row in rows),
        "listings": Listing,
        "listing": listing,
        "rows": _mark_similar(form.scope, text, rows[:PER_PAGE]) if text else rows[:PER_PAGE],
        "previous_page": page - 1,
        "next_page": page + 1 if len(rows) > PER_PAGE else None,
    }
    return render(request, "learning/patterns.html", context)


def _matching(form: PatternSearchForm, text: str) -> PatternQuerySet:
    """A title leaves out ids and the trace, so the latest failures are read as well."""
    failures = Event.objects.filter(outcome=Outcome.FAILURE, **form.scope.columns)
    found = Q(pk__in=_latest_with_text(failures, text, MAX_FAILURES_READ).values("pattern"))
    return form.patterns_of_kind().filter(patterns_named(text) | patterns_of_message(text) | found)


def _mark_similar(scope: Scope, text: str, rows: list[PatternRow]) -> list[PatternRow]:
    """Mark the patterns that this error would join, but that have no failure with its words."""
    fingerprint = message_fingerprint(text)
    alike = [row.pattern for row in rows if row.pattern.message_fingerprint == fingerprint]
    if not alike:
        return rows
    # Each project has its own pattern for the error, and they share the limit.
    limit = ceil(MAX_FAILURES_READ / len(alike))
    own = Event.objects.filter(pattern=OuterRef(OuterRef("pk")), **scope.columns)
    found = Q(Exists(_latest_with_text(own, text, limit)))
    unmatched = Pattern.objects.filter(pk__in=[it.pk for it in alike]).exclude(
        patterns_named(text) | found
    )
    search_all = {"first": None, "last": None, "days": MAX_DAYS, "q": text, "all_text": 1}
    similar = {
        pk: Similar(
            failures_read=limit if count > limit else None,
            full_search_link=scope.link("learning:events", pattern=pk, **search_all),
        )
        for pk, count in unmatched.values_list("pk", "count")
    }
    return [row._replace(similar=similar.get(row.pattern.pk)) for row in rows]


def _latest_with_text(failures: QuerySet[Event], text: str, limit: int) -> QuerySet[Event]:
    """Reads only the latest `limit` of them."""
    latest = failures.order_by("-occurred_at").values("pk")[:limit]
    return events_with_text(Event.objects.filter(pk__in=latest), text)


@require_safe
def detail(request: PageRequest, pk: int) -> HttpResponse:
    return _show(request, pk)


@require_safe
def all_fixes(request: PageRequest, pk: int) -> HttpResponse:
    pattern = get_object_or_404(Pattern.objects.select_related("project"), pk=pk)
    fixes = fixes_for([pk], sys.maxsize, with_muted=True)[pk]
    page = Paginator(fixes, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "learning/fixes.html", {"pattern": pattern, "page": page})


@require_POST
@role_required(Role.REVIEWER)
def assign(request: PageRequest, pk: int) -> HttpResponse:
    pattern, form = get_object_or_404(Pattern, pk=pk), AssignmentForm(request.POST)
    if form.is_valid():
        with refusals_shown_on(form):
            decisions.assign_pattern(actor=request.user.actor, pattern=pattern, **form.cleaned_data)
            messages.success(request, _("Assigned to its past and future failures."))
            return _back_to(request, pattern)
    return _show(request, pk, form)


@require_POST
@role_required(Role.REVIEWER)
def decide(request: PageRequest, pk: int) -> HttpResponse:
    pattern = get_object_or_404(Pattern, pk=pk)
    if (decision := request.POST.get("decision", "")) not in DECISIONS:
        raise Invalid(str(_("Choose one of the buttons on the pattern's page.")), field="decision")
    service, done = DECISIONS[decision]
    service(actor=request.user.actor, pattern=pattern)
    messages.success(request, done)
    return _back_to(request, pattern)


@require_POST
@role_required(Role.REVIEWER)
def review_fix(request: PageRequest, pk: int) -> HttpResponse:
    pattern, actor = get_object_or_404(Pattern, pk=pk), request.user.actor
    choice = FixChoiceForm(request.POST)
    chosen = choice.cleaned_data if choice.is_valid() else {}
    decision, fix_hash = chosen.get("decision"), chosen.get("fix_hash")
    if decision == "write":
        if (form := FixForm(request.POST)).is_valid():
            with refusals_shown_on(form):
                text = form.cleaned_data["text"]
                fix_reviews.write_fix(actor=actor, pattern=pattern, text=text, replaces=fix_hash)
        if form.errors:
            # After a conflict the text is offered as a new fix. Otherwise it is still an edit.
            replaces = None if form.non_field_errors() else fix_hash
            return _show(request, pk, fix_form=form, replaces=replaces)
        messages.success(request, _("The fix is saved."))
    elif fix_hash is None:
        raise Invalid(str(_("Choose one of the buttons on the pattern's page.")), field="decision")
    elif decision == "remove":
        fix_reviews.remove_fix(actor=actor, pattern=pattern, fix_hash=fix_hash)
        messages.success(request, _("Removed. Any fix that it replaced is passed on again."))
    elif decision == "ban":
        fix_reviews.ban_fix(actor=actor, project=pattern.project, fix_hash=fix_hash)
        messages.success(request, _("Banned. No agent in this project gets that fix."))
    else:
        fix_reviews.unban_fix(actor=actor, project=pattern.project, fix_hash=fix_hash)
        messages.success(request, _("The ban is lifted."))
    return _back_to(request, pattern)


def _back_to(request: PageRequest, pattern: Pattern) -> HttpResponse:
    """With the filters in the browser's address, which change without a new page."""
    query = request.headers.get("Referer", "").partition("?")[2]
    return redirect(f"{pattern.get_absolute_url()}?{query}".removesuffix("?"))


def _show(
    request: PageRequest,
    pk: int,
    assignment: AssignmentForm | None = None,
    fix_form: FixForm | None = None,
    replaces: int | None = None,
) -> HttpResponse:
    pattern = get_object_or_404(with_count_30d(Pattern.objects.select_related("project")), pk=pk)
    by_agent = pattern.days.filter(agent__gt=ALL_AGENTS).values("agent")
    agents = list(by_agent.annotate(failures=Sum("count")).order_by("-failures"))
    days = days_to_reach(day_of(pattern.last_seen))
    form = ScopeForm(request.GET, days, agents=[each["agent"] for each in agents])
    fixes, banned = fixes_and_bans(pattern, MAX_FIXES + 1)
    examples = list(pattern.events.order_by("-occurred_at")[:EXAMPLES])
    by_key = Scope(form.scope.first, form.scope.last).branch_days().filter(pattern=pk)
    imported = imported_for([pk], with_muted=True)[pk]
    initial = {"bucket": pattern.bucket, "root_cause": pattern.root_cause}
    context = {
        "pattern": pattern,
        "form": form,
        "chart": pattern_chart(form.scope, pattern),
        "events_link": form.scope.link("learning:events", pattern=pk),
        "examples": examples,
        "fixes": fixes[:MAX_FIXES],
        "has_more_fixes": len(fixes) > MAX_FIXES,
        "imported": imported,
        "suggested": [PatternFix(fix, 0, followed=False) for fix in imported.suggested_fixes],
        "banned": banned,
        "fix_form": fix_form or FixForm(),
        "replaces": replaces,
        "guards": _guards_of(pattern, examples[0].rule if examples else ""),
        "agents": agents[:MAX_LISTED],
        "senders": list_senders(by_key.values_list("key").annotate(Sum("count"))),
        "signatures": most_failing(Signature, pattern.tallies.all()),
        "assignment": assignment or AssignmentForm(initial=initial),
        "causes": Cause,
    }
    return render(request, "learning/pattern.html", context)


def _guards_of(pattern: Pattern, rule: str) -> list[Guard]:
    """The guards that agents get: none if only a hint chose the cause."""
    return guards_for(pattern.root_cause) if pattern.is_assigned or not is_guess(rule) else []
