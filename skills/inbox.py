"""How the inbox reassesses, shows and applies a skill's proposal."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from approvals.errors import Stale
from approvals.handlers import Decision, Handler
from approvals.models import ApprovalRequest
from approvals.schemas import ApprovalResultOut
from approvals.vocabulary import Assessment
from kilearn_core.errors import Invalid
from skills.canary import DEFAULT_SHARE, check_canary
from skills.candidates import build_candidate, require_same_name, store_candidate
from skills.content.reading import read_content
from skills.models import Action, Proposal, Skill, Version
from skills.proposals import approve, close_with_request, find_conflict, lock_if_open
from skills.queries import only_project, owner_of
from skills.risk import assess
from skills.views.review import review_context
from skills.vocabulary import REQUEST_KIND


class SkillHandler(Handler):
    """A decision's choices may hold `canary_share`, and `files` and `tests` for an edit."""

    kind = REQUEST_KIND
    action_labels = dict(Action.choices)
    review_template = "skills/review.html"

    def reassess(self, request: ApprovalRequest) -> Assessment:
        proposal = _locked_proposal(request)
        if conflict := find_conflict(proposal, proposal.skill):
            raise Stale(conflict)
        return assess(proposal)

    def apply(self, request: ApprovalRequest, decision: Decision) -> None:
        proposal = _locked_proposal(request)
        share = decision.choices.get("canary_share")
        if share is not None:
            check_canary(proposal, share)
        if decision.choices.keys() & {"files", "tests"}:
            proposal.edited = _store_edit(proposal, decision)
        approve(proposal, actor=decision.actor, canary_share=share)

    def owner_of(self, subject: str, project_id: int | None) -> int | None:
        skill = Skill.objects.filter(name=subject).first()
        return owner_of(skill) if skill else project_id or only_project()

    def side_effect(self, request: ApprovalRequest) -> str:
        proposal = _locked_proposal(request)
        if proposal.skill and proposal.skill.canary_id and proposal.action != Action.EVALUATE:
            return _("Changes that end a running canary are approved one at a time.")
        return ""

    def was_applied_with(self, request: ApprovalRequest, choices: Mapping[str, Any]) -> bool:
        proposal = Proposal.objects.get(request=request)
        share = proposal.canary.share if hasattr(proposal, "canary") else None
        if choices.get("canary_share") != share:
            return False
        if "files" not in choices:
            return proposal.edited is None
        applied = proposal.edited or proposal.candidate
        content = read_content(choices["files"], choices["tests"], folder_name=proposal.name)
        return applied is not None and (applied.files, applied.tests) == (
            content.files,
            content.tests,
        )

    def closed(self, request: ApprovalRequest) -> None:
        close_with_request(request)

    def results(self, requests: Sequence[ApprovalRequest]) -> dict[int, ApprovalResultOut]:
        return _results_of(requests)

    def review_context(self, request: ApprovalRequest, page: HttpRequest) -> dict[str, Any]:
        return review_context(request.proposal)

    def choices_from_form(self, data: QueryDict) -> dict[str, Any]:
        if data.get("decision") != "approve-canary":
            return {}
        try:
            return {"canary_share": int(data.get("canary_share") or DEFAULT_SHARE)}
        except ValueError:
            message = _("Give the canary's share as a whole number of percent.")
            raise Invalid(message, field="canary_share") from None


def _locked_proposal(request: ApprovalRequest) -> Proposal:
    proposal = Proposal.objects.get(request=request)
    lock_if_open(proposal)
    return proposal


def _store_edit(proposal: Proposal, decision: Decision) -> Version | None:
    """The reviewer's version of the candidate, or None if they changed nothing after all."""
    candidate = proposal.candidate
    if candidate is None or not proposal.writes_version:
        raise Invalid(_("This request has no text to edit."))
    tests = decision.choices.get("tests")
    edited = build_candidate(
        decision.choices.get("files", candidate.files),
        candidate.cases if tests is None else tests,
        base=proposal.base,
        author=decision.actor,
        folder_name=candidate.name,
        executable=candidate.executable,
    )
    require_same_name(edited, candidate.name)
    if edited.content_key == candidate.content_key:
        return None
    store_candidate(edited)
    return edited


def _results_of(requests: Sequence[ApprovalRequest]) -> dict[int, ApprovalResultOut]:
    proposals = Proposal.objects.filter(request__in=requests, candidate__isnull=False)
    return {
        proposal.request_id: _result(proposal, version)
        for proposal in proposals.select_related("candidate", "edited", "canary")
        if proposal.request_id and (version := proposal.edited or proposal.candidate)
    }


def _result(proposal: Proposal, version: Version) -> ApprovalResultOut:
    canary = getattr(proposal, "canary", None)
    if canary is None:
        state, message = "released", f"{version} was released."
    elif canary.is_running:
        state, message = "canary", f"{version} runs as a canary on {canary.share}% of tasks."
    else:
        state = "promoted" if canary.was_promoted else "withdrawn"
        message = (
            f"The canary of {version} is over. {canary.get_ending_display()}. "
            f"{canary.candidate_successes} of {canary.candidate_uses} uses succeeded."
        )
    if proposal.edited:
        message = f"A reviewer edited the proposal before approving it. {message}"
    return ApprovalResultOut(
        state=state, version=version.number, edited=bool(proposal.edited), message=message
    )
