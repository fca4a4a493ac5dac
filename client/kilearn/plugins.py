"""A plugin keeps the test cases of all its skills at its root. Each skill takes its own along."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from kilearn.folders import SKILL_FILE, LocalFolder, read_folder

EVALS = "evals"
MANIFEST = ".claude-plugin/plugin.json"
CASE_FILES = ("prompt.md", "case.yaml")
# `claude plugin eval` writes its reports here.
RESULTS = "results"

AnyPath = TypeVar("AnyPath", bound=PurePath)


def evals_folder(manifest: bytes) -> str:
    """Where the cases are, which the manifest may choose."""
    try:
        chosen = PurePosixPath(json.loads(manifest)["experimental"]["evals"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return EVALS
    is_inside = chosen.parts and not chosen.is_absolute() and ".." not in chosen.parts
    return str(chosen) if is_inside else EVALS


def group_by_case(paths: Collection[str]) -> dict[str, list[str]]:
    """The paths in each case's folder, and under "" those of no case. Cases do not nest."""
    found = {
        folder
        for folder, _slash, name in (path.rpartition("/") for path in paths)
        if name in CASE_FILES and folder.partition("/")[0] not in (RESULTS, "mocks")
    }
    groups: dict[str, list[str]] = {"": []}
    for path in sorted(paths):
        folders = (path[: slash.start()] for slash in re.finditer("/", path))
        groups.setdefault(next((each for each in folders if each in found), ""), []).append(path)
    return groups


def share_of(skill: str, skills: Collection[str], suite: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files of a plugin's `suite` that belong in the folder of one of its `skills`."""
    groups = group_by_case(suite)
    shared = [path for path in groups.pop("") if not path.startswith(f"{RESULTS}/")]
    own = [
        path
        for folder, paths in groups.items()
        if skill in _skills_tested(folder, {path: suite[path] for path in paths}, skills)
        for path in paths
    ]
    return {f"{EVALS}/{path}": suite[path] for path in [*shared, *own]} if own else {}


def _skills_tested(folder: str, files: Mapping[str, bytes], skills: Collection[str]) -> set[str]:
    """Those that its graders, else its folder, else its text name. Otherwise all of them."""
    text = "\n".join(
        data.decode(errors="replace")
        for path, data in files.items()
        if path.rpartition("/")[2] in CASE_FILES or path.startswith(f"{folder}/graders/")
    )
    for clue in (" ".join(re.findall(r"input_match.*", text)), folder, text):
        if named := set(re.findall(r"\w+(?:-\w+)*", clue)) & set(skills):
            return named
    return set(skills)


def plugin_root(folder: AnyPath) -> AnyPath | None:
    """Where a plugin would be that holds this skill, as skills/NAME or skills/GROUP/NAME."""
    return next((each.parent for each in folder.parents[:2] if each.name == "skills"), None)


def find_suite(root: Path) -> Path | None:
    """The folder of cases, if `root` is a plugin that has one."""
    if not any((root / "skills").glob("*/*")):
        return None
    manifest = root / MANIFEST
    suite = root / (evals_folder(manifest.read_bytes()) if manifest.is_file() else EVALS)
    is_own = suite.is_dir() and suite.resolve() == root.resolve() / suite.relative_to(root)
    return suite if is_own and any(any(suite.rglob(name)) for name in CASE_FILES) else None


def is_suite(folder: Path) -> bool:
    return any(find_suite(root) == folder for root in folder.parents[:3])


def plugin_cases(folder: Path) -> LocalFolder:
    """What the plugin around a skill's folder adds to that folder."""
    folder = folder.resolve()
    root = plugin_root(folder)
    if root is None or (suite := find_suite(root)) is None:
        return LocalFolder({}, [], {})
    skills = {file.parent.name for file in (root / "skills").rglob(SKILL_FILE)} | {folder.name}
    cases = read_folder(suite, follow_links=True)
    share = share_of(folder.name, skills, cases.files)
    return LocalFolder(share, [], {path: cases.sources[path.partition("/")[2]] for path in share})


def read_skill(folder: Path, including: Collection[str] = ()) -> LocalFolder:
    """A skill's folder, with what it links to and the cases that its plugin keeps for it."""
    own, cases = read_folder(folder, including, follow_links=True), plugin_cases(folder)
    return LocalFolder(cases.files | own.files, own.left_out, cases.sources | own.sources)
