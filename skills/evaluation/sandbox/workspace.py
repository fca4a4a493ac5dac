"""A run's own folder: made from a test's files, worked in, looked at, and removed."""

import asyncio
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from django.core.files import locks

from skills.evaluation.sandbox.bubblewrap import sandbox_problem
from skills.evaluation.sandbox.files import (
    REMOVE,
    FileChange,
    Snapshot,
    find_changes,
    make_folder,
    read_file,
    remove,
    remove_folders,
    remove_links_to,
    require_programs_to_run,
    take_snapshot,
    write_files,
)
from skills.evaluation.sandbox.processes import Command, CommandResult, LimitExceeded, execute

PREFIX = "kilearn-eval-"
SECONDS_TO_TAKE_THE_LOCK = 5
# The script comes on standard input, since an argument is limited to 128 kB. bash calls the
# function for the script's own commands, but not for those of the programs that it starts.
RUN_SCRIPT = """\
command_not_found_handle() { echo "kilearn: $1: command not found" >&2; return 127; }; \
kilearn_script=$(cat) && eval "$kilearn_script"
"""
NOT_FOUND = re.compile(r"kilearn: (\S+): command not found$", re.MULTILINE)
# Such a script may be looking for a command that the agent was to provide.
ADDS_COMMANDS = re.compile(r"\bPATH=|(^|[;&|({])\s*(source|eval|\.)\s", re.MULTILINE)


def missing_program(script: str, result: CommandResult) -> str:
    """A program that the script needed from this machine and did not find, or ""."""
    found = NOT_FOUND.search(result.output)
    return found[1] if found and not ADDS_COMMANDS.search(script) else ""


class Workspace:
    """Each command gets a new sandbox and a new home. Only this folder lasts between them."""

    def __init__(self, folder: Path, *, sandboxed: bool) -> None:
        self.root = folder / "workspace"
        self.sandboxed = sandboxed
        self.root.mkdir()

    async def run(
        self,
        script: str,
        *,
        seconds: float,
        files: Mapping[str, bytes] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> CommandResult:
        """Run a setup or a grader's shell command, after adding its `files`. It has no sign-in."""
        if files:
            await self.write(files)
            await asyncio.to_thread(remove_links_to, self.root, files)
        shell = "bash" if shutil.which("bash", path=os.defpath) else "sh"
        arguments = [shell, "-c", RUN_SCRIPT]
        try:
            async with asyncio.timeout(seconds):
                return await self.execute(Command(arguments, script.encode(), environment or {}))
        except TimeoutError:
            return CommandResult(None, f"It did not end within {seconds:.3g} s.")
        except LimitExceeded as error:
            return CommandResult(None, str(error))

    async def execute(
        self, command: Command, read: Callable[[bytes], None] | None = None
    ) -> CommandResult:
        """Raises `LimitExceeded` or `OSError`. The caller limits the time, by cancelling."""
        await asyncio.to_thread(require_programs_to_run, self.root)
        scratch = Path(mkdtemp(dir=self.root.parent))
        try:
            result = await execute(
                command, workspace=self.root, scratch=scratch, sandboxed=self.sandboxed, read=read
            )
        finally:
            make_folder(self.root)  # The command may have taken its permissions away.
        if not result.succeeded:  # It may have built a program, and tried to run that.
            await asyncio.to_thread(require_programs_to_run, self.root)
        return result

    def read(self, path: str) -> bytes | None:
        """None if it is missing, over 10 MB, not a regular file, or behind a link."""
        return read_file(self.root, path)

    async def write(self, files: Mapping[str, bytes], executable: Collection[str] = ()) -> None:
        await asyncio.to_thread(write_files, self.root, files, executable)

    async def remove(self, folders: Collection[str]) -> None:
        await asyncio.to_thread(remove_folders, self.root, folders)

    async def snapshot(self) -> Snapshot:
        return await asyncio.to_thread(take_snapshot, self.root)

    async def changes_since(self, snapshot: Snapshot) -> tuple[FileChange, ...]:
        return await asyncio.to_thread(find_changes, self.root, snapshot)


@asynccontextmanager
async def open_workspace(files: Mapping[str, bytes] | None = None) -> AsyncIterator[Workspace]:
    """Locked while in use, so that one with no lock is known to be left by a killed process."""
    sandboxed = not sandbox_problem()
    for left in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # It may go meanwhile, or be another user's.
            _remove_if_abandoned(left)
    folder = Path(mkdtemp(prefix=PREFIX)).resolve()
    with ExitStack() as stack:
        stack.callback(remove, folder)  # For when the cleaner cannot start, or cannot start `rm`.
        locks.lock(stack.enter_context(_opened(folder)), locks.LOCK_SH)
        # It waits for its input to close, which the kernel sees to if this process is killed.
        cleaner = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", f"read -r line; {REMOVE}", folder),
            stdin=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            workspace = Workspace(folder, sandboxed=sandboxed)
            await workspace.write(files or {})
            yield workspace
        finally:
            await cleaner.communicate(b"\n")


def _remove_if_abandoned(folder: Path) -> None:
    with _opened(folder) as held:
        status = os.fstat(held)
        is_settled = status.st_mtime < time.time() - SECONDS_TO_TAKE_THE_LOCK
        is_ours = status.st_uid == os.getuid()
        if is_ours and is_settled and locks.lock(held, locks.LOCK_EX | locks.LOCK_NB):
            remove(folder)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
