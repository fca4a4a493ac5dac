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
from skills.views.text.files import Block, FileChange, Layout, compare_folders
from skills.views.text.rendering import is_quick_to_render, render_markdown

TESTS = ""  # The path under which the tests are compared. No file can have it.


@dataclass(frozen=True)
class Panel:
    """One file as `skills/file.html` shows it. `url` leads to more of it, if it is stored."""

    file: FileChange
    url: str = ""
    blocks: Sequence[Block] = ()
    rendered: SafeString | None = None

    @property
    def is_script(self) -> bool:
        return self.file.new is not None and is_script(self.file.path, self.file.new)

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
    return compare_contents(contents_of(base), contents_of(version), url=_files_url(base, version))


def compare_contents(
    old: Mapping[str, bytes], new: Mapping[str, bytes], *, url: str = ""
) -> VersionComparison:
    comparison, layout = VersionComparison(), Layout()
    for file in compare_folders(old, new):
        blocks = layout.lay_out(file)
        panel = Panel(file, url and _with_path(url, file.path), blocks or ())
        (comparison.postponed if blocks is None else comparison.shown).append(panel)
    return comparison


def compare_cases(old: Sequence[Case], new: Sequence[Case]) -> VersionComparison:
    def contents(cases: Sequence[Case]) -> dict[str, bytes]:
        tests = (case.model_dump(exclude_defaults=True) for case in cases)
        return {TESTS: "".join(line for test in tests for line in _describe(test)).encode()}

    return compare_contents(contents(old), contents(new))


def open_file(
    base: Version | None,
    version: Version,
    path: str,
    *,
    rendered: bool = False,
    lines: tuple[int, int] | None = None,
) -> Panel:
    """One file: its source, some of its lines, or rendered. Against itself it is a listing."""
    file = FileChange(path, contents_of(base).get(path), contents_of(version).get(path))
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
    tests = "".join(line for test in version.tests for line in _describe(test))
    return {**version.files, TESTS: tests.encode()} if tests else version.files


def _describe(test: Mapping[str, Any]) -> Iterator[str]:
    """A line for each check, in an order that does not depend on how the database keeps JSON."""
    for key in sorted(test, key=lambda key: (key != "name", key != "input", key)):
        for value in test[key] if isinstance(test[key], list) else [test[key]]:
            text = str(value).replace("\n", "\n    ")
            yield f"{'-' if key == 'name' else ' '} {key}: {text}\n"


def _files_url(base: Version | None, version: Version) -> str:
    return f"{reverse('skills:file', args=[version.pk])}?base={base.pk if base else ''}"


def _with_path(url: str, path: str) -> str:
    return f"{url}&{urlencode({'path': path})}"
