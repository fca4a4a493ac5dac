"""A skill's test cases: their shape, and whether a change makes them easier to pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from kilearn.plugins import EVALS, MANIFEST, evals_folder
from kilearn_core.errors import Invalid, TooLarge, first_error
from skills.content.fields import Fixtures, Label, LongText, Sentence, Strict, refuse_nul
from skills.content.folders import MAX_FILES, MAX_FOLDER_BYTES, SKILL_FILE, decode_files
from skills.content.graders import (
    SKILL_TOOL,
    BaselineGrader,
    CommandGrader,
    Grader,
    LlmGrader,
    ToolUsedGrader,
    reads_calls,
    reads_workspace,
)

MAX_CASES = 1_000
MAX_CHECKS = 100

CONFIDENCE_LEVELS = {"low": 0.0, "medium": 0.5, "high": 0.8}


def _explain_confidence(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(_("Give a number from 0 to 1, or low, medium or high.")) from None


EnvName = Annotated[str, StringConstraints(pattern=r"^EVAL_[A-Za-z0-9_]{0,100}$")]
EnvValue = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(refuse_nul)]
Confidence = Annotated[
    Annotated[float, Field(ge=0, le=1)] | Literal["low", "medium", "high"],
    WrapValidator(_explain_confidence),
]


class Case(Strict):
    """One task for an agent, and what its answer, its calls and its files must satisfy."""

    name: Label
    input: LongText
    expected_contains: list[Sentence] = Field(default=[], max_length=MAX_CHECKS)
    min_confidence: Confidence | None = None
    expected_mode: Label | None = None
    expectations: list[Sentence] = Field(
        default=[], max_length=MAX_CHECKS, description="Sentences that a model judges."
    )
    files: Fixtures = {}
    setup: LongText | None = Field(
        default=None, description="A shell command that runs in the workspace before the agent."
    )
    graders: list[Grader] = Field(default=[], max_length=MAX_CHECKS)
    should_trigger: bool | None = Field(
        default=None, description="Whether the agent must pick the skill by itself, or leave it."
    )
    runs: int | None = Field(default=None, ge=1, le=50)
    timeout_seconds: int | None = Field(default=None, ge=1, le=3_600)
    max_turns: int | None = Field(default=None, ge=1, le=200)
    allowed_tools: list[Label] | None = Field(default=None, max_length=MAX_CHECKS)
    disallowed_tools: list[Label] = Field(default=[], max_length=MAX_CHECKS)
    append_system_prompt: LongText | None = None
    env: dict[EnvName, EnvValue] = {}

    @field_validator("env", mode="before")
    @classmethod
    def _refuse_many_variables(cls, value: Any) -> Any:
        if isinstance(value, dict) and len(value) > MAX_CHECKS:
            raise ValueError(_("It has far too many fields."))
        return value

    @field_validator("setup", "append_system_prompt", mode="before")
    @classmethod
    def _ignore_blanks(cls, value: Any) -> Any:
        return None if isinstance(value, str) and not value.strip() else value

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
    def workspace(self) -> dict[str, bytes]:
        """The files that the agent starts with."""
        return decode_files(self.files)

    @property
    def checks_answer(self) -> bool:
        checks = (self.expected_contains, self.expectations, self.expected_mode)
        return any(checks) or bool(self.confidence_floor)

    @property
    def checks_nothing(self) -> bool:
        """Whether any run at all would pass."""
        return not (self.checks_answer or self.graders or self.should_trigger is not None)

    @property
    def tests_triggering(self) -> bool:
        """Whether it checks which skill the agent picks, so that the others must be on offer."""
        return self.should_trigger is not None or any(
            isinstance(grader, ToolUsedGrader) and grader.tool == SKILL_TOOL
            for grader in self.graders
        )

    @property
    def needs_skill(self) -> bool:
        """Whether it checks nothing that an agent without the skill could be held to."""
        return not self.checks_answer and all(grader.needs_skill for grader in self.graders)

    @property
    def needs_judge(self) -> bool:
        return bool(self.expectations) or any(
            isinstance(grader, LlmGrader | BaselineGrader) for grader in self.graders
        )

    @property
    def needs_calls(self) -> bool:
        return self.should_trigger is not None or any(map(reads_calls, self.graders))

    @property
    def needs_workspace(self) -> bool:
        """A text file that the input quotes in full reaches any agent."""
        is_quoted = all(
            isinstance(text, str) and quote_file(path, text) in self.input
            for path, text in self.files.items()
        )
        return bool(self.setup) or not is_quoted or any(map(reads_workspace, self.graders))

    @property
    def place(self) -> str:
        """How findings and diffs name it. No name can pass for a part of another test."""
        return f"tests[{self.name.replace('%', '%25').replace(']', '%5D')}]"

    @property
    def commands(self) -> dict[str, str]:
        """The shell commands that it runs, by their place in the test."""
        graders = {
            f"graders[{number}].run": grader.run
            for number, grader in enumerate(self.graders, 1)
            if isinstance(grader, CommandGrader)
        }
        return {"setup": self.setup, **graders} if self.setup else graders

    @property
    def all_files(self) -> dict[str, bytes]:
        """The workspace and the graders' own files, by their place in the test."""
        files = {f"files/{path}": data for path, data in self.workspace.items()}
        for number, grader in enumerate(self.graders, 1):
            if isinstance(grader, CommandGrader | BaselineGrader):
                for path, data in decode_files(grader.files).items():
                    files[f"graders[{number}].files/{path}"] = data
        return files

    def to_json(self) -> dict[str, Any]:
        """As it is stored: without the fields that have their defaults."""
        return self.model_dump(exclude_defaults=True)

    def is_as_strict_as(self, other: "Case") -> bool:
        phrases = [phrase.casefold() for phrase in self.expected_contains]
        # A new command could prepare the workspace for the old ones, or fake what they run.
        commands, old_commands = (
            [grader for grader in case.graders if isinstance(grader, CommandGrader)]
            for case in (self, other)
        )
        return (
            all(getattr(self, field) == getattr(other, field) for field in _CONDITIONS)
            and all(
                any(old.casefold() in new for new in phrases) for old in other.expected_contains
            )
            and self.confidence_floor >= other.confidence_floor
            and other.expected_mode in (None, self.expected_mode)
            and other.should_trigger in (None, self.should_trigger)
            and set(other.expectations) <= set(self.expectations)
            and all(any(new.is_as_strict_as(old) for new in self.graders) for old in other.graders)
            and all(
                new.is_as_strict_as(old) for new, old in zip(commands, old_commands, strict=False)
            )
            and (self.runs or 1) >= (other.runs or 1)
        )


# What the agent is given. Any change to it may make the task easier.
_CONDITIONS = (
    *("input", "files", "setup", "env", "append_system_prompt"),
    *("allowed_tools", "disallowed_tools", "max_turns", "timeout_seconds"),
)

# Without `fail_fast`, a list of a million wrong items would build a million errors.
Cases = Annotated[list[Case], Field(max_length=MAX_CASES, fail_fast=True)]
_CASES: TypeAdapter[list[Case]] = TypeAdapter(Cases)


def read_cases(raw: object) -> list[Case]:
    try:
        cases = _CASES.validate_python(raw)
    except ValidationError as error:
        is_grader = error.errors()[0]["loc"][1:2] == ("graders",)
        raise first_error(error, under="tests", path=slice(5 if is_grader else 2)) from None
    check_cases(cases)
    return cases


def check_cases(cases: Sequence[Case]) -> None:
    if len(cases) > MAX_CASES:
        message = _("A skill can have at most %(limit)s tests.")
        raise Invalid(message % {"limit": MAX_CASES}, field="tests")
    files = [data for case in cases for data in case.all_files.values()]
    if len(files) > MAX_FILES or sum(map(len, files)) > MAX_FOLDER_BYTES:
        message = _("A skill's tests can bring at most %(files)s files and %(size)s MB.")
        limits = {"files": f"{MAX_FILES:,}", "size": MAX_FOLDER_BYTES // 1_000_000}
        raise TooLarge(message % limits, field="tests")
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            message = _("Two tests are named “%(name)s”. Give each its own name.")
            raise Invalid(message % {"name": name}, field="tests")


def find_weakened(before: Iterable[tuple[str, Case]], after: Iterable[Case]) -> list[str]:
    """Name the cases that were dropped, given another task, or made easier."""
    by_input = defaultdict(list)
    for case in after:
        by_input[case.input].append(case)
    return [
        name
        for name, old in before
        if old not in by_input[old.input]
        and not any(new.is_as_strict_as(old) for new in by_input[old.input])
    ]


def quote_file(path: str, text: str) -> str:
    return f"File {path}:\n" + text.removeprefix("\ufeff")


def files_for_agent(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """All but the `evals/` of it and of any skill inside it, with their checks and past answers."""
    inner = (path.rpartition("/") for path in files)
    hidden = {
        EVALS,
        evals_folder(files.get(MANIFEST, b"")).lower(),
        *(f"{folder}/{EVALS}".lower() for folder, _slash, name in inner if name == SKILL_FILE),
    }
    prefixes = tuple(f"{folder}/" for folder in hidden)
    return {path: data for path, data in files.items() if not path.lower().startswith(prefixes)}
