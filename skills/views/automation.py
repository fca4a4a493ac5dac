"""Pages for what kilearn drafts: a fix or a test for a pattern, suggested tests, learner runs."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.views.review import leads_to_review
from kilearn_core import llm
from kilearn_core.auth.actors import Role
from kilearn_core.errors import Conflict, Invalid, TooLarge
from kilearn_core.models import Project
from kilearn_core.text import storable
from kilearn_core.web.access import PageRequest, role_required
from learning.memory.models import Lesson
from learning.models import Pattern
from skills.automation import repair
from skills.automation.learner.backlog import estimate_backlogs, read_backlog
from skills.automation.learner.schedule import spending_today
from skills.content.cases import read_cases
from skills.models import Skill
from skills.models.drafts import Suggestion
from skills.models.learner import LearnerRun
from skills.queries import get_skill
from skills.services import accept_tests, suggest_tests
from skills.views.cases.forms import CaseFormSet
from skills.views.cases.trials import try_case, wants_trial

RUNS_PER_PAGE = 50


@require_POST
@role_required(Role.REVIEWER)
def make_case(request: PageRequest, pattern_id: int) -> HttpResponse:
    pattern, skill = _chosen(request, pattern_id)
    return redirect(repair.suggest_case(actor=request.user.actor, pattern=pattern, skill=skill))


@require_POST
@role_required(Role.REVIEWER)
def make_case_from_lesson(request: PageRequest, lesson_id: int) -> HttpResponse:
    actor, lesson = request.user.actor, get_object_or_404(Lesson, pk=lesson_id)
    skill = get_skill(request.POST.get("skill", ""), actor=actor)
    return redirect(repair.suggest_case_from_lesson(actor=actor, lesson=lesson, skill=skill))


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


@require_POST
@role_required(Role.REVIEWER)
def draft_tests(request: PageRequest, name: str) -> HttpResponse:
    actor = request.user.actor
    return redirect(suggest_tests(actor=actor, skill=get_skill(name, actor=actor)))


@role_required(Role.REVIEWER)
@leads_to_review
def review_suggestion(request: PageRequest, suggestion_id: int) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion, pk=suggestion_id)
    if request.htmx and not wants_trial(request):
        is_drafting = suggestion.state == Suggestion.State.DRAFTING
        return HttpResponse(status=204) if is_drafting else HttpResponseClientRefresh()

    formset = CaseFormSet(request.POST or None, cases=read_cases(suggestion.cases))
    formset.extra, refusal = 0, None
    if wants_trial(request):
        return try_case(request, formset, suggestion.skill.live)
    if formset.is_valid():
        cases = formset.edited_cases()
        try:
            accept_tests(actor=request.user.actor, suggestion=suggestion, cases=cases)
        except (Conflict, Invalid, TooLarge) as error:
            refusal = str(error)
        else:
            messages.success(request, _("The tests are added, in a new version."))
            return redirect(suggestion.skill)
    context = {"suggestion": suggestion, "formset": formset, "refusal": refusal}
    return render(request, "automation/suggestion.html", context)


@require_safe
def learner_runs(request: PageRequest) -> HttpResponse:
    runs = LearnerRun.objects.prefetch_related("project").order_by("-created_at")
    if project := request.GET.get("project"):
        runs = runs.filter(project__name=project)
    projects = list(Project.objects.all())
    context = {
        "model": llm.model_name(learner=True),
        "spendings": spending_today(projects),
        "backlogs": estimate_backlogs(projects),
        "project": project,
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "automation/learner.html", context)


@require_POST
@role_required(Role.ADMIN)
def read_earlier_transcripts(request: PageRequest) -> HttpResponse:
    project = get_object_or_404(Project, name=storable(request.POST.get("project", "")))
    read_backlog(actor=request.user.actor, project=project)
    messages.success(request, _("The learner will read them, newest first."))
    return redirect("skills:learner")
