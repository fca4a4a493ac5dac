"""Runs one command in a workspace, within limits, and ends everything that it started."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from kilearn.storage import home_folder
from skills.evaluation.sandbox import bubblewrap
from skills.evaluation.sandbox.files import require_space, write_files

MAX_PROCESSES = 256
MAX_THREADS = 4096
MAX_FILE_BYTES = 1 << 30
MAX_OUTPUT_BYTES = 64 << 20
KEPT_OUTPUT_BYTES = 8000
WATCH_SECONDS = 0.1
CLEAN_UP_SECONDS = 5

SUPERVISOR = Path(__file__).with_name("supervisor.py")
GENERAL_VARIABLES = ("LANG", "LC_ALL", "TZ")
# Without its settings and keys, an agent's hooks cannot report a test run as real use.
PRIVATE_PREFIXES = ("KILEARN_", "DJANGO_", "CELERY_")
# A shell stays as the first process, to collect orphans. `ulimit -f` counts blocks of 512 bytes.
FIRST_PROCESS = f'ulimit -c 0; ulimit -f {MAX_FILE_BYTES // 512} 2>/dev/null; "$@"; exit $?'
# The option is -u in bash and -p in dash.
LIMIT_THREADS = f"{{ ulimit -u {MAX_THREADS} || ulimit -p {MAX_THREADS}; }} 2>/dev/null; "
# How bubblewrap, dash and bash say that the kernel gave them no namespace or no process.
CANNOT_START = re.compile(r"\Abwrap: .*|^\S+: (\d+: )?(Cannot fork|fork: .*)", re.MULTILINE)


class LimitExceeded(Exception):
    """The command was stopped for its output or its number of processes."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    stdin: bytes = b""
    environment: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, bytes] = field(default_factory=dict)
    visible: Collection[Path] = ()


@dataclass(frozen=True)
class CommandResult:
    """`output` is the end of what it printed. One that was stopped has no `exit_code`."""

    exit_code: int | None
    output: str

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0


async def execute(
    command: Command,
    *,
    workspace: Path,
    scratch: Path,
    sandboxed: bool,
    read: Callable[[bytes], None] | None = None,
) -> CommandResult:
    """Standard output goes to `read`, if given, which may raise to stop the command.

    Raises `OSError` where the machine failed, so that no result is taken for the command's own.
    """
    tail, size = b"", 0

    async def drain(stream: asyncio.StreamReader | None, read: Callable[[bytes], None]) -> None:
        nonlocal size
        while stream and (chunk := await stream.read(1 << 16)):
            if (size := size + len(chunk)) > MAX_OUTPUT_BYTES:
                raise LimitExceeded(f"It printed over {MAX_OUTPUT_BYTES >> 20} MB.")
            read(chunk)

    def keep(chunk: bytes) -> None:
        nonlocal tail
        tail = (tail + chunk)[-KEPT_OUTPUT_BYTES:]

    async with _started(command, workspace, scratch, sandboxed) as process:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(drain(process.stdout, read or keep))
                tasks.create_task(drain(process.stderr, keep))
                watch = tasks.create_task(_watch(scratch))
                code = await process.wait()
                watch.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
    require_space(workspace)
    output = tail.decode(errors="replace").strip()
    if code and (refusal := CANNOT_START.search(output)):
        raise OSError(refusal[0])
    return CommandResult(code, output)


@asynccontextmanager
async def _started(
    command: Command, workspace: Path, scratch: Path, sandboxed: bool
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Not even `kill -9` of this process leaves the command running.

    bubblewrap dies with this thread. The supervisor waits on a pipe, which the kernel then closes.
    """
    (scratch / "home").mkdir()
    write_files(scratch / "home", command.home_files)
    (scratch / "stdin").write_bytes(command.stdin)
    with ExitStack() as lifeline:
        with ExitStack() as inherited:
            if sandboxed:
                passed = inherited.enter_context((scratch / "info").open("wb")).fileno()
                start = bubblewrap.arguments(
                    workspace=workspace, scratch=scratch, visible=command.visible
                )
                start += ["--info-fd", str(passed), "/bin/sh", "-c", LIMIT_THREADS + FIRST_PROCESS]
            else:
                passed, near_end = os.pipe()
                inherited.callback(os.close, passed)
                lifeline.callback(os.close, near_end)
                start = [sys.executable, "-P", str(SUPERVISOR), str(passed)]
                start += ["/bin/sh", "-c", FIRST_PROCESS]
            process = await asyncio.create_subprocess_exec(
                *(*start, "sh", *command.arguments),
                stdin=inherited.enter_context((scratch / "stdin").open("rb")),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                cwd=workspace,
                env=_environment(command, scratch, sandboxed),
                pass_fds=[passed],
                start_new_session=True,
            )
        try:
            yield process
        finally:
            lifeline.close()
            if sandboxed and process.returncode is None:
                # Until bubblewrap names its first process, only the process group reaches it.
                with suppress(ProcessLookupError):
                    os.kill(_first_process(scratch) or -process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), CLEAN_UP_SECONDS)


def _environment(command: Command, scratch: Path, sandboxed: bool) -> dict[str, str]:
    names = [*GENERAL_VARIABLES, *settings.KILEARN_SANDBOX_ENV]
    environment = {name: os.environ[name] for name in names if name in os.environ}
    path = os.environ.get("PATH", os.defpath)
    if sandboxed:
        python = Path(sys.executable).resolve().parent
        environment |= {"HOME": str(bubblewrap.home_path()), "PATH": f"{path}:{python}"}
    else:
        home = scratch / "home" if command.home_files else home_folder()
        environment |= {"HOME": str(home), "PATH": path, "USER": os.environ.get("USER", "")}
    environment["EMAIL"] = "agent@example.invalid"  # Git refuses to commit without one.
    environment |= command.environment
    return {
        name: value for name, value in environment.items() if not name.startswith(PRIVATE_PREFIXES)
    }


def _first_process(scratch: Path) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        return int(json.loads((scratch / "info").read_bytes())["child-pid"])
    return None


async def _watch(scratch: Path) -> None:
    """The kernel does not hold root to `ulimit`, so a sandbox's processes are counted as well."""
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        require_space(scratch)  # By the command's end, another run may have freed it again.
        if first := _first_process(scratch):
            with suppress(OSError):
                root = Path(f"/proc/{first}/root")
                # While bubblewrap is still mounting, this is the machine's own /proc.
                is_ready = root.readlink() == Path("/") and not root.samefile("/")
                count = sum(entry.name.isdecimal() for entry in (root / "proc").iterdir())
                if is_ready and count > MAX_PROCESSES:
                    raise LimitExceeded(f"It ran over {MAX_PROCESSES} processes at once.")
