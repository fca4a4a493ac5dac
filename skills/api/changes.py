"""What a Git repository needs to follow a skill: each change that took effect, and its folder."""

from datetime import datetime
from typing import Self

from ninja import Router
from pydantic import BaseModel, Field

from kilearn.folders import TESTS_FILE, digest_tests, encode_files, write_tests
from kilearn_core.api import KeyRequest
from kilearn_core.auth.actors import ActorKind
from kilearn_core.db.duplicates import make_fingerprint
from kilearn_core.web.links import absolute_url
from skills.api.schemas import FileMap, VersionNumber
from skills.models import Action, Proposal, Skill, Stage, Version
from skills.queries import get_skill, get_version, owner_of

MAX_EVIDENCE_LINES = 10
STATE_ACTIONS = (Action.DEPRECATE, Action.UNDEPRECATE, Action.DELETE, Action.RESTORE)

router = Router(tags=["skills"])


class StateOut(BaseModel):
    version: int
    digest: str
    executable: list[str]
    tests_digest: str
    has_tests: bool
    is_offered: bool = Field(description="False while the skill is deprecated or deleted.")


class ChangeOut(StateOut):
    """A change, and the live state after it."""

    id: str
    action: str
    at: datetime
    was_pushed: bool = Field(description="It is a maintainer's own text, or a commit's.")
    commit: str = ""
    edited: bool = Field(description="The reviewer changed the proposed text.")
    # Only the project that asked and the one that decided are told the rest.
    author: str = ""
    reviewer: str = ""
    reason: str = ""
    comment: str = ""
    evidence: list[str] = []
    url: str = ""

    @classmethod
    def of(cls, at: datetime, proposal: Proposal, version: Version, *, is_offered: bool) -> Self:
        written = proposal.candidate if proposal.writes_version else None
        commit = written.commit.get("id", "") if written else ""
        is_direct = proposal.author_kind in (ActorKind.MAINTAINER, ActorKind.OPERATOR)
        is_own_text = bool(commit) or (is_direct and not proposal.is_machine_written)
        return cls(
            id=make_fingerprint(proposal.name, at.isoformat())[:16],
            action=proposal.action,
            at=at,
            **_state_of(version, is_offered=is_offered).model_dump(),
            was_pushed=bool(written and is_own_text and not proposal.edited_id),
            commit=commit,
            edited=bool(proposal.edited_id),
        )


class ChangesOut(BaseModel):
    changes: list[ChangeOut] = Field(description="Oldest first.")
    canary: StateOut | None = Field(description="A canary that is running.")
    is_own: bool = Field(description="No other project owns the skill.")


class FolderOut(BaseModel):
    files: FileMap
    executable: list[str]


@router.get("/skills/{name}/changes", response=ChangesOut)
def list_changes(request: KeyRequest, name: str) -> ChangesOut:
    """Every release, rollback, deprecation and deletion, of a deleted skill too."""
    return changes_of(get_skill(name, actor=request.auth, deleted=True), request)


@router.get("/skills/{name}/versions/{number}/folder", response=FolderOut)
def read_folder(request: KeyRequest, name: str, number: VersionNumber) -> FolderOut:
    """A version as a repository keeps it, with its tests in evals/kilearn.json."""
    return folder_of(get_version(get_skill(name, actor=request.auth, deleted=True), number))


def changes_of(skill: Skill, request: KeyRequest | None = None) -> ChangesOut:
    project_id, owner_id = request.auth.project_id if request else None, owner_of(skill)
    changes, is_deprecated, is_deleted = [], False, False
    for at, proposal, version in _took_effect(skill):
        if proposal.action in (Action.DEPRECATE, Action.UNDEPRECATE) or not proposal.base_id:
            is_deprecated = proposal.action == Action.DEPRECATE
        is_deleted = proposal.action == Action.DELETE
        change = ChangeOut.of(at, proposal, version, is_offered=not (is_deprecated or is_deleted))
        involved = {proposal.project_id, owner_id} - {None}
        if request and (project_id in involved or not involved):
            _explain(change, proposal, request)
        changes.append(change)
    # An import can bring a skill that is deprecated already.
    changes[-1].is_offered = not (skill.is_deprecated or skill.is_deleted)
    canary = _state_of(skill.canary, is_offered=True) if skill.canary else None
    return ChangesOut(changes=changes, canary=canary, is_own=owner_id in (None, project_id))


def folder_of(version: Version) -> FolderOut:
    tests = {TESTS_FILE: write_tests(version.tests)} if version.tests else {}
    return FolderOut(files=encode_files(version.files | tests), executable=version.executable)


def _state_of(version: Version, *, is_offered: bool) -> StateOut:
    return StateOut(
        version=version.number or 0,
        digest=version.digest,
        executable=version.executable,
        tests_digest=digest_tests(version.tests),
        has_tests=is_offered and bool(version.tests),
        is_offered=is_offered,
    )


def _took_effect(skill: Skill) -> list[tuple[datetime, Proposal, Version]]:
    releases = skill.releases.select_related(
        "version", "proposal__candidate", "proposal__request__decided_by"
    ).prefetch_related("proposal__evidence", "proposal__evaluations")
    steps = [(each.created_at, each.proposal, each.version) for each in releases.order_by("pk")]
    states = skill.proposals.filter(action__in=STATE_ACTIONS, stage=Stage.APPLIED)
    for each in states.select_related("base", "request__decided_by"):
        decided_at = each.request.decided_at if each.request else None
        steps.append((decided_at or each.created_at, each, each.base or skill.live))
    return sorted(steps, key=lambda step: step[0])


def _explain(change: ChangeOut, proposal: Proposal, request: KeyRequest) -> None:
    change.author, change.reason = proposal.author_name, proposal.note
    for evaluation in proposal.evaluations.all()[:1]:
        score = "" if evaluation.score is None else f", {evaluation.score:.0%} of its tests pass"
        change.evidence.append(f"Evaluation: {evaluation.get_verdict_display()}{score}.")
    if proposal.project_id == request.auth.project_id:
        # Links and sums, but no excerpts: a repository is read more widely than its failures.
        for item in proposal.evidence.all()[:MAX_EVIDENCE_LINES]:
            link = absolute_url(item.url, request) if item.url else ""
            change.evidence.append(f"{item.summary_phrase or item.get_kind_display()} {link}")
    if approval := proposal.request:
        change.reviewer, change.comment = str(approval.decided_by or ""), approval.comment
        change.url = absolute_url(approval.get_absolute_url(), request)
        change.evidence += [f"Reviewed because: {reason}" for reason in approval.reasons]
