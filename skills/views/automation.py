"""Pages for what kilearn drafts: a fix or a test for a pattern, suggested tests, learner runs."""

from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.views.review import leads_to_review
from kilearn_core import llm
from kilearn_core.auth.actors import Role
from kilearn_core.errors import Conflict, Invalid, NotConfigured, TooLarge
from kilearn_core.models import Project
from kilearn_core.text import storable
from kilearn_core.web.access import PageRequest, role_required
from learning.memory.models import Lesson
from learning.models import Pattern
from skills.automation import repair
from skills.automation.learner.backlog import estimate_backlogs, read_backlog
from skills.automation.learner.schedule import spending_today
from skills.content.cases import read_cases
from skills.drafting.trying import Tried
from skills.models import Skill
from skills.models.drafts import Suggestion
from skills.models.learner import LearnerRun
from skills.queries import get_skill
from skills.services import accept_tests, require_judge, suggest_tests, try_held_tests
from skills.views.actions import announce
from skills.views.cases.forms import CaseFormSet
from skills.views.cases.trials import try_case, wants_trial

RUNS_PER_PAGE = 50
SUGGESTIONS_LISTED = 5
SUGGESTIONS_LISTED_FOR = timedelta(days=14)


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
    try:
        proposal = repair.draft_fix(actor=request.user.actor, pattern=pattern, skill=skill)
    except (Conflict, NotConfigured) as refusal:
        messages.warning(request, str(refusal))
        return redirect(pattern)
    return redirect(proposal) if proposal.request else announce(request, proposal)


def _chosen(request: PageRequest, pattern_id: int) -> tuple[Pattern, Skill]:
    skill = get_skill(request.POST.get("skill", ""), actor=request.user.actor)
    return get_object_or_404(Pattern, pk=pattern_id), skill


@require_POST
@role_required(Role.REVIEWER)
def draft_tests(request: PageRequest, name: str) -> HttpResponse:
    actor = request.user.actor
    try:
        return redirect(suggest_tests(actor=actor, skill=get_skill(name, actor=actor)))
    except NotConfigured as refusal:
        messages.warning(request, str(refusal))
        return redirect("skills:tests", name)


def open_suggestions(skill: Skill) -> list[Suggestion]:
    """The newest of those that may yet be added."""
    ended = (Suggestion.State.ACCEPTED, Suggestion.State.FAILED)
    recent = skill.suggestions.filter(created_at__gte=timezone.now() - SUGGESTIONS_LISTED_FOR)
    waiting = recent.exclude(state__in=ended).defer("cases", "tried")
    return list(waiting.order_by("-pk")[:SUGGESTIONS_LISTED])


@require_POST
@role_required(Role.REVIEWER)
def try_held(request: PageRequest, suggestion_id: int) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion, pk=suggestion_id)
    try_held_tests(actor=request.user.actor, suggestion=suggestion)
    return redirect(suggestion)


@role_required(Role.REVIEWER)
@leads_to_review
def review_suggestion(request: PageRequest, suggestion_id: int) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion, pk=suggestion_id)
    if request.htmx and not wants_trial(request):
        is_same = suggestion.is_busy and request.GET.get("state") in (None, suggestion.state)
        return HttpResponse(status=204) if is_same else HttpResponseClientRefresh()

    suggested = read_cases(suggestion.cases)
    formset = CaseFormSet(request.POST or None, cases=suggested)
    formset.extra, refusal = 0, None
    if wants_trial(request):
        return try_case(request, formset, suggestion.skill.live)
    try:
        if formset.is_valid():
            cases = formset.edited_cases()
            accept_tests(actor=request.user.actor, suggestion=suggestion, cases=cases)
            messages.success(request, _("The tests are added, in a new version."))
            return redirect(suggestion.skill)
        if not formset.is_bound and suggestion.state == Suggestion.State.READY:
            require_judge(suggested)
    except (Conflict, Invalid, TooLarge) as error:
        refusal = str(error)
    for form in formset:
        if fields := suggestion.tried.get(form.original.get("name")):
            form.tried = Tried(**fields)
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
