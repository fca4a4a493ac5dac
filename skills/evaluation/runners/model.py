"""A bare model as the agent. It has no tools, so the skill is put into its instructions."""

from dataclasses import replace

from kilearn_core import llm
from skills.content.folders import SKILL_FILE, text_files
from skills.evaluation.runners.protocol import (
    AgentCrashed,
    Answer,
    OutOfTime,
    RunnerDown,
    SkillUnderTest,
    Task,
    read_plain_text,
)

MAX_REFERENCE_CHARS = 60_000
# The endpoint is up, but will not take this text: most often it is too long for the model.
REFUSES_TASK = frozenset({400, 413, 422})

ROLE = "You are a helpful assistant. Do what the user asks."
FOLLOW_SKILL = "Follow this skill, which applies to the task."
STATE_CONFIDENCE = (
    "End your answer with [confidence: low], [confidence: medium] or [confidence: high]."
)


async def ask_model(task: Task) -> Answer:
    parts = [ROLE]
    if task.skill:
        parts += [FOLLOW_SKILL, *_readable_files(task.skill)]
    if task.wants_confidence:
        parts.append(STATE_CONFIDENCE)
    try:
        reply = await llm.ask_text(
            instructions="\n\n".join(parts),
            prompt=task.input,
            seconds=task.seconds,
        )
    except llm.ModelTimeout as error:
        raise OutOfTime(f"{task.seconds:g}") from error
    except llm.ModelError as error:
        failure = AgentCrashed if error.status in REFUSES_TASK else RunnerDown
        raise failure(str(error)) from error
    mode = "skill" if task.skill else "direct"
    return replace(read_plain_text(reply.output), mode=mode, tokens=reply.tokens)


def _readable_files(skill: SkillUnderTest) -> list[str]:
    """SKILL.md, then the other text files that fit, starting with those that it names."""
    others = text_files(skill.files)
    main = others.pop(SKILL_FILE)
    parts, room = [main], MAX_REFERENCE_CHARS
    for path in sorted(others, key=lambda path: (path not in main, path)):
        if len(others[path]) <= room:
            parts.append(f"File {path}:\n{others[path]}")
            room -= len(others[path])
    return parts
