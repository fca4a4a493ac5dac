"""Commits to a checkout what was decided on the server since, one commit for each decision."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from kilearn.api import Api, Document
from kilearn.errors import Refused
from kilearn.folders import TESTS_FILE
from kilearn.plugins import EVALS, find_suite, plugin_root
from kilearn.skills.git import TRAILER, GitError, Repository
from kilearn.skills.lineage import Files, Lineage, merge_folders
from kilearn.skills.mirror import EXECUTABLE, stays_inside
from kilearn.skills.push import find_skill_folders, read_local_skill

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
    api: Api, repository: Repository, root: Path, *, with_conflicts: bool
) -> Iterator[SyncResult]:
    for lineage in _lineages(api, repository, root):
        try:
            unchanged = SyncResult(lineage.name, Synced.UNCHANGED)
            results = _sync(lineage, repository, with_conflicts)
            yield next(results, unchanged)
            yield from results
        except (GitError, Refused, OSError, ValueError) as error:
            yield SyncResult(lineage.name, Synced.FAILED, detail=str(error))


def _lineages(api: Api, repository: Repository, root: Path) -> Iterator[Lineage]:
    """The skills that are here, then those of this project that began on the server."""
    folders, seen = list(find_skill_folders(root)), set()
    for folder in folders:
        skill = read_local_skill(folder)
        if not skill.pulled and skill.name not in seen:
            yield Lineage(api, repository, skill.name, folder, skill.files)
        seen.add(skill.name)
    if folders == [root]:
        return
    for name in (skill["name"] for skill in api.list_skills()):
        if name in seen or not stays_inside(name) or (root / name).exists():
            continue
        lineage = Lineage(api, repository, name, root / name, {})
        if lineage.history["is_own"] and _belongs_here(lineage, repository):
            yield lineage


def _belongs_here(lineage: Lineage, repository: Repository) -> bool:
    """Not one that was pushed from another folder, or that people took out of this one."""
    if lineage.base.position >= 0:
        return not lineage.changes[lineage.base.position]["is_offered"]
    was_here = repository.commits_of(lineage.folder)
    return not was_here and not any(change["commit"] for change in lineage.changes)


def _sync(lineage: Lineage, repository: Repository, with_conflicts: bool) -> Iterator[SyncResult]:
    if not lineage.changes:
        return
    name, ours = lineage.name, lineage.files
    changes = lineage.changes[lineage.base.position + 1 :]
    lacks_tests = ours and TESTS_FILE not in ours and lineage.changes[-1]["has_tests"]
    if not changes and not lacks_tests:
        return
    if repository.has_changes(lineage.folder):
        raise ValueError("it has changes that are not committed. Commit or stash them first.")
    base = lineage.base_files()
    if not changes:  # They were on the server before any sync.
        changes, base = lineage.changes[-1:], base | {TESTS_FILE: b""}
    for change in changes:
        theirs = lineage.files_after(change)
        merged, conflicts = merge_folders(base, ours, theirs)
        if ours and not theirs and merged:  # Half a skill would be of no use to anyone.
            merged, conflicts = dict(ours), ["the folder, which the server no longer offers"]
        if conflicts and not (with_conflicts and theirs):
            way_out = "Sync --with-conflicts, and resolve them." if theirs else "Remove it by hand."
            detail = f"both sides changed {', '.join(conflicts)}. {way_out}"
            yield SyncResult(name, Synced.CONFLICT, detail=detail)
            return
        if merged != ours:
            message = _message(name, change, only_tests=_differing(ours, merged) == [TESTS_FILE])
            commit = _commit(repository, lineage.folder, ours, merged, message)
            yield SyncResult(name, Synced.COMMITTED, commit, message.partition("\n")[0])
        if conflicts:
            detail = f"resolve {', '.join(conflicts)}, commit, and sync again."
            yield SyncResult(name, Synced.CONFLICT, detail=detail)
            return
        base, ours = theirs, merged


def _differing(old: Files, new: Files) -> list[str]:
    return [path for path in sorted({*old, *new}) if old.get(path) != new.get(path)]


def _commit(repository: Repository, folder: Path, old: Files, new: Files, message: str) -> str:
    # What a skill only links to stays when the skill goes.
    files = {path: _file_of(folder, path, follow=path in new) for path in _differing(old, new)}
    for path, file in files.items():
        if not stays_inside(path) or not file.is_relative_to(repository.root):
            raise ValueError(f"{path} leads out of the repository.")
    files = {path: file for path, file in files.items() if path in new or folder in file.parents}
    if repository.has_changes(*files.values()):
        raise ValueError("a file that it links to has changes that are not committed.")
    try:
        for path, file in files.items():
            _write(file, new.get(path), folder)
        return repository.commit(files.values(), message)
    except (GitError, OSError):
        for path, file in files.items():
            _write(file, old.get(path), folder)
        raise


def _file_of(folder: Path, path: str, *, follow: bool) -> Path:
    file, root = folder / path, plugin_root(folder)
    suite = find_suite(root) if root and path.startswith(f"{EVALS}/") else None
    if suite and not file.exists() and (lent := suite / path.partition("/")[2]).exists():
        file = lent
    return file.resolve() if follow else file.parent.resolve() / file.name


def _write(file: Path, content: bytes | None, folder: Path) -> None:
    if content is None:
        file.unlink(missing_ok=True)
        with suppress(OSError):
            for empty in takewhile(lambda each: each != folder.parent, file.parents):
                empty.rmdir()
        return
    is_new = not file.exists()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    if is_new and content.startswith(b"#!"):
        file.chmod(file.stat().st_mode | EXECUTABLE)


def _message(name: str, change: Document, *, only_tests: bool) -> str:
    subject = SUBJECTS.get(change["action"], "Update {name} to v{version}")
    if only_tests and change["action"] != "Rollback":
        subject = "Update the tests of {name} to v{version}"
    paragraphs = [
        subject.format(name=name, version=change["version"]),
        _quote(change["reason"]),
        _quote(change["comment"] and f"The reviewer: {change['comment']}"),
        "\n".join(f"- {_one_line(line)}" for line in change["evidence"]),
    ]
    trailers = {
        "Proposed-by": _one_line(change["author"]),
        "Reviewed-by": _one_line(change["reviewer"]),
        "Request": change["url"],
        TRAILER: change["id"],
    }
    paragraphs.append("\n".join(f"{key}: {value}" for key, value in trailers.items() if value))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _quote(text: str) -> str:
    return textwrap.fill(_one_line(text), 72, initial_indent="> ", subsequent_indent="> ")


def _one_line(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return _COMMANDS.sub(r"\g<0> ", " ".join(printable.split()))
