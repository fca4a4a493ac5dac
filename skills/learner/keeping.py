"""Put what was learned where it belongs: this project's in memory, any project's in a skill."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from django.utils.translation import gettext_noop

from approvals.errors import ApprovalRequired
from kilearn_core.actors import SYSTEM
from kilearn_core.errors import Refusal
from kilearn_core.search import fold, terms
from learning.memory.models import Kind, Source
from learning.memory.services import remember
from learning.transcripts.models import Transcript
from learning.transcripts.outline import clip
from skills.learner import lessons
from skills.learner.asking import echoes_instructions
from skills.learner.excerpt import ExcerptLine
from skills.learner.generality import project_specifics
from skills.learner.models import Run
from skills.learner.proposing import propose_lesson
from skills.learner.quotations import quote_lines
from skills.learner.replies import MAX_MEMORIES, MAX_SKILLS, Learned, Lesson

MAX_EVIDENCE_LINES = 10
REMARK_CHARS = 90

REMEMBERED = gettext_noop("Proposed a memory entry.")
HELD = gettext_noop("An entry tripped the content scan, and waits in the inbox.")
NOT_REMEMBERED = gettext_noop("An entry was not remembered: %(reason)s")
UNFOUNDED = gettext_noop("Left out, since nothing in the transcript supports it: %(text)s")
INCOMPLETE = gettext_noop("A lesson had no usable condition, action and reason.")
TOO_SPECIFIC = gettext_noop("%(name)s is no skill, since it names this project's %(specifics)s.")


def keep_learned(
    learned: Learned, lines: Sequence[ExcerptLine], transcript: Transcript, run: Run
) -> None:
    for memory in learned.memories[:MAX_MEMORIES]:
        if echoes_instructions(memory.text) or not _touches_on(memory.text, lines):
            run.remark(UNFOUNDED, text=clip(memory.text, REMARK_CHARS))
        else:
            position = _cited(memory.lines, lines)[0].position
            _keep_memory(memory.text, memory.kind, transcript, position, run)
    for lesson in learned.skills[:MAX_SKILLS]:
        _keep_lesson(lesson, lines, transcript, run)


def _keep_memory(text: str, kind: str, transcript: Transcript, position: int, run: Run) -> None:
    try:
        entry, is_new = remember(
            actor=SYSTEM,
            project_id=run.project_id,
            text=text,
            kind=kind,
            source=Source.LEARNER,
            transcript_id=run.transcript_id,
            position=position,
            key_id=transcript.key_id,
        )
    except ApprovalRequired as held:
        run.remark(HELD, url=held.request.get_absolute_url())
    except Refusal as refusal:
        run.remark(NOT_REMEMBERED, reason=str(refusal))
    else:
        if is_new:
            # A link and no quotation, which would outlive the entry's deletion.
            run.remark(REMEMBERED, url=entry.get_absolute_url())


def _keep_lesson(
    lesson: Lesson, lines: Sequence[ExcerptLine], transcript: Transcript, run: Run
) -> None:
    if not lessons.is_complete(lesson) or echoes_instructions(lesson.condition):
        run.remark(INCOMPLETE)
        return
    name, cited = lessons.skill_name(lesson), _cited(lesson.lines, lines)
    specifics = project_specifics(
        f"{name}\n{lessons.section_of(lesson)}",
        transcript_text="\n".join(line.text for line in lines),
        # A Windows path may be split at either kind of slash.
        names=[run.project.name, PureWindowsPath(transcript.folder).name],
    )
    if specifics:
        run.remark(TOO_SPECIFIC, name=name, specifics=clip(", ".join(specifics), REMARK_CHARS))
        text = lessons.as_sentence(lesson)
        _keep_memory(text, Kind.GOTCHA, transcript, cited[0].position, run)
        return
    propose_lesson(lesson, quote_lines(transcript, cited), run)


def _touches_on(text: str, lines: Sequence[ExcerptLine]) -> bool:
    """Its own key recalls an entry before review, so it must share a word with what was read."""
    read = fold(" ".join(line.text for line in lines))
    telling = [term for term in terms(text) if len(term) > 3 or not term.isascii()]
    return not telling or any(term in read for term in telling)


def _cited(positions: Sequence[int], lines: Sequence[ExcerptLine]) -> list[ExcerptLine]:
    """The lines that the model named, or if it named none that it saw, the worthiest."""
    best = max(line.worth for line in lines)
    named = [line for line in lines if line.position in positions]
    return (named or [line for line in lines if line.worth == best])[:MAX_EVIDENCE_LINES]
