import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from kilearn_core.scan.hidden import reveal
from learning.memory.lessons.corrections import latest_corrections
from learning.memory.lessons.summary import short_count, short_duration
from learning.memory.models import Lesson, MemoryEntry, Sighting, Status
from learning.models import Event
from learning.transcripts.heuristics import clip, correction_in
from learning.transcripts.identifiers import split_code
from learning.transcripts.models import Transcript

register = template.Library()
register.filter(short_count)
register.filter(short_duration)

QUOTED_CHARS = 300
SEARCHED_CHARS = 80
CORRECTIONS_ON_A_CARD = 2
CORRECTIONS_ON_A_PAGE = 20
MIN_SIMILARITY = 0.5
_TOKEN = re.compile(r"\w+|\W")


@register.filter
def with_code(text: str) -> SafeString:
    """The text, with what stands between backticks as code."""
    return _wrap("code", [(run, at % 2 == 1) for at, run in enumerate(split_code(reveal(text)))])


@register.filter
def advice(lesson: Lesson) -> SafeString:
    """The whole text. A sentence that repeats the title is muted, so the remedy stands out."""
    repeated = f"{lesson.title}. "
    if not lesson.text.startswith(repeated):
        return with_code(lesson.text)
    remedy = with_code(lesson.text.removeprefix(repeated))
    return format_html('<span class="muted">{}</span>{}', with_code(repeated), remedy)


@register.filter
def marked_against(call: str, other: str) -> SafeString:
    """The call, with the words marked that the other lacks. Unlike calls get no marks."""
    words = _TOKEN.findall(reveal(call))
    matcher = SequenceMatcher(a=words, b=_TOKEN.findall(reveal(other)))
    if matcher.ratio() < MIN_SIMILARITY:
        return escape(reveal(call))
    changes = [change for change in matcher.get_opcodes() if change[0] != "insert"]
    return _wrap("mark", [("".join(words[a:b]), how != "equal") for how, a, b, *_ in changes])


@register.simple_tag
def corrections_of(lesson: Lesson, is_own_page: bool) -> list[tuple[str, str]]:
    """What people said, each with its place in a transcript."""
    count = CORRECTIONS_ON_A_PAGE if is_own_page else CORRECTIONS_ON_A_CARD
    return [
        (reveal(clip(correction_in(message.parsed), QUOTED_CHARS)), message.get_absolute_url())
        for message in latest_corrections(lesson, count)
    ]


@register.inclusion_tag("lessons/of_failures.html")
def lessons_of(failures: Event | Sequence[Event]) -> dict[str, Any]:
    """The lessons that these failures are sightings of."""
    failures = [failures] if isinstance(failures, Event) else failures
    sightings = Sighting.objects.filter(
        signature_id__in={each.signature_id for each in failures},
        event_id__in=[each.event_id for each in failures],
    )
    return {"lessons": Lesson.objects.filter(pk__in=sightings.values("lesson")).order_by("-cost")}


@register.simple_tag
def learned_from(transcript: Transcript) -> list[tuple[str, str]]:
    """The lessons that this session gave a sighting, and its memory entries, each with its page."""
    project = transcript.project_id
    lessons = Lesson.objects.filter(project=project, sightings__session=transcript.name).distinct()
    entries = (
        MemoryEntry.objects.without_lessons()
        .filter(transcript=transcript)
        .select_related("project")
    )
    return [
        *((lesson.title, lesson.get_absolute_url()) for lesson in lessons.order_by("-cost")),
        *(
            (clip(entry.text, QUOTED_CHARS), _in_the_list(entry))
            for entry in entries.order_by("pk")
        ),
    ]


def _in_the_list(entry: MemoryEntry) -> str:
    """Only reviewers may open an entry's own page."""
    tab = "" if entry.status == Status.APPROVED else entry.status
    query = {"project": entry.project.name, "status": tab, "q": entry.text[:SEARCHED_CHARS]}
    return reverse("memory:list", query=query)


def _wrap(tag: str, runs: list[tuple[str, bool]]) -> SafeString:
    parts = (format_html("<{0}>{1}</{0}>", tag, run) if wraps else run for run, wraps in runs)
    return format_html_join("", "{}", ((part,) for part in parts))
