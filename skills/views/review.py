"""Reviewing a skill's request: what the page shows, edit and approve, and propose again."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from approvals.models import ApprovalRequest
from approvals.services import needs_another_reviewer
from approvals.views.review import decide_from_form, leads_to_review, redirect_after_decision
from kilearn_core.auth.actors import Role
from kilearn_core.scan import Finding
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from skills import services
from skills.canary import DEFAULT_SHARE, can_run_as_canary
from skills.content.cases import Case
from skills.content.diff_summary import summarise_diff
from skills.content.folders import SKILL_FILE, Files
from skills.models import Proposal, Version
from skills.queries import record_of
from skills.views.actions import announce
from skills.views.cases.forms import CASES_PER_PAGE, CaseFormSet
from skills.views.comparison import compare_contents, compare_versions
from skills.views.drafts import drafting_reasons
from skills.views.forms import ApprovalForm, FilesForm
from skills.views.text.files import compare_folders
from skills.views.text.project_data import ProjectDataMatch, find_project_data
from skills.views.text.rendering import to_editor
from skills.views.usage import recent_reach

EVIDENCE_SHOWN = 3
MAX_FILES_EDITED = 30


def review_context(proposal: Proposal) -> dict[str, Any]:
    """What changes, whether it helps, and whom it reaches."""
    proposal = Proposal.objects.select_related(
        "request", "project", "canary", "skill__live", "base__folder", "candidate__folder"
    ).get(pk=proposal.pk)
    base, candidate, edited = proposal.base, proposal.candidate, proposal.edited
    compared = [version for version in (base, candidate) if version and version.number]
    evidence = list(proposal.evidence.all())
    return {
        "proposal": proposal,
        "skill": proposal.skill,
        "comparison": compare_versions(base, candidate) if candidate else None,
        "drafting_reasons": drafting_reasons(proposal),
        "reviewers_edit": compare_versions(candidate, edited) if edited else None,
        "project_data": _project_data(proposal, candidate) if candidate else [],
        "reach": recent_reach(proposal.skill) if proposal.skill else None,
        "rates": [(version, record_of(version)) for version in compared],
        "evidence": evidence[:EVIDENCE_SHOWN],
        "more_evidence": evidence[EVIDENCE_SHOWN:],
        "successor": proposal.successors.order_by("pk").last(),
        **_canary_context(proposal),
    }


def _canary_context(proposal: Proposal) -> dict[str, Any]:
    return {"can_run_as_canary": can_run_as_canary(proposal), "default_share": DEFAULT_SHARE}


def _project_data(proposal: Proposal, candidate: Version) -> list[ProjectDataMatch]:
    skill, project = proposal.skill, proposal.project
    is_for_this_project_only = (
        skill and skill.is_limited and list(skill.projects.all()) == [project]
    )
    if is_for_this_project_only or not proposal.writes_version:
        return []
    return find_project_data(
        proposal.base.files if proposal.base else {},
        candidate.files,
        project_name=project.name if project else "",
    )


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
def edit_and_approve(request: PageRequest, approval_id: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal, request=approval_id)
    approval = ApprovalRequest.objects.get(pk=approval_id)
    base, candidate, data = proposal.base, proposal.candidate, request.POST or None
    # A refused edit is shown again even if the request has ended, so that nothing typed is lost.
    if not (candidate and proposal.writes_version and (approval.is_pending or data)):
        return redirect(approval)
    decision = ApprovalForm(data)
    form = FilesForm(data, files=candidate.files, paths=_touched_paths(base, candidate))
    formset = CaseFormSet(data, cases=candidate.cases, positions=_touched_cases(base, candidate))
    if "corrected" in request.GET and candidate.corrected_files:
        form.initial["text_0"] = to_editor(candidate.corrected_files[SKILL_FILE].decode())
    preview, findings = None, []
    if all([decision.is_valid(), form.is_valid(), formset.is_valid()]):
        files, tests = form.edited_files(), formset.edited_cases()
        findings = _new_findings(proposal, files, tests)
        if "preview" in request.POST:
            preview = compare_contents(base.files if base else {}, files)
        elif findings and _digest(findings) != decision.cleaned_data["findings_digest"]:
            message = _(
                "The content scan flagged your edit. Read its findings, then approve again."
            )
            decision.add_error(None, message)
        else:
            with refusals_shown_on(decision):
                decide_from_form(request, approval, files=files, tests=tests)
                return redirect_after_decision(request, approval)
    context = {
        **_canary_context(proposal),
        **_consent_context(request, approval, findings),
        "approval": approval,
        "skill": proposal.skill,
        "needs_another_reviewer": needs_another_reviewer(request.user.actor, approval),
        "decision": decision,
        "form": form,
        "formset": formset,
        "preview": preview,
        "edit_findings": findings,
    }
    return render(request, "skills/edit_and_approve.html", context)


@require_POST
@role_required(Role.REVIEWER)
@leads_to_review
def propose_again(request: PageRequest, approval_id: int) -> HttpResponse:
    proposal, actor = get_object_or_404(Proposal, request=approval_id), request.user.actor
    return announce(request, services.propose_again(actor=actor, proposal=proposal))


def _new_findings(proposal: Proposal, files: Files, tests: Sequence[Case]) -> list[Finding]:
    """What the scan finds in the edited text and did not find in the proposal."""
    base = proposal.base
    edited = summarise_diff(
        before=base.files if base else {},
        after=files,
        cases_before=base.cases if base else [],
        cases_after=tests,
    )
    known = {replace(finding, line=0) for finding in proposal.diff_summary.findings}
    return [finding for finding in edited.findings if replace(finding, line=0) not in known]


def _digest(findings: list[Finding]) -> str:
    return hashlib.sha256(repr(findings).encode()).hexdigest() if findings else ""


def _consent_context(
    request: PageRequest, approval: ApprovalRequest, findings: list[Finding]
) -> dict[str, Any]:
    """What the page shows this time. If any of it is new, the reviewer has to confirm again."""
    shown = {
        "revision": str(approval.revision),
        "content_digest": approval.content_digest,
        "findings_digest": _digest(findings),
    }
    before = {name: request.POST.get(name, value) for name, value in shown.items()}
    if before["content_digest"] != shown["content_digest"]:
        # The fields hold an edit of the earlier text, so they must never approve the new one.
        shown = {**before, "findings_digest": shown["findings_digest"]}
    unread = before["revision"] != shown["revision"] or bool(
        findings and before["findings_digest"] != shown["findings_digest"]
    )
    risk_confirmed = not unread and "risk_confirmed" in request.POST
    return {"shown": shown, "unread": unread, "risk_confirmed": risk_confirmed}


def _touched_paths(base: Version | None, candidate: Version) -> list[str]:
    changes = compare_folders(base.files if base else {}, candidate.files)
    others = [file.path for file in changes if file.new is not None and file.path != SKILL_FILE]
    return [SKILL_FILE, *others][:MAX_FILES_EDITED]


def _touched_cases(base: Version | None, candidate: Version) -> list[int]:
    before = base.tests if base else []
    touched = [position for position, test in enumerate(candidate.tests) if test not in before]
    return touched[:CASES_PER_PAGE]
