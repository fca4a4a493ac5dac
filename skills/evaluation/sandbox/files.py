"""Reading and writing a folder that untrusted code has had its hands on.

No link is followed, since it could lead into the data directory. Nothing runs in the folder
meanwhile, so a path cannot change between its check and its use.
"""

import errno
import os
import shutil
import stat
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path, PurePosixPath

MAX_ENTRIES = 200_000
PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages"})
MAX_READ_BYTES = 10_000_000
MIN_FREE_BYTES = 256 << 10
# Changes keep the contents of files up to this size, until their total is reached.
MAX_KEPT_FILE_BYTES = 1_000_000
MAX_KEPT_BYTES = 30_000_000
# A folder that is too deep, or another user's, such as one that a container has written.
OUT_OF_REACH = (errno.ENAMETOOLONG, errno.EACCES, errno.EPERM)
# Unlike shutil.rmtree, these cope with any depth and with folders whose permissions are gone.
REMOVE = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }'


class ChangeKind(StrEnum):
    CREATED = "created"
    MODIFIED = "modified"
    DELETED = "deleted"


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are None where there is no regular file, or it is too large to keep."""

    path: str
    kind: ChangeKind
    before: bytes | None = None
    after: bytes | None = None
    link_target: str = ""


@dataclass(frozen=True)
class FileState:
    stamp: tuple[int, ...]
    data: bytes | None
    link_target: str = ""


Snapshot = Mapping[str, FileState]


def read_file(root: Path, path: str, limit: int = MAX_READ_BYTES) -> bytes | None:
    """None unless `path` is a regular file within the limit, reached through no link."""
    with suppress(FileNotFoundError, ValueError), ExitStack() as unlocked:
        target = _inside(root, path)
        for folder in _folders_above(root, target):
            if not _is_folder(folder):
                return None
            unlocked.enter_context(_readable(folder))
        status = target.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            with _readable(target):
                return target.read_bytes()
    return None


def require_space(folder: Path) -> None:
    """Raises `OSError`, since a program that cannot write fails in any way, or does not notice."""
    disk = os.statvfs(folder)
    blocks = disk.f_bavail if os.getuid() else disk.f_bfree  # Root may use the reserve.
    # Some file systems count no blocks, or no files.
    if (disk.f_blocks and blocks * disk.f_frsize < MIN_FREE_BYTES) or (
        disk.f_files and not disk.f_ffree
    ):
        raise OSError("The temporary folder is full. Free some space, or set TMPDIR.")


def require_programs_to_run(root: Path) -> None:
    """Raises `OSError` if the folder holds a program that its mount forbids to run."""
    if os.statvfs(root).f_flag & getattr(os, "ST_NOEXEC", 0) and any(
        stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR for _, status in _walk(root)
    ):
        raise OSError("The temporary folder is mounted with noexec. Set TMPDIR to another.")


def write_files(root: Path, files: Mapping[str, bytes], executable: Collection[str] = ()) -> None:
    """Whatever is in a file's way is removed, and never written through."""
    ready = {root}
    for path, data in files.items():
        target = _inside(root, path)
        for folder in _folders_above(root, target):
            if folder not in ready:
                make_folder(folder)
                ready.add(folder)
        remove(target)
        target.write_bytes(data)
        if data.startswith(b"#!") or path in executable:
            target.chmod(0o755)


def make_folder(path: Path) -> None:
    """A real folder that its owner can write to, whatever is there now."""
    if _is_folder(path):
        path.chmod(path.stat().st_mode | stat.S_IRWXU)
    else:
        path.unlink(missing_ok=True)
        path.mkdir()


def remove_links_to(root: Path, paths: Iterable[str]) -> None:
    """A link to a grader's expected file, or to its folder, would compare equal to it."""
    files = [_inside(root, path) for path in paths]
    guarded = {*files, *(folder for file in files for folder in _folders_above(root, file))}
    names = {path.name for path in guarded}
    for path, status in _walk(root):
        if stat.S_ISLNK(status.st_mode) and (link := root / path).readlink().name in names:
            # A path outside the folder means something else in a sandbox, so its name decides.
            target = Path(os.path.realpath(link))
            if target in guarded or not target.is_relative_to(root):
                make_folder(link.parent)
                link.unlink()


def remove_folders(root: Path, paths: Iterable[str]) -> None:
    """Removes their parents too, where that leaves them empty."""
    for path in paths:
        target = _inside(root, path)
        with suppress(OSError):
            if _is_direct(target.parent):
                remove(target)
                while (target := target.parent) != root:
                    target.rmdir()


def remove(path: Path) -> None:
    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        subprocess.run(["/bin/sh", "-c", REMOVE, path], check=False, stderr=subprocess.DEVNULL)


def take_snapshot(root: Path, since: Snapshot | None = None) -> Snapshot:
    """Files that are unchanged `since` an earlier snapshot are not read again."""
    snapshot, room = {}, MAX_KEPT_BYTES
    for path, status in _walk(root):
        if stat.S_ISDIR(status.st_mode):
            continue
        stamp = (status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)
        if since and path in since and since[path].stamp == stamp:
            snapshot[path] = since[path]
            continue
        data = None
        if stat.S_ISREG(status.st_mode) and status.st_size <= min(room, MAX_KEPT_FILE_BYTES):
            with suppress(OSError), _readable(root / path):
                data = (root / path).read_bytes()
                room -= len(data)
        target = str((root / path).readlink()) if stat.S_ISLNK(status.st_mode) else ""
        snapshot[path] = FileState(stamp, data, target)
    return snapshot


def find_changes(root: Path, before: Snapshot) -> tuple[FileChange, ...]:
    after, changes = take_snapshot(root, before), []
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path), after.get(path)
        if old and new and (old is new or (new.data is not None and old.data == new.data)):
            continue
        changes.append(
            FileChange(
                path=_printable(path),
                kind=_kind_of_change(old, new),
                before=old.data if old else None,
                after=new.data if new else None,
                link_target=_printable(new.link_target) if new else "",
            )
        )
    return tuple(changes)


def _kind_of_change(old: FileState | None, new: FileState | None) -> ChangeKind:
    if old is None:
        return ChangeKind.CREATED
    return ChangeKind.MODIFIED if new else ChangeKind.DELETED


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Shallow files come first and packages last, so that those do not use up the limits."""
    own, packages, room = [""], list[str](), MAX_ENTRIES
    with ExitStack() as unlocked:
        for folder in chain(own, packages):
            try:
                unlocked.enter_context(_readable(root / folder))
                names = os.listdir(root / folder)  # noqa: PTH208
                entries = [(name, os.lstat(f"{root}/{folder}{name}")) for name in names[:room]]
            except OSError as error:
                if error.errno in OUT_OF_REACH:
                    continue
                raise
            for name, status in entries:
                if name != ".git":
                    yield folder + name, status
                    if stat.S_ISDIR(status.st_mode):
                        path = f"{folder}{name}/"
                        is_own = PACKAGE_FOLDERS.isdisjoint(path.split("/"))
                        (own if is_own else packages).append(path)
            if not (room := room - len(entries)):
                return


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    """Only root can read what a command has locked. A grader may check the mode, so it returns."""
    mode = path.lstat().st_mode
    needed = stat.S_IRUSR | (stat.S_IXUSR if stat.S_ISDIR(mode) else 0)
    with ExitStack() as restore:
        if mode & needed != needed:
            path.chmod(mode | needed)
            restore.callback(path.chmod, mode)
        yield


def _folders_above(root: Path, path: Path) -> Iterator[Path]:
    """From the top down, without `root`."""
    return reversed(path.parents[: len(path.parents) - len(root.parts)])


def _inside(root: Path, path: str) -> Path:
    relative = PurePosixPath(path)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise ValueError(f"{path!r} is not a path inside the workspace.")
    return root / relative


def _is_direct(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
