from typing import Any

from django import template

from skills.models import Proposal
from skills.views.drafts import search_panel
from skills.vocabulary import CaseMark

register = template.Library()

MARK_TONES: dict[str, str] = {
    CaseMark.NEEDS_SKILL: "good",
    CaseMark.PASSES: "good",
    CaseMark.FAILS: "bad",
}


@register.filter
def mark_tone(mark: str) -> str:
    return MARK_TONES.get(mark, "warn")


@register.inclusion_tag("automation/search.html", takes_context=True)
def draft_search(context: template.RequestContext, proposal: Proposal) -> dict[str, Any]:
    return search_panel(proposal, context["user"])
