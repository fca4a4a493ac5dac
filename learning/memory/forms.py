from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from kilearn_core.models import Project
from learning.memory.models import MAX_TEXT_LENGTH, Kind, Status
from learning.transcripts.forms import ProjectSearchForm

EXPIRED = "expired"
TABS = [*Status.choices, (EXPIRED, _("Expired"))]


class EntryFilterForm(ProjectSearchForm):
    status = forms.ChoiceField(choices=TABS, required=False, widget=forms.HiddenInput)
    kind = forms.ChoiceField(
        label=_("Kind"), choices=[("", _("All kinds")), *Kind.choices], required=False
    )


class EntryForm(forms.Form):
    text = forms.CharField(
        label=_("Text"),
        help_text=_("Keep paths, names and commands exactly. At most 800 characters."),
        widget=forms.Textarea({"rows": 6, "maxlength": MAX_TEXT_LENGTH, "autofocus": True}),
    )
    kind = forms.ChoiceField(label=_("Kind"), choices=Kind.choices)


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
