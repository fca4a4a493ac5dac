"""Keeps lessons from outliving the events that they quote."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Min, Q, QuerySet

from kilearn_core.auth.actors import Actor
from learning.memory.lessons.search import forget_deleted_events, search_lessons
from learning.memory.models import CORRECTION, Lesson
from learning.memory.services import remove_entry
from learning.mistakes.wording import IN_ONE_FIX
from learning.models import Event

# Whatever the rules take from an event, they put in backticks or quotation marks.
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"')
_WORD = re.compile(r"[^\W_]{3,}")


@contextmanager
def lessons_checked(
    actor: Actor, project_id: int, events: QuerySet[Event], seen_in: QuerySet[Lesson]
) -> Iterator[None]:
    """Around the removal of `events`. `seen_in` are the lessons with a sighting among them."""
    ids, lessons = events.values("event_id"), Lesson.objects.filter(project=project_id)
    quoting = Q(failing_event_id__in=ids) | Q(working_event_id__in=ids)
    worded = dict(lessons.filter(quoting).values_list("pk", "suggestion"))
    seen = list(seen_in.values_list("pk", flat=True))
    touched = lessons.filter(pk__in=[*seen, *worded])
    quoted = {word for each in touched for word in _quoted_by(each) | _named_by(*each.triggers)}
    going = _found_in(events, quoted)
    first_arrival = events.aggregate(at=Min("received_at"))["at"]
    _remove(actor, seen_in.filter(mistake=CORRECTION))  # A model worded these.
    yield
    forget_deleted_events(project_id)
    search_lessons(project_id)
    # A decided lesson keeps its words and triggers while its examples change.
    gone = going - _found_in(Event.objects.filter(project=project_id), going)
    unfounded = list(lessons.filter(pk__in=seen, sightings=None).values_list("pk", flat=True))
    for lesson in touched.all():
        lost_example = lesson.pk in worded and not lesson.failing_event_id
        is_reworded = lost_example or lesson.suggestion != worded.get(lesson.pk, lesson.suggestion)
        # Code comes from a transcript, so no event can vouch for it.
        has_lost_code = lesson.text.partition(IN_ONE_FIX)[2] not in lesson.suggestion
        # Words that were approved before these events arrived cannot have come from them.
        is_older = lesson.approved_at and first_arrival and lesson.approved_at < first_arrival
        if not is_older and (is_reworded or has_lost_code or gone & _quoted_by(lesson)):
            unfounded.append(lesson.pk)
            continue
        # An older lesson's expired events may be the only others that held a trigger's words.
        unsaid = gone - _quoted_by(lesson)
        lessons.filter(pk=lesson.pk).update(
            triggers=[each for each in lesson.triggers if unsaid.isdisjoint(_named_by(each))],
            suggestion=lesson.text if lost_example else lesson.suggestion,
        )
    if _remove(actor, lessons.filter(pk__in=unfounded)):
        search_lessons(project_id)  # It proposes whatever the remaining events teach.


def _words(*texts: str) -> set[str]:
    return set(_WORD.findall(" ".join(texts).casefold()))


def _quoted_by(lesson: Lesson) -> set[str]:
    return _words(*_QUOTED.findall(lesson.title), *_QUOTED.findall(lesson.text))


def _named_by(*triggers: str) -> set[str]:
    return _words(*(each.partition(":")[2] for each in triggers))


def _found_in(events: QuerySet[Event], words: set[str]) -> set[str]:
    missing = set(words)
    rows = events.values_list("error_message", "intent", "signature_key", "fix", "details__call")
    for row in rows.iterator() if missing else ():
        # A call's `repr` writes a line break as a letter, which would join the next word.
        missing -= _words(*(str(part).replace("\\n", " ") for part in row))
        if not missing:
            break
    return words - missing


def _remove(actor: Actor, lessons: QuerySet[Lesson]) -> bool:
    found = list(lessons)
    for lesson in found:
        with transaction.atomic():
            remove_entry(actor=actor, entry=lesson)
    return bool(found)
