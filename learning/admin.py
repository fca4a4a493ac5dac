import json
from contextlib import nullcontext
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property
from django.utils.text import normalize_newlines
from django.utils.translation import gettext_lazy as _

from kilearn_core.errors import Invalid
from kilearn_core.web.access import PageRequest
from kilearn_core.web.admin import LargeTableAdmin, ReadOnlyAdmin
from kilearn_core.web.forms import replace_value
from learning.classification import Bucket
from learning.events.corrections import correct_event, delete_events, read_correction
from learning.models import (
    BannedFix,
    BranchDay,
    BreakerSetting,
    CountedZone,
    DailyCount,
    EditCounter,
    Event,
    EventQuerySet,
    Fix,
    FixUse,
    ImportedCounter,
    Pattern,
    PatternDay,
    ReviewedFix,
    Severity,
    Signature,
    SkillDay,
    SkillTotal,
    Tally,
)
from learning.models.events import ErasedEvent, RemovedCount
from learning.models.ids import hashed_id
from learning.stats.recount import reports_paused

# These are edited as they were reported, which is not always what their columns hold.
_AS_REPORTED = ("error_type", "root_cause", "ts_end", "skill")


class EventForm(forms.ModelForm[Event]):
    """Changes only what was typed over, so that the rest keeps its bytes and others' edits."""

    # A hash of each field as the page first showed it.
    shown = forms.JSONField(widget=forms.HiddenInput)
    ts_end = forms.CharField(label=_("Ended at"), required=False, help_text=_("In ISO 8601."))
    skill = forms.JSONField(label=_("Skill"), required=False, widget=forms.Textarea({"rows": 1}))

    class Meta:
        model = Event
        fields = [
            *("agent", "task_id", "intent", "intent_class", "signature_key", "outcome", "severity"),
            *("confidence", "error_message", "error_type", "root_cause", "fix", "fix_for"),
            "action_trace",
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update({name: self.instance.details.get(name) for name in _AS_REPORTED})
        for field in self.fields.values():
            if isinstance(field, forms.CharField):
                field.strip = False
        self.stored = {
            name: self._hash(name, field.prepare_value(self.initial.get(name)))
            for name, field in self.fields.items()
            if name != "shown"
        }
        self.initial["shown"] = self.stored

    @cached_property
    def changed_data(self) -> list[str]:
        """What was typed over, and is not stored already."""
        shown = self.cleaned_data["shown"]
        return [
            name
            for name, stored in self.stored.items()
            if self._hash(name, self[name].data) not in (shown.get(name), stored)
        ]

    def changes(self) -> dict[str, Any]:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        if "severity" in changes:
            changes["severity"] = Severity(changes["severity"]).name
        for name, typed in changes.items():
            # A browser sends every line end as CRLF.
            if isinstance(typed, str) and "\r\n" not in str(self.initial.get(name)):
                changes[name] = normalize_newlines(typed)
        return changes

    def clean_shown(self) -> dict[str, str]:
        if not isinstance(shown := self.cleaned_data["shown"], dict):
            raise forms.ValidationError(_("Reload the page, and make the change again."))
        return shown

    def clean(self) -> None:
        if not self.errors:
            self._refuse_conflicts()
        if not self.errors:
            try:
                read_correction(self.instance, self.changes())
            except Invalid as invalid:
                name = invalid.field.partition(".")[0]
                self.add_error(name if name in self.fields else None, str(invalid))

    def _refuse_conflicts(self) -> None:
        shown = self.cleaned_data["shown"]
        message = _(
            "Someone changed this since you opened the page. Save again to replace it. "
            "It now reads: %(text)s"
        )
        for name in self.changed_data:
            if shown.get(name) != self.stored[name]:
                self.add_error(name, message % {"text": self.initial.get(name)})
                shown = {**shown, name: self.stored[name]}
        replace_value(self, "shown", json.dumps(shown))

    def _hash(self, name: str, value: object) -> str:
        """The same before and after a browser, which rewrites or drops line ends."""
        text = normalize_newlines("" if value is None else str(value))
        if not isinstance(self.fields[name].widget, forms.Textarea):
            text = text.replace("\n", "")
        return str(hashed_id(text))


class BucketFilter(admin.SimpleListFilter):
    title = _("bucket")
    parameter_name = "bucket"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[Any]:
        return Bucket.choices

    def queryset(self, request: HttpRequest, events: QuerySet[Event]) -> QuerySet[Event]:
        bucket = self.value()
        return cast(EventQuerySet, events).in_bucket(bucket) if bucket else events


@admin.register(Event)
class EventAdmin(LargeTableAdmin):
    """Saving and deleting go through `corrections`, so that the statistics follow."""

    form = EventForm
    list_display = ["event_id", "occurred_at", "agent", "intent_class", "outcome", "bucket"]
    list_filter = ["outcome", BucketFilter, "project", "occurred_at"]
    list_select_related = False
    ordering = ["-occurred_at"]
    sortable_by = ["occurred_at"]
    search_fields = ["event_id"]
    search_help_text = _("A whole event id or signature key.")
    readonly_fields = [
        *("event_id", "project", "occurred_at", "received_at", "bucket", "bucket_reason"),
        *("cause", "rules_version", "pattern", "details"),
    ]

    @admin.display(description=_("bucket"))
    def bucket(self, event: Event) -> str:
        return event.bucket

    @admin.display(description=_("Decided by"))
    def bucket_reason(self, event: Event) -> str:
        return event.bucket_reason

    @admin.display(description=_("cause that counts"))
    def cause(self, event: Event) -> str:
        return event.cause

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).prefetch_related("pattern")

    def get_search_results(
        self, request: HttpRequest, events: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        # Exact matches only, since those have an index.
        if term := search_term.strip():
            signatures = Signature.objects.filter(key=term)
            events = events.filter(event_id=term) | events.filter(signature__in=signatures)
        return events, False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Nobody may change the event between the check for conflicts and the save.
        with reports_paused() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Event, form: Any, change: bool) -> None:
        if changes := form.changes():
            correct_event(actor=cast(PageRequest, request).user.actor, event=obj, changes=changes)

    def delete_model(self, request: HttpRequest, obj: Event) -> None:
        delete_events(actor=cast(PageRequest, request).user.actor, events=[obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> None:
        delete_events(actor=cast(PageRequest, request).user.actor, events=queryset)


@admin.register(Pattern)
class PatternAdmin(ReadOnlyAdmin):
    """A pattern is assigned, resolved or muted on its own page."""

    list_display = ["__str__", "project", "bucket", "root_cause", "count", "last_seen", "status"]
    list_filter = ["bucket", "project", "is_assigned", "is_muted"]
    ordering = ["-last_seen"]
    search_fields = ["search_text"]

    @admin.display(description=_("status"))
    def status(self, pattern: Pattern) -> str:
        return str(pattern.status.label)


@admin.register(Signature)
class SignatureAdmin(ReadOnlyAdmin):
    list_display = ["key", "intent_class", "project"]
    list_filter = ["project"]
    search_fields = ["key", "intent_class"]


@admin.register(Tally)
class TallyAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "kind", "signature", "successes", "failures"]
    list_filter = ["kind"]
    search_fields = ["locator", "name"]


@admin.register(Fix)
class FixAdmin(ReadOnlyAdmin):
    list_display = ["text", "signature", "worked", "first_used"]
    search_fields = ["text"]


@admin.register(FixUse)
class FixUseAdmin(ReadOnlyAdmin):
    list_display = ["used_at", "fix", "agent", "task_id"]
    search_fields = ["task_id"]


@admin.register(ReviewedFix)
class ReviewedFixAdmin(ReadOnlyAdmin):
    list_display = ["text", "fix_hash", "pattern"]
    search_fields = ["text"]


@admin.register(BannedFix)
class BannedFixAdmin(ReadOnlyAdmin):
    list_display = ["fix_hash", "project"]
    list_filter = ["project"]
    search_fields = ["=fix_hash"]


@admin.register(ImportedCounter)
class ImportedCounterAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "pattern", "undated", "last_seen"]
    search_fields = ["root_cause", "error_type"]


@admin.register(BreakerSetting)
class BreakerSettingAdmin(ReadOnlyAdmin):
    list_display = ["locator", "signature", "set_at", "open_until"]
    search_fields = ["locator"]


@admin.register(DailyCount)
class DailyCountAdmin(ReadOnlyAdmin):
    list_display = ["day", "project", "agent", "outcome", "bucket", "root_cause", "count"]
    list_filter = ["outcome", "bucket", "project"]
    search_fields = ["agent"]


@admin.register(PatternDay)
class PatternDayAdmin(ReadOnlyAdmin):
    list_display = ["day", "pattern", "agent", "count"]
    list_filter = ["project"]
    search_fields = ["agent"]


@admin.register(BranchDay)
class BranchDayAdmin(ReadOnlyAdmin):
    list_display = ["day", "repository", "branch", "agent", "outcome", "count"]
    list_filter = ["project"]
    search_fields = ["repository", "branch"]
    exclude = ["pattern"]


@admin.register(SkillDay)
class SkillDayAdmin(ReadOnlyAdmin):
    list_display = ["skill_name", "version", "day", "project", "agent", "uses", "successes"]
    list_filter = ["project"]
    search_fields = ["skill_name"]


@admin.register(SkillTotal)
class SkillTotalAdmin(ReadOnlyAdmin):
    list_display = ["skill_name", "version", "uses", "successes", "without_outcome"]
    search_fields = ["skill_name"]


@admin.register(ErasedEvent)
class ErasedEventAdmin(ReadOnlyAdmin):
    list_display = ["id", "project"]


@admin.register(RemovedCount)
class RemovedCountAdmin(ReadOnlyAdmin):
    list_display = ["project", "outcome", "count"]


@admin.register(EditCounter)
class EditCounterAdmin(ReadOnlyAdmin):
    list_display = ["count"]


@admin.register(CountedZone)
class CountedZoneAdmin(ReadOnlyAdmin):
    list_display = ["name"]
