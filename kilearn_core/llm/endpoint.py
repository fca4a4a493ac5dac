"""Any server that speaks chat completions, however little of the protocol it implements."""

from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

MINIMAL_PROFILE = OpenAIModelProfile(
    supports_json_schema_output=True,
    supports_json_object_output=False,  # The second try must need no `response_format` at all.
    openai_chat_supports_max_completion_tokens=False,
    openai_chat_supports_multiple_system_messages=False,
)


class EndpointModel(OpenAIChatModel):
    def __init__(self, name: str, *, url: str, key: str) -> None:
        provider = OpenAICompatibleProvider(
            "kilearn", base_url=url, api_key=key, profile=MINIMAL_PROFILE
        )
        super().__init__(name, provider=provider)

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
