"""What every agent on this machine gets: a workspace with the skills on disk."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic

from skills.evaluation.runners.protocol import AgentCrashed, Answer, RunFailed, Task
from skills.evaluation.sandbox import LimitExceeded, Workspace, open_workspace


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
            }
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
