from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from approvals.errors import ApprovalRequired
from kilearn_core.web.access import PageRequest
from kilearn_core.web.admin import LargeTableAdmin, ReadOnlyAdmin
from kilearn_core.web.forms import replace_value
from learning.memory.models import (
    DeletedEntry,
    Lesson,
    LessonSearch,
    MemoryEntry,
    MemoryProposal,
    Sighting,
    Telling,
)
from learning.memory.services import StaleEntry, delete_entry, edit_entry, pin_entry


class EntryAdminForm(ModelForm):  # type: ignore[type-arg]
    revision = forms.IntegerField(widget=forms.HiddenInput)

    def clean(self) -> None:
        # Inside the admin's transaction, so the lock holds until the entry is saved.
        stored = MemoryEntry.objects.select_for_update().get(pk=self.instance.pk)
        if self.cleaned_data.get("revision") != stored.revision:
            replace_value(self, "revision", stored.revision)
            raise forms.ValidationError(str(StaleEntry(stored)))


@admin.register(MemoryEntry)
class MemoryEntryAdmin(LargeTableAdmin):
    """Saving and deleting go through the services, so the content scan and the audit apply."""

    form = EntryAdminForm
    list_display = ["text", "project", "status", "kind", "source", "pinned", "expires_at"]
    list_filter = ["project", "status", "kind", "source", "pinned"]
    list_select_related = ["project"]
    search_fields = ["text"]
    readonly_fields = [
        "project",
        "status",
        "source",
        "author_name",
        "recall_count",
        "created_at",
        "expires_at",
    ]
    fields = ["text", "kind", "pinned", "revision", *readonly_fields]

    def get_queryset(self, request: HttpRequest) -> QuerySet[MemoryEntry]:
        return MemoryEntry.objects.without_lessons()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(
        self, request: HttpRequest, obj: MemoryEntry, form: ModelForm[Any], change: bool
    ) -> None:
        actor, stored = cast(PageRequest, request).user.actor, MemoryEntry.objects.get(pk=obj.pk)
        if {"text", "kind"} & set(form.changed_data):
            try:
                edit_entry(
                    actor=actor, entry=stored, text=obj.text, kind=obj.kind, revision=obj.revision
                )
            except ApprovalRequired as held:
                request.held_edit = held.request  # type: ignore[attr-defined]
        if "pinned" in form.changed_data:
            pin_entry(actor=actor, entry=stored, pinned=obj.pinned)

    def response_change(self, request: HttpRequest, obj: MemoryEntry) -> HttpResponse:
        """The admin site's own answer would say that the text was changed."""
        if (held := getattr(request, "held_edit", None)) is None:
            return super().response_change(request, obj)
        message = _("The content scan flagged the new text, so it waits in the inbox.")
        messages.warning(request, message)
        return redirect(held)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        # After Back, a browser would refill the old text beside the new revision.
        for field in context["adminform"].form.fields.values():
            field.widget.attrs["autocomplete"] = "off"
        return super().render_change_form(request, context, *args, **kwargs)

    def delete_model(self, request: HttpRequest, obj: MemoryEntry) -> None:
        delete_entry(actor=cast(PageRequest, request).user.actor, entry=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[MemoryEntry]) -> None:
        for entry in queryset:
            self.delete_model(request, entry)


@admin.register(DeletedEntry)
class DeletedEntryAdmin(ReadOnlyAdmin):
    list_display = ["digest", "project"]
    list_filter = ["project"]
    search_fields = ["digest"]


@admin.register(MemoryProposal)
class MemoryProposalAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "text", "project", "kind", "source", "request"]
    list_filter = ["project", "request__status"]
    list_select_related = ["project", "request"]
    search_fields = ["text"]


@admin.register(Lesson)
class LessonAdmin(ReadOnlyAdmin):
    list_display = ["title", "project", "status", "mistake", "session_count", "effect"]
    list_filter = ["project", "status", "effect"]
    list_select_related = ["project"]
    search_fields = ["title", "text"]


@admin.register(Sighting)
class SightingAdmin(ReadOnlyAdmin):
    list_display = ["call_id", "lesson", "session", "occurred_at"]
    list_select_related = ["lesson"]
    search_fields = ["call_id", "session"]


@admin.register(Telling)
class TellingAdmin(ReadOnlyAdmin):
    list_display = ["told_at", "lesson", "occasion", "session"]
    list_filter = ["occasion"]
    list_select_related = ["lesson"]
    search_fields = ["session"]


@admin.register(LessonSearch)
class LessonSearchAdmin(ReadOnlyAdmin):
    list_display = ["project", "finished_at", "seconds"]
    list_select_related = ["project"]
