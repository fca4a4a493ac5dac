"""A test's graders. They are those of `claude plugin eval`, and `command`."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import regress
from django.utils.translation import gettext as _
from pydantic import (
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from skills.content.fields import Fixtures, Label, LongText, RelativePath, Sentence, Strict

MAX_PATTERN_CHARACTERS = 4_000
# The tool with which an agent picks a skill.
SKILL_TOOL = "Skill"

_COSTLY = re.compile(
    r"(?P<property>\\[pP]\{[\w=]*\})|\\.|(?P<modifier>\(\?[ims]{1,3}(?:-[ims]{1,3})?:)"
)

Pattern = Annotated[str, StringConstraints(min_length=1, max_length=MAX_PATTERN_CHARACTERS)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]


def check_pattern(pattern: str | None, flags: str = "") -> None:
    if pattern is None:
        return
    if "\0" in pattern:
        raise ValueError(_("It cannot hold a NUL character."))
    # Only the syntax is checked here. Folding case and building Unicode classes take far longer.
    flags = "".join(flag for flag in "uv" if flag in flags)

    def simplified(part: re.Match[str]) -> str:
        if part["property"]:
            _check_property(part[0], flags)
            return r"\d"
        return "(?:" if part["modifier"] else part[0]

    try:
        regress.Regex(_COSTLY.sub(simplified, pattern), flags)
    except regress.RegressError as error:
        message = _("“%(pattern)s” is not a JavaScript regular expression: %(error)s.")
        raise ValueError(message % {"pattern": pattern[:100], "error": error}) from None


@lru_cache(maxsize=4_096)
def _check_property(escape: str, flags: str) -> None:
    regress.Regex(escape, flags)


class FileTarget(Strict):
    source: Literal["file"]
    path: RelativePath


def _explain_target(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, dict):
        return FileTarget.model_validate(value)
    try:
        return validate(value)
    except ValidationError:
        message = _("Give last_message, trace, files, or {source: file, path: ...}.")
        raise ValueError(message) from None


Target = Annotated[
    Literal["last_message", "trace", "files", "mock_calls"] | FileTarget,
    WrapValidator(_explain_target),
]


class BaseGrader(Strict):
    name: Label | None = None
    weight: float = Field(default=1, gt=0, le=1_000_000)
    arm: Literal["with-only", "both"] | None = None

    @property
    def needs_skill(self) -> bool:
        """Whether it would be unfair to hold an agent that has no skill to it."""
        return self.arm == "with-only"

    def is_as_strict_as(self, other: "BaseGrader") -> bool:
        """Patterns, commands and prose cannot be ranked, so only the same check is as strict."""
        return self.weight >= other.weight and self._check() == other._check()

    def _check(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "weight", "min", "max"})


class RegexGrader(BaseGrader):
    type: Literal["regex"]
    pattern: Pattern
    flags: Annotated[str, StringConstraints(max_length=8)] = ""
    match: Annotated[str, StringConstraints(max_length=20)] = "contains"
    target: Target = "last_message"

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if not re.fullmatch(r"contains|not_contains|count:[0-9]+", self.match):
            raise ValueError(_("match is contains, not_contains or count:N."))
        if not set(self.flags) <= set("dgimsuvy"):
            raise ValueError(_("flags are JavaScript's, such as i, m and s."))
        check_pattern(self.pattern, self.flags)
        return self


class CallPattern(Strict):
    tool: Label
    input_match: Pattern | None = None

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        check_pattern(self.input_match)
        return self


class ToolUsedGrader(BaseGrader, CallPattern):
    type: Literal["tool_used"]
    min: Count = 1
    max: Count | None = None

    @property
    def can_pass(self) -> bool:
        return self.max is None or self.max >= self.min

    @property
    def needs_skill(self) -> bool:
        return super().needs_skill or (self.tool == SKILL_TOOL and self.arm != "both")

    def is_as_strict_as(self, other: BaseGrader) -> bool:
        return (
            isinstance(other, ToolUsedGrader)
            and super().is_as_strict_as(other)
            and self.min >= other.min
            and (other.max is None or (self.max is not None and self.max <= other.max))
        )


class ToolOrderGrader(BaseGrader):
    type: Literal["tool_order"]
    before: CallPattern | Label
    after: CallPattern | Label


class FileExistsGrader(BaseGrader):
    type: Literal["file_exists"]
    path: Annotated[Sentence, StringConstraints(max_length=1_000)]
    exists: bool = True


class LlmGrader(BaseGrader):
    type: Literal["llm"]
    criteria: LongText
    focus: Target = "last_message"


class BaselineGrader(BaseGrader):
    type: Literal["baseline"]
    criteria: LongText
    baseline_file: RelativePath
    # Holds `baseline_file`, unless the skill's evals folder does.
    files: Fixtures = {}


class CommandGrader(BaseGrader):
    type: Literal["command"]
    run: LongText
    # Put in the workspace only after the agent has ended.
    files: Fixtures = {}


Grader = Annotated[
    RegexGrader
    | ToolUsedGrader
    | ToolOrderGrader
    | FileExistsGrader
    | LlmGrader
    | BaselineGrader
    | CommandGrader,
    Field(discriminator="type"),
]


def target_of(grader: Grader) -> Target | None:
    """The text that the grader reads, if it reads one."""
    if isinstance(grader, RegexGrader):
        return grader.target
    return grader.focus if isinstance(grader, LlmGrader) else None


def reads_workspace(grader: Grader) -> bool:
    target = target_of(grader)
    return (
        isinstance(grader, FileExistsGrader | CommandGrader)
        or isinstance(target, FileTarget)
        or target == "files"
    )


def reads_calls(grader: Grader) -> bool:
    return isinstance(grader, ToolUsedGrader | ToolOrderGrader) or target_of(grader) == "trace"
