"""Calls to a language model. Prompts are redacted, and every call has a deadline."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from importlib import import_module
from typing import Protocol

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel

from kilearn.redaction import redact
from kilearn_core.agents import PROGRAMS
from kilearn_core.errors import NotConfigured
from kilearn_core.llm.programs import ProgramConnection
from kilearn_core.llm.replies import (
    CutShort,
    ModelError,
    ModelReply,
    ModelTimeout,
    ModelUnavailable,
    Shape,
    UnusableReply,
    find_json,
    schema_text,
)

__all__ = [
    "CutShort",
    "ModelError",
    "ModelReply",
    "ModelTimeout",
    "ModelUnavailable",
    "UnusableReply",
    "ask_structured",
    "ask_text",
    "is_configured",
    "model_name",
    "preload",
    "require_model",
]

SCHEMA_PROMPT = "Reply with one JSON object and nothing else. It must fit this JSON Schema:"
# The HTTP statuses with which an endpoint refuses structured output.
REFUSES_SCHEMA = frozenset({400, 415, 422, 500, 501})


class ModelConnection(Protocol):
    takes_schema: bool

    async def ask(
        self, instructions: str, prompt: str, shape: type[BaseModel] | None = None
    ) -> ModelReply[str]:
        """The whole answer, without reasoning. A `shape` is given only if it `takes_schema`."""


def model_name(*, learner: bool = False) -> str:
    """The configured `provider:name`, or "". The learner falls back on the main model."""
    return str((learner and settings.KILEARN_LEARNER_MODEL) or settings.KILEARN_MODEL or "")


def require_model(*, learner: bool = False) -> tuple[str, str]:
    """Return the provider and the model's name, or say which setting is missing."""
    if not (configured := model_name(learner=learner)):
        raise NotConfigured(
            _(
                "This needs a language model. "
                "Set KILEARN_MODEL to claude-code, codex, openai:NAME or anthropic:NAME."
            )
        )
    provider, _colon, name = configured.partition(":")
    if not (provider in PROGRAMS or settings.KILEARN_MODEL_KEY or settings.KILEARN_MODEL_URL):
        raise NotConfigured(
            _("Set KILEARN_MODEL_KEY, or KILEARN_MODEL_URL for a model that needs no key.")
        )
    return provider, name


def is_configured(*, learner: bool = False) -> bool:
    with suppress(NotConfigured):
        return bool(require_model(learner=learner))
    return False


def preload() -> None:
    """Import the provider's client now, and not on the clock of the first call."""
    if model_name().partition(":")[0] not in PROGRAMS:
        import_module("kilearn_core.llm.providers")


async def ask_text(
    *, instructions: str, prompt: str, seconds: float, learner: bool = False
) -> ModelReply[str]:
    """Ask for plain text. Raises `NotConfigured` or a `ModelError`."""
    async with _connect(learner, seconds) as model:
        return await model.ask(redact(instructions), redact(prompt))


async def ask_structured(
    shape: type[Shape], *, instructions: str, prompt: str, seconds: float, learner: bool = False
) -> ModelReply[Shape]:
    """Ask for a `shape` as native structured output, then with the schema in the instructions.

    Raises `NotConfigured` or a `ModelError`. `seconds` covers both tries.
    """
    instructions, prompt, tokens = redact(instructions), redact(prompt), 0
    in_words = f"{instructions}\n\n{SCHEMA_PROMPT}\n{schema_text(shape)}"
    async with _connect(learner, seconds) as model:
        for is_native in (True, False) if model.takes_schema else (False,):
            try:
                if is_native:
                    reply = await model.ask(instructions, prompt, shape)
                else:
                    reply = await model.ask(in_words, prompt)
            except ModelError as error:
                if is_native and error.status in REFUSES_SCHEMA:
                    continue
                error.tokens += tokens
                raise
            tokens += reply.tokens
            if (found := find_json(shape, reply.output)) is not None:
                return ModelReply(found, tokens)
    raise UnusableReply(_("The model's reply held no JSON of the shape asked for."), tokens=tokens)


@asynccontextmanager
async def _connect(learner: bool, seconds: float) -> AsyncIterator[ModelConnection]:
    provider, name = require_model(learner=learner)
    connection: AbstractAsyncContextManager[ModelConnection]
    if provider in PROGRAMS:
        connection = nullcontext(ProgramConnection(PROGRAMS[provider](name)))
    else:
        from kilearn_core.llm.providers import connect

        connection = connect(provider, name)
    try:
        async with connection as model, asyncio.timeout(seconds):
            yield model
    except TimeoutError:
        raise ModelTimeout(_("The model did not answer in time.")) from None
