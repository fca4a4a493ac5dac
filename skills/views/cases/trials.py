"""The editor's "Try once": a test that is not saved runs as a job, and its card shows the run."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from kilearn_core.auth.actors import Role
from kilearn_core.errors import Refusal
from kilearn_core.web.access import PageRequest, role_required
from skills.evaluation.trials import result_of, start_trial
from skills.models import Version
from skills.models.evaluations import Trial
from skills.views.cases.forms import CaseFormSet

TEMPLATE = "skills/cases/trial.html"


def wants_trial(request: PageRequest) -> bool:
    return "try" in request.POST


def try_case(request: PageRequest, formset: CaseFormSet, version: Version) -> HttpResponse:
    """Answers an editor's own form, whose button names the test. Nothing is saved."""
    form = next((form for form in formset if form.prefix == request.POST["try"]), None)
    if form is None or not form.is_valid() or form.case is None:
        problems = list(form.problems()) if form else []
        return render(request, TEMPLATE, {"problems": problems or [_("Write the test first.")]})
    try:
        trial = start_trial(actor=request.user.actor, version=version, case=form.case)
    except Refusal as refusal:
        return render(request, TEMPLATE, {"problems": [str(refusal)]})
    return render(request, TEMPLATE, {"trial": trial})


@require_GET
@role_required(Role.REVIEWER)
def follow(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial = get_object_or_404(Trial, pk=trial_id)
    if request.htmx and trial.result is None:
        return HttpResponse(status=204)
    return render(request, TEMPLATE, {"trial": trial, "run": result_of(trial)})
