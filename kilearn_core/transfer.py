"""What `kilearn import` and `kilearn export` ask of each app."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO

from kilearn.folders import slugify_name
from kilearn.links import is_linked_skill
from kilearn.storage import is_valid_windows_name
from kilearn_core.auth.actors import OPERATOR, Actor
from kilearn_core.models import Project

TOOL_FOLDERS = {".git", ".hg", ".venv", "__pycache__", "node_modules"}


@dataclass
class ImportRun:
    """One import: where it goes, and the report so far.

    In a dry run an importer reads, checks and counts, but writes nothing. The project may then be
    unsaved, with `pk` None.
    """

    project: Project
    actor: Actor = OPERATOR
    dry_run: bool = False
    on_progress: Callable[[str, int, int], None] | None = None
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    skips: list[tuple[str, str]] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)

    def count(self, what: str, number: int = 1) -> None:
        """`what` completes a line of the report: "events added", "skills unchanged"."""
        self.counts[what] += number

    def warn(self, where: Path | str, reason: str) -> None:
        """It was imported, but something about it is irregular."""
        self.warnings.append((str(where), reason))

    def skip(self, where: Path | str, reason: str) -> None:
        """It was left out on purpose, and nothing is wrong."""
        self.skips.append((str(where), reason))

    def fail(self, where: Path | str, reason: str, *, line: int | None = None) -> None:
        """It could not be imported. The rest goes on, and the command exits non-zero."""
        self.errors.append((f"{where}:{line}" if line else str(where), reason))

    def progress(self, what: Path | str, done: int, total: int) -> None:
        if self.on_progress:
            self.on_progress(str(what), done, total)


@dataclass(frozen=True)
class Importer:
    """`load` gets, in one call, every path that `recognises` claimed. A folder is claimed whole."""

    recognises: Callable[[Path], bool]
    load: Callable[[list[Path], ImportRun], None]


def import_path(path: Path, importers: Sequence[Importer], run: ImportRun) -> None:
    claims: dict[Importer, list[Path]] = {importer: [] for importer in importers}
    for importer, claimed in _assign_importers(path, importers, run):
        claims[importer].append(claimed)
    for importer, paths in claims.items():
        if paths:
            importer.load(paths, run)


class _FoundSomething(Exception):
    pass


class _Probe(ImportRun):
    def count(self, what: str, number: int = 1) -> None:
        if number:
            raise _FoundSomething


def empty_import_report(
    path: Path, importers: Sequence[Importer], project: Project
) -> ImportRun | None:
    """The report of an import that would bring nothing. It reads only until something would."""
    probe = _Probe(project, dry_run=True)
    try:
        import_path(path, importers, probe)
    except _FoundSomething:
        return None
    return replace(probe, dry_run=False)


def _assign_importers(
    path: Path, importers: Sequence[Importer], run: ImportRun
) -> Iterator[tuple[Importer, Path]]:
    try:
        importer = next((each for each in importers if each.recognises(path)), None)
        children = sorted(path.iterdir()) if importer is None and path.is_dir() else None
    except OSError as error:
        run.fail(path, error.strerror or str(error))
        return
    if importer:
        yield importer, path
    elif children is None:
        run.skip(path, "Not a kind of file that kilearn imports.")
    for child in children or ():
        if child.is_symlink() and not is_linked_skill(child):
            run.skip(child, "This link is not followed. Import what it points to.")
        elif child.name in TOOL_FOLDERS:
            run.skip(child, "A tool's own folder.")
        elif child.is_dir() or child.is_file():
            yield from _assign_importers(child, importers, run)
        else:
            run.skip(child, "Not a regular file.")


MAX_STEM_BYTES = 200
KEPT_CHARACTERS = 40

_ONE_LINE = json.JSONEncoder(ensure_ascii=False, default=datetime.isoformat)
_INDENTED = json.JSONEncoder(ensure_ascii=False, default=datetime.isoformat, indent=2)


def file_stem(name: str) -> str:
    """A file name that is safe on any system, and that no other name gets, whatever its case."""
    slug = slugify_name(name).casefold()
    is_plain = slug == name and 0 < len(name.encode()) <= MAX_STEM_BYTES
    if is_plain and is_valid_windows_name(name):
        return name
    # No slug holds two hyphens in a row.
    return f"{slug[:KEPT_CHARACTERS] or 'x'}--{sha256(name.encode()).hexdigest()[:16]}"


def write_json(path: Path, value: object) -> None:
    with _create(path) as file:
        file.write(f"{_INDENTED.encode(value)}\n")


def write_json_lines(path: Path, records: Iterable[object]) -> int:
    """Return how many there were. With none, there is no file."""
    remaining = iter(records)
    if (first := next(remaining, None)) is None:
        return 0
    count = 0
    with _create(path) as file:
        for record in chain([first], remaining):
            file.write(f"{_ONE_LINE.encode(record)}\n")
            count += 1
    return count


def _create(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Python's escape for a lone surrogate is JSON's as well.
    return path.open("x", encoding="utf-8", errors="backslashreplace", newline="")
