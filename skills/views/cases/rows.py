"""The parts of a test that the editor adds and removes as rows: its files and its graders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from django import forms
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic import TypeAdapter, ValidationError

from kilearn_core.errors import Invalid
from skills.content.folders import EncodedFiles, check_path, decode_files
from skills.content.graders import Grader
from skills.views.text.rendering import from_editor, to_editor

MAX_EDITED_CHARACTERS = 20_000

# A space at either end is part of a pattern.
_EXACT_FIELDS = ("pattern", "input_match", "before_match", "after_match")
_GRADER: TypeAdapter[Grader] = TypeAdapter(Grader)


def line(label: StrOrPromise, placeholder: StrOrPromise = "", **attrs: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder, **attrs})
    return forms.CharField(label=label, required=False, strip=False, widget=widget)


def number(label: StrOrPromise, placeholder: StrOrPromise = "") -> forms.CharField:
    return line(label, placeholder, inputmode="decimal")


def box(
    label: StrOrPromise, placeholder: StrOrPromise = "", *, code: bool = False, rows: int = 2
) -> forms.CharField:
    style = {"class": "mono", "spellcheck": "false"} if code else {}
    widget = forms.Textarea({"rows": rows, "placeholder": placeholder, **style})
    return forms.CharField(label=label, required=False, strip=False, widget=widget)


def choice(label: StrOrPromise, options: Mapping[str, StrOrPromise]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=list(options.items()))


class TextForm(forms.Form):
    """Edits values as text. A value that is untouched, or was not sent, stays exactly as it was."""

    def __init__(self, *args: Any, texts: Mapping[str, str], **kwargs: Any) -> None:
        self.texts = texts
        kwargs["initial"] = {key: to_editor(text) for key, text in texts.items()}
        kwargs["use_required_attribute"] = False
        super().__init__(*args, **kwargs)

    @property
    def is_deleted(self) -> bool:
        return bool(self.data.get(self.add_prefix("DELETE")))

    def changes(self) -> dict[str, str]:
        typed = {
            key: from_editor(value, original=self.texts.get(key, ""))
            for key, value in self.cleaned_data.items()
            if isinstance(value, str) and self.add_prefix(key) in self.data
        }
        return {key: text for key, text in typed.items() if text != self.texts.get(key, "")}

    def add_first_error(self, error: ValidationError) -> None:
        first = error.errors()[0]
        # A validator's own message is translated, and pydantic would put a prefix before it.
        message = first.get("ctx", {}).get("error", first["msg"])
        field = next((str(part) for part in first["loc"] if part in self.fields), None)
        self.add_error(field, str(message))

    def row_keys(self, part: str, stored: int) -> list[str]:
        """A stored row's key is its position. The page makes up those of new rows."""
        row = re.compile(rf"{re.escape(self.add_prefix(part))}-(\w{{1,20}})-(?:path|type)")
        sent = [match[1] for name in self.data if (match := row.fullmatch(name))]
        return list(dict.fromkeys([*map(str, range(stored)), *sent]))

    def row_data(self, prefix: str) -> Any:
        """None leaves a row unbound: it was not sent, so it is kept."""
        return self.data if f"{prefix}-path" in self.data or f"{prefix}-type" in self.data else None


class FileForm(TextForm):
    path = line(_("Path"), **{"class": "mono"})
    text = box(_("Text"), code=True)
    # An upload stays in the page until it is saved, so that a refusal does not lose it.
    upload = forms.CharField(required=False, widget=forms.HiddenInput)
    DELETE = forms.BooleanField(label=_("Remove"), required=False)

    def __init__(self, data: Any, *, prefix: str, path: str = "", content: Any = "") -> None:
        self.file_path, self.content = path, content
        is_short_text = isinstance(content, str) and len(content) <= MAX_EDITED_CHARACTERS
        texts = {"path": path, "text": content} if is_short_text else {"path": path}
        super().__init__(data, prefix=prefix, texts=texts)
        upload = self.data.get(self.add_prefix("upload"))
        # Where the content is not shown as text, its size is.
        self.size = None
        if upload:
            self.size = len(upload.rstrip("=")) * 3 // 4
        elif not is_short_text:
            self.size = len(decode_files({path: content})[path])

    def clean(self) -> None:
        if self.errors or self.is_deleted:
            return
        changes = self.changes()
        self.file_path = changes["path"].strip() if "path" in changes else self.file_path
        upload = changes.get("upload")
        self.content = {"base64": upload} if upload else changes.get("text", self.content)
        try:
            if self.file_path or self.content:
                check_path(self.file_path)
        except Invalid as refusal:
            self.add_error("path", str(refusal) if self.file_path else _("Give the file a path."))


class FileRows:
    """Past `limit`, stored files are kept without a row, as a request's fields are limited."""

    def __init__(self, owner: TextForm, files: EncodedFiles, limit: int) -> None:
        self.owner, self.prefix = owner, owner.add_prefix("files")
        stored = {str(position): entry for position, entry in enumerate(files.items())}
        self.forms = []
        for key in owner.row_keys("files", min(len(stored), limit)):
            path, content = stored.pop(key, ("", ""))
            prefix = f"{self.prefix}-{key}"
            self.forms.append(
                FileForm(owner.row_data(prefix), prefix=prefix, path=path, content=content)
            )
        self.kept = dict(stored.values())

    def read(self) -> dict[str, Any] | None:
        """None if a row has an error."""
        files, is_valid = dict(self.kept), True
        for form in self.forms:
            if not form.errors and not form.is_deleted and form.file_path:
                if form.file_path in files and form.is_bound:
                    form.add_error("path", _("Another file has this path."))
                files[form.file_path] = form.content
            is_valid = is_valid and not form.errors
        return files if is_valid else None


class GraderForm(TextForm):
    """Its fields are a grader's own, flat. `flatten` and `nest` deal with the exceptions."""

    title: ClassVar[StrOrPromise]
    has_files: ClassVar[bool] = False

    name = line(_("Name"))
    weight = number(_("Weight"), "1")
    arm = choice(
        _("Without the skill"),
        {"": _("As usual"), "with-only": _("Not scored"), "both": _("Always scored")},
    )
    DELETE = forms.BooleanField(label=_("Remove"), required=False)

    def __init__(
        self, data: Any, *, prefix: str, kind: str, stored: Grader | None = None, file_rows: int = 0
    ) -> None:
        self.kind = kind
        self.grader = stored
        self.stored = stored.model_dump(exclude_defaults=True) if stored else {}
        flat = self.flatten({key: value for key, value in self.stored.items() if key != "files"})
        texts = {key: f"{v:g}" if isinstance(v, float) else str(v) for key, v in flat.items()}
        super().__init__(data, prefix=prefix, texts=texts)
        self.file_rows = FileRows(self, self.stored.get("files", {}), file_rows)

    def own_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in GraderForm.base_fields]

    def flatten(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields

    def nest(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields

    def clean(self) -> None:
        if self.errors or self.is_deleted:
            return
        if (files := self.file_rows.read()) is None:
            raise forms.ValidationError(_("One of its files needs correcting."))
        changes = self.changes()
        if self.grader and not changes and files == self.stored.get("files", {}):
            return
        typed = {
            key: text.strip("\n") if key in _EXACT_FIELDS else text.strip()
            for key, text in changes.items()
        }
        fields = self.nest({key: text for key, text in {**self.texts, **typed}.items() if text})
        try:
            extra = {"files": files} if self.has_files else {}
            self.grader = _GRADER.validate_python(fields | extra | {"type": self.kind})
        except ValidationError as error:
            self.add_first_error(error)


def _target(label: StrOrPromise) -> forms.ChoiceField:
    places = {
        "": _("The answer"),
        "trace": _("The calls and their output"),
        "files": _("The new files' names"),
        "file": _("One file"),
    }
    return choice(label, places)


class TargetForm(GraderForm):
    """A grader that reads one text, which its field `target_key` chooses."""

    target_key: ClassVar[str]

    def flatten(self, fields: dict[str, Any]) -> dict[str, Any]:
        if isinstance(target := fields.get(self.target_key), dict):
            return fields | {self.target_key: "file", "path": target["path"]}
        return fields

    def nest(self, fields: dict[str, Any]) -> dict[str, Any]:
        path = fields.pop("path", "")
        if fields.get(self.target_key) == "file":
            fields[self.target_key] = {"source": "file", "path": path}
        return fields


class CommandForm(GraderForm):
    title, has_files = _("Command"), True

    run = box(_("After the agent, this must exit with 0"), "cmp out.txt want.txt", code=True)


class RegexForm(TargetForm):
    title, target_key = _("Pattern"), "target"

    pattern = box(_("JavaScript regular expression"), code=True, rows=1)
    flags = line(_("Flags"), "i, m, s")
    match = choice(
        _("It must be"),
        {"": _("Found"), "not_contains": _("Absent"), "count": _("Found exactly")},
    )
    times = number(_("Times"))
    target = _target(_("Look in"))
    path = line(_("File"))

    def flatten(self, fields: dict[str, Any]) -> dict[str, Any]:
        match, _colon, times = fields.get("match", "").partition(":")
        return super().flatten(fields) | {"match": match, "times": times}

    def nest(self, fields: dict[str, Any]) -> dict[str, Any]:
        times = fields.pop("times", "")
        if fields.get("match") == "count":
            fields["match"] = f"count:{times}"
        fields["flags"] = re.sub("[, ]", "", fields.get("flags", ""))
        return super().nest(fields)


class ToolUsedForm(GraderForm):
    title = _("Tool used")

    tool = line(_("Tool"), "Bash")
    input_match = box(_("Its input, as JSON, matches"), code=True, rows=1)
    min = number(_("At least"), "1")
    max = number(_("At most"))

    def nest(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {"min": 0} | fields if fields.get("max") == "0" else fields


class ToolOrderForm(GraderForm):
    title = _("Tool order")

    before = line(_("First this tool"), "Read")
    before_match = box(_("Its input, as JSON, matches"), code=True, rows=1)
    after = line(_("Then this tool"), "Edit")
    after_match = box(_("Its input, as JSON, matches"), code=True, rows=1)

    def flatten(self, fields: dict[str, Any]) -> dict[str, Any]:
        for key in ("before", "after"):
            if isinstance(call := fields.get(key), dict):
                fields |= {key: call["tool"], f"{key}_match": call.get("input_match", "")}
        return fields

    def nest(self, fields: dict[str, Any]) -> dict[str, Any]:
        for key in ("before", "after"):
            if pattern := fields.pop(f"{key}_match", ""):
                fields[key] = {"tool": fields.get(key, ""), "input_match": pattern}
        return fields


class FileExistsForm(GraderForm):
    title = _("File created")

    path = line(_("A new file that matches"), "**/*.pdf")
    exists = choice(_("It must"), {"": _("Exist"), "False": _("Not exist")})


class LlmForm(TargetForm):
    title, target_key = _("Model's judgement"), "focus"

    criteria = box(_("A model judges that"))
    focus = _target(_("Look in"))
    path = line(_("File"))


class BaselineForm(GraderForm):
    title, has_files = _("No worse than before"), True

    criteria = box(_("A model compares the two runs on"))
    baseline_file = line(_("File with the earlier run"), "baseline.jsonl")


GRADER_FORMS: dict[str, type[GraderForm]] = {
    "command": CommandForm,
    "regex": RegexForm,
    "file_exists": FileExistsForm,
    "tool_used": ToolUsedForm,
    "tool_order": ToolOrderForm,
    "llm": LlmForm,
    "baseline": BaselineForm,
}


def grader_forms(
    owner: TextForm, graders: Sequence[Grader], file_rows: int
) -> Iterator[GraderForm]:
    stored = {str(position): grader for position, grader in enumerate(graders)}
    for key in owner.row_keys("graders", len(stored)):
        prefix, grader = owner.add_prefix(f"graders-{key}"), stored.get(key)
        kind = grader.type if grader else owner.data.get(f"{prefix}-type", "")
        if form := GRADER_FORMS.get(kind):
            yield form(
                owner.row_data(prefix), prefix=prefix, kind=kind, stored=grader, file_rows=file_rows
            )
