"""What a call to a model gives: its answer, or an error that says why there is none."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

Output = TypeVar("Output")
Shape = TypeVar("Shape", bound=BaseModel)

# Bounds the search for JSON in prose, which would otherwise be quadratic.
MAX_JSON_STARTS = 50

# How models open and close their reasoning, where the server leaves it in the text.
_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning|reflection|scratchpad)"
_OPENS_REASONING = re.compile(
    rf"\s*(?:<{_TAG}>|\[THINK]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis)",
    re.IGNORECASE,
)
_CLOSES_REASONING = re.compile(
    rf"</{_TAG}>|\[/THINK]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    r"|<\|channel\|>final.{0,40}?<\|message\|>",
    re.IGNORECASE,
)
# A chat template may open the reasoning in the prompt, so that the reply only closes it.
_CLOSES_UNOPENED = re.compile(r"(?<!`)</think>")
_ANSWER_MARKS = re.compile(
    r"<\|(?:begin_of_solution|end_of_solution|START_RESPONSE|END_RESPONSE|return)\|>"
)


@dataclass(frozen=True)
class ModelReply(Generic[Output]):
    output: Output
    tokens: int


class ModelError(Exception):
    """The call gave nothing to use. `tokens` is what the call still cost."""

    def __init__(self, message: str, *, tokens: int = 0, status: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.status = status

    @property
    def is_transient(self) -> bool:
        """Whether asking again soon is worth it. A deadline has cost enough time already."""
        is_refusal = self.status is not None and self.status < 500 and self.status not in (408, 429)
        return not (is_refusal or isinstance(self, ModelTimeout))


class ModelUnavailable(ModelError):
    """The endpoint is down or refused the request."""


class ModelTimeout(ModelUnavailable):
    """The deadline passed."""


class CutShort(ModelError):
    """The model was stopped before the end of its answer."""

    def __init__(self, *, tokens: int) -> None:
        super().__init__(_("The model's reply was cut short."), tokens=tokens)


class UnusableReply(ModelError):
    """The model answered, but not in the shape asked for."""


@lru_cache
def schema_text(shape: type[BaseModel]) -> str:
    """Kept, since pydantic takes milliseconds to work out a JSON Schema."""
    return json.dumps(shape.model_json_schema())


def without_reasoning(text: str) -> str | None:
    """The answer that follows the reasoning, or None if the reasoning leads to none.

    Only reasoning at the start goes: an answer, such as a skill, may well name these tags.
    """
    start = 0
    if (closed := _CLOSES_UNOPENED.search(text)) and "<think>" not in text[: closed.start()]:
        start = closed.end()
    while opened := _OPENS_REASONING.match(text, start):
        if not (closed := _CLOSES_REASONING.search(text, opened.end())):
            return None
        start = closed.end()
    return _ANSWER_MARKS.sub("", text[start:]).strip() or None if start else text


def find_json(shape: type[Shape], text: str) -> Shape | None:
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
