"""Asking the model for a better skill, a new skill or tests. Nothing here is stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from kilearn_core import llm
from skills.content.cases import Case
from skills.content.folders import SKILL_FILE, Files
from skills.drafting import suggesting, writing
from skills.drafting.briefing import brief_improvement
from skills.models import Version


@dataclass(frozen=True)
class Draft:
    files: Files  # The whole folder.
    tokens: int
    shown_cases: Sequence[Case] = ()


def write_improvement(
    base: Version, *, guidance: str, pattern_ids: Sequence[str], project_id: int | None
) -> Draft | None:
    """None if the model's reply was empty."""
    improvement, shown = brief_improvement(
        base, guidance=guidance, pattern_ids=pattern_ids, project_id=project_id
    )
    reply = _ask(improvement.instructions, improvement.prompt)
    text = improvement.apply(reply.output)
    if not text:
        return None
    return Draft({**base.files, SKILL_FILE: text.encode()}, reply.tokens, shown)


def write_new_skill(topic: str) -> Draft | None:
    """None if the model's reply was empty."""
    reply = _ask(writing.CREATE, f"Topic: {topic}")
    skill_file = writing.read_new_skill(reply.output, topic)
    if not skill_file:
        return None
    return Draft({SKILL_FILE: skill_file}, reply.tokens)


def write_tests(version: Version) -> list[Case]:
    reply = asyncio.run(
        llm.ask_structured(
            suggesting.SuggestedCases,
            instructions=suggesting.INSTRUCTIONS,
            prompt=version.text[: suggesting.MAX_SHOWN_CHARS],
            seconds=settings.KILEARN_DRAFT_SECONDS,
        )
    )
    return suggesting.usable_cases(reply.output.cases, version.cases)


def _ask(instructions: str, prompt: str) -> llm.ModelReply[str]:
    return asyncio.run(
        llm.ask_text(
            instructions=instructions,
            prompt=prompt,
            seconds=settings.KILEARN_DRAFT_SECONDS,
        )
    )
