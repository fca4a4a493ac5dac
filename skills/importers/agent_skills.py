"""Agent Skills: any folder with a SKILL.md, taken byte for byte."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from kilearn.folders import is_executable
from kilearn.plugins import (
    MANIFEST,
    RESULTS,
    evals_folder,
    group_by_case,
    plugin_cases,
    plugin_root,
    share_of,
)
from kilearn_core.errors import Invalid
from kilearn_core.transfer import ImportRun
from skills.content.folders import check_path, check_size
from skills.content.reading import is_skill_file
from skills.importers.found import ImportedSkill, SkillLocation
from skills.importers.trees import Tree

# Under these, another skill's SKILL.md is a sample or a template.
_SUPPORT_FOLDERS = {"assets", "evals", "examples", "references", "scripts", "templates", "tests"}


def find(tree: Tree, paths: list[str], run: ImportRun) -> Iterator[SkillLocation]:
    files = [PurePosixPath(path) for path in paths]
    members: dict[PurePosixPath, list[str]] = {
        file.parent: [] for file in files if is_skill_file(file.name)
    }
    for file in files:
        for folder in members.keys() & set(file.parents):
            members[folder].append(str(file))
    names = {folder.name for folder in members}
    roots = {plugin_root(folder) for folder in members}
    suites = {root: _plugin_suite(tree, root, paths) if root else {} for root in roots}
    for folder, own in members.items():
        outer = next((parent for parent in folder.parents if parent in members), None)
        where = tree.where(str(folder))
        if outer and _SUPPORT_FOLDERS.intersection(folder.relative_to(outer).parts):
            run.warn(where, "It is kept as a sample in the skill around it, not as a skill.")
        else:
            suite = suites[plugin_root(folder)]
            read = partial(_read_with_cases, tree, folder, own, run, suite, names)
            yield SkillLocation(where, [*own, *suite.values()], read)


def _plugin_suite(tree: Tree, root: PurePosixPath, paths: list[str]) -> dict[str, str]:
    """The files of the plugin's cases: the path of each in the tree, by its path in the suite."""
    manifest = str(root / MANIFEST)
    prefix = f"{root / evals_folder(tree.read(manifest) if manifest in tree.entries else b'')}/"
    suite = {path.removeprefix(prefix): path for path in paths if path.startswith(prefix)}
    return suite if len(group_by_case(suite)) > 1 else {}


def _read_with_cases(
    tree: Tree,
    folder: PurePosixPath,
    paths: list[str],
    run: ImportRun,
    suite: dict[str, str],
    names: set[str],
) -> ImportedSkill:
    skill = read_folder(tree, folder, paths, run)
    if plugin_root(folder) is None:  # The plugin may lie around what is imported.
        try:
            lent = plugin_cases(tree.where(str(folder))) if tree.root.is_dir() else None
        except OSError as error:
            raise Invalid(f"Its plugin's cases cannot be read. {error}") from error
        cases, sources = (lent.files, lent.sources) if lent else ({}, {})
        marked = [path for path, file in sources.items() if is_executable(file.stat().st_mode)]
    else:
        wanted = {key: path for key, path in suite.items() if not key.startswith(f"{RESULTS}/")}
        check_size(file_count=0, size=sum(tree.entries[path].size for path in wanted.values()))
        cases = share_of(folder.name, names, {key: tree.read(path) for key, path in wanted.items()})
        marked = [
            path for path in cases if tree.entries[suite[path.partition("/")[2]]].is_executable
        ]
    executable = None if skill.executable is None else [*skill.executable, *marked]
    return replace(skill, files={**cases, **skill.files}, executable=executable)


def read_folder(
    tree: Tree, folder: PurePosixPath, paths: list[str], run: ImportRun
) -> ImportedSkill:
    check_size(file_count=len(paths), size=sum(tree.entries[path].size for path in paths))
    files, modes = {}, {}
    for path in paths:
        relative = str(PurePosixPath(path).relative_to(folder))
        try:
            check_path(relative)
        except Invalid as refusal:
            run.skip(tree.where(path), str(refusal))
        else:
            files[relative], modes[relative] = tree.read(path), tree.entries[path].is_executable
    executable = None if None in modes.values() else [path for path in modes if modes[path]]
    return ImportedSkill(files, folder_name=folder.name or tree.name, executable=executable)
