"""The skills in a folder, read as Git would commit them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kilearn.api import Document
from kilearn.folders import (
    NOT_PART_OF_A_SKILL,
    SKILL_FILE,
    executable_among,
    folder_digest,
    is_executable,
    slugify_name,
    with_lf,
)
from kilearn.links import BadLink, find_git_root, is_linked_skill
from kilearn.plugins import read_skill
from kilearn.skills.git import EXECUTABLE_MODE, LINK_MODE, GitRepository
from kilearn.skills.mirror import Mirror
from kilearn.text import strip_colours

# The value may stand on the next line.
_NAME = re.compile(r"""(?im)^["']?name["']?[ \t]*:(?:[ \t|>+\r-]*\n(?=[ \t]))?(.*)""")


class Snapshot(NamedTuple):
    files: Mapping[str, bytes]
    executable: list[str] | None  # None where the disk cannot tell, so the server's are kept.


NOTHING = Snapshot({}, [])


class LocalSkill(NamedTuple):
    name: str
    folder: Path
    repository: GitRepository | None
    snapshot: Snapshot
    external: Mapping[str, Path]  # Where the files are that it links to, or gets from its plugin.
    left_out: list[str]
    pulled: Document  # What `skills pull` recorded of it, if it wrote the folder.

    @property
    def paths(self) -> list[Path]:
        return [self.folder, *self.external.values()]

    def equals_any(self, *versions: Document) -> bool:
        files, executable = self.snapshot
        digest = folder_digest(files)
        same_files = (each for each in versions if each.get("digest") == digest)
        return any(executable in (None, each.get("executable", [])) for each in same_files)


class SkillReader:
    """Keeps what it has learnt of each repository, since skills mostly share one."""

    def __init__(self) -> None:
        self._repositories: dict[Path | None, GitRepository | None] = {}

    def read(self, folder: Path) -> LocalSkill:
        pulled = Mirror(folder.parent).record_of(folder.name)
        files, left_out, sources = read_skill(folder, pulled.get("including", ()))
        repository = None if pulled else self._repository_of(folder)
        for path in _private_files(folder, sources, repository) if repository else ():
            del files[path], sources[path]
            left_out.append(path)
        external = {path: file for path, file in sources.items() if file != folder / path}
        marked = {path for path, file in sources.items() if is_executable(file.stat().st_mode)}
        if repository and _may_differ_in_git(files, repository):
            tracked = repository.tracked(folder, *external.values())
            for path, entry in ((path, tracked.get(file)) for path, file in sources.items()):
                if entry and entry.mode == LINK_MODE:
                    raise BadLink(path, "is checked out as plain text (core.symlinks is off)")
                if entry and entry.has_converted_line_ends:
                    files[path] = with_lf(files[path])
            if not repository.trusts_file_modes:
                staged = {file for file, entry in tracked.items() if entry.mode == EXECUTABLE_MODE}
                marked = {path for path, file in sources.items() if file in staged}
        executable = executable_among(files, marked)
        # Some disks show every file as executable.
        is_unknown = not repository and (os.name == "nt" or bool(pulled and SKILL_FILE in marked))
        is_as_pulled = bool(pulled) and executable == pulled.get("executable", [])
        snapshot = Snapshot(files, None if is_unknown or is_as_pulled else executable)
        name = folder.name if pulled else _name_of(files, folder)
        return LocalSkill(name, folder, repository, snapshot, external, left_out, pulled)

    def _repository_of(self, folder: Path) -> GitRepository | None:
        root = find_git_root(folder)
        if root not in self._repositories:
            self._repositories[root] = GitRepository.around(folder)
        return self._repositories[root]


def _may_differ_in_git(files: Mapping[str, bytes], repository: GitRepository) -> bool:
    """To ask takes a reading of the whole index. A link that is checked out as text has no line."""
    return not repository.trusts_file_modes or any(
        b"\r\n" in content or b"\n" not in content for content in files.values()
    )


def _private_files(
    folder: Path, sources: Mapping[str, Path], repository: GitRepository
) -> list[str]:
    """Hidden files that Git ignores, such as `.env`. Other ignored ones may be built helpers."""
    hidden = [path for path in sources if "/." in f"/{path}"]
    ignored = repository.ignored(folder) if hidden else set()
    is_all_ignored = folder / SKILL_FILE in ignored
    return [] if is_all_ignored else [path for path in hidden if sources[path] in ignored]


def find_skill_folders(root: Path) -> list[Path]:
    """The folder itself if it is a skill, else the skills, or links to them, at any depth."""
    return list(dict.fromkeys(_walk(root)))


def _walk(folder: Path) -> Iterator[Path]:
    children = sorted(folder.iterdir())
    if any(child.name.casefold() == SKILL_FILE.casefold() for child in children):
        yield folder.resolve()
        return
    for child in children:
        is_skipped = child.name in {*NOT_PART_OF_A_SKILL, ".kilearn"}
        if child.is_dir() and not is_skipped and (not child.is_symlink() or is_linked_skill(child)):
            yield from _walk(child)


def _name_of(files: dict[str, bytes], folder: Path) -> str:
    """The server goes by the front matter's name, which often differs from the folder's."""
    text = (
        (files.get(SKILL_FILE) or files.get(SKILL_FILE.lower(), b""))
        .decode("utf-8-sig", "replace")
        .lstrip()
    )
    front_matter = text.partition("\n---")[0] if text.startswith("---") else ""
    written = _NAME.search(strip_colours(front_matter))
    name = re.sub(r"\s#.*", "", written[1]) if written else ""
    return slugify_name(name) or slugify_name(folder.name)
