from datetime import timedelta
from typing import Any

from django.db.models import Case, Q, When
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from approvals.models import ApprovalRequest
from kilearn_core.auth.actors import Role
from kilearn_core.auth.keys import new_token
from kilearn_core.models import Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on, replace_value
from kilearn_site.home.changes import (
    LISTED,
    Weeks,
    frequent_patterns,
    pattern_changes,
    read_weeks,
    skill_drops,
)
from kilearn_site.home.first_steps import FirstProjectForm, create_first_key, curl_line, export_line
from learning.memory.lessons.review import REQUEST_KIND as LESSON_REQUEST
from learning.memory.lessons.summary import total_cost
from learning.memory.models import FLAGS, Effect, Lesson, Status
from learning.models import Event
from skills.automation.effects import recent_effects
from skills.models.canaries import Canary

RECENT_CANARY_PERIOD = timedelta(days=14)


@require_safe
def home(request: PageRequest) -> HttpResponse:
    last_event_at = (
        Event.objects.order_by("-occurred_at").values_list("occurred_at", flat=True).first()
    )
    if last_event_at is None:
        name = Project.objects.values_list("name", flat=True).first() or "my-project"
        return _first_steps(request, FirstProjectForm(initial={"name": name}))
    weeks = read_weeks()
    news = _news(weeks)
    context = {
        **_waiting(),
        **news,
        "lessons": _lessons(),
        "weeks": weeks,
        "last_event_at": last_event_at,
        "has_news": any(news.values()),
        "frequent_patterns": frequent_patterns(),
    }
    return render(request, "home/home.html", context)


@require_POST
@never_cache
@role_required(Role.ADMIN)
def first_key(request: PageRequest) -> HttpResponse:
    form, key = FirstProjectForm(request.POST), ""
    if form.is_valid():
        with refusals_shown_on(form):
            key = create_first_key(
                actor=request.user.actor,
                project_name=form.cleaned_data["name"],
                submission=form.cleaned_data["submission"],
            )
    replace_value(form, "submission", new_token())
    return _first_steps(request, form, key)


@require_safe
def first_event(request: PageRequest) -> HttpResponse:
    """Polled by the first page. A reload would lose the key, which is shown only once."""
    event = Event.objects.first()
    if event is None:
        return HttpResponse(status=204)
    return render(request, "home/first_steps.html#arrival", {"event": event})


def _first_steps(request: PageRequest, form: FirstProjectForm, key: str = "") -> HttpResponse:
    context = {
        **_waiting(),
        "form": form,
        "key": key,
        "curl": curl_line(request, key or "$KILEARN_KEY"),
        "exports": export_line(request, key),
    }
    return render(request, "home/first_steps.html", context)


def _news(weeks: Weeks) -> dict[str, Any]:
    worse, better = pattern_changes(weeks)
    effects = [effect for effect in recent_effects() if effect.has_fallen][:LISTED]
    explained = {effect.pattern for effect in effects}
    ended = Canary.objects.filter(ended_at__gte=timezone.now() - RECENT_CANARY_PERIOD)
    return {
        "worse_patterns": worse,
        "skill_drops": skill_drops(weeks),
        "effects": effects,
        "better_patterns": [each for each in better if each.pattern not in explained],
        "ended_canaries": ended.select_related("skill", "candidate").order_by("-ended_at")[:LISTED],
    }


def _lessons() -> dict[str, Any] | None:
    lessons = Lesson.objects.all()
    if not (totals := total_cost(lessons)).lessons:
        return None
    in_use = lessons.in_use().for_pages()
    has_worked = Q(status=Status.APPROVED, effect__in=[Effect.STOPPED, Effect.RARER])
    flagged_first = Case(When(effect__in=FLAGS, then=0), default=1)
    costly = in_use.exclude(has_worked)
    return {
        "totals": totals,
        "proposed_count": lessons.filter(status=Status.PROPOSED).count(),
        "costly": costly.order_by(flagged_first, "-cost", "pk")[:LISTED],
        "stopped": in_use.filter(has_worked).costliest_first()[:LISTED],
    }


def _waiting() -> dict[str, Any]:
    pending = ApprovalRequest.objects.pending()
    stalled = Canary.objects.filter(ended_at=None, stalled_at__isnull=False)
    return {
        "requests": pending.exclude(kind=LESSON_REQUEST).in_review_order()[:LISTED],
        "request_count": pending.count(),
        "stalled_canaries": stalled.select_related("skill", "candidate").order_by("pk")[:LISTED],
    }
