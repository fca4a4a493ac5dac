"""The one gate. Every change to a skill, from any interface, is submitted here."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from approvals.vocabulary import Risk
from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, ActorKind, Role, require_role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.llm import require_model
from kilearn_core.models import authored_by
from kilearn_core.text import storable
from skills.content.cases import Case
from skills.content.folders import Files
from skills.drafting.jobs import draft_improvement, draft_new_skill
from skills.gate.candidates import build_candidate, store_candidate
from skills.gate.evaluating import begin_evaluation
from skills.gate.routing import route
from skills.gate.standing import find_conflict, lock_skill
from skills.models import Action, Evidence, Origin, Proposal, Skill, Stage, Version
from skills.risk import judge
from skills.vocabulary import DRAFTED_ACTIONS

MAX_NOTE_CHARACTERS = 10_000
MAX_EXCERPT_CHARACTERS = 4_000
MAX_EVIDENCE = 50


@dataclass(frozen=True, kw_only=True)
class Change:
    """What is asked for. Its base is the live version of `skill`, as the caller read it."""

    action: Action
    actor: Actor
    skill: Skill | None = None
    files: Files | None = None  # An Improve or a CreateWithAi without them is drafted in a job.
    tests: Sequence[Case] | None = None  # None keeps the base's.
    folder_name: str = ""  # Names a new skill whose SKILL.md does not.
    target: Version | None = None  # Where a rollback leads.
    note: str = ""
    origin: Origin = Origin.DIRECT
    project_id: int | None = None
    evidence: Sequence[Evidence] = ()
    replaces: Proposal | None = None


def submit(change: Change) -> Proposal:
    """Apply a LOW change, or file a request for any other. A repeat gets the first one's proposal.

    The result has a `request` if it waits for a person.
    """
    proposal = prepare(change)
    with transaction.atomic():
        proposal.skill = lock_skill(proposal.name)
        if obstacle := find_conflict(proposal, proposal.skill):
            raise Conflict(str(obstacle))
        is_low = judge(proposal).risk == Risk.LOW
        proposal.fingerprint = _fingerprint(proposal, is_low=is_low)
        twin = _store_unless_open(proposal)
        add_evidence(proposal=twin or proposal, evidence=change.evidence)
        if twin:
            return twin
        _start_work(proposal, actor=change.actor, is_low=is_low)
        route(proposal)
    return proposal


def prepare(change: Change) -> Proposal:
    """Check the change, and do its slow reading and measuring before any lock is taken."""
    if change.actor.kind == ActorKind.PERSON:
        require_role(change.actor, Role.REVIEWER)
    author = change.replaces.author if change.replaces else change.actor
    base = change.skill.live if change.skill else None
    proposal = Proposal(
        action=change.action,
        origin=change.origin,
        name=change.skill.name if change.skill else "",
        skill=change.skill,
        project_id=change.project_id or change.actor.project_id,
        base=base,
        candidate=change.target,
        note=_clean_note(change.note),
        replaces=change.replaces,
        **authored_by(author),
    )
    is_drafted = change.action in DRAFTED_ACTIONS
    proposal.is_machine_written = proposal.writes_version and (is_drafted or not author.is_human)
    if change.files is not None:
        proposal.candidate = build_candidate(
            change.files, change.tests, base=base, author=author, folder_name=change.folder_name
        )
        proposal.name = proposal.candidate.name
    elif is_drafted:
        require_model()
        proposal.stage = Stage.DRAFTING
    # A person's own text needs measuring only if it waits, as an import over a skill does.
    if proposal.is_machine_written or (base and change.origin == Origin.IMPORT):
        proposal.measure()
    return proposal


def add_evidence(*, proposal: Proposal, evidence: Sequence[Evidence]) -> None:
    if not evidence:
        return
    room = max(MAX_EVIDENCE - proposal.evidence.count(), 0)
    rows = [
        Evidence(
            proposal=proposal,
            kind=item.kind,
            reference=item.reference,
            url=item.url,
            excerpt=redact(storable(item.excerpt))[:MAX_EXCERPT_CHARACTERS],
            summary=item.summary,
        )
        for item in evidence[:room]
    ]
    Evidence.objects.bulk_create(rows, ignore_conflicts=True)


def _clean_note(note: str) -> str:
    if len(note) > MAX_NOTE_CHARACTERS:
        message = _("A reason, topic or guidance can have at most %(limit)s characters.")
        raise Invalid(message % {"limit": f"{MAX_NOTE_CHARACTERS:,}"})
    return redact(storable(note)).strip()


def _fingerprint(proposal: Proposal, *, is_low: bool) -> str:
    """A key reads only its project's requests, and a LOW change must not wait behind its twin."""
    if proposal.candidate:
        wish = f"{proposal.candidate.number} {proposal.candidate.content_key}"
    else:
        wish = " ".join(proposal.note.casefold().split()) if proposal.writes_version else ""
    identity = (str(proposal.action), proposal.base_id, wish, proposal.project_id, is_low)
    return hashlib.sha256(repr((proposal.name, *identity)).encode()).hexdigest()


def _store_unless_open(proposal: Proposal) -> Proposal | None:
    """Return the open proposal that this one repeats, if there is one."""
    try:
        with transaction.atomic():
            if proposal.candidate and proposal.writes_version:
                store_candidate(proposal.candidate)
            proposal.save()
    except IntegrityError:
        return Proposal.objects.filter(fingerprint=proposal.fingerprint).latest("pk")
    return None


def _start_work(proposal: Proposal, *, actor: Actor, is_low: bool) -> None:
    if proposal.stage == Stage.DRAFTING:
        draft = draft_improvement if proposal.base else draft_new_skill
        draft.enqueue(proposal_id=proposal.pk)
        record_audit(actor=actor, action="skill.draft_requested", subject=proposal)
    elif proposal.writes_version and not is_low:
        begin_evaluation(proposal)
