"""The skills API's requests and replies."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, WithJsonSchema

from kilearn_core.api import Window
from learning.stats.rates import UseCounts
from skills.content.cases import Cases
from skills.content.fields import Strict, refuse_file_floods
from skills.content.folders import MAX_FILES, decode_files
from skills.models import Action, Proposal, Skill, Stage, Version
from skills.queries import MAX_VERSION_NUMBER

VersionNumber = Annotated[int, Field(ge=1, le=MAX_VERSION_NUMBER)]
# Described as plain arrays, since many OpenAPI tools misread the `prefixItems` of a tuple.
_PAIR = {"type": "array", "minItems": 2, "maxItems": 2}
Interval = Annotated[tuple[float, float], WithJsonSchema(_PAIR | {"items": {"type": "number"}})]
VersionAndDigest = Annotated[
    tuple[int, str], WithJsonSchema(_PAIR | {"items": {"type": ["integer", "string"]}})
]
FileMap = Annotated[
    dict[str, str | dict[str, str]],
    BeforeValidator(refuse_file_floods),
    Field(
        description='Each relative path, with its text or {"base64": "..."}.',
        examples=[{"SKILL.md": "---\nname: send-mail\ndescription: Send a mail.\n---\nSteps..."}],
    ),
]


class StrictIn(Strict):
    """A body with no unknown field."""


class FolderIn(StrictIn):
    files: FileMap
    tests: Cases | None = None
    executable: list[str] | None = Field(
        None,
        max_length=MAX_FILES,
        description="The files that agents may run. Without it, the live version's stay so.",
    )

    def decoded_files(self) -> dict[str, bytes]:
        return decode_files(self.files)


class Commit(StrictIn):
    id: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    author: str = Field("", max_length=200)
    message: str = Field("", max_length=10_000)
    url: str = Field("", max_length=1000, pattern=r"^(https?://\S+)?$")


class ProposedIn(FolderIn):
    rationale: str = Field("", description="Why the change is needed. The reviewer reads it first.")
    commit: Commit | None = Field(None, description="The Git commit that holds these files.")

    @property
    def commit_fields(self) -> dict[str, str]:
        return self.commit.model_dump() if self.commit else {}


class CreateIn(ProposedIn):
    name: str = Field("", max_length=255, description="Used only if SKILL.md has no name.")


class UpdateIn(ProposedIn):
    base_version: int = Field(description="The version that this change was made from.")


class GenerateIn(StrictIn):
    topic: str


class ImproveIn(StrictIn):
    guidance: str = ""


class DeprecateIn(StrictIn):
    reason: str


class ReasonIn(StrictIn):
    reason: str = ""


class RollbackIn(ReasonIn):
    version: VersionNumber | None = Field(
        None,
        validation_alias=AliasChoices("version", "to_version"),
        description="By default, the one before.",
    )


class ListQuery(Window):
    q: str = Field("", description="A task, or some words. The best matches come first.")
    name: list[str] = Field([], max_length=100, description="Only these. Repeat it for each.")
    budget: int | None = Field(None, ge=0, description="The most characters to return.")
    files: bool = Field(True, description="False leaves the files out.")
    task_id: str = Field("", description="Takes part in canaries.")


class ManifestOut(BaseModel):
    skills: dict[str, VersionAndDigest] = Field(description="Each name's version and digest.")


class SkillOut(BaseModel):
    name: str
    version: int
    description: str
    digest: str
    executable: list[str] = Field(description="Besides the files that start with #!.")
    canary: bool
    success_rate: float | None = Field(description="Of this version. Null means no data.")
    success_interval: Interval | None
    uses: int
    last_evaluation_score: float | None
    deprecated_at: datetime | None
    deprecation_reason: str | None
    files: FileMap | None = None


class WrittenSkillOut(SkillOut):
    warnings: list[str]


class SkillPage(BaseModel):
    items: list[SkillOut]
    next: str | None
    left_out: int = Field(description="How many matches did not fit the budget.")


class VersionOut(BaseModel):
    version: int
    digest: str
    executable: list[str]
    live: bool
    canary: bool
    author: str
    commit: Commit | None
    released_at: datetime | None
    success_rate: float | None
    success_interval: Interval | None
    uses: int

    @classmethod
    def of(cls, version: Version, skill: Skill, usage: UseCounts, project_id: int) -> Self:
        """As on the pages, another project's commits and keys are not named."""
        key = version.author_key
        is_foreign = key is not None and key.project_id != project_id
        commit = version.commit if not is_foreign or skill.owner_id == project_id else None
        return cls(
            version=version.number or 0,
            digest=version.digest,
            executable=version.executable,
            live=version.pk == skill.live_id,
            canary=version.pk == skill.canary_id,
            author="Another project" if is_foreign else version.author_name,
            commit=Commit.model_construct(**commit) if commit else None,
            released_at=version.released_at,
            success_rate=usage.rate,
            success_interval=usage.interval,
            uses=usage.uses,
        )


class ProposalOut(BaseModel):
    id: int
    status: str = Field(description="pending, applied, closed, or its request's status.")
    stage: Stage
    action: Action
    skill: str | None
    base_version: int | None
    version: int | None = Field(description="Once it has been released.")
    verdict: str | None
    approval_id: int | None = Field(description="Set if it went to the inbox.")
    comment: str

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        result = proposal.edited or proposal.candidate
        return cls(
            id=proposal.pk,
            status=proposal.status,
            stage=Stage(proposal.stage),
            action=Action(proposal.action),
            skill=proposal.name or None,
            base_version=proposal.base.number if proposal.base else None,
            version=result.number if result else None,
            verdict=proposal.verdict or None,
            approval_id=proposal.request_id,
            comment=(
                proposal.request.outcome_note
                if proposal.request
                else str(proposal.closed_phrase or "")
            ),
        )
