"""What every agent on this machine gets: its sign-in, and the skills in its workspace."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from time import monotonic

from kilearn_core.agents.programs import CERTIFICATE_VARIABLES, Launch, network_variables
from skills.evaluation.runners.protocol import AgentCrashed, Answer, RunFailed, Task
from skills.evaluation.sandbox import Command, LimitExceeded, Workspace, open_workspace

FILE_VARIABLES = (*CERTIFICATE_VARIABLES, "GOOGLE_APPLICATION_CREDENTIALS")


def agent_command(
    arguments: Sequence[str],
    *,
    stdin: bytes,
    sign_in: Launch,
    variables: Mapping[str, str],
    visible: set[Path],
) -> Command:
    environment = {**network_variables(), **sign_in.environment, **variables}
    files = {Path(environment[name]) for name in FILE_VARIABLES if environment.get(name)}
    return Command(arguments, stdin, environment, sign_in.home_files, visible | files)


async def run_locally(
    task: Task, skill_folders: Sequence[str], run: Callable[[Workspace], Awaitable[Answer]]
) -> Answer:
    """The skills go again afterwards, so that graders find the same files in every arm."""
    skills = {skill.name: skill for skill in [*task.other_skills, task.skill] if skill}
    folders = {f"{home}/{name}": skill for home in skill_folders for name, skill in skills.items()}
    opened = nullcontext(task.workspace) if task.workspace else open_workspace()
    async with opened as workspace:
        before = await workspace.snapshot()
        await workspace.write(
            {
                f"{folder}/{path}": data
                for folder, skill in folders.items()
                for path, data in skill.files.items()
            },
            {f"{folder}/{path}" for folder, skill in folders.items() for path in skill.executable},
        )
        started = monotonic()

        async def with_changes(answer: Answer) -> Answer:
            seconds = monotonic() - started
            await workspace.remove(folders)
            return replace(answer, changes=await workspace.changes_since(before), seconds=seconds)

        try:
            answer = await run(workspace)
        except LimitExceeded as error:
            raise AgentCrashed(str(error)) from error
        except RunFailed as error:
            error.answer = await with_changes(error.answer or Answer(""))
            raise
        return await with_changes(answer)
