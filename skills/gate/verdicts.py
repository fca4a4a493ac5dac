"""A proposal's evaluation ends."""

from django.db import transaction
from django.utils.translation import gettext_noop

from approvals.models import ApprovalRequest
from approvals.notifications import notify
from approvals.vocabulary import Phrase, Verdict
from skills.evaluation.queries import broken_cases
from skills.gate.routing import route_from_job
from skills.gate.standing import lock_if_open
from skills.models import Proposal, Stage

BROKE_AFTER_APPROVAL = gettext_noop("%(name)s was approved while its tests ran, and breaks some.")


@transaction.atomic
def finish_evaluation(*, proposal: Proposal, verdict: Verdict, is_sound: bool) -> None:
    """A LOW Improve now goes live if it passed without a regression, and to the inbox if not.

    A proposal that was decided meanwhile still gets its verdict.
    """
    is_open = lock_if_open(proposal)
    if broken_cases(proposal):
        verdict, is_sound = Verdict.REGRESSES, False
    proposal.verdict, proposal.is_proven = verdict, is_sound
    proposal.save(update_fields=["verdict", "is_proven"])
    if is_open:
        proposal.stage = Stage.READY
        route_from_job(proposal)
    elif proposal.request_id:
        ApprovalRequest.objects.filter(pk=proposal.request_id).update(verdict=verdict)
        if verdict == Verdict.REGRESSES and proposal.stage == Stage.APPLIED and not proposal.edited:
            news = Phrase(BROKE_AFTER_APPROVAL, {"name": proposal.name})
            notify(news, path=proposal.get_absolute_url())
