from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from approvals.views.review import leads_to_review
from kilearn_core.auth.actors import Role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.web.access import PageRequest, role_required
from skills.content.cases import read_cases
from skills.drafting.services import accept_tests, suggest_tests
from skills.models.drafts import Suggestion
from skills.queries import get_skill
from skills.views.forms import CaseFormSet


@require_POST
@role_required(Role.REVIEWER)
def draft_tests(request: PageRequest, name: str) -> HttpResponse:
    actor = request.user.actor
    return redirect(suggest_tests(actor=actor, skill=get_skill(name, actor=actor)))


@role_required(Role.REVIEWER)
@leads_to_review
def review_suggestion(request: PageRequest, suggestion_id: int) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion, pk=suggestion_id)
    if request.htmx:
        is_drafting = suggestion.state == Suggestion.State.DRAFTING
        return HttpResponse(status=204) if is_drafting else HttpResponseClientRefresh()

    formset = CaseFormSet(request.POST or None, cases=read_cases(suggestion.cases))
    formset.extra, refusal = 0, None
    if formset.is_valid():
        cases = formset.edited_cases()
        try:
            accept_tests(actor=request.user.actor, suggestion=suggestion, cases=cases)
        except (Conflict, Invalid) as error:
            refusal = str(error)
        else:
            messages.success(request, _("The tests are added, in a new version."))
            return redirect(suggestion.skill)
    context = {"suggestion": suggestion, "formset": formset, "refusal": refusal}
    return render(request, "drafting/suggestion.html", context)
