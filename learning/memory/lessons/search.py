"""Search a project's events for lessons, and bring the stored ones up to date."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from itertools import islice

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef
from django.utils import timezone

from kilearn import __version__
from kilearn.text import cut_end
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.auth.projects import lock_project
from kilearn_core.db.batching import chunks
from kilearn_core.erased_text import Erased
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.models import Project
from learning.memory.lessons.checks import holds_names, names_to_keep
from learning.memory.lessons.effects import EffectMeter
from learning.memory.lessons.history import CallHistory, read_history, read_inputs
from learning.memory.lessons.review import add_lesson, file_requests, update_request_of
from learning.memory.models import (
    CORRECTION,
    MAX_TEXT_LENGTH,
    DeletedEntry,
    Lesson,
    LessonSearch,
    Sighting,
    Status,
)
from learning.memory.services import remove_entry
from learning.mistakes import FoundLesson, find_lessons
from learning.models import EditCounter, Event
from learning.models.vocabulary import MAX_NAME_LENGTH

MAX_PROPOSED = 500
# After a search, a project waits this many times its CPU time before the next one. Waiting for the
# disk or a lock does not count, or a busy server would find lessons minutes late.
PAUSE_FACTOR = 10
MAX_NEW_SIGHTINGS = 5000  # For one lesson in one search.
_ROWS_AT_A_TIME = 500
_COSTS = ("wasted_calls", "wasted_seconds", "wasted_tokens", "cost")

Seen = dict[str, str]  # The session of each sighting, by event id.


@job("memory.watch_events", every=timedelta(seconds=5))
def watch_events(attempt: JobAttempt) -> None:
    """Polled, so that reporting an event costs nothing more, whichever way it arrives."""
    now = timezone.now()
    resting = [
        last.project_id
        for last in LessonSearch.objects.all()
        if abs(now - last.finished_at) < timedelta(seconds=last.seconds * PAUSE_FACTOR)
    ]
    projects = Project.objects.exclude(pk__in=resting).values_list("pk", flat=True)
    for project_id in sorted(_in_need_of_search(set(projects))):
        search.enqueue(key=str(project_id), project_id=project_id)
    unfiled = Lesson.objects.filter(status=Status.PROPOSED, request=None)
    for project_id in sorted(set(unfiled.values_list("project", flat=True))):
        file_requests(project_id)


@job("memory.search_lessons")
def search(attempt: JobAttempt, *, project_id: int) -> None:
    if needs_search(project_id):
        search_lessons(project_id)


def needs_search(project_id: int) -> bool:
    return bool(_in_need_of_search({project_id}))


def _in_need_of_search(project_ids: set[int]) -> set[int]:
    """Quiet projects come to share one last event, so any number of them cost a few queries."""
    newest, quiet = _newest_event(), set()
    current = LessonSearch.objects.filter(
        project__in=project_ids, edit_count=EditCounter.read(), rules=__version__
    )
    by_last_event = defaultdict(set)
    for project_id, last_event in current.values_list("project", "last_event"):
        by_last_event[last_event].add(project_id)
    for last_event, projects in by_last_event.items():
        if newest > last_event:
            new = Event.objects.filter(pk__range=(last_event + 1, newest), project__in=projects)
            projects -= set(new.values_list("project", flat=True).distinct()[: len(projects)])
            # So that other projects' events are passed over only once.
            current.filter(project__in=projects, last_event=last_event).update(last_event=newest)
        quiet |= projects
    return project_ids - quiet


def search_lessons(project_id: int) -> None:
    """Each lesson is stored in a transaction of its own, so that reports never wait long."""
    started, last_event, edit_count = time.thread_time(), _newest_event(), EditCounter.read()
    if LessonSearch.objects.filter(project=project_id).exclude(edit_count=edit_count).exists():
        forget_deleted_events(project_id)
    history = read_history(project_id)
    stored = list(Lesson.objects.filter(project=project_id).exclude(mistake=CORRECTION))
    # A lesson that nobody has touched must be found afresh, so that arrival order does not matter.
    known = {each.key: each.triggers for each in stored if history.cut_at or not each.is_untouched}
    found = find_lessons(history.calls, known, partial(read_inputs, project_id))

    meter, seen = EffectMeter(history, found, stored), _read_sightings(project_id, history)
    matched = _match(found, stored, seen)
    for unfound in set(stored) - set(matched.values()):
        _store_unfound(unfound.pk, seen[unfound.pk], meter)
    for each in found:
        lesson = matched.get(each.key)
        key, sightings = (lesson.key, seen[lesson.pk]) if lesson else (each.key, {})
        _store(project_id, key, each, sightings, meter)
    file_requests(project_id)

    state = {"last_event": last_event, "edit_count": edit_count, "rules": __version__}
    timing = {"finished_at": timezone.now(), "seconds": time.thread_time() - started}
    LessonSearch.objects.update_or_create(project_id=project_id, defaults=state | timing)


def _newest_event() -> int:
    return int(Event.objects.aggregate(pk=Max("pk", default=0))["pk"])


def _read_sightings(project_id: int, history: CallHistory) -> defaultdict[int, Seen]:
    """By lesson, those that this search can confirm or take back."""
    sightings = Sighting.objects.filter(lesson__project=project_id)
    if history.cut_at:
        sightings = sightings.filter(occurred_at__gt=history.cut_at)
    seen: defaultdict[int, Seen] = defaultdict(dict)
    for lesson_id, event_id, session in sightings.values_list("lesson", "event_id", "session"):
        seen[lesson_id][event_id] = session
    return seen


@transaction.atomic
def _store(project_id: int, key: str, found: FoundLesson, seen: Seen, meter: EffectMeter) -> None:
    lock_project(project_id)  # Two searches may overlap.
    if meter.history.edit_count != EditCounter.read() and _lost_events(project_id, found):
        return  # They were erased since this search read them. The next one starts afresh.
    stored = Lesson.objects.filter(project=project_id, digest=Lesson.digest_for(key))
    if lesson := stored.select_for_update().first():
        _word(lesson, found)
    else:
        proposed = Lesson.objects.filter(project=project_id, status=Status.PROPOSED)
        digests = Lesson.digests_for(key, found.triggers)
        deleted = DeletedEntry.objects.filter(project=project_id, digest__in=digests)
        if deleted.exists() or proposed.count() >= MAX_PROPOSED:
            return
        lesson = Lesson(project_id=project_id, key=key)
        _word(lesson, found)
        add_lesson(actor=SYSTEM, lesson=lesson)
    _add_evidence(lesson, found, seen, meter.history)
    meter.measure(lesson, found, {call.session for call in found.calls})
    Erased.from_project(project_id).mask_row(lesson)  # The search may have begun before an erasure.
    lesson.save()


def _lost_events(project_id: int, found: FoundLesson) -> bool:
    ids = {call.event_id for call in (*found.calls, found.working_call) if call}
    events = Event.objects.filter(project=project_id)
    parts = chunks(ids, _ROWS_AT_A_TIME)
    return any(events.filter(event_id__in=some).count() < len(some) for some in parts)


@transaction.atomic
def _store_unfound(lesson_id: int, seen: Seen, meter: EffectMeter) -> None:
    lesson = Lesson.objects.select_for_update().filter(pk=lesson_id).first()
    if lesson and _is_unfounded(lesson, meter.history):
        remove_entry(actor=SYSTEM, entry=lesson)
    elif lesson:
        meter.measure(lesson, None, set(seen.values()))
        lesson.save()


def _match(
    found: Sequence[FoundLesson], stored: Sequence[Lesson], seen: dict[int, Seen]
) -> dict[str, Lesson]:
    """The stored lesson for each found key. A decision must outlast a change of key."""
    by_key = {lesson.key: lesson for lesson in stored}
    matched = {each.key: by_key.pop(each.key) for each in found if each.key in by_key}
    owners = {event: lesson for lesson in by_key.values() for event in seen.get(lesson.pk, ())}
    for each in found:
        shared = Counter(owners[call.event_id] for call in each.calls if call.event_id in owners)
        for lesson, count in shared.most_common(1):
            is_same = count * 2 > len(seen[lesson.pk]) and lesson not in matched.values()
            if is_same and each.key not in matched:
                matched[each.key] = lesson
    return matched


def _is_unfounded(lesson: Lesson, history: CallHistory) -> bool:
    """The rules read all of its sightings and no longer find it, and no person has touched it."""
    if not lesson.is_untouched:
        return False
    return not history.cut_at or not lesson.sightings.filter(occurred_at__lte=history.cut_at)[:1]


def _word(lesson: Lesson, found: FoundLesson) -> None:
    """Follow the rules' wording until a person edits or decides.

    A model's wording stays while it names the mistake and the remedy that the rules now see.
    """
    if lesson.has_remedy and not found.has_remedy:
        return  # The call that showed the remedy is older than the history.
    shown = (lesson.text, lesson.title, lesson.repository)
    advice = cut_end(found.advice, MAX_TEXT_LENGTH - 1)
    if lesson.is_worded_by_model:
        is_current = holds_names(lesson.suggestion, names_to_keep(found.title, advice))
        lesson.is_worded_by_model = is_current and lesson.has_remedy == found.has_remedy
        advice = lesson.suggestion if lesson.is_worded_by_model else advice
    if lesson.status == Status.PROPOSED:
        lesson.title, lesson.repository = found.title, found.repository
        if not lesson.is_edited:
            lesson.set_text(advice)
    lesson.suggestion, lesson.has_remedy, lesson.mistake = advice, found.has_remedy, found.kind
    lesson.failing, lesson.error, lesson.working = found.failing, found.error, found.working
    lesson.failing_event_id = found.failing_call.event_id
    lesson.working_event_id = found.working_call.event_id if found.working_call else ""
    if lesson.pk and shown != (lesson.text, lesson.title, lesson.repository):
        lesson.revision += 1
        update_request_of(lesson)


def _add_evidence(lesson: Lesson, found: FoundLesson, seen: Seen, history: CallHistory) -> None:
    calls = {call.event_id: call for call in found.calls}
    for event_ids in chunks(seen.keys() - calls.keys(), _ROWS_AT_A_TIME):
        lesson.sightings.filter(event_id__in=event_ids).delete()
    new = (
        Sighting(
            lesson=lesson,
            event_id=event_id,
            call_id=call.id,
            signature_id=history.signature_ids[event_id],
            session=call.session[:MAX_NAME_LENGTH],
            occurred_at=call.at or timezone.now(),
        )
        for event_id, call in reversed(calls.items())
        if event_id not in seen
    )
    Sighting.objects.bulk_create(islice(new, MAX_NEW_SIGHTINGS), ignore_conflicts=True)
    totals = lesson.sightings.aggregate(
        sessions=Count("session", distinct=True), last=Max("occurred_at")
    )
    lesson.session_count, lesson.last_seen_at = totals["sessions"], totals["last"]
    earlier = lesson.triggers if history.cut_at else []
    lesson.triggers = list(dict.fromkeys([*found.triggers, *earlier]))
    if not history.is_partial or found.cost.score >= lesson.cost:
        cost = found.cost
        lesson.wasted_calls, lesson.wasted_seconds = cost.calls, cost.seconds
        lesson.wasted_tokens, lesson.cost = cost.tokens, cost.score
        lesson.bypasses = list(found.bypasses)


@transaction.atomic
def forget_deleted_events(project_id: int) -> None:
    """What a person removed must not live on as a lesson's evidence."""

    def is_stored(field: str) -> Exists:
        return Exists(Event.objects.filter(project=project_id, event_id=OuterRef(field)))

    lessons = Lesson.objects.filter(project=project_id).exclude(mistake=CORRECTION)
    orphans = Sighting.objects.filter(~is_stored("event_id"), lesson__in=lessons)
    lost = dict(orphans.values_list("lesson").annotate(Count("pk")))
    orphans.delete()
    for lesson in lessons.filter(pk__in=lost):
        # The search counts again what it can read. Of expired calls, only their share is known.
        left = lesson.sightings.aggregate(
            calls=Count("pk"), sessions=Count("session", distinct=True)
        )
        share = left["calls"] / (left["calls"] + lost[lesson.pk])
        costs = {name: getattr(lesson, name) * share for name in _COSTS}
        lessons.filter(pk=lesson.pk).update(
            bypasses=[], is_worded_by_model=False, session_count=left["sessions"], **costs
        )
    lessons.filter(~is_stored("failing_event_id")).update(failing="", error="", failing_event_id="")
    lost_remedy = lessons.exclude(working_event_id="").filter(~is_stored("working_event_id"))
    lost_remedy.update(working="", working_event_id="", has_remedy=False)
