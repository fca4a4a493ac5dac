"""Two versions side by side: every file that differs, and the tests as one more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from kilearn_core.errors import NotFound
from skills.content.cases import Case
from skills.content.scripts import is_script
from skills.models import Version
from skills.views.text.files import Block, ComparedFile, Layout, compare_file, compare_folders
from skills.views.text.rendering import is_quick_to_render, render_markdown

TESTS = ""  # The path under which the tests are compared. No file can have it.
TEST_PART = "/"  # Begins the path of a test's command or file, as it begins no real file's.


@dataclass(frozen=True)
class Panel:
    """One file as `skills/file.html` shows it. `url` leads to more of it, if it is stored."""

    file: ComparedFile
    url: str = ""
    blocks: Sequence[Block] = ()
    rendered: SafeString | None = None

    @property
    def is_script(self) -> bool:
        path, data = self.file.path, self.file.new
        is_command = path.startswith(TEST_PART) and path.endswith((".setup", ".run"))
        return data is not None and (is_command or self.file.is_executable or is_script(path, data))

    @property
    def can_render(self) -> bool:
        text = self.file.new_text
        return bool(self.url and self.file.is_markdown and text and is_quick_to_render(text))


@dataclass(frozen=True)
class VersionComparison:
    shown: list[Panel] = field(default_factory=list)
    postponed: list[Panel] = field(default_factory=list)  # The page had no room for these.

    def __len__(self) -> int:
        return len(self.shown) + len(self.postponed)


def compare_versions(base: Version | None, version: Version) -> VersionComparison:
    files = compare_folders(contents_of(base), contents_of(version), *_modes_of(base, version))
    return _lay_out(files, _files_url(base, version))


def compare_contents(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> VersionComparison:
    return _lay_out(compare_folders(old, new))


def _modes_of(base: Version | None, version: Version) -> tuple[set[str], set[str]]:
    return set(base.executable if base else ()), set(version.executable)


def _lay_out(files: Sequence[ComparedFile], url: str = "") -> VersionComparison:
    comparison, layout = VersionComparison(), Layout()
    for file in files:
        blocks = layout.lay_out(file)
        panel = Panel(file, url and _with_path(url, file.path), blocks or ())
        (comparison.postponed if blocks is None else comparison.shown).append(panel)
    return comparison


def compare_cases(old: Sequence[Case], new: Sequence[Case]) -> VersionComparison:
    return compare_contents(_test_contents(old), _test_contents(new))


def open_file(
    base: Version | None,
    version: Version,
    path: str,
    *,
    rendered: bool = False,
    lines: tuple[int, int] | None = None,
) -> Panel:
    """One file: its source, some of its lines, or rendered. Against itself it is a listing."""
    file = compare_file(path, contents_of(base), contents_of(version), *_modes_of(base, version))
    if file.old is None and file.new is None:
        raise NotFound(_("This version has no such file."))
    url = _with_path(_files_url(base, version), path)
    if rendered and Panel(file, url).can_render and (html := render_markdown(file.new_text or "")):
        return Panel(file, url, rendered=html)
    return Panel(
        file, url, Layout().unfold(file, *lines) if lines else Layout().lay_out(file) or ()
    )


def contents_of(version: Version | None) -> dict[str, bytes]:
    if version is None:
        return {}
    return version.files | _test_contents(version.cases)


def _test_contents(cases: Sequence[Case]) -> dict[str, bytes]:
    """The tests as one text, and each of their commands and files as a file of its own."""
    lines = (line for case in cases for line in _describe(case.to_json()))
    contents = {TESTS: "".join(lines).encode()} if cases else {}
    for case in cases:
        commands = {key: text.encode() for key, text in case.commands.items()}
        for key, data in (commands | case.all_files).items():
            contents[f"{TEST_PART}{case.place}.{key}"] = data
    return contents


def _describe(test: Mapping[str, Any], first_key: str = "name", indent: str = "") -> Iterator[str]:
    """A line for each check, in an order that does not depend on how the database keeps JSON."""
    for key in sorted(test, key=lambda key: (key != first_key, key != "input", key)):
        start = f"{indent}{'-' if key == first_key else ' '} {key}:"
        if key == "graders":
            yield f"{start}\n"
            for grader in test[key]:
                yield from _describe(grader, "type", "  ")
            continue
        for value in test[key] if isinstance(test[key], list) or key == "files" else [test[key]]:
            if isinstance(value, dict):
                value = ", ".join(f"{name}={text}" for name, text in sorted(value.items()))
            text = str(value).replace("\n", f"\n{indent}    ")
            yield f"{start} {text}\n"


def _files_url(base: Version | None, version: Version) -> str:
    return f"{reverse('skills:file', args=[version.pk])}?base={base.pk if base else ''}"


def _with_path(url: str, path: str) -> str:
    return f"{url}&{urlencode({'path': path})}"
