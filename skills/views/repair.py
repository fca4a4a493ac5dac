from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from kilearn_core.auth.actors import Role
from kilearn_core.web.access import PageRequest, role_required
from learning.models import Pattern
from skills.automation import repair
from skills.models import Skill
from skills.queries import get_skill


@require_POST
@role_required(Role.REVIEWER)
def make_case(request: PageRequest, pattern_id: int) -> HttpResponse:
    pattern, skill = _chosen(request, pattern_id)
    return redirect(repair.suggest_case(actor=request.user.actor, pattern=pattern, skill=skill))


@require_POST
@role_required(Role.REVIEWER)
def draft_fix(request: PageRequest, pattern_id: int) -> HttpResponse:
    pattern, skill = _chosen(request, pattern_id)
    proposal = repair.draft_fix(actor=request.user.actor, pattern=pattern, skill=skill)
    if proposal.request is None:
        messages.info(
            request, _("A fix is on its way. It goes live if it passes, and to the inbox if not.")
        )
    return redirect(proposal)


def _chosen(request: PageRequest, pattern_id: int) -> tuple[Pattern, Skill]:
    skill = get_skill(request.POST.get("skill", ""), actor=request.user.actor)
    return get_object_or_404(Pattern, pk=pattern_id), skill
