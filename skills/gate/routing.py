"""Act on the policy's ruling, each time that a proposal gets a step further."""

from django.db import transaction
from django.utils.translation import gettext_noop

from approvals.services import file_request, update_request
from approvals.vocabulary import Phrase, Risk
from kilearn_core.errors import Refusal
from skills.gate.applying import apply_proposal
from skills.gate.standing import abandon
from skills.models import Proposal, Stage
from skills.risk import assess, judge
from skills.vocabulary import REQUEST_KIND


def route(proposal: Proposal) -> None:
    """LOW applies once it is ready. Anything else goes to the inbox, and then stays there."""
    candidate = proposal.candidate if proposal.writes_version else None
    text_key = candidate.content_key if candidate else ""
    if proposal.request:
        update_request(
            request=proposal.request,
            assessment=assess(proposal),
            content_digest=text_key,
            subject=proposal.subject,
        )
    elif judge(proposal).risk != Risk.LOW:
        proposal.request, _created = file_request(
            actor=proposal.author,
            kind=REQUEST_KIND,
            action=proposal.action,
            subject=proposal.subject,
            fingerprint=proposal.fingerprint,
            assessment=assess(proposal),
            content_digest=text_key,
            project_id=proposal.project_id,
        )
    elif proposal.stage == Stage.READY:
        apply_proposal(proposal, actor=proposal.author)
    proposal.save()


def route_from_job(proposal: Proposal) -> None:
    """Nobody is there to hear a refusal, so it is kept on the proposal."""
    try:
        with transaction.atomic():
            route(proposal)
    except Refusal as refusal:
        reason = gettext_noop("It could not go to the inbox. %(cause)s")
        abandon(proposal, Phrase(reason, {"cause": str(refusal)}))
