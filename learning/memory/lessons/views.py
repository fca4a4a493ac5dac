"""The Lessons page, and each lesson's own page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from kilearn_core.auth.actors import Role, require_role_somewhere
from kilearn_core.db.sql import containing
from kilearn_core.errors import Conflict, Invalid, NotFound, Refusal
from kilearn_core.scan.hidden import reveal
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.links import keeping_query
from learning.memory.lessons.review import review_lesson, review_lessons
from learning.memory.models import FLAGS, Lesson, Status
from learning.memory.views import RevisionsField
from learning.models import Event
from learning.transcripts.views import ProjectSearchForm
from learning.views.senders import list_senders

LESSONS_PER_PAGE = 25
SIGHTINGS_LISTED = 20

FLAGGED = "flagged"
TABS = {
    Status.PROPOSED.value: (_("To review"), Q(status=Status.PROPOSED)),
    Status.APPROVED.value: (Status.APPROVED.label, Q(status=Status.APPROVED)),
    FLAGGED: (_("Needs attention"), Q(status=Status.APPROVED, effect__in=FLAGS)),
    Status.REJECTED.value: (Status.REJECTED.label, Q(status=Status.REJECTED)),
    Status.RETIRED.value: (Status.RETIRED.label, Q(status=Status.RETIRED)),
}
DECISIONS = {"approve": Status.APPROVED, "reject": Status.REJECTED, "retire": Status.RETIRED}


class LessonDecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in (*DECISIONS, "save")])
    revision = forms.IntegerField()
    text = forms.CharField(required=False)
    risk_confirmed = forms.BooleanField(required=False)


class AfterForm(forms.Form):
    after = forms.ModelChoiceField(Lesson.objects.all(), required=False)

    def lesson(self) -> Lesson | None:
        return self.cleaned_data["after"] if self.is_valid() else None


class SelectionForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in DECISIONS])
    selected = RevisionsField()


@require_safe
@never_cache  # Else Back would offer the lessons that were just decided.
def lesson_list(request: PageRequest) -> HttpResponse:
    form = ProjectSearchForm(request.GET)
    lessons = Lesson.objects.all() if form.is_valid() else Lesson.objects.none()
    if project := form.cleaned_data.get("project"):
        lessons = lessons.filter(project=project)
    if query := form.cleaned_data.get("q"):
        lessons = lessons.filter(containing(query, "title", "text", "error", "repository"))
    counts = lessons.aggregate(
        **{tab: Count("pk", filter=on) for tab, (_label, on) in TABS.items()}
    )
    tab = request.GET.get("status", "")
    if tab not in TABS:
        tab = next((each for each in TABS if counts[each]), Status.PROPOSED.value)
    shown = lessons.filter(TABS[tab][1]).for_pages().costliest_first()
    # Not page numbers: each decision takes a lesson off the list, so page 2 would skip some.
    if previous := AfterForm(request.GET).lesson():
        shown = shown.filter(Q(cost__lt=previous.cost) | Q(cost=previous.cost, pk__gt=previous.pk))
    page = list(shown[: LESSONS_PER_PAGE + 1])
    context = {
        "form": form,
        "tab": tab,
        "tabs": [(name, label, counts[name]) for name, (label, _on) in TABS.items()],
        "has_lessons": any(counts.values()),
        "lessons": page[:LESSONS_PER_PAGE],
        "last_shown": page[-2] if len(page) > LESSONS_PER_PAGE else None,
    }
    return render(request, "lessons/list.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: PageRequest, pk: int) -> HttpResponse:
    context: dict[str, Any] = {"is_editing": "edit" in request.GET}
    if request.method == "POST":
        try:
            _decide(request, _find(Lesson.objects.all(), pk))
        except (Conflict, Invalid) as refusal:
            context |= {"refusal": refusal, "typed": request.POST.get("text", "")}
    lesson = _find(Lesson.objects.for_pages(), pk)
    context |= {"lesson": lesson} | _retry_context(lesson, context)
    if request.htmx:
        card = render(request, "lessons/parts.html#card", context)
        return trigger_client_event(card, "lessonDecided")
    if request.method == "POST" and "refusal" not in context:
        messages.success(request, _("Saved."))
        return redirect(lesson)
    return render(request, "lessons/detail.html", context | _evidence(lesson))


@require_POST
@role_required(Role.REVIEWER)
def decide_selected(request: PageRequest) -> HttpResponse:
    form = SelectionForm(request.POST)
    if form.is_valid():
        selected, status = form.cleaned_data["selected"], DECISIONS[form.cleaned_data["decision"]]
        lessons = Lesson.objects.filter(pk__in=list(selected)[:LESSONS_PER_PAGE]).order_by("pk")
        revisions = {lesson: selected[lesson.pk] for lesson in lessons}
        refusals = review_lessons(actor=request.user.actor, revisions=revisions, status=status)
        if decided := len(revisions) - len(refusals):
            messages.success(request, f"{status.label}: {decided}")
        for lesson, refusal in refusals.items():
            title = Truncator(reveal(lesson.title)).chars(60)
            message = _("Left out: %(requests)s. %(reason)s")
            messages.warning(request, message % {"requests": title, "reason": refusal})
    else:
        messages.warning(request, _("Select at least one lesson."))
    return redirect(keeping_query(reverse("memory:lessons"), request))


def _find(lessons: QuerySet[Lesson], pk: int) -> Lesson:
    if (lesson := lessons.filter(pk=pk).first()) is None:
        raise NotFound(_("There is no such lesson. It may have been deleted."))
    return lesson


def _decide(request: PageRequest, lesson: Lesson) -> None:
    require_role_somewhere(request.user.actor, Role.REVIEWER)
    form = LessonDecisionForm(request.POST)
    if not form.is_valid():
        raise Invalid(_("The form could not be read. Choose Approve or Reject again."))
    fields = form.cleaned_data
    keeps_words = fields["decision"] in ("reject", "retire") or "text" not in request.POST
    review_lesson(
        actor=request.user.actor,
        lesson=lesson,
        revision=fields["revision"],
        status=DECISIONS.get(fields["decision"]),
        text=None if keeps_words else fields["text"],
        risk_confirmed=fields["risk_confirmed"],
    )


def _retry_context(lesson: Lesson, context: dict[str, Any]) -> dict[str, Any]:
    """After a refusal, the editor stays open on what was typed."""
    refusal: Refusal | None = context.get("refusal")
    if refusal is None or context["typed"].split() == lesson.text.split():
        return {"typed": ""}
    flagged = lesson.findings_in(context["typed"]) if refusal.field == "risk_confirmed" else []
    return {"is_editing": True, "typed_findings": flagged}


def _evidence(lesson: Lesson) -> dict[str, Any]:
    sightings = list(lesson.sightings.order_by("-occurred_at")[:SIGHTINGS_LISTED])
    examples = [lesson.failing_event_id, lesson.working_event_id, lesson.contradicting_event_id]
    wanted = [*examples, *(sighting.event_id for sighting in sightings)]
    stored = Event.objects.filter(project=lesson.project_id, event_id__in=wanted)
    events = {event.event_id: event for event in stored.select_related("pattern")}
    all_ids = lesson.sightings.values("event_id")
    sighted = Event.objects.filter(project=lesson.project_id, event_id__in=all_ids)
    failing, working, contradicting = map(events.get, examples)
    return {
        "failing_event": failing,
        "working_event": working,
        "contradicting_event": contradicting,
        "failures": [events[each.event_id] for each in sightings if each.event_id in events],
        "senders": list_senders(sighted.values_list("key").annotate(Count("pk"))),
        "failure_count": lesson.sightings.count(),
    }
