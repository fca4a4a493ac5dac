"""Starting and reading evaluations."""

from datetime import datetime
from typing import Annotated, Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import FilterLookup, FilterSchema, Query, Router
from ninja import Status as Reply
from pydantic import BaseModel, Field

from approvals.schemas import ApprovalRequiredOut
from kilearn_core.api import KeyRequest, Page, Window, paginate
from kilearn_core.auth.quotas import charge_folder
from kilearn_core.web.links import absolute_url
from skills.api.schemas import CreateIn, StrictIn
from skills.dry_runs import start_dry_run
from skills.evaluation.queries import EvaluationReport, with_results
from skills.evaluation.results import Measure
from skills.evaluation.runners import missing_sandbox
from skills.evaluation.verdicts import Comparison, Shift
from skills.models.evaluations import Evaluation
from skills.queries import get_skill
from skills.services import evaluate_skill
from skills.vocabulary import Arm, CaseStatus, EvaluationStatus, Obstacle


class EvaluationFilter(FilterSchema):
    skill: Annotated[str | None, FilterLookup("name"), Field(pattern=r"^[^\x00]*$")] = None
    approval: Annotated[int | None, FilterLookup("proposal__request"), Field(ge=1, lt=2**63)] = None


class CaseResultOut(BaseModel):
    """The reason, answer and seconds are those of a run that ended as the case did."""

    name: str
    status: CaseStatus
    reason: str
    answer: str
    seconds: float
    model_judged: bool
    runs: int = Field(description="Without those that an outage or a limit cut off.")
    runs_passed: int
    reused: bool = Field(description="Whether the runs are an earlier evaluation's.")
    change: Shift | None = Field(description="Of the candidate, against what agents have today.")


class ComparisonOut(BaseModel):
    """Another arm's results, and how the candidate differs from them."""

    results: list[CaseResultOut]
    fixed: int
    broke: int
    flaky: int
    too_few_to_tell: bool


class SpendingOut(BaseModel):
    """For one run of each case. `before` is of the live version, or else of no skill."""

    now: float
    before: float | None


class EvaluationOut(BaseModel):
    id: int
    skill: str
    version: int | None = Field(description="Null for a candidate.")
    status: EvaluationStatus
    score: float | None = Field(description="Passed / all cases; null unless passed or failed.")
    passed: bool
    threshold: float
    verdict: str
    reason: str = Field(description="Why it is inconclusive.")
    cases: int
    results: list[CaseResultOut] = Field(description="One for each case that has ended.")
    live: ComparisonOut | None
    no_skill: ComparisonOut | None
    left_out: list[str]
    spending: dict[Measure, SpendingOut] = Field(description="The cost is in US dollars.")
    created_at: datetime
    finished_at: datetime | None
    url: str

    @classmethod
    def of(cls, report: EvaluationReport, *, url: str) -> Self:
        evaluation = report.evaluation
        advice = missing_sandbox() if evaluation.obstacle == Obstacle.HELD else ""
        return cls(
            id=evaluation.pk,
            skill=evaluation.name,
            version=evaluation.version.number,
            status=EvaluationStatus(evaluation.status),
            score=evaluation.score,
            passed=evaluation.status == EvaluationStatus.PASSED,
            threshold=evaluation.threshold,
            verdict=evaluation.verdict,
            reason=f"{evaluation.get_obstacle_display()} {advice}".strip(),
            cases=len(report.cases),
            results=_results(report, Arm.SUBJECT),
            live=_comparison(report, report.against_live),
            no_skill=_comparison(report, report.against_no_skill),
            left_out=evaluation.left_out,
            spending={
                each.measure: SpendingOut(now=each.now, before=each.before)
                for each in report.spending
            },
            created_at=evaluation.created_at,
            finished_at=evaluation.finished_at,
            url=url,
        )


class UnchangedOut(BaseModel):
    """The folder is the live version, so there is no change to test."""

    unchanged: bool = True


def _results(report: EvaluationReport, arm: Arm) -> list[CaseResultOut]:
    shifts = report.against_today.shifts if report.against_today and arm == Arm.SUBJECT else {}
    return [
        CaseResultOut(
            name=report.cases[position].name,
            status=runs.typical.status,
            reason=runs.typical.explanation,
            answer=runs.typical.answer,
            seconds=round(runs.typical.seconds, 3),
            model_judged=report.cases[position].needs_judge,
            runs=runs.counts.runs,
            runs_passed=runs.counts.passes,
            reused=runs.is_reused,
            change=shifts.get(position),
        )
        for position, runs in report.arms[arm].items()
        if runs.runs
    ]


def _comparison(report: EvaluationReport, comparison: Comparison | None) -> ComparisonOut | None:
    if comparison is None:
        return None
    return ComparisonOut(
        results=_results(report, comparison.against),
        fixed=comparison.fixed,
        broke=comparison.broke,
        flaky=comparison.flaky,
        too_few_to_tell=comparison.is_too_few,
    )


router = Router(tags=["evaluation"])


@router.post("/skills/{name}/evaluate", response={201: EvaluationOut, 202: ApprovalRequiredOut})
def evaluate(
    request: KeyRequest, response: HttpResponse, name: str, body: StrictIn | None = None
) -> Reply[EvaluationOut]:
    """Run the live version's tests. Follow `Location` until the status is final."""
    evaluation = evaluate_skill(actor=request.auth, skill=get_skill(name, actor=request.auth))
    response["Location"] = f"/api/evaluations/{evaluation.pk}"
    return Reply(201, _describe(request, evaluation))


@router.post("/evaluations", response={200: UnchangedOut, 201: EvaluationOut})
def evaluate_candidate(
    request: KeyRequest, response: HttpResponse, body: CreateIn
) -> Reply[EvaluationOut | UnchangedOut]:
    """Test a folder against the live skill of its name. Nothing is proposed or released."""
    charge_folder(request.auth.key_id, len(request.body))
    evaluation = start_dry_run(
        actor=request.auth,
        files=body.decoded_files(),
        tests=body.tests,
        name=body.name,
        executable=body.executable,
    )
    if evaluation is None:
        return Reply(200, UnchangedOut())
    response["Location"] = f"/api/evaluations/{evaluation.pk}"
    return Reply(201, _describe(request, evaluation))


@router.get("/evaluations", response=Page[EvaluationOut])
def list_evaluations(
    request: KeyRequest, filters: Query[EvaluationFilter], window: Query[Window]
) -> dict[str, object]:
    """Newest first."""
    visible = filters.filter(Evaluation.objects.visible_to(request.auth.project_id))
    page = paginate(request, with_results(visible), window)
    return {**page, "items": [_describe(request, evaluation) for evaluation in page["items"]]}


@router.get("/evaluations/{int:evaluation_id}", response=EvaluationOut)
def get_evaluation(request: KeyRequest, evaluation_id: int) -> EvaluationOut:
    visible = Evaluation.objects.visible_to(request.auth.project_id)
    return _describe(request, get_object_or_404(visible, pk=evaluation_id))


def _describe(request: KeyRequest, evaluation: Evaluation) -> EvaluationOut:
    url = absolute_url(evaluation.get_absolute_url(), request)
    return EvaluationOut.of(EvaluationReport(evaluation), url=url)
