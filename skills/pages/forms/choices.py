"""The small forms: filters, the details of an action, and a skill's settings."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from kilearn_core.errors import Conflict
from kilearn_core.models import Project
from skills.models import Skill
from skills.pages.library import Order, Shelf
from skills.queries import MAX_VERSION_NUMBER

MAX_ID = 2**63 - 1


class QueryForm(forms.Form):
    """Reads a query string, in which a value that makes no sense counts as not given."""

    def value(self, name: str) -> Any:
        self.is_valid()
        return self.cleaned_data.get(name, self.fields[name].initial)


class LibraryFilter(QueryForm):
    q = forms.CharField(
        label=_("Search"),
        initial="",
        required=False,
        widget=forms.SearchInput({"placeholder": _("A name, or a task to find a skill for")}),
    )
    order = forms.ChoiceField(label=_("Order"), choices=Order.choices, initial="", required=False)
    shelf = forms.ChoiceField(
        choices=Shelf.choices, initial="", required=False, widget=forms.HiddenInput
    )


class VersionPair(QueryForm):
    old = forms.IntegerField(min_value=1, max_value=MAX_VERSION_NUMBER)
    new = forms.IntegerField(min_value=1, max_value=MAX_VERSION_NUMBER)


class FileQuery(QueryForm):
    base = forms.IntegerField(min_value=1, max_value=MAX_ID)
    start = forms.IntegerField(min_value=0, initial=0)
    stop = forms.IntegerField(min_value=1)


def _note(
    label: StrOrPromise, *, required: bool = False, help_text: StrOrPromise = ""
) -> forms.CharField:
    widget = forms.Textarea({"rows": 3})
    return forms.CharField(label=label, required=required, help_text=help_text, widget=widget)


class ActionForm(forms.Form):
    """Its fields are the keyword arguments of a lifecycle function."""

    def __init__(self, data: QueryDict | None, *, skill: Skill, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)


class ImproveForm(ActionForm):
    guidance = _note(_("Guidance"), help_text=_("Optional: what the model should attend to."))


class DeprecateForm(ActionForm):
    reason = _note(_("Reason"), required=True, help_text=_("Agents can read it."))


class DeleteForm(ActionForm):
    reason = _note(_("Reason"))


class RollbackForm(ActionForm):
    to_version = forms.TypedChoiceField(label=_("Return to"), coerce=int)
    reason = _note(_("Reason"))

    def __init__(self, data: QueryDict | None, *, skill: Skill, initial: dict[str, Any]) -> None:
        previous = skill.live.parent.number if skill.live.parent else None
        super().__init__(data, skill=skill, initial={"to_version": previous, **initial})
        others = skill.versions.exclude(pk=skill.live_id).order_by("-number")
        choices = [(number, f"v{number}") for number in others.values_list("number", flat=True)]
        self.fields["to_version"].choices = choices  # type: ignore[attr-defined]


class TopicForm(forms.Form):
    topic = _note(
        _("Topic"),
        required=True,
        help_text=_("What the skill is for, and anything that the model could not know."),
    )


class BaseVersionForm(forms.Form):
    """The version that was on the screen, so that a save never overwrites someone else's."""

    base_version = forms.IntegerField(
        min_value=1, max_value=MAX_VERSION_NUMBER, widget=forms.HiddenInput
    )


class ApprovalForm(forms.Form):
    """The page writes the first three afresh each time: they say what it showed."""

    revision = forms.IntegerField()
    content_digest = forms.CharField(required=False)
    findings_digest = forms.CharField(required=False)
    comment = _note(_("Comment"), help_text=_("The author can read it."))


class SettingForm(forms.Form):
    """Carries the value that was on the screen, so that a save never undoes someone else's."""

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def require_unchanged(self, *, current: str, chosen: str) -> None:
        if self.cleaned_data["seen"] not in {"", current} and chosen != current:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["seen"] = current
            message = _("Someone changed this meanwhile, to: %(value)s. Save again to replace it.")
            raise Conflict(message % {"value": current})


class ThresholdForm(SettingForm):
    percent = forms.FloatField(
        label=_("Pass threshold, in percent"),
        min_value=1,
        max_value=100,
        help_text=_("An evaluation passes when at least this share of its cases does."),
    )


class AudienceForm(SettingForm):
    is_limited = forms.BooleanField(label=_("Offer it only to the projects below"), required=False)
    projects = forms.ModelMultipleChoiceField(
        Project.objects.all(),
        label=_("Projects"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
