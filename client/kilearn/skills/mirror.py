"""A folder that follows the server's live skills. Whole folders are renamed into place.

`.kilearn/` in it records the digest of each skill that a pull wrote. A skill folder is replaced or
removed only while its content still has that digest.
"""

import os
import random
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import StrEnum
from http import HTTPStatus
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, TypeVar

from kilearn.api import Api, Document
from kilearn.errors import Refused, Unavailable
from kilearn.folders import (
    JUNK_FILES,
    NOT_PART_OF_A_SKILL,
    SKILL_FILE,
    decode_files,
    folder_digest,
    read_folder,
    set_executable,
)
from kilearn.storage import (
    is_valid_windows_name,
    load_state,
    locked,
    retry_while_locked,
    save_state,
)
from kilearn.transport import with_query

MAX_SIZES_CHECKED = 250
NOT_A_FOLDER, MORE_THAN_A_SKILL = "not a folder", "more than a skill"

Result = TypeVar("Result")
SKILLS_PER_REQUEST = 50


class Pulled(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    REMOVED = "removed"
    UNCHANGED = "unchanged"
    KEPT = "kept"
    FAILED = "failed"


class PullResult(NamedTuple):
    name: str
    status: Pulled
    version: int | None = None
    detail: str = ""


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own = folder / ".kilearn"
        self._records = self._own / "skills"
        self._staging = Staging(self._own)

    def pull(self, api: Api, task_id: str | None, *, quick: bool = False) -> Iterator[PullResult]:
        """A `quick` pull opens, and yields, only the skills that changed or look damaged."""
        with locked(self._own / "lock"):
            if not (ignore_file := self._own / ".gitignore").exists():
                ignore_file.write_text("*\n")
            manifest = Manifest(self._own)
            if quick and manifest.was_known:
                to_check = self._damaged(list(manifest.skills))
            else:
                to_check = [*manifest.skills, *self.names()]
            manifest.add_pending(to_check)
            manifest.refresh(api, task_id)
            live, behind = manifest.skills, set()
            for result in self._follow(api, task_id, sorted(manifest.pending), live):
                if result.status is Pulled.FAILED or self._lags(result, live):
                    behind.add(result.name)
                yield result
            manifest.set_pending(behind)

    def clear(self) -> list[PullResult]:
        """Remove all that pulls wrote, except what was edited since."""
        results = [self._withdraw(name) for name in self.names()]
        remove_folder(self._own)
        return results

    def names(self) -> list[str]:
        files = os.listdir(self._records) if self._records.exists() else []  # noqa: PTH208
        return sorted(file.removesuffix(".json") for file in files if file.endswith(".json"))

    def record_of(self, name: str) -> Document:
        """The `version`, `digest` and `executable` that a pull wrote, or nothing."""
        return load_state(self._record_file(name))

    def adopt_edit(self, name: str, edit: Document) -> None:
        """An edit has gone live, so pulls may replace it from now on."""
        with locked(self._own / "lock"):
            Manifest(self._own).add_pending([name])
            self._record(name, self.record_of(name) | edit)

    def _follow(
        self, api: Api, task_id: str | None, names: list[str], live: dict[str, tuple[int, str]]
    ) -> Iterator[PullResult]:
        """Withdrawals go first and additions last, since a pull may be cut short."""
        for name in names:
            if name not in live and self._record_file(name).exists():
                yield _attempt(self._withdraw, name)
        outdated = []
        for name in filter(live.__contains__, names):
            if result := _attempt(self._reason_to_skip, name, *live[name]):
                yield result
            else:
                outdated.append(name)
        outdated.sort(key=lambda name: not self._record_file(name).exists())
        for name, skill in fetch_skills(api, outdated, task_id):
            yield _attempt(self._install, name, skill)

    def _reason_to_skip(self, name: str, version: int, digest: str) -> PullResult | None:
        if name.startswith(".") or "/" in name or not stays_inside(name):
            raise ValueError("its name is not a safe folder name")
        check_names_are_valid([name])
        if (on_disk := self._digest_on_disk(name)) is None:
            return None
        record, is_ours = self.record_of(name), self._record_file(name).exists()
        if on_disk == digest:
            # The digest leaves out the modes, and only a fetch tells them.
            is_known = "executable" in record and record["digest"] == digest
            if is_ours and not (is_known and record["version"] == version):
                return None
            return PullResult(name, Pulled.UNCHANGED, version)
        if _was_pulled(on_disk, record) or (is_ours and not self._has_skill_file(name)):
            return None
        why = "edited by hand" if is_ours else "kilearn did not write this folder"
        return PullResult(name, Pulled.KEPT, version, why)

    def _install(self, name: str, skill: Document | None) -> PullResult:
        if skill is None:
            raise ValueError("it was withdrawn during the pull")
        files, version = decode_files(skill["files"]), skill["version"]
        digest, executable = folder_digest(files), skill.get("executable", [])
        pulled = {"version": version, "digest": digest, "executable": executable}
        self._staging.write(files, executable)
        if on_disk := self._digest_on_disk(name):  # Read again: it may have been edited meanwhile.
            record = self.record_of(name)
            if on_disk == digest and record.get("executable", []) == executable:
                self._record(name, record | pulled)
                return PullResult(name, Pulled.UNCHANGED, version)
            is_intact = on_disk == digest or _was_pulled(on_disk, record)
            if not (is_intact or self._is_remnant(name, on_disk, files)):
                return PullResult(name, Pulled.KEPT, version, "edited by hand")
            # Either side of the swap is known as ours, should the process die in between.
            self._record(name, record | {"incoming": digest})
            self._staging.replace(self.folder / name)
        parts = {part for path in files for part in path.split("/")}
        including = sorted(parts & (JUNK_FILES | NOT_PART_OF_A_SKILL))
        self._record(name, pulled | {"including": including})
        if not on_disk:
            self._staging.replace(self.folder / name)
        return PullResult(name, Pulled.UPDATED if on_disk else Pulled.ADDED, version)

    def _withdraw(self, name: str) -> PullResult:
        record, on_disk = self.record_of(name), self._digest_on_disk(name)
        if on_disk is not None and not _was_pulled(on_disk, record):
            return PullResult(name, Pulled.KEPT, detail="no longer live, but edited by hand")
        self._staging.remove(self.folder / name)
        self._record_file(name).unlink()
        return PullResult(name, Pulled.REMOVED, record.get("version"))

    def _lags(self, result: PullResult, live: dict[str, tuple[int, str]]) -> bool:
        """Whether an edit holds a change back, or the server moved on during the pull."""
        version, digest = live.get(result.name, (None, None))
        if result.status is Pulled.KEPT:
            return self.record_of(result.name).get("digest", digest) != digest
        return result.status is not Pulled.REMOVED and result.version != version

    def _is_remnant(self, name: str, on_disk: str, files: dict[str, bytes]) -> bool:
        """A folder that has lost its SKILL.md, and holds nothing that a repair would lose."""
        if on_disk in (NOT_A_FOLDER, MORE_THAN_A_SKILL) or self._has_skill_file(name):
            return False
        left = read_folder(self.folder / name).files
        return all(path in files and data in (b"", files[path]) for path, data in left.items())

    def _damaged(self, names: list[str]) -> list[str]:
        """Asking for a size takes twice as long, so in a large mirror the skills take turns."""
        folder, sample = str(self.folder), random.sample(names, min(len(names), MAX_SIZES_CHECKED))
        gone = [name for name in names if not os.access(f"{folder}/{name}/{SKILL_FILE}", os.F_OK)]
        return gone + [name for name in sample if not self._has_skill_file(name)]

    def _has_skill_file(self, name: str) -> bool:
        try:  # Asked often at a session's start, where pathlib would be too slow.
            return os.stat(f"{self.folder}/{name}/{SKILL_FILE}").st_size > 0  # noqa: PTH116
        except (OSError, ValueError):
            return False

    def _digest_on_disk(self, name: str) -> str | None:
        """None where there is nothing, and a value that matches no version for anything odd."""
        path = self.folder / name
        if not os.path.lexists(path):
            return None
        if path.is_symlink() or not path.is_dir():
            return NOT_A_FOLDER
        files, left_out, _sources = read_folder(path, self.record_of(name).get("including", ()))
        return MORE_THAN_A_SKILL if left_out else folder_digest(files)

    def _record(self, name: str, record: Document) -> None:
        save_state(self._record_file(name), record)

    def _record_file(self, name: str) -> Path:
        return self._records / f"{name}.json"


class Manifest:
    """The server's last list of live skills, so that a pull checks only what has changed.

    A skill is pending from before its folder is touched until the folder is known to match.
    """

    def __init__(self, folder: Path) -> None:
        self._file, self._pending_file = folder / "manifest.json", folder / "unsettled.json"
        progress = load_state(self._pending_file)
        known = load_state(self._file) if progress else {}  # Neither is of use without the other.
        self._etag = known.get("etag")
        self.was_known = bool(known)
        self.skills: dict[str, tuple[int, str]] = known.get("skills", {})  # Version and digest.
        self.pending: set[str] = set(progress.get("names", ()))

    def refresh(self, api: Api, task_id: str | None) -> None:
        condition = {"If-None-Match": self._etag} if self._etag else {}
        path = with_query("/api/manifest", task_id=task_id)
        reply = api.transport.send("GET", path, headers=condition)
        if reply.status == HTTPStatus.NOT_MODIFIED:
            return
        if "skills" not in (document := reply.json()):
            raise Unavailable(f"What answered at {api.transport.url} is not kilearn.")
        before, self.skills = self.skills, document["skills"]
        changed = {name for name, live in self.skills.items() if before.get(name) != live}
        self._save_pending(self.pending | changed | (before.keys() - self.skills.keys()))
        save_state(self._file, {"etag": reply.headers["ETag"], "skills": self.skills})

    def add_pending(self, names: Collection[str]) -> None:
        self.set_pending({*self.pending, *names})

    def set_pending(self, names: set[str]) -> None:
        if names != self.pending:
            self._save_pending(names)

    def _save_pending(self, names: set[str]) -> None:
        save_state(self._pending_file, {"names": sorted(names)})
        self.pending = names


class Staging:
    """Writes a skill beside its folder first, so that no agent reads half a version."""

    def __init__(self, folder: Path) -> None:
        self._new, self._old = folder / "incoming", folder / "outgoing"

    def write(self, files: dict[str, bytes], executable: Collection[str]) -> None:
        check_names_are_valid(files)
        remove_folder(self._new)
        self._new.mkdir()
        for relative, content in files.items():
            if not stays_inside(relative):
                raise ValueError(f"the path {relative!r} leaves the skill's folder")
            path = self._new / relative
            if "/" in relative:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if content.startswith(b"#!") or relative in executable:
                set_executable(path, True)

    def replace(self, target: Path) -> None:
        """Put what was written last in the target's place."""
        self._set_aside(target)
        retry_while_locked(self._new.rename, target)
        remove_folder(self._old)

    def remove(self, target: Path) -> None:
        self._set_aside(target)
        remove_folder(self._old)

    def _set_aside(self, target: Path) -> None:
        if target.exists():
            remove_folder(self._old)
            retry_while_locked(target.rename, self._old)


def remove_folder(folder: Path) -> None:
    if folder.exists():
        import shutil  # Slow to import, and most starts of a session remove nothing.

        shutil.rmtree(folder, ignore_errors=True)


def check_names_are_valid(paths: Iterable[str]) -> None:
    """A name that Windows altered would look like an edit, and no later pull would replace it."""
    if os.name != "nt":
        return
    spellings: dict[str, str] = {}
    for path in map(PurePosixPath, paths):
        if not all(map(is_valid_windows_name, path.parts)):
            raise ValueError(f"Windows does not allow the name {path}")
        for folder in map(str, path.parents):
            if (other := spellings.setdefault(folder.lower(), folder)) != folder:
                raise ValueError(f"Windows takes {other} and {folder} for one folder")


def stays_inside(relative: str) -> bool:
    path = PureWindowsPath(relative)  # Splits on both kinds of slash, and knows drives.
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def fetch_skills(
    api: Api, names: list[str], task_id: str | None
) -> Iterator[tuple[str, Document | None]]:
    """Each skill with its files, or None if it is no longer on offer."""
    if len(names) == 1:  # The usual case, and a fetch by name is the server's quickest call.
        yield names[0], _fetch_skill(api, names[0], task_id)
        return
    for start in range(0, len(names), SKILLS_PER_REQUEST):
        batch = names[start : start + SKILLS_PER_REQUEST]
        found = {skill["name"]: skill for skill in api.get_skills(batch, task_id=task_id)}
        yield from ((name, found.get(name)) for name in batch)


def _attempt(step: Callable[..., Result], name: str, *arguments: Any) -> Result | PullResult:
    """One skill's error must not block the others."""
    try:
        return step(name, *arguments)
    except (OSError, ValueError) as error:
        return PullResult(name, Pulled.FAILED, detail=str(error))


def _was_pulled(digest: str, record: Document) -> bool:
    return digest in (record.get("digest"), record.get("incoming"))


def _fetch_skill(api: Api, name: str, task_id: str | None) -> Document | None:
    try:
        skill = api.get_skill(name, task_id=task_id)
    except Refused as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
        return None
    return None if skill["deprecated_at"] else skill
