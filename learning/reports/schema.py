"""The shape of a report. These are plain pydantic models: ninja's cost ten times as much."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    with_config,
)
from typing_extensions import TypedDict

from learning.classification import Bucket
from learning.models.vocabulary import MAX_NAME_LENGTH, MAX_SIGNATURE_LENGTH
from learning.reports.times import parse_time

MAX_SKILL_VERSION = 10**9
UNMANAGED = 0


def _keyword(value: object) -> object:
    return (value.strip().upper() or None) if isinstance(value, str) else value


def _severity(value: object) -> object:
    keyword = _keyword(value)
    return "MED" if keyword in (None, "MEDIUM") else keyword


def _text(value: object) -> object:
    """Pixel coordinates come as a pair, and some errors as an object."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _list(value: object) -> object:
    return [item for item in value if item is not None] if isinstance(value, list) else [value]


def _skill(value: object) -> object:
    return ({"name": value} if value else None) if isinstance(value, str) else value


def _skill_version(value: object) -> object:
    is_label = isinstance(value, str) and not value.isdecimal()
    return UNMANAGED if is_label or value is None else value


def _label(value: object) -> str:
    """A label never refuses its event: a long one is cut, and any other value reads as absent."""
    return str(value)[:MAX_NAME_LENGTH] if isinstance(value, str | int) else ""


def _or_absent(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


Label = Annotated[str, BeforeValidator(_label)]
OutcomeName = Literal["SUCCESS", "FAILURE", "PARTIAL", "UNKNOWN"]
SeverityName = Annotated[Literal["LOW", "MED", "HIGH"], BeforeValidator(_severity)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
SignatureKey = Annotated[str, Field(min_length=1, max_length=MAX_SIGNATURE_LENGTH)]
Time = Annotated[datetime | None, BeforeValidator(parse_time)]


@with_config(ConfigDict(extra="allow", coerce_numbers_to_str=True))
class TraceStep(TypedDict, total=False):
    """One attempt. The last step's outcome defaults to the event's."""

    action: str | None
    layer: str | None
    locator_kind: str | None
    locator: Annotated[str | None, BeforeValidator(_text)]
    outcome: Annotated[OutcomeName | None, BeforeValidator(_keyword)]
    latency_ms: int | float | None
    error: Annotated[str | None, BeforeValidator(_text)]


class CallDetails(TypedDict, total=False):
    """The tool call that the event is about. Lessons compare these."""

    tool: str
    input: dict[str, Any]
    cwd: str
    root: str
    tokens: int


class SkillUse(BaseModel):
    """The skill that was used. The event's outcome is the outcome of that use."""

    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    version: Annotated[int, Field(ge=0, le=MAX_SKILL_VERSION), BeforeValidator(_skill_version)] = (
        UNMANAGED
    )


class ExpiredFailure(BaseModel):
    """What the rules found in a failure before retention took its text."""

    fingerprint: Name
    bucket: Bucket
    error_type: Label
    root_cause: Label
    rule: Label
    # These two are its pattern's, so that they hold nothing more of this one failure.
    title: str
    message_fingerprint: Annotated[str, Field(max_length=32)]


class Report(BaseModel):
    """One outcome. Null stands for a field's default, and unknown fields are kept."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    agent: Name
    intent_class: Name
    signature_key: SignatureKey
    outcome: Annotated[OutcomeName, BeforeValidator(_keyword)]
    event_id: str = Field("", max_length=MAX_NAME_LENGTH, description="The same id counts once.")
    task_id: str = Field("", max_length=MAX_NAME_LENGTH)
    call_id: Label = Field("", description="The tool call's id in the agent's own log.")
    repository: Label = ""
    branch: Label = ""
    call: Annotated[CallDetails | None, WrapValidator(_or_absent)] = None
    intent: str = ""
    ts_start: Time = None
    ts_end: Time = None
    confidence: float | None = Field(None, ge=0, le=1)
    severity: SeverityName = "MED"
    error_type: str = ""
    root_cause: str = ""
    error_message: Annotated[str, BeforeValidator(_text)] = ""
    env: dict[str, Any] | None = None
    target: dict[str, Any] | None = None
    action_trace: Annotated[list[TraceStep], BeforeValidator(_list)] = Field(default_factory=list)
    evidences: list[Any] | None = None
    fix: str = ""
    fix_for: str = Field(
        "", max_length=MAX_SIGNATURE_LENGTH, description="The fix is for this other signature_key."
    )
    tags: Annotated[list[str] | None, BeforeValidator(_list)] = None
    artifacts: dict[str, Any] | list[Any] | str | None = None
    skill: Annotated[SkillUse | None, BeforeValidator(_skill)] = None
