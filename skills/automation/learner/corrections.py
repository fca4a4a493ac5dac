"""Have the model group people's corrections. A rule given in two sessions becomes a lesson."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from learning.memory.duplicates import digest_of
from learning.memory.lessons.checks import find_fault
from learning.memory.lessons.corrections import add_correction_lesson, add_corrections, sighting_id
from learning.memory.models import CORRECTION, Lesson, Sighting
from learning.mistakes.quoting import sanitize
from learning.mistakes.wording import MAX_TITLE_CHARS
from learning.models import Event
from learning.transcripts.heuristics import clip, correction_in, describe_call
from learning.transcripts.messages import Mark, MessageKind, calls_of, text_of
from learning.transcripts.models import Message, Transcript
from skills.automation.learner.prompts import StandingRule, ask_to_group
from skills.automation.learner.related import most_related
from skills.models.learner import Correction, LearnerRun

BATCH_SIZE = 60
# A smaller batch waits for more messages, since each call also carries the known rules.
LONGEST_WAIT = timedelta(minutes=30)
MAX_KNOWN_RULES = 80
MAX_KEPT_RULES = 2000
MAX_HALVINGS = 3
SAID_CHARS = 350
DONE_CHARS = 130
MESSAGES_LOOKED_BACK = 10

PROPOSED = gettext_noop("Proposed a lesson.")
MORE_EVIDENCE = gettext_noop("Added evidence to a lesson.")
SEEN_ONCE = gettext_noop("Kept for a second session: %(count)s.")


@dataclass
class CorrectionGroup:
    """A rule with its evidence: a lesson, or corrections that are not yet enough for one."""

    title: str
    advice: str
    lesson: Lesson | None = None
    corrections: list[Correction] = field(default_factory=list)


def queue_corrections(transcript: Transcript, start: int) -> None:
    messages = transcript.messages.filter(mark=Mark.CORRECTION, position__gte=start)
    # A subagent's prompt is written by its parent, not by a person.
    by_people = messages.exclude(by_subagent=True, kind=MessageKind.PROMPT)
    corrections = (
        Correction(project_id=transcript.project_id, message_id=pk)
        for pk in by_people.values_list("pk", flat=True)
    )
    Correction.objects.bulk_create(corrections, ignore_conflicts=True)


def projects_with_a_batch() -> set[int]:
    waiting = Correction.objects.filter(is_read=False).values("project")
    batches = waiting.annotate(size=Count("pk"), since=Min("created_at")).filter(
        Q(size__gte=BATCH_SIZE) | Q(since__lte=timezone.now() - LONGEST_WAIT)
    )
    return {batch["project"] for batch in batches}


def group_corrections(run: LearnerRun, *, failed_tries: int) -> None:
    """Each correction is read once, so a later run cannot regroup it. Raises `ModelError`."""
    # A reply may have been cut short or late because the model had too much to read.
    size = BATCH_SIZE >> min(failed_tries, MAX_HALVINGS)
    batch = list(_corrections(run.project_id).filter(is_read=False)[:size])
    unsighted = dict(enumerate(_without_repeats(batch, run.project_id), start=1))
    listing = "\n".join(_describe(number, each.message) for number, each in unsighted.items())
    known = _known_groups(run.project_id, listing)
    rules: Sequence[StandingRule] = []
    prompt = _with_known_rules(listing, known)
    if unsighted:
        reply = ask_to_group(prompt)
        run.tokens, rules = reply.tokens, reply.output.rules

    grown: dict[str, CorrectionGroup] = {}
    by_words = {digest_of(group.advice): group for group in known.values()}
    for rule in rules:
        group = known.get(rule.known) or by_words.get(digest_of(rule.advice))
        if group is None and (fault := _fault_in(rule, prompt)):
            run.remark(fault)
            continue
        group = group or CorrectionGroup(clip(rule.title, MAX_TITLE_CHARS), rule.advice)
        if cited := [unsighted.pop(n) for n in dict.fromkeys(rule.corrections) if n in unsighted]:
            grown.setdefault(digest_of(group.advice), group).corrections += cited
    with transaction.atomic():
        Correction.objects.filter(pk__in=[each.pk for each in batch]).update(is_read=True)
        if waiting := [group for group in grown.values() if not _store(group, run)]:
            run.remark(SEEN_ONCE, count=len(waiting))


def _corrections(project_id: int) -> QuerySet[Correction]:
    corrections = Correction.objects.filter(project=project_id).order_by("pk")
    return corrections.select_related("message__transcript")


def _without_repeats(batch: Iterable[Correction], project_id: int) -> list[Correction]:
    """A resumed log repeats its earlier records, and an import brings lessons with theirs."""
    by_id = {sighting_id(each.message): each for each in batch}
    sighted = Sighting.objects.filter(
        lesson__project=project_id, lesson__mistake=CORRECTION, event_id__in=by_id
    )
    known = set(sighted.values_list("event_id", flat=True))
    return [each for name, each in by_id.items() if name not in known]


def _known_groups(project_id: int, listing: str) -> dict[int, CorrectionGroup]:
    """By number. Rejected lessons are among them, or they would come back in other words."""
    lessons = Lesson.objects.filter(project=project_id, mistake=CORRECTION).order_by("pk")
    decided = [CorrectionGroup(lesson.title, lesson.text, lesson) for lesson in lessons]
    seen_once: dict[str, CorrectionGroup] = {}
    for each in _corrections(project_id).exclude(advice="").order_by("-pk")[:MAX_KEPT_RULES]:
        group = seen_once.setdefault(each.advice, CorrectionGroup(each.title, each.advice))
        group.corrections.append(each)
    chosen: list[CorrectionGroup] = []
    for groups in (decided, list(seen_once.values())):
        room = max(MAX_KNOWN_RULES - len(chosen), MAX_KNOWN_RULES // 2)
        order = most_related([group.advice for group in groups], listing)
        chosen += [groups[at] for at in order[:room]]
    return dict(enumerate(chosen, start=1))


def _with_known_rules(listing: str, known: dict[int, CorrectionGroup]) -> str:
    rules = "\n".join(f"Rule {n}: {clip(each.advice, SAID_CHARS)}" for n, each in known.items())
    return f"Known rules:\n{rules or 'None yet.'}\n\nCorrections:\n{listing}"


def _describe(number: int, message: Message) -> str:
    done = ""
    if reply := _before(message).filter(kind=MessageKind.REPLY).first():
        done = " ".join([*map(describe_call, calls_of(reply.body)), text_of(reply.body)])
    said = clip(sanitize(correction_in(message.parsed)), SAID_CHARS)
    return f"[{number}] agent: {clip(sanitize(done), DONE_CHARS)}\n    user: {said}"


def _before(message: Message) -> QuerySet[Message]:
    positions = (message.position - MESSAGES_LOOKED_BACK, message.position - 1)
    return message.transcript.messages.filter(position__range=positions).order_by("-position")


def _fault_in(rule: StandingRule, prompt: str) -> str:
    return find_fault(rule.advice, shown=prompt) or find_fault(rule.title, shown=prompt)


def _store(group: CorrectionGroup, run: LearnerRun) -> bool:
    """Returns False if the group must wait for a second session."""
    messages = [each.message for each in group.corrections]
    sessions = {sighting_id(message): message.transcript_id for message in messages}.values()
    lesson = group.lesson
    rows = Correction.objects.filter(pk__in=[each.pk for each in group.corrections])
    if lesson is None and len(set(sessions)) == 1:
        rows.update(title=group.title, advice=group.advice)
        return False
    rows.update(title="", advice="")  # No copy may outlive the lesson's deletion.
    if lesson is None:
        lesson = add_correction_lesson(
            project_id=run.project_id, title=group.title, advice=group.advice
        )
    if lesson:
        repositories = {_repository_of(message) for message in messages} - {""}
        add_corrections(lesson_id=lesson.pk, messages=messages, repositories=repositories)
        remark = MORE_EVIDENCE if lesson.session_count else PROPOSED
        run.remark(remark, url=lesson.get_absolute_url())
    return True


def _repository_of(message: Message) -> str:
    """That of the calls around it, since a transcript names none."""
    around = (message.position - MESSAGES_LOOKED_BACK, message.position + MESSAGES_LOOKED_BACK)
    messages = message.transcript.messages.filter(position__range=around)
    events = Event.objects.filter(
        project=message.transcript.project_id,
        event_id__in=[call.event_id for each in messages for call in each.finished_calls],
    )
    return max(events.values_list("repository", flat=True), default="")
