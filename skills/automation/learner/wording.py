"""Have the model reword the advice that the rules wrote for a repeated mistake."""

from django.db.models import F, QuerySet
from django.utils.translation import gettext_noop

from kilearn_core import llm
from learning.memory.lessons.checks import find_fault, names_to_keep
from learning.memory.lessons.review import reword_lesson
from learning.memory.models import Lesson, Sighting, Status
from learning.mistakes.quoting import sanitize
from learning.transcripts.messages import Mark
from learning.transcripts.models import Message
from skills.automation.learner.excerpt import describe_recovery
from skills.automation.learner.prompts import ask_to_word
from skills.automation.learner.schedule import is_paused
from skills.models.learner import LearnerRun

# The second is for a reply that failed the checks, or a remedy that was seen later.
MAX_REPLIES = 2
MAX_EXAMPLES = 3
SIGHTINGS_TRIED = 8
MESSAGES_AFTER_A_FAILURE = 60

WORDED = gettext_noop("Worded a lesson.")
CHANGED = gettext_noop("The lesson changed meanwhile, and was left alone.")


def unworded_lessons() -> QuerySet[Lesson]:
    return Lesson.objects.filter(
        status=Status.PROPOSED,
        text=F("suggestion"),
        is_worded_by_model=False,
        model_replies__lt=MAX_REPLIES,
    )


def next_to_word(project_id: int) -> Lesson | None:
    """The costliest, less those that wait after a try that failed."""
    lessons = unworded_lessons().filter(project=project_id).order_by("-cost", "pk")
    tries = LearnerRun.objects.filter(project=project_id)
    return next((each for each in lessons if not is_paused(tries.filter(lesson=each))), None)


def word_lesson(lesson: Lesson, run: LearnerRun) -> None:
    """Records the result on `run`. Raises `ModelError`, and then the rules' words stay."""
    names = names_to_keep(lesson.title, lesson.text)
    prompt = describe_mistake(lesson, names)
    counted = Lesson.objects.filter(pk=lesson.pk)
    try:
        reply = ask_to_word(prompt)
    except (llm.UnusableReply, llm.CutShort):
        counted.update(model_replies=F("model_replies") + 1)
        raise
    counted.update(model_replies=F("model_replies") + 1)
    run.tokens, advice = reply.tokens, reply.output.advice
    remark = find_fault(advice, shown=prompt, names=names) or (
        WORDED if reword_lesson(lesson=lesson, advice=advice) else CHANGED
    )
    run.remark(remark, url=lesson.get_absolute_url())


def describe_mistake(lesson: Lesson, names: list[str]) -> str:
    facts = {
        "Mistake": f"{lesson.title} ({lesson.session_count} sessions)",
        "Draft": lesson.text,
        "Names to keep": ", ".join(f"`{name}`" for name in names),
        "A call that failed": lesson.failing,
        "Its error": lesson.error,
        "A call that worked": lesson.working,
    }
    parts = ["\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact)]
    subject = names[0].strip().rpartition(" ")[2] if names else ""
    latest = lesson.sightings.order_by("-occurred_at")[:SIGHTINGS_TRIED]
    for sighting in {each.session: each for each in latest}.values():
        if len(parts) <= MAX_EXAMPLES and (lines := _example(lesson, sighting, subject)):
            parts.append("\n".join([f"Session {len(parts)}:", *map(sanitize, lines)]))
    return "\n\n".join(parts)


def _example(lesson: Lesson, sighting: Sighting, subject: str) -> list[str]:
    """From the session's transcript, if that was sent. Events hold no edit's text."""
    messages = Message.objects.filter(
        transcript__project=lesson.project_id, transcript__name=sighting.session
    ).order_by("position")
    for failed in messages.filter(mark=Mark.FAILURE).only("stored_calls"):
        for call in failed.finished_calls:
            if call.event_id == sighting.event_id:
                after = (call.position, call.result_position + MESSAGES_AFTER_A_FAILURE)
                episode = list(messages.filter(position__range=after))
                return describe_recovery(episode, call.event_id, subject)
    return []
