"""Estimates how many tokens a text or a message takes, with no tokenizer."""

import json
import math

from learning.transcripts.messages import (
    Json,
    blocks_of,
)

CHARACTERS_PER_TOKEN = 3.5
TOKENS_PER_EXTRA_BYTE = 0.6  # Scripts that take more bytes in UTF-8 also take more tokens.
TOKENS_PER_MESSAGE = 8
TOKENS_PER_IMAGE = 1600


def estimate_tokens(message: Json) -> int:
    images = blocks_of(message, "image", "image_url")
    for result in blocks_of(message, "tool_result"):
        images += blocks_of(result, "image")
    # A model is charged for an image's pixels, not for the length of its base64.
    text = _json_tokens(message) - sum(map(_json_tokens, images))
    return TOKENS_PER_MESSAGE + math.ceil(text) + TOKENS_PER_IMAGE * len(images)


def _json_tokens(value: Json) -> float:
    return text_tokens(json.dumps(value, ensure_ascii=False))


def text_tokens(text: str) -> float:
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(text) / CHARACTERS_PER_TOKEN + extra_bytes * TOKENS_PER_EXTRA_BYTE
