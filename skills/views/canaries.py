"""The canary's panel on a skill's page."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from approvals.services import may_decide
from kilearn_core.auth.actors import Role
from kilearn_core.errors import Conflict
from kilearn_core.web.access import PageRequest, role_required
from skills import canary_rules
from skills.canary import figures_of
from skills.canary_rules import HISTORY_WEIGHT
from skills.models.canaries import Canary
from skills.services import end_canary


def panel_context(canary: Canary, request: PageRequest) -> dict[str, Any]:
    control, candidate = figures_of(canary)
    return {
        "canary": canary,
        "control": control,
        "candidate": candidate,
        "control_share": 100 - canary.share,
        "earlier_uses": min(canary.earlier_uses, HISTORY_WEIGHT),
        "towards_withdrawal": _percent(canary_rules.evidence_of_harm(control, candidate)),
        "towards_promotion": _percent(canary_rules.evidence_of_soundness(control, candidate)),
        "is_doubtful": canary_rules.compare(control, candidate)
        == canary_rules.CanaryResult.DOUBTFUL,
        "is_thin": candidate.uses < canary_rules.MIN_USES_TO_PROMOTE,
        "can_decide": may_decide(request.user.actor, canary.skill.owner_id),
    }


def _percent(evidence: float) -> int:
    """Never 100, since a canary that reached 100% would have ended."""
    return min(round(evidence * 100), 99)


@require_GET
def figures(request: PageRequest, canary_id: int) -> HttpResponse:
    canary = get_object_or_404(Canary, pk=canary_id)
    if not request.htmx:
        return redirect(canary)
    response = render(request, "skills/canary_panel.html#figures", panel_context(canary, request))
    if not canary.is_running:  # The live version, and with it the whole page, may have changed.
        response["HX-Refresh"] = "true"
    return response


@require_POST
@role_required(Role.REVIEWER)
def end(request: PageRequest, canary_id: int, *, promote: bool) -> HttpResponse:
    canary = get_object_or_404(Canary, pk=canary_id)
    try:
        end_canary(actor=request.user.actor, canary=canary, promote=promote)
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    else:
        done = _("%(version)s is live.") if promote else _("%(version)s was withdrawn.")
        messages.success(request, done % {"version": canary.candidate})
    return redirect(canary.skill)
