"""How an app plugs its own kind of change into the inbox."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, QueryDict
from django.utils.module_loading import import_string

from approvals.models import ApprovalRequest
from approvals.schemas import ApprovalResultOut
from approvals.vocabulary import Assessment, RequestStatus
from kilearn_core.auth.actors import Actor


@dataclass(frozen=True)
class Decision:
    actor: Actor
    comment: str
    choices: Mapping[str, Any]  # The handler's own, such as a canary's share or an edited text.


class Handler(ABC):
    kind: str
    action_labels: Mapping[str, Any] = {}
    review_template = "approvals/review.html"  # Extend it and fill its blocks.
    preview_template = ""  # Shows one of `previews`, as `preview`, under its row in the inbox.

    @abstractmethod
    def reassess(self, request: ApprovalRequest) -> Assessment:
        """Assess the change against the current state, or raise `Stale`.

        An approval begins here, so lock the subject's row: if every writer takes the subject
        before its requests, concurrent approvals wait for each other and cannot deadlock.
        """

    @abstractmethod
    def apply(self, request: ApprovalRequest, decision: Decision) -> None:
        """Make the change, in the decision's transaction. Raising undoes the decision."""

    def owner_of(self, subject: str, project_id: int | None) -> int | None:
        """The project whose reviewers decide. By default it is the one that asks."""
        return project_id

    def side_effect(self, request: ApprovalRequest) -> str:
        """A sentence on what else an approval would end or change. It rules out bulk approval."""
        return ""

    def was_applied_with(self, request: ApprovalRequest, choices: Mapping[str, Any]) -> bool:
        """Whether these are the choices that an approved request was applied with."""
        return not choices

    def closed(self, request: ApprovalRequest) -> None:  # noqa: B027 (optional hook)
        """Tidy up after a request that ended without approval."""

    def results(self, requests: Sequence[ApprovalRequest]) -> dict[int, ApprovalResultOut]:
        """What became of these approved requests, by id, where there is more to say."""
        return {}

    def previews(self, requests: Sequence[ApprovalRequest]) -> Mapping[int, object]:
        """By request id, the changes that are small enough to be read in the inbox's list."""
        return {}

    def review_context(self, request: ApprovalRequest, page: HttpRequest) -> dict[str, Any]:
        return {}

    def choices_from_form(self, data: QueryDict) -> dict[str, Any]:
        return {}


@cache
def load_handlers() -> dict[str, Handler]:
    handlers: list[Handler] = [import_string(path)() for path in settings.APPROVAL_HANDLERS]
    return {handler.kind: handler for handler in handlers}


def handler_for(kind: str) -> Handler:
    return load_handlers()[kind]


def collect_results(requests: Sequence[ApprovalRequest]) -> dict[int, ApprovalResultOut]:
    """What became of the approved ones among these requests, by id."""
    approved = [each for each in requests if each.status == RequestStatus.APPROVED]
    results: dict[int, ApprovalResultOut] = {}
    for kind in {each.kind for each in approved}:
        results |= handler_for(kind).results([each for each in approved if each.kind == kind])
    return results


def collect_previews(requests: Sequence[ApprovalRequest]) -> dict[int, tuple[str, object]]:
    """By id, a template and what it shows."""
    previews: dict[int, tuple[str, object]] = {}
    for kind in {each.kind for each in requests}:
        handler = handler_for(kind)
        found = handler.previews([each for each in requests if each.kind == kind])
        previews |= {pk: (handler.preview_template, preview) for pk, preview in found.items()}
    return previews


def action_labels() -> dict[str, Any]:
    return {
        action: label
        for handler in load_handlers().values()
        for action, label in handler.action_labels.items()
    }
