"""Requests to a provider's API. pydantic-ai takes over a second to import, so import this late."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from django.conf import settings
from django.utils.translation import gettext as _
from openai.types.chat import ChatCompletion
from pydantic import BaseModel
from pydantic_ai import AgentRunError, ModelHTTPError, ModelRequest, ModelResponse, direct
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from kilearn.redaction import redact
from kilearn_core.llm.replies import (
    CutShort,
    ModelError,
    ModelReply,
    ModelUnavailable,
    schema_text,
    without_reasoning,
)
from kilearn_core.network import http_client

MAX_ERROR_CHARS = 300
# Reasoning counts against a cap on the output, so none is sent, and the deadline bounds a reply.
# Only a server whose own default is lower than this is asked again, for more.
LOW_DEFAULT_CAP = 4096
RAISED_CAP = 16_384

MINIMAL_PROFILE = OpenAIModelProfile(
    supports_json_schema_output=True,
    supports_json_object_output=False,  # The second try must need no `response_format` at all.
    openai_chat_supports_max_completion_tokens=False,
    openai_chat_supports_multiple_system_messages=False,
    thinking_tags=("\0", "\0"),  # pydantic-ai takes unclosed reasoning for the answer.
)


class EndpointModel(OpenAIChatModel):
    """Any server that speaks chat completions, however little of the protocol it implements."""

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        """Small servers and proxies send the message, but omit fields such as `id` and `usage`."""
        reply = response.model_dump(exclude_none=True, warnings=False)
        return LenientChatCompletion.model_validate(
            {
                "id": str(reply.get("id", "")),
                "object": "chat.completion",
                "created": 0,
                "model": self.model_name,
                "choices": [_complete_choice(choice) for choice in reply.get("choices", [])],
                "usage": _complete_usage(reply.get("usage", {})),
            }
        )


def _complete_choice(choice: dict[str, Any]) -> dict[str, Any]:
    return {**choice, "index": 0, "message": {**choice.get("message", {}), "role": "assistant"}}


def _complete_usage(usage: dict[str, int]) -> dict[str, int]:
    prompt = usage.get("prompt_tokens", 0)
    total = usage.get("total_tokens") or prompt + usage.get("completion_tokens", 0)
    return {"prompt_tokens": prompt, "completion_tokens": total - prompt, "total_tokens": total}


class Provider:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.takes_schema = bool(model.profile.get("supports_json_schema_output"))

    async def ask(
        self, instructions: str, prompt: str, shape: type[BaseModel] | None = None
    ) -> ModelReply[str]:
        request = ModelRequest.user_text_prompt(prompt, instructions=instructions)
        output = None
        if shape:
            schema = OutputObjectDefinition(json.loads(schema_text(shape)), name="reply")
            output = ModelRequestParameters(output_mode="native", output_object=schema)
        response = await self._send(request, output)
        tokens = response.usage.total_tokens
        if response.finish_reason == "length" and response.usage.output_tokens <= LOW_DEFAULT_CAP:
            try:
                response = await self._send(request, output, max_tokens=RAISED_CAP)
            except ModelError:
                raise CutShort(tokens=tokens) from None
            tokens += response.usage.total_tokens
        answer = without_reasoning(response.text or "")
        was_stopped = response.finish_reason in ("length", "content_filter", "error")
        if was_stopped or answer is None or (response.thinking and not answer.strip()):
            raise CutShort(tokens=tokens)
        return ModelReply(answer, tokens)

    async def _send(
        self, request: ModelRequest, output: ModelRequestParameters | None, max_tokens: int = 0
    ) -> ModelResponse:
        try:
            return await direct.model_request(
                self.model,
                [request],
                model_settings={"max_tokens": max_tokens} if max_tokens else None,
                model_request_parameters=output,
            )
        except ModelHTTPError as error:
            raise ModelUnavailable(_describe_refusal(error), status=error.status_code) from error
        except (AgentRunError, AttributeError, TypeError) as error:
            # AttributeError and TypeError come from a JSON reply that is not a chat completion.
            if "connection error" in str(error).lower():
                message = _("The model could not be reached. Check KILEARN_MODEL_URL.")
            else:
                message = _("The reply did not come from a model. Check KILEARN_MODEL_URL.")
            raise ModelUnavailable(message) from error


@asynccontextmanager
async def connect(provider: str, name: str) -> AsyncIterator[Provider]:
    """A new client each time, since one cannot be shared between event loops."""
    url, key = settings.KILEARN_MODEL_URL, settings.KILEARN_MODEL_KEY or "none"
    timeout = httpx2.Timeout(3600, connect=5)
    async with http_client(url, timeout) as client:
        if provider == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            base = re.sub(r"(/v1(/messages)?)?/*$", "", url) or None
            api = AnthropicProvider(api_key=key, base_url=base, http_client=client)
            yield Provider(AnthropicModel(name, provider=api))
        elif url:
            endpoint = OpenAICompatibleProvider(
                "kilearn",
                base_url=re.sub(r"/chat/completions/*$", "", url),
                api_key=key,
                http_client=client,
                profile=MINIMAL_PROFILE,
            )
            yield Provider(EndpointModel(name, provider=endpoint))
        else:
            openai = OpenAIProvider(api_key=key, http_client=client)
            yield Provider(OpenAIChatModel(name, provider=openai))


def _describe_refusal(error: ModelHTTPError) -> str:
    match error.status_code:
        case 401 | 403:
            # Without the provider's words, which may quote a part of the key.
            return _("The model's provider refused the key. Check KILEARN_MODEL_KEY.")
        case 404:
            cause = _("The model was not found. Check KILEARN_MODEL and KILEARN_MODEL_URL.")
        case 402 | 429:
            cause = _("The model's provider has reached a rate limit, or has no credit left.")
        case status if status >= 500:
            cause = _("The model's provider is down or overloaded.")
        case _:
            cause = _("The model's provider refused the request.")
    said = error.body
    while isinstance(said, dict):
        said = said.get("message") or said.get("error") or said.get("detail")
    return (
        f"{cause} “{redact(said)[:MAX_ERROR_CHARS]}”" if isinstance(said, str) and said else cause
    )
