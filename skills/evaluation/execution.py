"""One run: a case is given to an agent, and what the agent did is graded. Knows no database."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from kilearn_core import llm
from skills.content.cases import Case
from skills.evaluation.activity import shown_calls, shown_changes
from skills.evaluation.grading import Grading
from skills.evaluation.results import Run
from skills.evaluation.runners import (
    AgentCrashed,
    Answer,
    OutOfMoney,
    OutOfTime,
    RunFailed,
    Runner,
    RunnerDown,
    SkillUnderTest,
    Task,
    configured_runner,
)
from skills.evaluation.runners.protocol import MACHINE_FAILED
from skills.evaluation.sandbox import open_workspace
from skills.evaluation.suite import NO_CALLS, why_unsupported
from skills.vocabulary import Reason

# An agent picks a skill in its first turns. The rest of the work would only cost time.
TURNS_TO_PICK_A_SKILL = 4
REASONS: dict[type[RunFailed], Reason] = {
    AgentCrashed: Reason.CRASHED,
    RunnerDown: Reason.RUNNER_DOWN,
    OutOfTime: Reason.CASE_LIMIT,
    OutOfMoney: Reason.COST_LIMIT,
}


async def run_case(
    runner: Runner,
    case: Case,
    skill: SkillUnderTest | None,
    *,
    seconds: float,
    others: Sequence[SkillUnderTest] = (),
    max_cost: float | None = None,
) -> Run:
    """`seconds` limits the setup, the agent and each grader, one by one.

    `others` are the skills that a trigger test puts beside the one under test.
    """
    if lack := why_unsupported(case, configured_runner()):
        return Run(Reason.UNSUPPORTED, lack, reached=False)
    if case.needs_judge and not llm.is_configured():
        return Run(Reason.NO_JUDGE, reached=False)

    try:
        return await _run_and_grade(runner, case, skill, seconds, others, max_cost)
    except OSError as error:
        return Run(Reason.RUNNER_DOWN, MACHINE_FAILED.format(error))


async def _run_and_grade(
    runner: Runner,
    case: Case,
    skill: SkillUnderTest | None,
    seconds: float,
    others: Sequence[SkillUnderTest],
    max_cost: float | None,
) -> Run:
    has_workspace = case.files or case.needs_workspace
    async with open_workspace(case.workspace) if has_workspace else nullcontext() as workspace:
        if workspace and case.setup:
            setup = await workspace.run(case.setup, seconds=seconds, environment=case.env)
            if not setup.succeeded:
                ending = "" if setup.exit_code is None else f"Exit code {setup.exit_code}. "
                return Run(Reason.SETUP_FAILED, ending + setup.output[-500:], reached=False)
        only_triggers = not case.checks_answer and not case.graders
        task = Task(
            case.input,
            skill,
            wants_confidence=case.min_confidence is not None,
            seconds=seconds,
            workspace=workspace,
            other_skills=others,
            max_turns=case.max_turns or (TURNS_TO_PICK_A_SKILL if only_triggers else None),
            max_cost=max_cost,
            allowed_tools=case.allowed_tools,
            disallowed_tools=case.disallowed_tools,
            append_system_prompt=case.append_system_prompt or "",
            env=case.env,
        )
        try:
            answer = await runner(task)
        except RunFailed as error:
            run = Run(REASONS[type(error)], str(error))
            return await _with_activity(run, error.answer or Answer(""))

        if case.needs_calls and answer.calls is None:
            # "It never called X" must not pass just because no call was reported.
            run = Run(Reason.UNSUPPORTED, NO_CALLS)
        else:
            try:
                run = await Grading(case, answer, skill, workspace, seconds).run()
            except OSError as error:  # Caught here too, so that the answer and its cost are kept.
                run = Run(Reason.RUNNER_DOWN, MACHINE_FAILED.format(error))
    return await _with_activity(run, answer)


async def _with_activity(run: Run, answer: Answer) -> Run:
    return replace(
        run,
        answer=answer.text,
        seconds=answer.seconds or 0.0,
        calls=shown_calls(answer.calls or ()),
        changes=await asyncio.to_thread(shown_changes, answer.changes) if answer.changes else (),
        tokens=answer.tokens,
        cost=answer.cost,
    )
