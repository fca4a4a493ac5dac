"""Asking the model for a better skill, a new skill or tests. Nothing here is stored."""

import asyncio
from collections.abc import Callable

from django.conf import settings

from kilearn_core import llm
from skills.content.cases import Case
from skills.drafting import suggesting, writing
from skills.evaluation.running import require_runner
from skills.models import Version


def write_revision(improvement: writing.Improvement) -> llm.ModelReply[writing.Revision | None]:
    """None if the model's reply was empty."""
    reply = _ask(improvement.instructions, improvement.prompt)
    return llm.ModelReply(improvement.apply(reply.output), reply.tokens)


def write_new_skill(topic: str, is_taken: Callable[[str], bool]) -> llm.ModelReply[bytes | None]:
    """Its SKILL.md, or None if the model's reply was empty."""
    reply = _ask(writing.CREATE, f"Topic: {topic}")
    return llm.ModelReply(writing.read_new_skill(reply.output, topic, is_taken), reply.tokens)


def write_tests(version: Version) -> list[Case]:
    runner = require_runner()
    existing = [*version.cases, *(case for _place, case in version.evals.found)]
    reply = asyncio.run(
        llm.ask_structured(
            suggesting.SuggestedCases,
            instructions=suggesting.instructions_for(runner),
            prompt=suggesting.prompt_for(version.files, existing),
            seconds=settings.KILEARN_DRAFT_SECONDS,
        )
    )
    return suggesting.usable_cases(reply.output.cases, existing, runner)


def _ask(instructions: str, prompt: str) -> llm.ModelReply[str]:
    return asyncio.run(
        llm.ask_text(
            instructions=instructions,
            prompt=prompt,
            seconds=settings.KILEARN_DRAFT_SECONDS,
        )
    )
