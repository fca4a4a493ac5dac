"""A proposal's draft arrives from its job, and goes on to be evaluated."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext_noop

from approvals.services import was_rejected
from approvals.vocabulary import Phrase
from kilearn_core.errors import Refusal
from skills.content.cases import Case
from skills.content.folders import Files
from skills.gate.candidates import build_candidate, store_candidate
from skills.gate.evaluating import begin_evaluation
from skills.gate.routing import route_from_job
from skills.gate.standing import abandon, find_conflict, lock_if_open
from skills.models import Proposal, Stage
from skills.vocabulary import REQUEST_KIND

ALREADY_REJECTED = Phrase(gettext_noop("The model wrote a text that a reviewer has rejected."))


@transaction.atomic
def attach_draft(*, proposal: Proposal, files: Files, tests: Sequence[Case] | None = None) -> None:
    """`files` is the whole folder. A draft that cannot be used closes the proposal, saying why."""
    try:
        draft = build_candidate(files, tests, base=proposal.base, author=proposal.author)
    except Refusal as refusal:
        reason = gettext_noop("The model's draft cannot be used. %(cause)s")
        fail_draft(proposal=proposal, reason=Phrase(reason, {"cause": str(refusal)}))
        return
    if not lock_if_open(proposal, name=draft.name) or proposal.stage != Stage.DRAFTING:
        return
    if obstacle := find_conflict(proposal, proposal.skill):
        abandon(proposal, obstacle)
    elif was_rejected(kind=REQUEST_KIND, subject=draft.name, content_digest=draft.content_key):
        abandon(proposal, ALREADY_REJECTED)
    else:
        store_candidate(draft)
        proposal.candidate, proposal.name, proposal.stage = draft, draft.name, Stage.READY
        proposal.save()
        begin_evaluation(proposal)
        route_from_job(proposal)


@transaction.atomic
def fail_draft(*, proposal: Proposal, reason: Phrase) -> None:
    if lock_if_open(proposal) and proposal.stage == Stage.DRAFTING:
        abandon(proposal, reason)
