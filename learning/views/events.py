"""The event search and an event's page."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from kilearn_core.db.sql import containing
from kilearn_core.web.access import PageRequest
from learning.models import Event, Outcome, Signature
from learning.models.patterns import PatternQuerySet
from learning.reports.parsing import outcome_of_step
from learning.reports.schema import TraceStep
from learning.stats.trends import MAX_DAYS, first_of_last, start_of
from learning.views.filters import EventSearchForm, Scope
from learning.views.searching import events_with_text, patterns_named, patterns_of_message

# No index covers an event's own text, so more than this many are read only on request.
MAX_EVENTS_READ = 20_000
EVENTS_PER_SLICE = 50_000  # A full search reads one slice a page, to stay quick.
FEW_SIGNATURES = 5000
MOST_EVENTS_COUNTED = 10_000
TASK_NEIGHBOURS_READ = 1000
TASK_WINDOW = timedelta(hours=6)


class EventResults(NamedTuple):
    events: list[Event]  # Newest first.
    left_text_unread: bool
    searched_to: Event | None  # The oldest of a slice, if the search goes on past it.


def find_events(form: EventSearchForm, limit: int) -> EventResults:
    given = form.cleaned_data
    last_shown = Event.objects.filter(pk=given["after"]).first() if given.get("after") else None
    until, text = last_shown.occurred_at if last_shown else None, given.get("q")
    edge = _oldest_in_slice(form.scope, until) if text and given["all_text"] else None
    events = _filtered(form, form.scope.events(edge.occurred_at if edge else None, until))
    if last_shown:
        events = events.exclude(occurred_at=last_shown.occurred_at, pk__gte=last_shown.pk)
    if text:
        ids, left_text_unread = _matching(form, events, text, limit)
    else:
        ids, left_text_unread = _newest(events, limit), False
    found = list(_in_order(Event.objects.filter(pk__in=ids).select_related("pattern"))[:limit])
    return EventResults(found, left_text_unread, edge if len(found) < limit else None)


def count_events(form: EventSearchForm) -> int | None:
    """None for a search or for very many, which only reading them all could count."""
    given, scope = form.cleaned_data, form.scope
    outcome, is_of_kind = given.get("outcome"), given.get("bucket") or given.get("cause")
    if given.get("q"):
        return None
    if given.get("signature") or given.get("skill"):
        count = _filtered(form, scope.events())[: MOST_EVENTS_COUNTED + 1].count()
        return count if count <= MOST_EVENTS_COUNTED else None
    if not (is_of_kind or given.get("pattern")):
        days = scope.event_days().filter(outcome=outcome) if outcome else scope.event_days()
    elif outcome and outcome != Outcome.FAILURE:
        return 0
    else:
        days = scope.pattern_days().filter(pattern__in=form.patterns_of_kind())
        days = days.filter(pattern=given["pattern"]) if given.get("pattern") else days
    return int(days.aggregate(total=Sum("count", default=0))["total"])


def events_of_task(event: Event, each_side: int) -> list[Event]:
    """What the same agent reported for the same task just before and after, oldest first."""
    at = event.occurred_at
    agents = Event.objects.filter(project=event.project_id, agent=event.agent)
    before = agents.filter(occurred_at__range=(at - TASK_WINDOW, at)).order_by("-occurred_at")
    after = agents.filter(occurred_at__gt=at, occurred_at__lt=at + TASK_WINDOW)
    found = {event}
    for side in (before, after.order_by("occurred_at")):
        near = Event.objects.filter(pk__in=side.values("pk")[:TASK_NEIGHBOURS_READ])
        of_task = near.filter(task_id=event.task_id).select_related("pattern")
        found.update(of_task.order_by(*side.query.order_by)[:each_side])
    return sorted(found, key=lambda each: (each.occurred_at, each.pk))


def _filtered(form: EventSearchForm, events: QuerySet[Event]) -> QuerySet[Event]:
    given = form.cleaned_data
    exact = {name: given[name] for name in ("outcome", "pattern", "signature") if given.get(name)}
    events = events.filter(**exact)
    if given.get("skill"):
        events = events.filter(skill_name=given["skill"], pattern__isnull=False)
    if given.get("bucket") or given.get("cause"):
        events = _of_patterns(form, events, _maybe_seen(form.scope, form.patterns_of_kind()))
    return events


def _maybe_seen(scope: Scope, patterns: PatternQuerySet) -> QuerySet[Any, Any]:
    """Each pattern that is left out saves a look into the index of failures."""
    if scope.agent or scope.reads_branch_days:
        return scope.pattern_days().filter(pattern__in=patterns).values("pattern")
    return patterns.filter(last_seen__gte=start_of(scope.first))


def _oldest_in_slice(scope: Scope, until: datetime | None) -> Event | None:
    """A slice counts all projects' events and ends at a timestamp, so the time index finds it."""
    period = Scope(scope.first, scope.last)
    if not period.has_more_events_than(EVENTS_PER_SLICE):
        return None
    events = period.events(until=until and until - timedelta.resolution)
    times = events.order_by("-occurred_at").values_list("occurred_at", flat=True)
    at = times[EVENTS_PER_SLICE:].first()
    return Event.objects.filter(occurred_at=at).order_by("pk").first() if at else None


def _matching(
    form: EventSearchForm, events: QuerySet[Event], text: str, limit: int
) -> tuple[list[int], bool]:
    """The ids found, and whether the text of older events could have added to them."""
    by_time, reads_all = events.order_by("-occurred_at").values("pk"), form.cleaned_data["all_text"]
    if (of_small := _signatures_of_small_projects(form.scope)) is not None:
        read, reads_all = events.filter(signature__in=of_small), True
    else:
        read = events if reads_all else Event.objects.filter(pk__in=by_time[:MAX_EVENTS_READ])
    ids = _newest(events_with_text(read, text), limit)
    left_text_unread = (
        not reads_all
        and len(ids) < limit
        # For a small project the daily counts tell, where the index would be read to its end.
        and form.scope.has_more_events_than(MAX_EVENTS_READ)
        and by_time[MAX_EVENTS_READ:].exists()
    )
    signatures = Signature.objects.filter(containing(text, "key", "intent_class"))
    if left_text_unread and signatures.exists():
        ids += _newest(events.filter(signature__in=signatures), limit)
    patterns = form.patterns_of_kind()
    if left_text_unread and (alike := list(patterns.filter(patterns_of_message(text)))):
        # A pasted error names its pattern, and the index of that reaches further back.
        latest = _in_order(_of_patterns(form, events, alike)).values("pk")[:MAX_EVENTS_READ]
        ids += _newest(events_with_text(Event.objects.filter(pk__in=latest), text), limit)
    if (named := patterns.filter(patterns_named(text))).exists():
        ids += _newest(_of_patterns(form, events, named), limit)
    if not form.cleaned_data.get("after"):
        # Whoever has an event's id should not have to know its day.
        ids += _newest(Event.objects.filter(event_id=text), limit)
    return ids, left_text_unread


def _signatures_of_small_projects(scope: Scope) -> QuerySet[Signature] | None:
    """They lead to the few events quickly, where the time index holds every project's events."""
    signatures = Signature.objects.all()
    if scope.project_id:
        signatures = signatures.filter(project=scope.project_id)
    if signatures[FEW_SIGNATURES:].exists():
        return None
    of_projects = Scope(scope.first, scope.last, scope.project_id)
    return None if of_projects.has_more_events_than(MAX_EVENTS_READ) else signatures


def _of_patterns(
    form: EventSearchForm, events: QuerySet[Event], patterns: Iterable[Any]
) -> QuerySet[Event]:
    """Only failures have a pattern. For another outcome, this saves reading every failure."""
    has_failures = form.cleaned_data.get("outcome") in (None, "", Outcome.FAILURE)
    return events.filter(pattern__in=patterns) if has_failures else events.none()


def _newest(events: QuerySet[Event], limit: int) -> list[int]:
    return list(_in_order(events).values_list("pk", flat=True)[:limit])


def _in_order(events: QuerySet[Event]) -> QuerySet[Event]:
    return events.order_by("-occurred_at", "-pk")


PER_PAGE = 50
TASK_EVENTS_EACH_SIDE = 6
# Parts of a report that are names with values, shown as such.
NAMED_VALUES = ("target", "env", "artifacts")


@require_safe
def search(request: PageRequest) -> HttpResponse:
    form = EventSearchForm(request.GET)
    given, text = form.cleaned_data, form.cleaned_data.get("q")
    events, left_text_unread, searched_to = find_events(form, PER_PAGE + 1)
    # Imported logs are often older than the default period, which would open empty.
    if not (events or request.GET) and Event.objects.exists():
        return redirect(form.scope.link("learning:events", days=MAX_DAYS))
    may_be_older = bool(text) and not form.scope.has_dates and form.scope.days < MAX_DAYS
    if shows_older := may_be_older and not (events or left_text_unread or given["all_text"]):
        older = request.GET.copy()
        older["first"] = str(first_of_last(MAX_DAYS))
        older["last"] = str(form.scope.previous.last)
        events, left_text_unread, searched_to = find_events(EventSearchForm(older), PER_PAGE + 1)
    is_one_page = len(events) <= PER_PAGE and not (given.get("after") or given["all_text"])
    alike = form.patterns_of_kind().filter(patterns_of_message(text)) if text else None
    context = {
        "total": len(events) if is_one_page else count_events(form),
        "shows_older": shows_older,
        "all_time": MAX_DAYS if may_be_older and not shows_older else None,
        "alike": alike.first() if alike is not None and not events else None,
        "form": form,
        "events": events[:PER_PAGE],
        "last_shown": events[PER_PAGE - 1].pk if len(events) > PER_PAGE else None,
        "left_text_unread": left_text_unread,
        "searched_to": searched_to,
        "per_page": PER_PAGE,
        "max_events_read": MAX_EVENTS_READ,
    }
    return render(request, "learning/events.html", context)


@require_safe
def detail(request: PageRequest, pk: int) -> HttpResponse:
    event = get_object_or_404(Event.objects.select_related("project", "pattern"), pk=pk)
    context = {
        "event": event,
        "trace": _trace(event),
        "surroundings": [
            (f"{part}.{name}", _as_text(value))
            for part in NAMED_VALUES
            for name, value in _named(event.details.get(part) or {}).items()
            if value not in (None, "")
        ],
        "evidence": [_evidence(each) for each in event.details.get("evidences") or []],
        "task": events_of_task(event, TASK_EVENTS_EACH_SIDE) if event.task_id else [],
        "report": json.dumps(event.as_report(), indent=2, ensure_ascii=False),
    }
    return render(request, "learning/event.html", context)


def _named(values: Any) -> dict[Any, Any]:
    """Artifacts may come as a list, or as a single path."""
    if isinstance(values, dict):
        return values
    return dict(enumerate(values if isinstance(values, list) else [values], start=1))


def _trace(event: Event) -> list[tuple[TraceStep, str]]:
    """Each step, with the outcome that it counts as."""
    steps = event.action_trace
    return [
        (step, outcome_of_step(step, is_last=step is steps[-1], event_outcome=event.outcome))
        for step in steps
    ]


def _evidence(item: Any) -> tuple[str, str]:
    """Usually a kind and a value, but an agent may send anything."""
    if isinstance(item, dict) and item.keys() == {"kind", "value"}:
        return _as_text(item["kind"]), _as_text(item["value"])
    return "", _as_text(item)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
