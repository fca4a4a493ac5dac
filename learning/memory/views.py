"""The memory pages."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from approvals.errors import ApprovalRequired
from approvals.models import ApprovalRequest
from kilearn_core.auth.actors import Role
from kilearn_core.models import Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on, replace_value
from kilearn_core.web.links import keeping_query
from learning.memory.models import (
    MAX_TEXT_LENGTH,
    EntryQuerySet,
    MemoryEntry,
    MemoryKind,
    MemorySource,
    Status,
)
from learning.memory.proposals import REQUEST_KIND
from learning.memory.recall import load_entries, measure_matches
from learning.memory.services import (
    StaleEntry,
    delete_entry,
    edit_entry,
    pin_entry,
    remember,
    review_entries,
)
from learning.transcripts.views import ProjectSearchForm
from learning.views.senders import SenderForm

EXPIRED = "expired"
TABS = [*Status.choices, (EXPIRED, _("Expired"))]


class EntryFilterForm(SenderForm, ProjectSearchForm):
    status = forms.ChoiceField(choices=TABS, required=False, widget=forms.HiddenInput)
    kind = forms.ChoiceField(
        label=_("Kind"), choices=[("", _("All kinds")), *MemoryKind.choices], required=False
    )


class EntryForm(forms.Form):
    text = forms.CharField(
        label=_("Text"),
        help_text=_("Keep paths, names and commands exactly. At most 800 characters."),
        widget=forms.Textarea({"rows": 6, "maxlength": MAX_TEXT_LENGTH, "autofocus": True}),
    )
    kind = forms.ChoiceField(label=_("Kind"), choices=MemoryKind.choices)


class EditEntryForm(EntryForm):
    revision = forms.IntegerField(widget=forms.HiddenInput)


class RevisionsField(forms.Field):
    """Ticked entries, each sent as `id:revision`."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[int, int]:
        try:
            return {int(pk): int(revision) for pk, revision in (each.split(":") for each in value)}
        except ValueError:
            raise forms.ValidationError(self.error_messages["required"]) from None


class ReviewForm(forms.Form):
    entries = RevisionsField()
    status = forms.ChoiceField(choices=[(Status.APPROVED, ""), (Status.REJECTED, "")])


class NewEntryForm(EntryForm):
    project = forms.ModelChoiceField(
        Project.objects.all(), label=_("Project"), to_field_name="name", empty_label=None
    )


ENTRIES_PER_PAGE = 50


@require_safe
def entry_list(request: PageRequest) -> HttpResponse:
    form = EntryFilterForm(request.GET)
    entries = (
        MemoryEntry.objects.without_lessons().prefetch_related("project").order_by("-pinned", "-pk")
    )
    if not form.is_valid():
        entries = entries.none()
    if project := form.cleaned_data.get("project"):
        entries = entries.filter(project=project)
    if form.sent_by("author_key"):
        # The learner writes as kilearn, and notes the key whose transcript it read.
        sent = MemoryEntry.objects.filter(form.sent_by("author_key") | form.sent_by("source_keys"))
        entries = entries.filter(pk__in=sent)
    if kind := form.cleaned_data.get("kind"):
        entries = entries.filter(kind=kind)
    proposed = _on_tab(entries, Status.PROPOSED).count()
    tab, query = form.cleaned_data.get("status", ""), form.cleaned_data.get("q")
    entries = _on_tab(entries, tab)
    context = {
        "form": form,
        "page": _page_of(entries, query, request.GET.get("page")),
        "waiting": ApprovalRequest.objects.pending().filter(kind=REQUEST_KIND).count(),
        "tabs": [("", _("In use")), *TABS],
        "tab": tab,
        "proposed": proposed,
        "can_edit": request.user.is_reviewer,
    }
    return render(request, "memory/list.html", context)


def _page_of(entries: EntryQuerySet, query: str | None, number: str | None) -> Page[Any]:
    if not query:
        return Paginator(entries, ENTRIES_PER_PAGE).get_page(number)
    ids = [pk for pk, _length in measure_matches(entries, query)]
    page: Page[Any] = Paginator(ids, ENTRIES_PER_PAGE).get_page(number)
    page.object_list = load_entries(entries, list(page))
    return page


def _on_tab(entries: EntryQuerySet, tab: str) -> EntryQuerySet:
    if tab == EXPIRED:
        return entries.expired().filter(status__in=[Status.PROPOSED, Status.APPROVED])
    if tab in (Status.REJECTED, Status.RETIRED):
        return entries.filter(status=tab)
    return entries.in_use().filter(status=tab) if tab else entries.in_use()


@require_POST
@role_required(Role.REVIEWER)
def review(request: PageRequest) -> HttpResponse:
    form = ReviewForm(request.POST)
    if form.is_valid():
        revisions, status = form.cleaned_data["entries"], Status(form.cleaned_data["status"])
        decided = review_entries(actor=request.user.actor, revisions=revisions, status=status)
        if decided:
            messages.success(request, f"{status.label}: {decided}")
        if left := len(revisions) - decided:
            message = _(
                "Not decided: %(count)s. Each has changed since you opened the page, "
                "or was flagged by the content scan and waits in the inbox."
            )
            messages.warning(request, message % {"count": left})
    else:
        messages.warning(request, _("Select at least one entry."))
    return redirect(keeping_query(reverse("memory:list"), request))


@role_required(Role.REVIEWER)
def add(request: PageRequest) -> HttpResponse:
    form = NewEntryForm(request.POST or None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        fields = form.cleaned_data
        with refusals_shown_on(form):
            try:
                entry, is_new = remember(
                    actor=request.user.actor,
                    project_id=fields["project"].pk,
                    text=fields["text"],
                    kind=fields["kind"],
                )
            except ApprovalRequired as held:
                return redirect(held.request)
            messages.success(
                request, gettext("Added.") if is_new else gettext("An entry already says this.")
            )
            return _back_to_list(entry)
    return render(request, "memory/edit.html", {"form": form})


@role_required(Role.REVIEWER)
def edit(request: PageRequest, pk: int) -> HttpResponse:
    entry = get_object_or_404(MemoryEntry.objects.without_lessons(), pk=pk)
    initial = {"text": entry.text, "kind": entry.kind, "revision": entry.revision}
    form = EditEntryForm(request.POST or None, initial=initial)
    if form.is_valid():
        with refusals_shown_on(form):
            try:
                edit_entry(actor=request.user.actor, entry=entry, **form.cleaned_data)
            except ApprovalRequired as held:
                return redirect(held.request)
            except StaleEntry as stale:
                # The error shows the other text, so the next save is an informed one.
                replace_value(form, "revision", stale.revision)
                raise
            messages.success(request, gettext("Saved."))
            return _back_to_list(entry)
    return render(request, "memory/edit.html", {"form": form, "entry": entry})


@require_POST
@role_required(Role.REVIEWER)
def pin(request: PageRequest, pk: int) -> HttpResponse:
    entry = get_object_or_404(MemoryEntry.objects.without_lessons(), pk=pk)
    pin_entry(actor=request.user.actor, entry=entry, pinned=request.POST.get("pinned") == "yes")
    if request.htmx:
        return render(request, "memory/entry.html", {"entry": entry, "can_edit": True})
    return _back_to_list(entry)


@require_POST
@role_required(Role.REVIEWER)
def delete(request: PageRequest, pk: int) -> HttpResponse:
    entry = get_object_or_404(MemoryEntry, pk=pk)
    delete_entry(actor=request.user.actor, entry=entry)
    if entry.source == MemorySource.LESSON:
        return redirect("memory:lessons")
    return HttpResponse() if request.htmx else _back_to_list(entry)


def _back_to_list(entry: MemoryEntry) -> HttpResponse:
    return redirect(f"{reverse('memory:list')}?{urlencode({'project': entry.project.name})}")
