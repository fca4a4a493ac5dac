"""Forms that turn what a person typed into a skill's files, tests and settings."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from kilearn_core.auth.actors import Actor, Role
from kilearn_core.errors import Conflict
from kilearn_core.models import Project
from skills.content.folders import SKILL_FILE, Files, text_files
from skills.content.merging import count_conflict_marks
from skills.models import Skill
from skills.queries import MAX_VERSION_NUMBER
from skills.views.text.rendering import from_editor, to_editor

MAX_ID = 2**63 - 1


class QueryForm(forms.Form):
    """Reads a query string, in which a value that makes no sense counts as not given."""

    def value(self, name: str) -> Any:
        self.is_valid()
        return self.cleaned_data.get(name, self.fields[name].initial)


class VersionPair(QueryForm):
    old = forms.IntegerField(min_value=1, max_value=MAX_VERSION_NUMBER)
    new = forms.IntegerField(min_value=1, max_value=MAX_VERSION_NUMBER)


class CanaryQuery(QueryForm):
    canary = forms.IntegerField(min_value=1, max_value=MAX_ID)


class FileQuery(QueryForm):
    base = forms.IntegerField(min_value=1, max_value=MAX_ID)
    start = forms.IntegerField(min_value=0, initial=0)
    stop = forms.IntegerField(min_value=1)


def _note(
    label: StrOrPromise, *, required: bool = False, help_text: StrOrPromise = ""
) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "data-reason": True})
    return forms.CharField(label=label, required=required, help_text=help_text, widget=widget)


class ActionForm(forms.Form):
    """Its fields are the keyword arguments of a lifecycle function."""

    def __init__(self, data: QueryDict | None, *, skill: Skill, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)


class ImproveForm(ActionForm):
    guidance = _note(_("Guidance"), help_text=_("Optional: what the model should focus on."))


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


class OwnerForm(forms.Form):
    owner = forms.ModelChoiceField(
        Project.objects.all(),
        label=_("Owning project"),
        help_text=_("A change from anyone else is a request to this project's reviewers."),
        empty_label=_("None: reviewers of all projects decide"),
        required=False,
    )

    def __init__(self, data: QueryDict | None, *, actor: Actor) -> None:
        """For a new skill. With one project to choose from, there is nothing to ask."""
        super().__init__(data)
        field = cast("forms.ModelChoiceField[Project]", self.fields["owner"])
        own = [each.pk for each in Project.objects.all() if actor.has_role(Role.REVIEWER, each.pk)]
        field.queryset = Project.objects.filter(pk__in=own)
        if len(own) < 2:
            field.widget = forms.HiddenInput()
        elif not actor.has_role(Role.REVIEWER):
            field.empty_label = None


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
        help_text=_("An evaluation passes when at least this share of its tests does."),
    )


class AudienceForm(SettingForm):
    owner = OwnerForm.base_fields["owner"]
    is_limited = forms.BooleanField(label=_("Offer it only to the projects below"), required=False)
    projects = forms.ModelMultipleChoiceField(
        Project.objects.all(),
        label=_("Projects"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


MIN_ROWS, MAX_ROWS = 8, 32


class FilesForm(forms.Form):
    """Text boxes for some of a folder's files. A path that it lacks is a file to add."""

    def __init__(self, data: QueryDict | None, *, files: Files, paths: Sequence[str]) -> None:
        super().__init__(data)
        self.folder, self.paths = files, paths
        self.texts = text_files({path: files.get(path, b"") for path in paths})
        for index, path in enumerate(paths):
            if path in self.texts:
                self.fields[f"text_{index}"] = _text_box(path, self.texts[path])
            if path in files and path != SKILL_FILE:
                label = _("Remove %(path)s") % {"path": path}
                self.fields[f"remove_{index}"] = forms.BooleanField(label=label, required=False)

    def clean(self) -> None:
        if self.errors:
            return
        files = self.edited_files()
        for index, path in enumerate(self.paths):
            before, after = self.folder.get(path, b""), files.get(path, b"")
            if count_conflict_marks(after) > count_conflict_marks(before):
                message = _(
                    "A conflict is still marked. Keep the right lines and delete the marks."
                )
                self.add_error(f"text_{index}", message)

    def edited_files(self) -> dict[str, bytes]:
        files = dict(self.folder)
        for index, path in enumerate(self.paths):
            if self.cleaned_data.get(f"remove_{index}"):
                del files[path]
            elif path in self.texts:
                typed = self.cleaned_data[f"text_{index}"]
                files[path] = from_editor(typed, original=self.texts[path]).encode()
        return files


def _text_box(path: str, text: str) -> forms.CharField:
    initial = to_editor(text)
    rows = min(max(initial.count("\n") + 4, MIN_ROWS), MAX_ROWS)
    attributes = {"class": "mono", "rows": rows, "spellcheck": "false"}
    hint = _("Each ⟨U+…⟩ stands for an invisible character. Delete it to remove the character.")
    return forms.CharField(
        label=path,
        initial=initial,
        help_text=hint if "⟨U+" in initial else "",
        required=path == SKILL_FILE,
        strip=False,
        widget=forms.Textarea(attributes),
    )


class CaseQuery(QueryForm):
    test = forms.IntegerField(min_value=0)
