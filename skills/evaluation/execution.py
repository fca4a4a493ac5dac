"""One run: a case is given to an agent, and what the agent did is graded. Knows no database."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from kilearn_core import llm
from skills.content.cases import Case
from skills.evaluation.grading import check_answer, judge_answer
from skills.evaluation.results import Run
from skills.evaluation.runners import AgentCrashed, Runner, RunnerDown, SkillUnderTest, Task
from skills.vocabulary import Reason


async def run_case(
    runner: Runner,
    case: Case,
    skill: SkillUnderTest | None,
    *,
    seconds: float,
    others: Sequence[SkillUnderTest] = (),
) -> Run:
    """`seconds` limits the agent. `others` are the skills that a trigger test puts beside it."""
    if case.expectations and not llm.is_configured():
        return Run(Reason.NO_JUDGE, reached=False)

    task = Task(case.input, skill, wants_confidence=case.min_confidence is not None)
    try:
        async with asyncio.timeout(seconds):
            answer = await runner(task)
    except TimeoutError:
        return Run(Reason.CASE_LIMIT, f"{seconds:g}")
    except RunnerDown as error:
        return Run(Reason.RUNNER_DOWN, str(error))
    except AgentCrashed as error:
        return Run(Reason.CRASHED, str(error))

    run = check_answer(case, answer, had_skill=skill is not None)
    if run.passed and case.expectations:
        run = await judge_answer(case, answer.text, seconds=seconds)
    return replace(run, answer=answer.text)
