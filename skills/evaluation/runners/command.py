"""The team's agent as a shell command, which gets the task as JSON on its standard input."""

import os
from functools import partial

from django.conf import settings

from skills.evaluation.runners.local import run_locally
from skills.evaluation.runners.protocol import (
    MAX_REPLY_BYTES,
    AgentCrashed,
    Answer,
    RunnerDown,
    Task,
    read_reply,
)
from skills.evaluation.sandbox import Command, Workspace
from skills.evaluation.sandbox.bubblewrap import private_folders
from skills.evaluation.sandbox.installations import paths_of_command

# Between them, these reach Claude Code, Codex, Cursor, Gemini CLI, Copilot and OpenCode.
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
SHELL_CANNOT_RUN_IT = (126, 127)


async def ask_command(task: Task) -> Answer:
    return await run_locally(task, SKILL_FOLDERS, partial(_run, task))


def command_identity() -> list[object]:
    programs, named = paths_of_command(settings.KILEARN_AGENT_COMMAND)
    files = sorted(filter(os.path.isfile, programs | named))
    return [settings.KILEARN_AGENT_COMMAND, *((path, path.stat().st_mtime_ns) for path in files)]


async def _run(task: Task, workspace: Workspace) -> Answer:
    reply = bytearray()

    def read(chunk: bytes) -> None:
        reply.extend(chunk)
        if len(reply) > MAX_REPLY_BYTES:
            raise AgentCrashed(f"Its reply is over {MAX_REPLY_BYTES >> 20} MB.")

    result = await workspace.execute(_command(task), read)
    text = reply.decode("utf-8-sig", "replace")
    if not result.succeeded:
        failure = RunnerDown if result.exit_code in SHELL_CANNOT_RUN_IT else AgentCrashed
        raise failure(f"Exit code {result.exit_code}. {result.output or text}".strip())
    return read_reply(text)


def _command(task: Task) -> Command:
    # The line is the operator's own setting; no text from a skill or a case is ever part of it.
    line = settings.KILEARN_AGENT_COMMAND
    programs, named = paths_of_command(line)
    private = private_folders()
    public = {path for path in named if private.isdisjoint(path.resolve().parents)}
    return Command(
        arguments=["/bin/sh", "-c", line],
        stdin=task.as_json(),
        environment=task.env,
        visible=programs | public,
    )
