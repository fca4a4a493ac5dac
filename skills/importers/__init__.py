"""Skills from folders, zips, exports, Hercules and shiro-neko.

They are one importer, so that a name that turns up twice is noticed whatever the formats.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from kilearn.plugins import is_suite
from kilearn_core.errors import Refusal
from kilearn_core.transfer import Importer, ImportRun
from skills.content.reading import is_skill_file
from skills.importers import agent_skills, exported, hercules, shiro_neko
from skills.importers.found import SkillLocation
from skills.importers.storing import store_all
from skills.importers.trees import Tree, files_tree, folder_tree, zip_tree

ZIP_SUFFIXES = {".zip", ".skill", ".skillpkg"}
# In order: a file that one format has taken is not offered to the next.
FORMATS = (agent_skills.find, hercules.find, shiro_neko.find)


def recognises(path: Path) -> bool:
    if path.is_dir():
        names = (child.name for child in path.iterdir())
        is_marked = any(is_skill_file(name) or hercules.is_export_mark(name) for name in names)
        return is_marked or is_suite(path)
    return (
        path.suffix.lower() in ZIP_SUFFIXES
        or is_skill_file(path.name)
        or path.name.endswith(exported.SUFFIX)
        or hercules.is_hercules_file(path.name)
        or shiro_neko.is_auto_skill(path.name)
    )


def load(paths: list[Path], run: ImportRun) -> None:
    exports = {path: folder for path in paths if (folder := exported.folder_of(path))}
    sources = [exported.source_of(folder, run) for folder in set(exports.values())]
    with ExitStack() as open_zips:
        for tree in _open_trees([path for path in paths if path not in exports], run, open_zips):
            sources += _find_sources(tree, run)
        store_all(sources, run)


def _open_trees(paths: list[Path], run: ImportRun, open_zips: ExitStack) -> Iterator[Tree]:
    loose: dict[Path, list[Path]] = {}
    for path in paths:
        try:
            if is_suite(path):
                run.warn(path, "Its cases are imported with the skills of the plugin.")
            elif path.is_dir():
                yield folder_tree(path, run)
            elif path.suffix.lower() in ZIP_SUFFIXES:
                yield open_zips.enter_context(zip_tree(path, run))
            else:
                loose.setdefault(path.parent, []).append(path)
        except Refusal as refusal:
            run.fail(path, str(refusal))
    for folder, files in loose.items():
        yield files_tree(folder, files)


def _find_sources(tree: Tree, run: ImportRun) -> Iterator[SkillLocation]:
    unclaimed = set(tree.entries)
    for find in FORMATS:
        for source in find(tree, sorted(unclaimed), run):
            unclaimed -= set(source.paths)
            yield source
    for path in sorted(unclaimed):
        run.skip(tree.where(path), "It is not part of a skill.")


IMPORTERS = [Importer(recognises, load)]
