"""Calls to a language model. Prompts are redacted, and every call has a deadline.

pydantic-ai takes over a second to import, so it is imported at the first call.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from kilearn.redaction import redact
from kilearn_core.errors import NotConfigured

if TYPE_CHECKING:
    from pydantic_ai.models import Model, ModelRequestParameters

DEFAULT_MAX_TOKENS = 4096
SCHEMA_PROMPT = (
    "Reply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
)
# The HTTP statuses with which an endpoint refuses structured output.
REFUSES_SCHEMA = frozenset({400, 415, 422, 500, 501})
# Bounds the search for JSON in prose, which would otherwise be quadratic.
MAX_JSON_STARTS = 50
MAX_ERROR_CHARS = 500

Output = TypeVar("Output")
Shape = TypeVar("Shape", bound=BaseModel)


class ModelError(Exception):
    """The call gave nothing to use. `tokens` is what the call still cost."""

    def __init__(self, message: str, *, tokens: int = 0, status: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.status = status


class ModelUnavailable(ModelError):
    """The endpoint is down or refused the request."""


class ModelTimeout(ModelUnavailable):
    """The deadline passed."""


class UnusableReply(ModelError):
    """The model answered, but not in the shape asked for."""


@dataclass(frozen=True)
class ModelReply(Generic[Output]):
    output: Output
    tokens: int
    cut_short: bool = False


def model_name(*, learner: bool = False) -> str:
    """The configured `provider:name`, or "". The learner falls back on the main model."""
    return str((learner and settings.KILEARN_LEARNER_MODEL) or settings.KILEARN_MODEL or "")


def require_model(*, learner: bool = False) -> tuple[str, str]:
    """Return the provider and the model's name, or say which setting is missing."""
    if not (configured := model_name(learner=learner)):
        raise NotConfigured(
            _("This needs a language model. Set KILEARN_MODEL to openai:NAME or anthropic:NAME.")
        )
    if not (settings.KILEARN_MODEL_KEY or settings.KILEARN_MODEL_URL):
        raise NotConfigured(
            _("Set KILEARN_MODEL_KEY, or KILEARN_MODEL_URL for a model that needs no key.")
        )
    provider, _colon, name = configured.partition(":")
    return provider, name


def is_configured(*, learner: bool = False) -> bool:
    with suppress(NotConfigured):
        return bool(require_model(learner=learner))
    return False


async def ask_text(
    *,
    instructions: str,
    prompt: str,
    seconds: float,
    learner: bool = False,
    max_tokens: int = DEFAULT_MAX_TOKENS,
) -> ModelReply[str]:
    """Ask for plain text. Raises `NotConfigured` or a `ModelError`."""
    async with build_model(learner=learner) as model:
        return await _request(model, instructions, prompt, max_tokens, _deadline(seconds))


async def ask_structured(
    shape: type[Shape],
    *,
    instructions: str,
    prompt: str,
    seconds: float,
    learner: bool = False,
    max_tokens: int = DEFAULT_MAX_TOKENS,
) -> ModelReply[Shape]:
    """Ask for a `shape` as native structured output, then with the schema in the prompt.

    Raises `NotConfigured` or a `ModelError`. `seconds` covers both tries.
    """
    tokens = 0
    async with build_model(learner=learner) as model:
        deadline = _deadline(seconds)
        for output in _output_modes(model, shape):
            try:
                reply = await _request(model, instructions, prompt, max_tokens, deadline, output)
            except ModelError as error:
                if output.output_mode == "native" and error.status in REFUSES_SCHEMA:
                    continue
                error.tokens += tokens
                raise
            tokens += reply.tokens
            if (found := _find_json(shape, reply.output)) is not None:
                return ModelReply(found, tokens)
    raise UnusableReply("The model's reply held no JSON of the shape asked for.", tokens=tokens)


def _output_modes(model: Model, shape: type[BaseModel]) -> Iterator[ModelRequestParameters]:
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition

    schema = shape.model_json_schema()
    if model.profile.get("supports_json_schema_output"):
        yield ModelRequestParameters(
            output_mode="native", output_object=OutputObjectDefinition(schema, name="reply")
        )
    yield ModelRequestParameters(
        output_mode="prompted",
        output_object=OutputObjectDefinition(schema),
        prompted_output_template=SCHEMA_PROMPT,
    )


def _find_json(shape: type[Shape], text: str) -> Shape | None:
    """The first object in `text` that is a `shape`.

    pydantic-ai reads only bare or fenced JSON. Small models also put it in the middle of a
    sentence, and leave line breaks in its strings.
    """
    for found in _json_objects(text):
        # A shape whose fields all have defaults would take any object, such as an echoed schema.
        if not found or found.keys() & shape.model_fields.keys():
            with suppress(ValidationError):
                return shape.model_validate(found)
    return None


def _json_objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for _try in range(MAX_JSON_STARTS):
        if (start := text.find("{", end)) < 0:
            return
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield found


def build_model(*, learner: bool = False) -> Model:
    """A new client, since one cannot be shared between event loops."""
    provider, name = require_model(learner=learner)
    url, key = settings.KILEARN_MODEL_URL or None, settings.KILEARN_MODEL_KEY or "none"
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))

    if url:
        from kilearn_core.llm.endpoint import EndpointModel

        return EndpointModel(name, url=url, key=key)

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel(name, provider=OpenAIProvider(api_key=key))


def _deadline(seconds: float) -> float:
    return asyncio.get_running_loop().time() + seconds


async def _request(
    model: Model,
    instructions: str,
    prompt: str,
    max_tokens: int,
    deadline: float,
    output: ModelRequestParameters | None = None,
) -> ModelReply[str]:
    from pydantic_ai import AgentRunError, ModelRequest, direct

    request = ModelRequest.user_text_prompt(redact(prompt), instructions=redact(instructions))
    try:
        async with asyncio.timeout_at(deadline):
            response = await direct.model_request(
                model,
                [request],
                model_settings={"max_tokens": max_tokens},
                model_request_parameters=output,
            )
    except TimeoutError:
        raise ModelTimeout("The model did not answer in time.") from None
    except (AgentRunError, AttributeError, TypeError) as error:
        # AttributeError and TypeError come from a JSON reply that is not a chat completion.
        status = getattr(error, "status_code", None)
        raise ModelUnavailable(redact(str(error))[:MAX_ERROR_CHARS], status=status) from error
    return ModelReply(
        response.text or "", response.usage.total_tokens, response.finish_reason == "length"
    )
