"""The form of one test, and of a page of them."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.forms.renderers import get_default_renderer
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from skills.content.cases import MAX_CASES, Case
from skills.drafting.trying import Tried
from skills.views.cases.rows import (
    GRADER_FORMS,
    FileForm,
    FileRows,
    GraderForm,
    TextForm,
    box,
    choice,
    grader_forms,
    line,
    number,
)

CASES_PER_PAGE = 20
FILE_ROWS_PER_PAGE = 400

LIST_FIELDS = ("expected_contains", "expectations", "allowed_tools", "disallowed_tools")
RARE_FIELDS = (
    *("runs", "timeout_seconds", "max_turns", "min_confidence", "expected_mode"),
    *("allowed_tools", "disallowed_tools", "env", "append_system_prompt"),
)


class CaseForm(TextForm):
    name = forms.CharField(label=_("Name"), strip=False)
    input = forms.CharField(
        label=_("Task for the agent"), strip=False, widget=forms.Textarea({"rows": 2})
    )
    expected_contains = box(_("The answer contains"), _("One phrase a line, in any case"))
    expectations = box(_("A model judges that"), _("One sentence a line"))
    should_trigger = choice(
        _("Triggering"),
        {
            "": _("Not tested"),
            "True": _("The agent must pick the skill"),
            "False": _("The agent must not pick the skill"),
        },
    )
    setup = box(_("Setup, a shell command that runs before the agent"), code=True, rows=1)
    runs = number(_("Least runs"), "1")
    timeout_seconds = number(_("Time limit, in seconds"))
    max_turns = number(_("Most turns"))
    min_confidence = line(_("Least confidence"), _("0 to 1, low, medium, high"))
    expected_mode = line(_("Expected mode"))
    allowed_tools = box(_("More tools to allow"), _("One a line"))
    disallowed_tools = box(_("Tools to withhold"), _("One a line"))
    env = box(_("Environment"), "EVAL_MODE=fast", code=True)
    append_system_prompt = box(_("Added to the system prompt"))

    def __init__(
        self, *args: Any, original: Case | None = None, file_rows: int = 0, **kwargs: Any
    ) -> None:
        self.original = original.to_json() if original else {}
        shown = self.original.keys() & self.base_fields.keys()
        super().__init__(
            *args, texts={key: _as_text(self.original[key]) for key in shown}, **kwargs
        )
        self.file_rows = FileRows(self, original.files if original else {}, file_rows)
        self.graders = list(grader_forms(self, original.graders if original else [], file_rows))
        self.case: Case | None = None
        self.tried: Tried | None = None  # For a drafted test.

    def has_changed(self) -> bool:
        return super().has_changed() or bool(self.file_rows.forms or self.graders)

    def rare_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in RARE_FIELDS]

    def uses_rare_fields(self) -> bool:
        return any(field.value() or field.errors for field in self.rare_fields())

    def problems(self) -> Iterator[str]:
        """Every error of the test and of its rows, with its field's label."""
        files = [*self.file_rows.forms, *(row for it in self.graders for row in it.file_rows.forms)]
        for form in (*files, *self.graders, self):
            for key, errors in form.errors.items():
                label = f"{form[key].label}: " if key in form.fields else ""
                yield label + " ".join(map(str, errors))

    def clean(self) -> None:
        if self.errors:
            return
        graders = [form for form in self.graders if not form.is_deleted]
        if (files := self.file_rows.read()) is None or any(form.errors for form in graders):
            raise forms.ValidationError(_("A file or a grader of this test needs correcting."))
        edited = {key: _from_text(key, text) for key, text in self.changes().items()}
        rows = {"files": files, "graders": [form.grader for form in graders]}
        fields = {
            key: value for key, value in (self.original | edited).items() if value is not None
        }
        try:
            self.case = Case.model_validate(fields | rows)
        except ValidationError as error:
            self.add_first_error(error)


class CaseFormSet(forms.BaseFormSet[CaseForm]):
    """Edits the cases at `positions`, by default all, and adds new ones at the end."""

    # What `formset_factory` would set.
    form, renderer = CaseForm, get_default_renderer()
    extra, min_num, max_num, absolute_max = 1, 0, MAX_CASES, MAX_CASES
    validate_min = validate_max = can_order = can_delete_extra = False
    can_delete = True

    def __init__(
        self,
        data: QueryDict | None,
        *,
        cases: Sequence[Case],
        positions: Sequence[int] | None = None,
    ) -> None:
        self.cases = cases
        self.positions = range(len(cases)) if positions is None else positions
        super().__init__(data, initial=[{} for _position in self.positions], prefix="tests")

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        if index is None or index >= len(self.positions):
            return {}
        file_rows = FILE_ROWS_PER_PAGE // len(self.positions)
        return {"original": self.cases[self.positions[index]], "file_rows": file_rows}

    def edited_cases(self) -> list[Case]:
        edited = [None if form.cleaned_data.get("DELETE") else form.case for form in self.forms]
        replaced = dict(zip(self.positions, edited, strict=False))
        kept = [replaced.get(position, case) for position, case in enumerate(self.cases)]
        return [case for case in [*kept, *edited[len(self.positions) :]] if case]

    # The page copies these, and puts the new row's prefix in the place of `__row__`.

    def blank_file(self) -> FileForm:
        return FileForm(None, prefix="__row__")

    def blank_graders(self) -> list[GraderForm]:
        return [form(None, prefix="__row__", kind=kind) for kind, form in GRADER_FORMS.items()]


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name}={text}" for name, text in value.items())
    return "\n".join(value) if isinstance(value, list) else str(value)


def _from_text(key: str, text: str) -> object:
    """None is a field left blank."""
    lines = [each.strip() for each in text.split("\n") if each.strip()]
    if key == "env":
        return {name.strip(): value for name, _sign, value in (e.partition("=") for e in lines)}
    return (lines if key in LIST_FIELDS else text.strip()) or None
