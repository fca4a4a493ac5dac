from typing import Any

from django.http import HttpRequest

from approvals.errors import Stale
from approvals.handlers import Decision, Handler
from approvals.models import ApprovalRequest
from approvals.vocabulary import Assessment, Phrase
from kilearn_core.scan.hidden import reveal
from learning.memory.models import EntryQuerySet, MemoryAction, MemoryEntry, MemoryProposal, Status
from learning.memory.proposals import MOVED, REQUEST_KIND, assess
from learning.memory.services import rewrite_entry, set_status, store_entry


class MemoryHandler(Handler):
    kind = REQUEST_KIND
    action_labels = dict(MemoryAction.choices)
    review_template = "memory/review.html"

    def reassess(self, request: ApprovalRequest) -> Assessment:
        proposal = request.memory_proposal
        replaced = _replaced(proposal).select_for_update()
        if request.action == MemoryAction.SUMMARISE:
            replaced = replaced.approved().filter(pinned=False)
        if {str(entry.pk): entry.text for entry in replaced} != proposal.replaces:
            raise Stale(Phrase(MOVED))
        return assess(proposal, request.action)

    def apply(self, request: ApprovalRequest, decision: Decision) -> None:
        proposal = request.memory_proposal
        if request.action == MemoryAction.EDIT:
            entry = _replaced(proposal).get()
            rewrite_entry(actor=decision.actor, entry=entry, text=proposal.text, kind=proposal.kind)
            return
        for entry in _replaced(proposal):
            set_status(actor=decision.actor, entry=entry, status=Status.RETIRED)
        store_entry(actor=decision.actor, written=proposal, status=Status.APPROVED)

    def review_context(self, request: ApprovalRequest, page: HttpRequest) -> dict[str, Any]:
        proposal = request.memory_proposal
        return {
            "proposal": proposal,
            "new_text": reveal(proposal.text),
            "old_texts": [reveal(text) for text in proposal.replaces.values()],
        }


def _replaced(proposal: MemoryProposal) -> EntryQuerySet:
    return MemoryEntry.objects.filter(pk__in=list(proposal.replaces)).order_by("pk")
