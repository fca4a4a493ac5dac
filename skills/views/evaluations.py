"""An evaluation's page, and its panels on a skill's page and the review screen."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from approvals.services import may_decide
from approvals.views.review import leads_to_review
from approvals.vocabulary import Verdict
from kilearn_core.auth.actors import Role
from kilearn_core.models import User
from kilearn_core.web.access import PageRequest, role_required
from skills.dry_runs import owner_of, run_dry_run
from skills.evaluation.queries import CaseRow, EvaluationReport, broken_cases
from skills.evaluation.runners import configured_runner, missing_sandbox
from skills.models import Proposal, Skill
from skills.models.drafts import Briefing
from skills.models.evaluations import Evaluation
from skills.queries import get_skill
from skills.services import evaluate_proposal, evaluate_skill
from skills.views.comparison import compare_versions
from skills.vocabulary import Stage

CASES_ON_A_PAGE = 25
RECENT_EVALUATIONS = 8


def report_on(evaluation: Evaluation) -> EvaluationReport:
    briefings = Briefing.objects.filter(proposal__evaluations=evaluation)
    return EvaluationReport(evaluation, briefings.values_list("shown_cases", flat=True).first())


def _shown(report: EvaluationReport, rows: Sequence[CaseRow]) -> Sequence[CaseRow]:
    """A case opens only once the evaluation has ended, so until then its details are not read."""
    return report.in_full(rows) if report.evaluation.is_finished else rows


def proposal_panel(proposal: Proposal, user: User) -> dict[str, Any]:
    evaluation = proposal.evaluations.first()
    report = report_on(evaluation) if evaluation else None
    is_busy = proposal.stage == Stage.DRAFTING or bool(evaluation and not evaluation.is_finished)
    versions = filter(None, [proposal.candidate, proposal.base])
    has_tests = any(version.has_tests for version in versions)
    runner = configured_runner()
    is_runnable = proposal.is_open and proposal.writes_version and has_tests and runner
    broke_earlier = evaluation and proposal.verdict == Verdict.REGRESSES != evaluation.verdict
    return {
        "proposal": proposal,
        "broken_earlier": broken_cases(proposal.evaluations.all()) if broke_earlier else [],
        "evaluation": evaluation,
        "report": report,
        "rows": _shown(report, report.rows[:CASES_ON_A_PAGE]) if report else [],
        "is_busy": is_busy,
        "has_tests": has_tests,
        "runner": runner,
        "missing_sandbox": missing_sandbox(),
        "can_run": is_runnable and not is_busy and may_decide(user.actor, proposal.owner_id),
    }


def skill_panel(skill: Skill, user: User) -> dict[str, Any]:
    # The proposal that created the skill was evaluated before there was one to point to.
    own = Evaluation.objects.filter(Q(skill=skill) | Q(version__in=skill.versions.all()))
    recent = list(own.filter(is_dry_run=False).select_related("version")[:RECENT_EVALUATIONS])
    runner = configured_runner()
    is_runnable = skill.live.has_tests and runner and not skill.is_deleted
    return {
        "skill": skill,
        "evaluations": recent,
        "is_busy": any(not evaluation.is_finished for evaluation in recent),
        "runner": runner,
        "missing_sandbox": missing_sandbox(),
        "can_run": is_runnable and user.is_reviewer,
    }


@require_GET
def detail(request: PageRequest, evaluation_id: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=evaluation_id)
    report = report_on(evaluation)
    page = Paginator(report.rows, CASES_ON_A_PAGE).get_page(request.GET.get("page"))
    rows = _shown(report, list(page))
    context = {"evaluation": evaluation, "report": report, "rows": rows, "page": page}
    if evaluation.is_dry_run and not request.htmx:
        context["changes"] = compare_versions(evaluation.base, evaluation.version)
        context["can_run"] = evaluation.is_finished and may_decide(
            request.user.actor, owner_of(evaluation)
        )
    return render(request, f"evaluation/detail.html{'#live' if request.htmx else ''}", context)


@require_GET
def case_runs(request: PageRequest, evaluation_id: int, position: int) -> HttpResponse:
    """Every run of one case."""
    evaluation = get_object_or_404(Evaluation, pk=evaluation_id)
    report = report_on(evaluation)
    if position >= len(report.cases):
        raise Http404
    [row] = report.in_full([report.row(position)])
    return render(request, "evaluation/case_runs.html", {"evaluation": evaluation, "row": row})


@require_GET
def refresh_proposal_panel(request: PageRequest, proposal_id: int) -> HttpResponse:
    context = proposal_panel(get_object_or_404(Proposal, pk=proposal_id), request.user)
    response = render(request, "evaluation/proposal_panel.html#panel", context)
    return response if context["is_busy"] else trigger_client_event(response, "requestChanged")


@require_GET
def refresh_skill_panel(request: PageRequest, name: str) -> HttpResponse:
    context = skill_panel(get_skill(name, actor=request.user.actor), request.user)
    return render(request, "evaluation/skill_panel.html#panel", context)


@require_POST
@role_required(Role.REVIEWER)
@leads_to_review
def start(request: PageRequest, name: str) -> HttpResponse:
    actor = request.user.actor
    return redirect(evaluate_skill(actor=actor, skill=get_skill(name, actor=actor)))


@require_POST
@role_required(Role.REVIEWER)
def start_for_proposal(request: PageRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal, pk=proposal_id)
    evaluate_proposal(actor=request.user.actor, proposal=proposal)
    return redirect(proposal)


@require_POST
@role_required(Role.REVIEWER)
def start_again(request: PageRequest, evaluation_id: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=evaluation_id, is_dry_run=True)
    return redirect(run_dry_run(actor=request.user.actor, evaluation=evaluation))
