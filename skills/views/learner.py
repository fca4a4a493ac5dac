from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kilearn_core import llm
from kilearn_core.models import Project
from kilearn_core.web.access import PageRequest
from skills.automation.learner.schedule import spending_today
from skills.models.learner import LearnerRun

RUNS_PER_PAGE = 50


@require_safe
def usage(request: PageRequest) -> HttpResponse:
    runs = LearnerRun.objects.prefetch_related("project").order_by("-created_at")
    if project := request.GET.get("project"):
        runs = runs.filter(project__name=project)
    context = {
        "model": llm.model_name(learner=True),
        "spendings": spending_today(list(Project.objects.all())),
        "project": project,
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "learner/usage.html", context)
