from collections.abc import Sequence

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills.content.folders import SKILL_FILE, Files, text_files
from skills.content.merging import count_conflict_marks
from skills.pages.text.editing import from_editor, to_editor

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
