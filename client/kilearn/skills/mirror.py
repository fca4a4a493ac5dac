"""A folder that follows the server's live skills. Whole folders are renamed into place.

`.kilearn/` in it records the digest of each skill that a pull wrote. A skill folder is replaced or
removed only while its content still has that digest.
"""

import os
import random
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, TypeVar

from kilearn.api import Api, Document
from kilearn.folders import (
    LITTER,
    NOT_PART_OF_A_SKILL,
    SKILL_FILE,
    decode_files,
    folder_digest,
    read_folder,
)
from kilearn.skills.manifest import Manifest, fetch_skills
from kilearn.storage import load_state, locked, once_released, save_state, suits_windows

EXECUTABLE = 0o111


class Staging:
    def __init__(self, folder: Path) -> None:
        self._new, self._old = folder / "incoming", folder / "outgoing"

    def write(self, files: dict[str, bytes]) -> None:
        check_system_keeps(files)
        remove_folder(self._new)
        self._new.mkdir()
        for relative, content in files.items():
            if not stays_inside(relative):
                raise ValueError(f"the path {relative!r} leaves the skill's folder")
            path = self._new / relative
            if "/" in relative:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if content.startswith(b"#!"):
                path.chmod(path.stat().st_mode | EXECUTABLE)

    def replace(self, target: Path) -> None:
        """Put what was written last in the target's place."""
        self._set_aside(target)
        once_released(self._new.rename, target)
        remove_folder(self._old)

    def remove(self, target: Path) -> None:
        self._set_aside(target)
        remove_folder(self._old)

    def _set_aside(self, target: Path) -> None:
        if target.exists():
            remove_folder(self._old)
            once_released(target.rename, self._old)


def remove_folder(folder: Path) -> None:
    if folder.exists():
        import shutil  # Slow to import, and most starts of a session remove nothing.

        shutil.rmtree(folder, ignore_errors=True)


def check_system_keeps(paths: Iterable[str]) -> None:
    """A name that Windows altered would pass for an edit, and no later pull would replace it."""
    if os.name != "nt":
        return
    spellings: dict[str, str] = {}
    for path in map(PurePosixPath, paths):
        if not all(map(suits_windows, path.parts)):
            raise ValueError(f"Windows does not allow the name {path}")
        for folder in map(str, path.parents):
            if (other := spellings.setdefault(folder.lower(), folder)) != folder:
                raise ValueError(f"Windows takes {other} and {folder} for one folder")


def stays_inside(relative: str) -> bool:
    path = PureWindowsPath(relative)  # Splits on both kinds of slash, and knows drives.
    return bool(path.parts) and not path.anchor and ".." not in path.parts


MAX_SIZES_CHECKED = 250
NOT_A_FOLDER, MORE_THAN_A_SKILL = "not a folder", "more than a skill"

Result = TypeVar("Result")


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
        """A `quick` pull does the same, but is silent on the folders that it need not open."""
        with locked(self._own / "lock"):
            if not (ignore_file := self._own / ".gitignore").exists():
                ignore_file.write_text("*\n")
            manifest = Manifest(self._own)
            if quick and manifest.was_known:
                doubtful = self._damaged(list(manifest.skills))
            else:
                doubtful = [*manifest.skills, *self.names()]
            manifest.unsettle(doubtful)
            manifest.refresh(api, task_id)
            live, behind = manifest.skills, set()
            for result in self._follow(api, task_id, sorted(manifest.unsettled), live):
                if result.status is Pulled.FAILED or self._lags(result, live):
                    behind.add(result.name)
                yield result
            manifest.settle_all_but(behind)

    def clear(self) -> list[PullResult]:
        """Remove all that pulls wrote, except what was edited since."""
        results = [self._withdraw(name) for name in self.names()]
        remove_folder(self._own)
        return results

    def names(self) -> list[str]:
        files = os.listdir(self._records) if self._records.exists() else []  # noqa: PTH208
        return sorted(file.removesuffix(".json") for file in files if file.endswith(".json"))

    def record_of(self, name: str) -> Document:
        """The `version` and `digest` that a pull wrote, or nothing."""
        return load_state(self._record_file(name))

    def adopt_edit(self, name: str, *, version: int, digest: str) -> None:
        """An edit has gone live, so pulls may replace it from now on."""
        with locked(self._own / "lock"):
            Manifest(self._own).unsettle([name])
            self._record(name, self.record_of(name) | {"version": version, "digest": digest})

    def _follow(
        self, api: Api, task_id: str | None, names: list[str], live: dict[str, tuple[int, str]]
    ) -> Iterator[PullResult]:
        """Withdrawals go first and additions last, since a pull may be cut short."""
        for name in names:
            if name not in live and self._record_file(name).exists():
                yield _attempt(self._withdraw, name)
        outdated = []
        for name in filter(live.__contains__, names):
            if result := _attempt(self._reason_to_leave, name, *live[name]):
                yield result
            else:
                outdated.append(name)
        outdated.sort(key=lambda name: not self._record_file(name).exists())
        for name, skill in fetch_skills(api, outdated, task_id):
            yield _attempt(self._install, name, skill)

    def _reason_to_leave(self, name: str, version: int, digest: str) -> PullResult | None:
        if name.startswith(".") or "/" in name or not stays_inside(name):
            raise ValueError("its name is not a safe folder name")
        check_system_keeps([name])
        if (on_disk := self._digest_on_disk(name)) is None:
            return None
        record, is_ours = self.record_of(name), self._record_file(name).exists()
        if on_disk == digest:
            if is_ours and (record.get("version"), record.get("digest")) != (version, digest):
                self._record(name, record | {"version": version, "digest": digest})
            return PullResult(name, Pulled.UNCHANGED, version)
        if _was_pulled(on_disk, record) or (is_ours and not self._has_skill_file(name)):
            return None
        why = "edited by hand" if is_ours else "kilearn did not write this folder"
        return PullResult(name, Pulled.KEPT, version, why)

    def _install(self, name: str, skill: Document | None) -> PullResult:
        if skill is None:
            raise ValueError("it was withdrawn during the pull")
        files, version = decode_files(skill["files"]), skill["version"]
        self._staging.write(files)
        digest = folder_digest(files)
        if on_disk := self._digest_on_disk(name):  # Read again: it may have been edited meanwhile.
            record = self.record_of(name)
            if not (_was_pulled(on_disk, record) or self._is_remnant(name, on_disk, files)):
                return PullResult(name, Pulled.KEPT, version, "edited by hand")
            # Either side of the swap is known as ours, should the process die in between.
            self._record(name, record | {"incoming": digest})
            self._staging.replace(self.folder / name)
        parts = {part for path in files for part in path.split("/")}
        including = sorted(parts & (LITTER | NOT_PART_OF_A_SKILL))
        self._record(name, {"version": version, "digest": digest, "including": including})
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
        files, left_out = read_folder(path, self.record_of(name).get("including", ()))
        return MORE_THAN_A_SKILL if left_out else folder_digest(files)

    def _record(self, name: str, record: Document) -> None:
        save_state(self._record_file(name), record)

    def _record_file(self, name: str) -> Path:
        return self._records / f"{name}.json"


def _attempt(step: Callable[..., Result], name: str, *arguments: Any) -> Result | PullResult:
    """One skill's trouble must not hold up the others."""
    try:
        return step(name, *arguments)
    except (OSError, ValueError) as error:
        return PullResult(name, Pulled.FAILED, detail=str(error))


def _was_pulled(digest: str, record: Document) -> bool:
    return digest in (record.get("digest"), record.get("incoming"))
