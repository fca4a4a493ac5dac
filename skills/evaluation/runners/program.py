"""Claude Code or Codex as the agent: a plain prompt, the skills on disk, a clean configuration."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from kilearn_core.agents import Program, ProgramFailed, ProviderUnavailable
from kilearn_core.agents.programs import CostReached, Output
from kilearn_core.llm import ModelError
from kilearn_core.llm.programs import ProgramConnection
from skills.evaluation.runners.local import agent_command, run_locally
from skills.evaluation.runners.model import STATE_CONFIDENCE
from skills.evaluation.runners.protocol import (
    MACHINE_FAILED,
    AgentCrashed,
    Answer,
    OutOfMoney,
    OutOfTime,
    RunnerDown,
    Task,
    read_plain_text,
)
from skills.evaluation.sandbox import Workspace
from skills.evaluation.sandbox.installations import installation_of

# Both programs renew a token in its last five minutes.
RENEW_SECONDS = 300
RENEWAL_LIMIT_SECONDS = 60
FAILURES = {ProgramFailed: AgentCrashed, ProviderUnavailable: RunnerDown, CostReached: OutOfMoney}

# A refresh token works once, so runs that start together take turns.
_renewals: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def ask_program(program: Program, task: Task) -> Answer:
    return await run_locally(task, [program.skill_folder], partial(_run, program, task))


def program_identity(program: Program) -> list[object]:
    """The program's file, and the choice of model and provider. A renewed key changes nothing."""
    with suppress(ProviderUnavailable):
        path, sign_in = program.locate().resolve(), program.sign_in()
        choices = {
            name: value
            for name, value in sign_in.environment.items()
            if "MODEL" in name or name.endswith("_URL")
        }
        config = [data for name, data in sign_in.home_files.items() if name.endswith(".toml")]
        return [path, path.stat().st_size, path.stat().st_ctime_ns, sorted(choices.items()), config]
    return []


async def _run(program: Program, task: Task, workspace: Workspace) -> Answer:
    if task.wants_confidence:
        prompt = f"{task.append_system_prompt}\n\n{STATE_CONFIDENCE}".strip()
        task = replace(task, append_system_prompt=prompt)
    output = program.output()
    try:
        path = program.locate()
        await _renew_sign_in(program)
        launch = await asyncio.to_thread(program.as_agent, task, sandboxed=workspace.sandboxed)
        command = agent_command(
            [str(path), *launch.arguments],
            stdin=task.input.encode(),
            sign_in=launch,
            variables=task.env,
            visible=installation_of(path),
        )
        async with asyncio.timeout(task.seconds), output.reading():
            result = await workspace.execute(command, output.feed)
        return _answer(task, output, output.answer(result.exit_code, result.output))
    except TimeoutError:
        so_far = _answer(task, output, "")
        if output.retrying:
            raise RunnerDown(output.retrying, so_far) from None
        raise OutOfTime(f"{task.seconds:g}", so_far) from None
    except OSError as error:
        raise RunnerDown(MACHINE_FAILED.format(error), _answer(task, output, "")) from error
    except ProgramFailed as error:
        raise FAILURES[type(error)](str(error), _answer(task, output, "")) from error


async def _renew_sign_in(program: Program) -> None:
    """A sandbox cannot renew a subscription's token, so one short call outside it does."""
    until = program.signed_in_until()
    if until is not None and until < time.time() + RENEW_SECONDS:
        with suppress(ModelError, TimeoutError):  # The run itself then reports what is wrong.
            async with _renewals.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                if program.signed_in_until() == until:
                    renewal = ProgramConnection(program).ask("Reply with one word.", "Ready?")
                    await asyncio.wait_for(renewal, RENEWAL_LIMIT_SECONDS)


def _answer(task: Task, output: Output, text: str) -> Answer:
    calls = list(output.calls.values())
    used = task.skill and any(call.skill == task.skill.name for call in calls)
    return replace(
        read_plain_text(text),
        mode="skill" if used else "direct",
        calls=calls,
        messages=output.messages,
        tokens=output.tokens,
        cost=output.cost,
    )
