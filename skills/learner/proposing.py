"""Take a lesson to the inbox: as a new skill, a new section, or more evidence for a request."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import CharField
from django.db.models.functions import Cast
from django.utils.translation import gettext_noop

from approvals.services import withdraw_request
from approvals.vocabulary import Phrase, Status
from kilearn.redaction import redact
from kilearn_core.actors import SYSTEM
from kilearn_core.errors import Refusal
from kilearn_core.text import storable
from learning.transcripts.models import Transcript
from learning.transcripts.outline import clip
from skills.content.frontmatter import split_front_matter
from skills.gate.submitting import Change, add_evidence, submit
from skills.learner import lessons
from skills.learner.asking import ask_to_condense
from skills.learner.models import ProposedLesson, Run
from skills.learner.replies import Lesson
from skills.learner.spending import may_spend
from skills.models import Evidence, Proposal, Skill, Version
from skills.vocabulary import Action, Origin, Stage

MAX_SKILL_CHARS = 20_000
MAX_KNOWN_SKILLS = 10
KNOWN_SKILL_CHARS = 400

PROPOSED = gettext_noop("Proposed %(name)s.")
MORE_EVIDENCE = gettext_noop("Added evidence to the request for %(name)s.")
KNOWN = gettext_noop("%(name)s already holds this lesson.")
REJECTED_BEFORE = gettext_noop("A reviewer has rejected this lesson for %(name)s before.")
NOT_OFFERED = gettext_noop("Left %(name)s alone: it is deprecated, deleted or limited.")
NOT_CONDENSED = gettext_noop("%(name)s is full, and no usable condensed version was written.")
MOVED = gettext_noop("%(name)s changed meanwhile, so the lesson was not proposed.")
REFUSED = gettext_noop("%(name)s was not proposed: %(reason)s")
SUPERSEDED = gettext_noop("Request %(id)s holds this lesson and a newer one.")


@dataclass(frozen=True)
class Target:
    """The skill that a lesson belongs in, as it is live and as it waits in the inbox."""

    name: str
    skill: Skill | None
    waiting: Proposal | None

    @classmethod
    def named(cls, name: str) -> "Target":
        waiting = Proposal.objects.open().filter(name=name, origin=Origin.LEARNER).order_by("pk")
        return cls(name, Skill.objects.filter(name=name).first(), waiting.last())

    @property
    def version(self) -> Version | None:
        if self.waiting:
            return self.waiting.candidate
        return self.skill.live if self.skill else None


def known_skills(transcript: Transcript) -> dict[str, str]:
    """How the learner's latest skills open, by name."""
    project_id = transcript.project_id
    live = Skill.objects.offered().visible_to(project_id).filter(name__startswith=lessons.PREFIX)
    waiting = Proposal.objects.open().filter(origin=Origin.LEARNER, project=project_id)
    if transcript.key_id:
        # The model could copy another key's unreviewed lesson into this key's memory.
        own = Transcript.objects.filter(key=transcript.key_id).values_list(Cast("pk", CharField()))
        foreign = Evidence.objects.filter(proposal__in=waiting).exclude(reference__in=own)
        waiting = waiting.exclude(pk__in=foreign.values("proposal"))
    latest_live = live.select_related("live").order_by("-updated_at")[:MAX_KNOWN_SKILLS]
    latest_waiting = waiting.select_related("candidate").order_by("-pk")[:MAX_KNOWN_SKILLS]
    versions: dict[str, Version | None] = {skill.name: skill.live for skill in latest_live}
    versions |= {proposal.name: proposal.candidate for proposal in latest_waiting}
    return {
        name: clip(split_front_matter(version.text)[1], KNOWN_SKILL_CHARS)
        for name, version in versions.items()
        if version
    }


def propose_lesson(lesson: Lesson, evidence: Evidence, run: Run) -> None:
    """What came of it is remarked on `run`. Raises `ModelError` if condensing does."""
    digest = lessons.lesson_digest(lesson)
    if _met_before(digest, evidence, run):
        return
    target = Target.named(lessons.skill_name(lesson))
    version = target.version
    offered = Skill.objects.offered().visible_to(run.project_id)
    if target.skill and not offered.filter(pk=target.skill.pk).exists():
        run.remark(NOT_OFFERED, name=target.name)
    elif version is None:
        _submit(target, lessons.new_skill_md(lesson), digest, evidence, run)
    elif digest in lessons.section_digests(version.text):
        run.remark(KNOWN, name=target.name)
    elif skill_md := _extended(version.text, lesson, run):
        _submit(target, skill_md, digest, evidence, run)
    else:
        run.remark(NOT_CONDENSED, name=target.name)


def _met_before(digest: str, evidence: Evidence, run: Run) -> bool:
    """A lesson whose request went stale, expired or was withdrawn may be proposed anew."""
    earlier = Proposal.objects.filter(lessons__digest=digest)
    if proposal := earlier.open().first():
        add_evidence(proposal=proposal, evidence=[evidence])
        remark = MORE_EVIDENCE
    elif proposal := earlier.filter(stage=Stage.APPLIED).first():
        remark = KNOWN
    elif proposal := earlier.filter(request__status=Status.REJECTED).first():
        remark = REJECTED_BEFORE
    else:
        return False
    run.remark(remark, name=proposal.name, url=proposal.get_absolute_url())
    return True


def _extended(skill_md: str, lesson: Lesson, run: Run) -> str:
    """The text with the lesson added, condensed first if need be. Blank if that fails."""
    today = run.created_at.date()
    extended = lessons.with_section(skill_md, lesson, today)
    if len(extended) <= MAX_SKILL_CHARS:
        return extended
    if not may_spend(run.project):
        return ""
    reply = ask_to_condense(split_front_matter(skill_md)[1])
    run.tokens += reply.tokens
    body = redact(storable(reply.output)).strip()
    extended = lessons.with_section(lessons.with_body(skill_md, body), lesson, today)
    return extended if body and not reply.cut_short and len(extended) <= MAX_SKILL_CHARS else ""


def _submit(target: Target, skill_md: str, digest: str, evidence: Evidence, run: Run) -> None:
    version = target.version
    try:
        with transaction.atomic():
            if Target.named(target.name).version != version:
                run.remark(MOVED, name=target.name)
                return
            change = Change(
                action=Action.CREATE_WITH_AI,
                actor=SYSTEM,
                skill=target.skill,
                files={**(version.files if version else {}), "SKILL.md": skill_md.encode()},
                origin=Origin.LEARNER,
                project_id=run.project_id,
                evidence=[evidence],
            )
            proposal = submit(change)
            proposal.lessons.create(digest=digest)
            if target.waiting:
                _supersede(target.waiting, proposal)
    except Refusal as refusal:
        run.remark(REFUSED, name=target.name, reason=str(refusal))
    else:
        run.remark(PROPOSED, name=target.name, url=proposal.get_absolute_url())


def _supersede(old: Proposal, new: Proposal) -> None:
    """One skill has one request from the learner. Two would be rivals, and one would go stale."""
    ProposedLesson.objects.filter(proposal=old).update(proposal=new)
    add_evidence(proposal=new, evidence=list(old.evidence.all()))
    if old.request:
        reason = Phrase(SUPERSEDED, {"id": new.request_id})
        withdraw_request(request=old.request, actor=SYSTEM, reason=reason)
