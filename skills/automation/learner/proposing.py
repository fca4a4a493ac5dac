"""Send what was learned to review: as memory, a new skill, a section, or more evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from django.db import transaction
from django.db.models import CharField
from django.db.models.functions import Cast
from django.utils.translation import gettext_noop

from approvals.errors import ApprovalRequired
from approvals.services import withdraw_request
from approvals.vocabulary import Phrase, RequestStatus
from kilearn.redaction import redact
from kilearn.text import one_line
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.errors import Refusal
from kilearn_core.llm import CutShort
from kilearn_core.search import fold, terms
from kilearn_core.text import storable
from learning.memory.duplicates import digest_of
from learning.memory.models import MemoryAction, MemoryEntry, MemoryKind, MemorySource
from learning.memory.services import remember
from learning.transcripts.heuristics import clip
from learning.transcripts.models import Transcript
from skills.automation.learner import related, sections, sightings
from skills.automation.learner.excerpt import ExcerptLine, cited_lines, quote_lines
from skills.automation.learner.prompts import (
    MAX_MEMORIES,
    MAX_RETIRED,
    MAX_SKILLS,
    Learned,
    LearnedSection,
    ask_to_condense,
    echoes_instructions,
)
from skills.automation.learner.schedule import may_spend
from skills.automation.learner.sections import project_specifics
from skills.content.frontmatter import split_front_matter
from skills.models import Evidence, Proposal, Skill, Version
from skills.models.learner import FirstSighting, LearnerRun, ProposedSection
from skills.proposals import Change, add_evidence, submit
from skills.vocabulary import Action, Origin, Stage

MAX_SKILL_CHARS = 20_000
MAX_KNOWN_SKILLS = 10
MAX_SEEN_ONCE = 5
KNOWN_SKILL_CHARS = 400
MAX_EVIDENCE_LINES = 10
REMARK_CHARS = 90

PROPOSED = gettext_noop("Proposed %(name)s.")
MORE_EVIDENCE = gettext_noop("Added evidence to the request for %(name)s.")
ENOUGH_EVIDENCE = gettext_noop("The request for %(name)s has enough evidence already.")
KNOWN = gettext_noop("%(name)s already holds this section.")
REJECTED_BEFORE = gettext_noop("A reviewer has rejected this section for %(name)s before.")
NOT_OFFERED = gettext_noop("Left %(name)s alone: it is deprecated, deleted or limited.")
NOT_CONDENSED = gettext_noop("%(name)s is full, and no usable condensed version was written.")
MOVED = gettext_noop("%(name)s changed meanwhile, so the section was not proposed.")
REFUSED = gettext_noop("%(name)s was not proposed: %(reason)s")
SUPERSEDED = gettext_noop("Request %(id)s holds this section and a newer one.")
REMEMBERED = gettext_noop("Proposed a memory entry.")
HELD = gettext_noop("An entry was flagged by the content scan, and waits in the inbox.")
NOT_REMEMBERED = gettext_noop("An entry was not remembered: %(reason)s")
UNFOUNDED = gettext_noop("Left out, since nothing in the transcript supports it: %(text)s")
INCOMPLETE = gettext_noop("A section had no usable condition, action and reason.")
SEEN_ONCE = gettext_noop("%(name)s is proposed once another session teaches it too.")
TOO_SPECIFIC = gettext_noop("%(name)s is no skill, since it names this project's %(specifics)s.")


@dataclass(frozen=True)
class TargetSkill:
    """The skill that a section belongs in, as it is live and as it waits in the inbox."""

    name: str
    skill: Skill | None
    waiting: Proposal | None

    @classmethod
    def named(cls, name: str, project_id: int) -> "TargetSkill":
        """Another project's request is not this one's to read or replace."""
        own = Proposal.objects.open().filter(project=project_id, origin=Origin.LEARNER)
        waiting = own.filter(name=name).order_by("pk")
        return cls(name, Skill.objects.filter(name=name).first(), waiting.last())

    @property
    def version(self) -> Version | None:
        if self.waiting:
            return self.waiting.candidate
        return self.skill.live if self.skill else None


def keep_learned(
    learned: Learned,
    lines: Sequence[ExcerptLine],
    entries: Mapping[int, MemoryEntry],
    transcript: Transcript,
    run: LearnerRun,
) -> None:
    """`entries` are those that the model was shown. It can touch no others."""
    changeable = {n: entry for n, entry in entries.items() if related.may_be_changed(entry)}
    for memory in learned.memories[:MAX_MEMORIES]:
        position = cited_lines(memory.lines, lines)[0].position
        old = changeable.get(memory.replaces)
        if echoes_instructions(memory.text) or not _shares_a_word(memory.text, lines):
            run.remark(UNFOUNDED, text=clip(memory.text, REMARK_CHARS))
        elif old and digest_of(memory.text) == digest_of(old.text):
            related.confirm(old, run)
        elif old:
            related.request_change(MemoryAction.REPLACE, old, memory.text, position, run)
        else:
            _keep_memory(memory.text, memory.kind, transcript, position, run)
    for retired in learned.retires[:MAX_RETIRED]:
        if old := changeable.get(retired.entry):
            position = cited_lines(retired.lines, lines)[0].position
            related.request_change(MemoryAction.RETIRE, old, retired.reason, position, run)
    for number in sorted(entries.keys() & learned.confirms):
        related.confirm(entries[number], run)
    for section in learned.skills[:MAX_SKILLS]:
        _keep_section(section, lines, transcript, run)


def known_skills(transcript: Transcript, passage: str) -> dict[str, str]:
    """By name, how the learner's latest skills open, and the related sections seen only once."""
    project_id = transcript.project_id
    live = Skill.objects.offered().visible_to(project_id).filter(name__startswith=sections.PREFIX)
    waiting = Proposal.objects.open().filter(origin=Origin.LEARNER, project=project_id)
    if transcript.key_id:
        # The model could copy another key's unreviewed section into this key's memory.
        own = Transcript.objects.filter(key=transcript.key_id).values_list(Cast("pk", CharField()))
        foreign = Evidence.objects.filter(proposal__in=waiting).exclude(reference__in=own)
        waiting = waiting.exclude(pk__in=foreign.values("proposal"))
    latest_live = live.select_related("live").order_by("-updated_at")[:MAX_KNOWN_SKILLS]
    latest_waiting = waiting.select_related("candidate").order_by("-pk")[:MAX_KNOWN_SKILLS]
    versions: dict[str, Version | None] = {skill.name: skill.live for skill in latest_live}
    versions |= {proposal.name: proposal.candidate for proposal in latest_waiting}
    known = {
        name: clip(split_front_matter(version.text)[1], KNOWN_SKILL_CHARS)
        for name, version in versions.items()
        if version
    }
    seen_once = sightings.shown_sightings(transcript)
    texts = [one_line(sections.format_section(section)) for section in seen_once]
    for at in related.most_related(texts, passage)[:MAX_SEEN_ONCE]:
        name = sections.skill_name(seen_once[at])
        known[name] = f"{known.get(name, '')} {texts[at]}".lstrip()
    return known


def propose_section(
    section: LearnedSection, evidence: Evidence, transcript: Transcript, run: LearnerRun
) -> None:
    """Records the result on `run`. Raises `ModelError` if condensing does."""
    digest = sections.digest_of(section)
    if _was_proposed_before(digest, evidence, run):
        return
    target = TargetSkill.named(sections.skill_name(section), run.project_id)
    version = target.version
    offered = Skill.objects.offered().visible_to(run.project_id)
    if target.skill and not offered.filter(pk=target.skill.pk).exists():
        run.remark(NOT_OFFERED, name=target.name)
    elif version and digest in sections.section_digests(version.text):
        run.remark(KNOWN, name=target.name)
    elif (first := sightings.find_first_sighting(section, run.project_id)) is None:
        sightings.keep_first_sighting(section, evidence, transcript)
        run.remark(SEEN_ONCE, name=target.name)
    elif first.transcript_id == transcript.pk:
        run.remark(SEEN_ONCE, name=target.name)
    elif skill_md := (
        _extended(version.text, section, run) if version else sections.new_skill_md(section)
    ):
        _submit(target, skill_md, digest, first, evidence, run)
    else:
        run.remark(NOT_CONDENSED, name=target.name)


def _was_proposed_before(digest: str, evidence: Evidence, run: LearnerRun) -> bool:
    """A section whose request went stale, expired or was withdrawn may be proposed anew."""
    earlier = Proposal.objects.filter(sections__digest=digest, project=run.project_id)
    if proposal := earlier.open().first():
        had_room = add_evidence(proposal=proposal, evidence=[evidence])
        remark = MORE_EVIDENCE if had_room else ENOUGH_EVIDENCE
    elif proposal := earlier.filter(stage=Stage.APPLIED).first():
        remark = KNOWN
    elif proposal := earlier.filter(request__status=RequestStatus.REJECTED).first():
        remark = REJECTED_BEFORE
    else:
        return False
    run.remark(remark, name=proposal.name, url=proposal.get_absolute_url())
    return True


def _extended(skill_md: str, section: LearnedSection, run: LearnerRun) -> str:
    """The text with the section added, condensed first if need be. Blank if that fails."""
    today = run.created_at.date()
    extended = sections.with_section(skill_md, section, today)
    if len(extended) <= MAX_SKILL_CHARS:
        return extended
    if not may_spend(run.project):
        return ""
    try:
        reply = ask_to_condense(split_front_matter(skill_md)[1])
    except CutShort as error:
        run.tokens += error.tokens
        return ""
    run.tokens += reply.tokens
    body = redact(storable(reply.output)).strip()
    extended = sections.with_section(sections.with_body(skill_md, body), section, today)
    return extended if body and len(extended) <= MAX_SKILL_CHARS else ""


def _submit(
    target: TargetSkill,
    skill_md: str,
    digest: str,
    first: FirstSighting,
    evidence: Evidence,
    run: LearnerRun,
) -> None:
    version = target.version
    try:
        with transaction.atomic():
            if TargetSkill.named(target.name, run.project_id).version != version:
                run.remark(MOVED, name=target.name)
                return
            change = Change(
                action=Action.CREATE_WITH_AI,
                actor=SYSTEM,
                skill=target.skill,
                files={**(version.files if version else {}), "SKILL.md": skill_md.encode()},
                origin=Origin.LEARNER,
                project_id=run.project_id,
                evidence=[sightings.evidence_of(first), evidence],
            )
            proposal = submit(change)
            for each in {digest, sections.digest_of(LearnedSection(**first.section))}:
                proposal.sections.create(digest=each)
            first.delete()
            if target.waiting:
                _supersede(target.waiting, proposal)
    except Refusal as refusal:
        run.remark(REFUSED, name=target.name, reason=str(refusal))
    else:
        run.remark(PROPOSED, name=target.name, url=proposal.get_absolute_url())


def _supersede(old: Proposal, new: Proposal) -> None:
    """One skill has one request from the learner. Of two, one would go stale."""
    ProposedSection.objects.filter(proposal=old).update(proposal=new)
    add_evidence(proposal=new, evidence=list(old.evidence.all()))
    if old.request:
        reason = Phrase(SUPERSEDED, {"id": new.request_id})
        withdraw_request(request=old.request, actor=SYSTEM, reason=reason)


def _keep_memory(
    text: str, kind: str, transcript: Transcript, position: int, run: LearnerRun
) -> None:
    try:
        entry, is_new = remember(
            actor=SYSTEM,
            project_id=run.project_id,
            text=text,
            kind=kind,
            source=MemorySource.LEARNER,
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


def _keep_section(
    section: LearnedSection, lines: Sequence[ExcerptLine], transcript: Transcript, run: LearnerRun
) -> None:
    if not sections.is_complete(section) or echoes_instructions(section.condition):
        run.remark(INCOMPLETE)
        return
    name, cited = sections.skill_name(section), cited_lines(section.lines, lines)
    specifics = project_specifics(
        f"{name}\n{sections.format_section(section)}",
        transcript_text="\n".join(line.text for line in lines),
        # A Windows path may be split at either kind of slash.
        names=[run.project.name, PureWindowsPath(transcript.folder).name],
    )
    if specifics:
        run.remark(TOO_SPECIFIC, name=name, specifics=clip(", ".join(specifics), REMARK_CHARS))
        text = sections.as_sentence(section)
        _keep_memory(text, MemoryKind.GOTCHA, transcript, cited[0].position, run)
        return
    propose_section(section, quote_lines(transcript, cited[:MAX_EVIDENCE_LINES]), transcript, run)


def _shares_a_word(text: str, lines: Sequence[ExcerptLine]) -> bool:
    """An entry's own key recalls it before review, so it must share a word with what was read."""
    read = fold(" ".join(line.text for line in lines))
    distinctive = [term for term in terms(text) if len(term) > 3 or not term.isascii()]
    return not distinctive or any(term in read for term in distinctive)
