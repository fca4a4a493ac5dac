from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status

from approvals.schemas import ApprovalRequiredOut
from kilearn_core.api import KeyRequest, Page, Window, paginate
from kilearn_core.links import absolute_url
from skills.api.schemas import StrictIn
from skills.evaluation.models import Evaluation
from skills.evaluation.report import Report
from skills.evaluation.schemas import EvaluationFilter, EvaluationOut
from skills.lifecycle import evaluate_skill
from skills.queries import get_skill

router = Router(tags=["evaluation"])


@router.post("/skills/{name}/evaluate", response={201: EvaluationOut, 202: ApprovalRequiredOut})
def evaluate(
    request: KeyRequest, response: HttpResponse, name: str, body: StrictIn | None = None
) -> Status[EvaluationOut]:
    """Run the live version's tests. Follow `Location` until the status is final."""
    evaluation = evaluate_skill(actor=request.auth, skill=get_skill(name, actor=request.auth))
    response["Location"] = f"/api/evaluations/{evaluation.pk}"
    return Status(201, _describe(request, evaluation))


@router.get("/evaluations", response=Page[EvaluationOut])
def list_evaluations(
    request: KeyRequest, filters: Query[EvaluationFilter], window: Query[Window]
) -> dict[str, object]:
    """Newest first."""
    visible = filters.filter(Evaluation.objects.visible_to(request.auth.project_id))
    page = paginate(request, visible.select_related("version").prefetch_related("results"), window)
    return {**page, "items": [_describe(request, evaluation) for evaluation in page["items"]]}


@router.get("/evaluations/{int:evaluation_id}", response=EvaluationOut)
def get_evaluation(request: KeyRequest, evaluation_id: int) -> EvaluationOut:
    visible = Evaluation.objects.visible_to(request.auth.project_id)
    return _describe(request, get_object_or_404(visible, pk=evaluation_id))


def _describe(request: KeyRequest, evaluation: Evaluation) -> EvaluationOut:
    url = absolute_url(evaluation.get_absolute_url(), request)
    return EvaluationOut.of(Report(evaluation), url=url)
