"""The team's agent as a command, such as `claude -p`, in a temporary folder."""

import asyncio
import os
import shutil
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir

from django.conf import settings
from django.core.files import locks

from skills.evaluation.runners.protocol import (
    AgentCrashed,
    Answer,
    RunnerDown,
    SkillUnderTest,
    Task,
    collect_reply,
    read_reply,
)

PREFIX = "kilearn-eval-"
SECONDS_TO_TAKE_THE_LOCK = 5


@contextmanager
def workspace() -> Iterator[str]:
    """Locked while in use, so that one with no lock is known to be left by a killed process."""
    for left in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # It may go meanwhile, or be another user's.
            _remove_if_abandoned(left)
    with (
        TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder,
        _opened(folder) as held,
    ):
        locks.lock(held, locks.LOCK_SH)
        yield folder


def _remove_if_abandoned(folder: Path) -> None:
    with _opened(folder) as held:
        status = os.fstat(held)
        is_settled = status.st_mtime < time.time() - SECONDS_TO_TAKE_THE_LOCK
        is_ours = status.st_uid == os.getuid()
        if is_ours and is_settled and locks.lock(held, locks.LOCK_EX | locks.LOCK_NB):
            shutil.rmtree(folder)


@contextmanager
def _opened(folder: Path | str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


SUPERVISOR = Path(__file__).with_name("supervisor.py")
# Between them, these reach Claude Code, Codex, Cursor, Gemini CLI, Copilot and OpenCode.
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
# Without its settings and keys, an agent's hooks cannot report a test run as real use.
PRIVATE_PREFIXES = ("KILEARN_", "DJANGO_", "CELERY_")
SHELL_CANNOT_RUN_IT = (126, 127)
KEPT_ERROR_BYTES = 4000
CLEAN_UP_SECONDS = 5


async def ask_command(task: Task) -> Answer:
    with workspace() as folder:
        if task.skill:
            _install(task.skill, Path(folder))
        async with _supervised(folder, task.as_json()) as process:
            assert process.stdout and process.stderr  # noqa: PT018, S101
            errors = asyncio.create_task(_tail(process.stderr))
            try:
                reply = await collect_reply(_chunks(process.stdout))
                complaint, code = await errors, await process.wait()
            finally:
                errors.cancel()
                await asyncio.wait([errors])
    if code:
        failure = RunnerDown if code in SHELL_CANNOT_RUN_IT else AgentCrashed
        raise failure(f"Exit code {code}. {complaint or reply}".strip())
    return read_reply(reply)


def _install(skill: SkillUnderTest, folder: Path) -> None:
    for home in SKILL_FOLDERS:
        for path, data in skill.files.items():
            target = folder / home / skill.name / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
            if data.startswith(b"#!"):
                target.chmod(0o700)


@asynccontextmanager
async def _supervised(folder: str, stdin: bytes) -> AsyncIterator[asyncio.subprocess.Process]:
    """The command lives only while this process holds the lifeline, a pipe, open.

    The kernel closes it however this process ends, so not even `kill -9` leaves an agent running.
    """
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(PRIVATE_PREFIXES)
    }
    far_end, near_end = os.pipe()
    with os.fdopen(near_end, "wb") as lifeline:
        with os.fdopen(far_end, "rb"), TemporaryFile() as task_file:
            task_file.write(stdin)
            task_file.seek(0)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", SUPERVISOR),
                *(str(far_end), folder, settings.KILEARN_AGENT_COMMAND),
                stdin=task_file,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env=environment,
                pass_fds=[far_end],
                start_new_session=True,
            )
        try:
            yield process
        finally:
            lifeline.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), CLEAN_UP_SECONDS)


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(1 << 16):
        yield chunk


async def _tail(stream: asyncio.StreamReader) -> str:
    kept = b""
    async for chunk in _chunks(stream):
        kept = (kept + chunk)[-KEPT_ERROR_BYTES:]
    return kept.decode(errors="replace")
