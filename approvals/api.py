"""A key can follow and withdraw its project's requests. No call here approves one."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from ninja import NinjaAPI, Query, Router

from approvals.errors import ApprovalRequired
from approvals.handlers import collect_results
from approvals.models import ApprovalRequest
from approvals.schemas import ApprovalOut, ApprovalRequiredOut
from approvals.services import withdraw_request
from approvals.vocabulary import RequestStatus
from kilearn_core.api import KeyRequest, Page, Window, paginate
from kilearn_core.errors import NotFound

router = Router(tags=["approvals"])


def install(api: NinjaAPI) -> None:
    """Answer 202 wherever a service raises `ApprovalRequired`."""

    @api.exception_handler(ApprovalRequired)
    def respond_accepted(request: HttpRequest, waiting: ApprovalRequired) -> HttpResponse:
        body = ApprovalRequiredOut.of(waiting.request, request)
        response = api.create_response(request, body, status=HTTPStatus.ACCEPTED)
        response["Location"] = reverse(f"{api.urls_namespace}:get_approval", args=[body.id])
        return response


@router.get("/approvals", response=Page[ApprovalOut])
def list_approvals(
    request: KeyRequest, window: Query[Window], status: RequestStatus | None = None
) -> dict[str, Any]:
    """This project's requests, newest first."""
    approvals = ApprovalRequest.objects.filter(project=request.auth.project_id).order_by("-pk")
    page = paginate(request, approvals.filter(status=status) if status else approvals, window)
    return {**page, "items": _describe(list(page["items"]), request)}


@router.get("/approvals/{approval_id}", response=ApprovalOut)
def get_approval(request: KeyRequest, approval_id: int) -> ApprovalOut:
    """A request's status. After a rejection, `comment` holds the reviewer's reason.

    After an approval, `result` says whether it was edited, and how its canary ended.
    """
    return _describe([_find(request, approval_id)], request)[0]


@router.post("/approvals/{approval_id}/withdraw", response=ApprovalOut)
def withdraw_approval(request: KeyRequest, approval_id: int) -> ApprovalOut:
    """Take back a pending request that this key made."""
    approval = _find(request, approval_id)
    withdraw_request(request=approval, actor=request.auth)
    return ApprovalOut.of(approval, request, result=None)


def _describe(approvals: list[ApprovalRequest], request: KeyRequest) -> list[ApprovalOut]:
    results = collect_results(approvals)
    return [ApprovalOut.of(each, request, results.get(each.pk)) for each in approvals]


def _find(request: KeyRequest, approval_id: int) -> ApprovalRequest:
    try:
        return ApprovalRequest.objects.get(pk=approval_id, project=request.auth.project_id)
    except ApprovalRequest.DoesNotExist:
        raise NotFound(f"This project has no request {approval_id}.") from None
