"""Commits to a checkout what was decided on the server since, one commit for each decision."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kilearn.api import Api, Document
from kilearn.errors import Refused
from kilearn.folders import TESTS_FILE, set_executable
from kilearn.git_process import GitError
from kilearn.skills.git import TRAILER, GitRepository
from kilearn.skills.lineage import Lineage, find_differences, merge_folders
from kilearn.skills.local import NOTHING, LocalSkill, SkillReader, Snapshot, find_skill_folders
from kilearn.skills.mirror import stays_inside

SUBJECTS = {
    "Create": "Add {name}",
    "CreateWithAi": "Add {name}",
    "Rollback": "Roll {name} back to v{version}",
    "Deprecate": "Remove {name}, which is deprecated",
    "Delete": "Remove {name}, which is deleted",
    "Undeprecate": "Bring back {name}",
    "Restore": "Bring back {name}",
}
# What a code host would take for an issue to close, a person to call or a build to skip.
_COMMANDS = re.compile(
    r"#(?=\d)|(?<!\w)@(?=\w)|\[(?=skip|ci skip|no ci|actions skip)", re.IGNORECASE
)


class Synced(StrEnum):
    COMMITTED = "committed"
    UNCHANGED = "unchanged"
    CONFLICT = "conflict"
    FAILED = "failed"


class SyncResult(NamedTuple):
    name: str
    status: Synced
    commit: str = ""
    detail: str = ""


def sync_skills(
    api: Api, repository: GitRepository, root: Path, *, with_conflicts: bool
) -> Iterator[SyncResult]:
    folders, reader, seen = find_skill_folders(root), SkillReader(), set()
    for folder in folders:
        try:
            skill = reader.read(folder)
        except OSError as error:
            yield SyncResult(folder.name, Synced.FAILED, detail=str(error))
            seen.add(folder.name)
            continue
        if skill.repository and skill.name not in seen:
            yield from _try_sync(Lineage(api, skill), skill.repository, with_conflicts)
        if not skill.pulled:
            seen.add(skill.name)
    if folders == [root]:
        return
    for name in (each["name"] for each in api.list_skills()):
        if name in seen or not stays_inside(name) or (root / name).exists():
            continue
        lineage = Lineage(api, LocalSkill(name, root / name, repository, NOTHING, {}, [], {}))
        if lineage.history["is_own"] and _belongs_here(lineage, repository):
            yield from _try_sync(lineage, repository, with_conflicts)


def _belongs_here(lineage: Lineage, repository: GitRepository) -> bool:
    """Not one that was pushed from another folder, or that people took out of this one."""
    if lineage.base.position >= 0:
        return not lineage.changes[lineage.base.position]["is_offered"]
    was_here = repository.commits_of(lineage.skill.folder)
    return not was_here and not any(change["commit"] for change in lineage.changes)


def _try_sync(
    lineage: Lineage, repository: GitRepository, with_conflicts: bool
) -> Iterator[SyncResult]:
    try:
        results = _sync(lineage, repository, with_conflicts)
        yield next(results, SyncResult(lineage.skill.name, Synced.UNCHANGED))
        yield from results
    except (GitError, Refused, OSError, ValueError) as error:
        yield SyncResult(lineage.skill.name, Synced.FAILED, detail=str(error))


def _sync(
    lineage: Lineage, repository: GitRepository, with_conflicts: bool
) -> Iterator[SyncResult]:
    if not lineage.changes or lineage.is_namesake:
        return
    name, ours, changes = lineage.skill.name, lineage.snapshot, lineage.changes_since_base()
    lacks_tests = ours.files and TESTS_FILE not in ours.files and lineage.changes[-1]["has_tests"]
    if not changes and not lacks_tests:
        return
    if repository.has_changes(*lineage.skill.paths):
        raise ValueError("it has changes that are not committed. Commit or stash them first.")
    base = lineage.snapshot_of(lineage.base)
    if not changes:  # They were on the server before any sync.
        changes, base = lineage.changes[-1:], lineage.snapshot_after(lineage.changes[-1])
        base = base._replace(files={**base.files, TESTS_FILE: b""})
    for change in changes:
        theirs = lineage.snapshot_after(change)
        merged, conflicts = merge_folders(base, ours, theirs)
        if ours.files and not theirs.files and merged.files:  # Half a skill is of no use.
            merged, conflicts = ours, ["the folder, which the server no longer offers"]
        if conflicts and not (with_conflicts and theirs.files):
            yield SyncResult(
                name, Synced.CONFLICT, detail=_conflict_advice(conflicts, theirs, repository)
            )
            return
        if differing := find_differences(ours, merged):
            message = _message(name, change, only_tests=differing == [TESTS_FILE])
            commit = _commit(repository, lineage.skill, ours, merged, message)
            yield SyncResult(name, Synced.COMMITTED, commit, message.partition("\n")[0])
        if conflicts:
            detail = f"resolve {', '.join(conflicts)}, commit, and sync again."
            yield SyncResult(name, Synced.CONFLICT, detail=detail)
            return
        base, ours = theirs, merged


def _conflict_advice(conflicts: list[str], theirs: Snapshot, repository: GitRepository) -> str:
    way = "Sync --with-conflicts, and resolve them." if theirs.files else "Remove it by hand."
    if repository.is_shallow:
        way = "This clone is shallow, so run `git fetch --unshallow`, and sync again."
    return f"both sides changed {', '.join(conflicts)}. {way}"


def _commit(
    repository: GitRepository, skill: LocalSkill, old: Snapshot, new: Snapshot, message: str
) -> str:
    files = {path: _file_of(skill, path, new) for path in find_differences(old, new)}
    for path, file in files.items():
        if not stays_inside(path) or not file.is_relative_to(repository.root):
            raise ValueError(f"{path} leads out of the repository.")
    # Other skills may need what this one links to, or gets from its plugin, so none is removed.
    shared = [
        path
        for path, file in files.items()
        if path not in new.files and skill.folder not in file.parents
    ]
    if shared and new.files:
        raise ValueError(
            f"the server removed {files[shared[0]]}, which may be shared. Remove it by hand."
        )
    # Removals go first, since a folder may have become a file.
    order = sorted(files.keys() - shared, key=lambda path: (path in new.files, path))
    files = {path: files[path] for path in order}
    if repository.has_changes(*files.values()):
        raise ValueError("a file that it links to has changes that are not committed.")
    modes = {file: _mode_after(path, old, new) for path, file in files.items()}
    links = {file: file.readlink() for file in files.values() if file.is_symlink()}
    try:
        for path, file in files.items():
            _write(file, new.files.get(path), modes[file], skill.folder)
        return repository.commit(modes, message)
    except (GitError, OSError):
        for path, file in reversed(files.items()):
            if file not in links:
                _write(file, old.files.get(path), _mode_after(path, new, old), skill.folder)
            elif not file.is_symlink():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.symlink_to(links[file])
        raise


def _file_of(skill: LocalSkill, path: str, new: Snapshot) -> Path:
    file = skill.folder / path
    if path in new.files:
        return skill.external.get(path) or file.resolve()
    # A link to a folder goes with the last of its files.
    for folder in reversed(PurePosixPath(path).parents[:-1]):
        if (skill.folder / folder).is_symlink() and not any(
            each.startswith(f"{folder}/") for each in new.files
        ):
            return skill.folder / folder
    return skill.external[path] if path in skill.external and not file.is_symlink() else file


def _mode_after(path: str, old: Snapshot, new: Snapshot) -> bool | None:
    """Whether the file is to be executable. None leaves it as it is."""
    if path not in new.files:
        return None
    if new.files[path].startswith(b"#!"):
        return None if old.files.get(path, b"").startswith(b"#!") else True
    return path in (new.executable or ())


def _write(file: Path, content: bytes | None, is_executable: bool | None, folder: Path) -> None:
    if content is None:
        file.unlink(missing_ok=True)
        with suppress(OSError):
            for empty in takewhile(lambda each: each != folder.parent, file.parents):
                empty.rmdir()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    if is_executable is not None:
        set_executable(file, is_executable)


def _message(name: str, change: Document, *, only_tests: bool) -> str:
    subject = SUBJECTS.get(change["action"], "Update {name} to v{version}")
    if only_tests and change["action"] != "Rollback":
        subject = "Update the tests of {name} to v{version}"
    paragraphs = [
        subject.format(name=name, version=change["version"]),
        _quote(change["reason"]),
        _quote(change["comment"] and f"The reviewer: {change['comment']}"),
        "\n".join(f"- {_harmless_line(line)}" for line in change["evidence"]),
    ]
    trailers = {
        "Proposed-by": _harmless_line(change["author"]),
        "Reviewed-by": _harmless_line(change["reviewer"]),
        "Request": change["url"],
        TRAILER: change["id"],
    }
    paragraphs.append("\n".join(f"{key}: {value}" for key, value in trailers.items() if value))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _quote(text: str) -> str:
    return textwrap.fill(_harmless_line(text), 72, initial_indent="> ", subsequent_indent="> ")


def _harmless_line(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return _COMMANDS.sub(r"\g<0> ", " ".join(printable.split()))
