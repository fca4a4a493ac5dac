"""What an agent under test is sent, and how its reply is read."""

import json
import re
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from kilearn_core.agents import AgentCall, AgentOptions
from skills.content.cases import CONFIDENCE_LEVELS
from skills.content.folders import encode_files
from skills.evaluation.sandbox import FileChange, Workspace

MAX_REPLY_BYTES = 4 << 20
MACHINE_FAILED = "This machine cannot run the test. {}"
CONFIDENCE_MARK = re.compile(r"\[confidence: ?([\w.]{1,10})\]", re.IGNORECASE)
# How agents and their SDKs word an error of the model's provider.
PROVIDER_ERROR = re.compile(
    r"API Error|API(Connection|Timeout)Error|rate.?limit|too many requests|overloaded"
    r"|credit balance|insufficient.quota|quota exceeded|exceeded your current quota|usage limit"
    r"|hit your limit|invalid api key|not logged in"
    r"|(status|error|http|code)\W{1,3}(402|429|503|529)\b",
    re.IGNORECASE,
)


class RunFailed(Exception):
    """`answer` holds the calls, changes and cost up to the failure, where they are known."""

    def __init__(self, message: str, answer: "Answer | None" = None) -> None:
        super().__init__(message)
        self.answer = answer


class RunnerDown(RunFailed):
    """The agent or its provider was unavailable, which says nothing about the skill."""


class AgentCrashed(RunFailed):
    """The agent took the task and failed."""


class OutOfTime(RunFailed):
    """The task's `seconds` ran out."""


class OutOfMoney(RunFailed):
    """The task's `max_cost` was reached."""


@dataclass(frozen=True)
class SkillUnderTest:
    name: str
    version: int
    files: Mapping[str, bytes]
    executable: Sequence[str] = ()

    @cached_property
    def payload(self) -> dict[str, Any]:
        skill = {"name": self.name, "version": self.version, "files": encode_files(self.files)}
        executable = [path for path in self.executable if path in self.files]
        return skill | {"executable": executable} if executable else skill


@dataclass(frozen=True)
class Task(AgentOptions):
    """It has no field for the expectations, so no runner can show them.

    A runner that needs a workspace and gets none works in an empty one.
    """

    input: str
    skill: SkillUnderTest | None
    wants_confidence: bool = False
    seconds: float = 60
    workspace: Workspace | None = None
    other_skills: Sequence[SkillUnderTest] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def as_json(self) -> bytes:
        body: dict[str, Any] = {
            "input": self.input,
            "skill": self.skill.payload if self.skill else None,
        }
        additions = {
            "other_skills": [skill.payload for skill in self.other_skills],
            "max_turns": self.max_turns,
            "allowed_tools": self.allowed_tools,
            "disallowed_tools": self.disallowed_tools,
            "append_system_prompt": self.append_system_prompt,
        }
        body |= {name: value for name, value in additions.items() if value}
        return json.dumps(body, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Answer:
    """What one run gave. Whatever the runner cannot tell is None, which is not "nothing"."""

    text: str
    confidence: float | str | None = None
    mode: str = ""
    calls: Sequence[AgentCall] | None = None
    changes: Sequence[FileChange] | None = None
    tokens: int | None = None
    cost: float | None = None  # In US dollars.
    seconds: float | None = None
    messages: Sequence[tuple[int, str]] = ()  # What it said, each after that many calls.


class ReportedActivity(BaseModel):
    """What a command or a URL may report beside its answer."""

    calls: list[AgentCall] | None = None
    tokens: Annotated[int, Field(ge=0, lt=1 << 31)] | None = None
    cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


Runner = Callable[[Task], Awaitable[Answer]]


async def collect_reply(chunks: AsyncIterable[bytes]) -> str:
    reply = bytearray()
    async for chunk in chunks:
        reply += chunk
        if len(reply) > MAX_REPLY_BYTES:
            raise AgentCrashed(f"Its reply is over {MAX_REPLY_BYTES >> 20} MB.")
    return reply.decode("utf-8-sig", "replace")


def read_reply(reply: str) -> Answer:
    """`{"answer", "confidence"?, "mode"?, "calls"?, "tokens"?, "cost"?}`, or else plain text."""
    try:
        fields = json.loads(reply)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or "answer" not in fields:
        return read_plain_text(reply)
    answer = "" if fields["answer"] is None else fields["answer"]
    return Answer(
        text=answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False),
        confidence=_read_confidence(fields.get("confidence")),
        mode=str(fields.get("mode") or "").strip(),
        **dict(_read_activity(fields)),
    )


def _read_activity(fields: dict[str, Any]) -> ReportedActivity:
    """An agent may use one of these names for something of its own, which then says nothing."""
    try:
        return ReportedActivity.model_validate(fields)
    except ValidationError as error:
        unusable = {problem["loc"][0] for problem in error.errors()}
        return ReportedActivity.model_validate(
            {name: fields[name] for name in fields.keys() - unusable}
        )


def read_plain_text(text: str) -> Answer:
    """Plain text may state its confidence as `[confidence: high]`."""
    marks = CONFIDENCE_MARK.findall(text)
    confidence = _read_confidence(marks[-1]) if marks else None
    return Answer(CONFIDENCE_MARK.sub("", text).strip(), confidence)


def _read_confidence(value: object) -> float | str | None:
    stated = str(value).strip().lower()
    if stated in CONFIDENCE_LEVELS:
        return stated
    with suppress(ValueError):
        if 0 <= (number := float(stated)) <= 1:
            return number
    return None
