"""A skill's test cases: their shape, and whether a change makes them easier to pass."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from kilearn_core.errors import Invalid, first_error

MAX_CASES = 1_000
MAX_INPUT_CHARACTERS = 100_000
MAX_EXPECTATIONS = 100

# Where the Agent Skills tools keep a skill's prose evaluations.
EVALS_FOLDER = "evals/"
EVALS_PATH = f"{EVALS_FOLDER}evals.json"

CONFIDENCE_LEVELS = {"low": 0.0, "medium": 0.5, "high": 0.8}


def _require_text(text: str) -> str:
    if not text.strip():
        raise ValueError(_("It cannot be blank."))
    if "\0" in text:
        raise ValueError(_("It cannot hold a NUL character."))
    return text


def _explain_confidence(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(_("Give a number from 0 to 1, or low, medium or high.")) from None


Label = Annotated[str, StringConstraints(max_length=200), AfterValidator(_require_text)]
Input = Annotated[
    str, StringConstraints(max_length=MAX_INPUT_CHARACTERS), AfterValidator(_require_text)
]
Expectation = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(_require_text)]
Confidence = Annotated[
    Annotated[float, Field(ge=0, le=1)] | Literal["low", "medium", "high"],
    WrapValidator(_explain_confidence),
]


class Case(BaseModel):
    """One task for an agent, and what its answer must satisfy."""

    # A misspelt expectation would otherwise make a test that cannot fail.
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Label
    input: Input
    expected_contains: list[Expectation] = Field(default=[], max_length=MAX_EXPECTATIONS)
    min_confidence: Confidence | None = None
    expected_mode: Label | None = None
    expectations: list[Expectation] = Field(
        default=[], max_length=MAX_EXPECTATIONS, description="Sentences that a model judges."
    )

    @field_validator("expected_contains", "expectations", mode="before")
    @classmethod
    def _accept_one_or_none(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [value] if value.strip() else []
        return [] if value is None else value

    @field_validator("min_confidence", "expected_mode", mode="before")
    @classmethod
    def _ignore_case_and_blanks(cls, value: Any) -> Any:
        return (value.strip().lower() or None) if isinstance(value, str) else value

    @property
    def confidence_floor(self) -> float:
        if isinstance(self.min_confidence, str):
            return CONFIDENCE_LEVELS[self.min_confidence]
        return self.min_confidence or 0.0

    @property
    def checks_nothing(self) -> bool:
        """Whether any answer at all would pass."""
        checks = (self.expected_contains, self.expectations, self.expected_mode)
        return not any(checks) and not self.confidence_floor

    def is_as_strict_as(self, other: "Case") -> bool:
        phrases = [phrase.casefold() for phrase in self.expected_contains]
        return (
            all(any(old.casefold() in new for new in phrases) for old in other.expected_contains)
            and self.confidence_floor >= other.confidence_floor
            and other.expected_mode in (None, self.expected_mode)
            and set(other.expectations) <= set(self.expectations)
        )


_CASES = TypeAdapter(list[Case])


def read_cases(raw: object) -> list[Case]:
    try:
        cases = _CASES.validate_python(raw)
    except ValidationError as error:
        raise first_error(error, under="tests", path=slice(2)) from None
    check_cases(cases)
    return cases


def check_cases(cases: Sequence[Case]) -> None:
    if len(cases) > MAX_CASES:
        message = _("A skill can have at most %(limit)s tests.")
        raise Invalid(message % {"limit": MAX_CASES}, field="tests")
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            message = _("Two tests are named “%(name)s”. Give each its own name.")
            raise Invalid(message % {"name": name}, field="tests")


def find_weakened(before: Sequence[Case], after: Sequence[Case]) -> list[str]:
    """Name the cases that were dropped, given another input, or made easier."""
    by_input = defaultdict(list)
    for case in after:
        by_input[case.input].append(case)
    return [
        old.name
        for old in before
        if not any(new.is_as_strict_as(old) for new in by_input[old.input])
    ]


def weakens_evals(before: str, after: str) -> bool:
    """Prose cannot be ranked by strictness, so only adding entries is safe."""
    return not _eval_entries(before) <= _eval_entries(after)


def files_for_agent(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """All but `evals/`, which holds the expectations and often past answers as well."""
    return {path: data for path, data in files.items() if not path.lower().startswith(EVALS_FOLDER)}


def eval_prompts(evals_file: bytes) -> list[str]:
    """Each entry's prompt, with JSON's escapes decoded. It is empty where there is none."""
    try:
        entries = list(json.loads(evals_file)["evals"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
    return [str(entry.get("prompt", "")) if isinstance(entry, dict) else "" for entry in entries]


def _eval_entries(text: str) -> set[str]:
    try:
        return {json.dumps(entry, sort_keys=True) for entry in json.loads(text)["evals"]}
    except (ValueError, KeyError, TypeError, RecursionError):
        return set()
