"""The panel that follows an Improve to its end, and tells what its search tried."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from kilearn_core.errors import Conflict
from kilearn_core.models import User
from kilearn_core.web.access import PageRequest
from skills.drafting import search as rules
from skills.drafting.briefing import diff_between
from skills.drafting.search import Draft
from skills.models import Action, Proposal, Skill, Stage
from skills.services import may_stop, stop_draft
from skills.vocabulary import DraftState


@dataclass(frozen=True)
class DraftRow:
    number: int
    draft: Draft
    is_kept: bool  # Its change is a part of the winner.
    diff: str

    @property
    def state_label(self) -> str:
        return str(DraftState(self.draft.state).label)


def unfiled_improvements(skill: Skill) -> list[Proposal]:
    """Those with no page in the inbox: any under way, or else the last if it came to nothing."""
    own = skill.proposals.filter(action=Action.IMPROVE, base=skill.live).order_by("pk")
    if under_way := list(own.open().filter(request=None)):
        return under_way
    last = own.last()
    return [last] if last and not last.request_id and last.stage == Stage.CLOSED else []


def _read_drafts(proposal: Proposal) -> tuple[list[Draft], list[int]]:
    """The drafts, and the positions of those that make up the best."""
    search = getattr(proposal, "search", None)
    if search is None or not search.drafts:
        return [], []
    drafts = [Draft(**fields) for fields in search.drafts]
    best = len(drafts) - 1 if search.drafts_once else rules.find_winner(drafts)
    return drafts, rules.lineage(drafts, best or 0)


def drafting_reasons(proposal: Proposal) -> list[str]:
    """Why the model made each change that is in the candidate."""
    drafts, kept = _read_drafts(proposal)
    return [drafts[at].why for at in kept if drafts[at].why and proposal.candidate_id]


def search_panel(proposal: Proposal, user: User) -> dict[str, Any]:
    drafts, kept = _read_drafts(proposal)
    is_busy = proposal.is_in_progress
    rows = [
        DraftRow(at, each, at in kept, "" if is_busy else diff_between(drafts[each.parent], each))
        for at, each in enumerate(drafts)
    ]
    return {
        "proposal": proposal,
        "search": getattr(proposal, "search", None),
        "live": drafts[0] if drafts else None,
        "rows": rows[1:],
        "max_drafts": rules.MAX_DRAFTS,
        "is_busy": is_busy,
        "can_stop": is_busy and may_stop(user.actor, proposal),
    }


@require_GET
def follow(request: PageRequest, proposal_id: int) -> HttpResponse:
    """Once the work is over the whole page is out of date, so it is loaded again."""
    proposal = get_object_or_404(Proposal, pk=proposal_id)
    if proposal.is_in_progress:
        context = search_panel(proposal, request.user)
        return render(request, "automation/search.html", context)
    if "unfiled" in request.GET and proposal.skill:
        _announce_ending(request, proposal, proposal.skill)
    return HttpResponseClientRefresh()


def _announce_ending(request: PageRequest, proposal: Proposal, skill: Skill) -> None:
    """On the skill's page, unless its panel stays there to say so."""
    if proposal.request:
        ready = _('The improvement is ready, and waits in <a href="{url}">request {number}</a>.')
        url, number = proposal.request.get_absolute_url(), proposal.request.pk
        messages.info(request, format_html(ready, url=url, number=number))
    elif proposal.stage == Stage.APPLIED:
        messages.success(request, _("%(version)s is live.") % {"version": proposal.candidate})
    elif proposal not in unfiled_improvements(skill):
        messages.warning(request, str(proposal.closed_phrase))


@require_POST
def stop(request: PageRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal, pk=proposal_id)
    try:
        stop_draft(actor=request.user.actor, proposal=proposal)
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    return redirect(proposal)
