"""The team's agent as a shell command, which gets the task as JSON on its standard input."""

import asyncio
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings

from kilearn_core.agents import PROGRAMS, Program, ProviderUnavailable
from kilearn_core.agents.programs import Launch, starting_with
from skills.evaluation.runners.local import agent_command, run_locally
from skills.evaluation.runners.protocol import (
    MAX_REPLY_BYTES,
    PROVIDER_ERROR,
    AgentCrashed,
    Answer,
    OutOfTime,
    RunnerDown,
    Task,
    read_reply,
)
from skills.evaluation.sandbox import Command, Workspace
from skills.evaluation.sandbox.bubblewrap import private_folders
from skills.evaluation.sandbox.installations import installation_of, paths_of_command

# Between them, these reach Claude Code, Codex, Cursor, Gemini CLI, Copilot and OpenCode.
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
# EX_TEMPFAIL, and the two with which a shell says that it cannot run the program.
UNAVAILABLE = (75, 126, 127)
PROVIDER_VARIABLES = (
    *("ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_API_KEY"),
    *("MISTRAL_", "GROQ_", "DEEPSEEK_", "XAI_", "OLLAMA_", "CURSOR_API_KEY", "COPILOT_"),
)
MAX_WRAPPER_BYTES = 100_000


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

    try:
        command = await asyncio.to_thread(_command, task, workspace)
        async with asyncio.timeout(task.seconds):
            result = await workspace.execute(command, read)
    except ProviderUnavailable as error:
        raise RunnerDown(str(error)) from error
    except TimeoutError:
        raise OutOfTime(f"{task.seconds:g}") from None
    text = reply.decode("utf-8-sig", "replace")
    if not result.succeeded:
        is_down = result.exit_code in UNAVAILABLE or PROVIDER_ERROR.search(
            f"{result.output[-1000:]}\n{text[-1000:]}"
        )
        failure = RunnerDown if is_down else AgentCrashed
        raise failure(f"Exit code {result.exit_code}. {result.output or text}".strip())
    return read_reply(text)


def _command(task: Task, workspace: Workspace) -> Command:
    # The line is the operator's own setting; no text from a skill or a case is ever part of it.
    line = settings.KILEARN_AGENT_COMMAND
    visible, named = paths_of_command(line)
    private = private_folders()
    visible |= {path for path in named if private.isdisjoint(path.resolve().parents)}
    variables, files = starting_with(PROVIDER_VARIABLES, os.environ), dict[str, bytes]()
    for program in _programs_run_by(line, visible):
        sign_in = program.sign_in()
        variables |= sign_in.environment
        visible |= installation_of(program.command)
        if workspace.sandboxed:  # Otherwise the command has the real home.
            files |= sign_in.home_files
    return agent_command(
        ["/bin/sh", "-c", line],
        stdin=task.as_json(),
        sign_in=Launch(environment=variables, home_files=files),
        variables=task.env,
        visible=visible,
    )


def _programs_run_by(line: str, visible: set[Path]) -> list[Program]:
    """Claude Code and Codex, where the line or a script that it starts names them."""
    texts = [line]
    for path in visible:
        if path.name in line and path.is_file() and path.stat().st_size < MAX_WRAPPER_BYTES:
            with suppress(OSError):
                texts.append(path.read_text(errors="replace"))
    words = {word for text in texts for word in re.findall(r"[\w.-]+", text)}
    return [program() for program in PROGRAMS.values() if program.command in words]
