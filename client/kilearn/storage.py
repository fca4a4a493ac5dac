"""What the client keeps on an agent's machine, where many processes may run at once."""

import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

HELD_FILE_TRIES = 50
HELD_FILE_PAUSE_SECONDS = 0.01

Result = TypeVar("Result")


def home_folder() -> Path:
    """A container's user may have none. Then it is a place where nothing can be kept."""
    try:
        return Path.home()
    except RuntimeError:
        return Path(os.devnull)


def working_folder() -> Path:
    """A program may outlive its own, as when a worktree is removed."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path(os.devnull)


def state_folder(*parts: str) -> Path:
    """Apart from KILEARN_HOME, which belongs to the server's operator."""
    if chosen := os.environ.get("KILEARN_CLIENT_HOME"):
        return Path(chosen, *parts).expanduser().absolute()
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_STATE_HOME")
    return Path(base or home_folder() / ".local/state", "kilearn-client", *parts)


def file_name_for(*parts: object) -> str:
    """A safe, fixed name for any value, which does not give the value away."""
    return hashlib.sha256(repr([str(part) for part in parts]).encode()).hexdigest()[:24]


def is_valid_windows_name(name: str) -> bool:
    """False for a file name that Windows refuses, trims, or takes for a device or a stream."""
    device = r"^(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[0-9¹²³]) *(?:\.|$)"
    return not re.search(rf'[<>:"|?*]|[. ]$|{device}', name, re.IGNORECASE)


def retry_while_locked(action: Callable[..., Result], *arguments: Path) -> Result:
    """Windows refuses to move a file while a reader or a virus scanner has it open."""
    for _ in range(HELD_FILE_TRIES if os.name == "nt" else 0):
        try:
            return action(*arguments)
        except PermissionError:
            time.sleep(HELD_FILE_PAUSE_SECONDS)
    return action(*arguments)


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the whole new one, in a folder that only its owner can open."""
    make_private_folder(path.parent)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        retry_while_locked(draft.replace, path)
    finally:
        draft.unlink(missing_ok=True)


def save_state(path: Path, state: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(state).encode())


def load_state(path: Path) -> dict[str, Any]:
    """State that is missing or damaged starts again from nothing."""
    try:
        return dict(json.loads(retry_while_locked(path.read_bytes)))
    except (OSError, ValueError, TypeError):
        return {}


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns across processes. The system frees the lock if its holder dies."""
    make_private_folder(path.parent)
    with path.open("ab") as file:
        if sys.platform == "win32":
            import ctypes
            import msvcrt

            # `msvcrt.locking` would try once a second, and give up after ten.
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            exclusive, from_start = 2, ctypes.create_string_buffer(32)  # A zeroed OVERLAPPED.
            if not ctypes.windll.kernel32.LockFileEx(handle, exclusive, 0, 1, 0, from_start):
                raise ctypes.WinError()
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
