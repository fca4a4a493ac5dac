"""Agent Skills: any folder with a SKILL.md, taken byte for byte."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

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
    for folder, own in members.items():
        outer = next((parent for parent in folder.parents if parent in members), None)
        where = tree.where(str(folder))
        if outer and _SUPPORT_FOLDERS.intersection(folder.relative_to(outer).parts):
            run.warn(where, "It is kept as a sample in the skill around it, not as a skill.")
        else:
            yield SkillLocation(where, own, partial(read_folder, tree, folder, own, run))


def read_folder(
    tree: Tree, folder: PurePosixPath, paths: list[str], run: ImportRun
) -> ImportedSkill:
    check_size(file_count=len(paths), size=sum(tree.entries[path].size for path in paths))
    files = {}
    for path in paths:
        relative = str(PurePosixPath(path).relative_to(folder))
        try:
            check_path(relative)
        except Invalid as refusal:
            run.skip(tree.where(path), str(refusal))
        else:
            files[relative] = tree.read(path)
    return ImportedSkill(files, folder_name=folder.name or tree.name)
