"""A proposal's life, from submission to its end. No other module writes `Proposal.stage`.

    submit              store a change; it is READY, or DRAFTING if a model must write it
    attach_draft        DRAFTING -> READY, then EVALUATING if there are tests to run
    finish_evaluation   EVALUATING -> READY
    approve             a reviewer's decision -> APPLIED

After each of the first three, `_route` applies a LOW change and sends any other to the inbox.
An Improve that is a search gets there only once its winner has helped on unseen cases.
A proposal that is rejected, withdrawn or stale, or whose draft fails, is CLOSED.

Every writer locks in one order: skill, request, proposal.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.models import ApprovalRequest
from approvals.notifications import notify
from approvals.services import (
    file_request,
    mark_stale,
    refuse_rejected_text,
    update_request,
    was_rejected,
    withdraw_request,
)
from approvals.vocabulary import Phrase, Risk, Verdict
from kilearn.redaction import redact
from kilearn.text import one_line
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import (
    SYSTEM,
    Actor,
    ActorKind,
    Role,
    require_role,
    require_role_somewhere,
)
from kilearn_core.db.duplicates import make_fingerprint, save_or_find_duplicate
from kilearn_core.errors import Conflict, Invalid, Refusal
from kilearn_core.jobs import enqueue_by_name
from kilearn_core.llm import require_model
from kilearn_core.models import authored_by
from kilearn_core.text import storable
from learning.events.skill_versions import disown_earlier_uses
from skills import releases
from skills.canary import interrupt_canary, start_canary
from skills.candidates import build_candidate, store_candidate
from skills.content.cases import Case
from skills.content.folders import Files
from skills.drafting.planning import plan_search
from skills.evaluation.runners import configured_runner
from skills.evaluation.running import plan_evaluation, start_evaluation
from skills.models import Action, Evidence, Origin, Proposal, Skill, Stage, Version
from skills.models.drafts import Search
from skills.models.evaluations import Evaluation
from skills.risk import assess, must_hold, risk_of
from skills.vocabulary import (
    DRAFT_IMPROVEMENT_JOB,
    DRAFT_NEW_SKILL_JOB,
    DRAFTED_ACTIONS,
    REQUEST_KIND,
)

TRANSITIONS: dict[Stage, set[Stage]] = {
    Stage.DRAFTING: {Stage.READY, Stage.CLOSED},
    Stage.READY: {Stage.EVALUATING, Stage.APPLIED, Stage.CLOSED},
    # A reviewer may decide without waiting for the tests.
    Stage.EVALUATING: {Stage.READY, Stage.APPLIED, Stage.CLOSED},
    Stage.APPLIED: set(),
    Stage.CLOSED: set(),
}

MAX_NOTE_CHARACTERS = 10_000
MAX_EXCERPT_CHARACTERS = 4_000
MAX_EVIDENCE = 50


ALREADY_REJECTED = Phrase(gettext_noop("The model wrote a text that a reviewer has rejected."))

STOPPED = gettext_noop("%(name)s stopped it.")
NO_GAIN = gettext_noop(
    "The best draft did not beat the live version on the tests that the search never saw, "
    "so nothing is proposed."
)
WHY_UNPROVEN = {
    Verdict.REGRESSES: gettext_noop("The best draft breaks a test, so nothing is proposed."),
    Verdict.INCONCLUSIVE: gettext_noop(
        "The best draft's evaluation was inconclusive, so nothing is proposed."
    ),
}

BROKE_AFTER_APPROVAL = gettext_noop("%(name)s was approved while its tests ran, and breaks some.")


class IllegalTransition(Exception):
    """A bug: the caller did not check the proposal's stage under the lock."""


def move(proposal: Proposal, to: Stage) -> None:
    """The stored stage is what is checked, so an outdated instance cannot reopen a proposal."""
    sources = [stage for stage, targets in TRANSITIONS.items() if to in targets]
    if not Proposal.objects.filter(pk=proposal.pk, stage__in=sources).update(stage=to):
        raise IllegalTransition(f"Proposal {proposal.pk} cannot move to {to} from its stage.")
    proposal.stage = to


# Submitting


@dataclass(frozen=True, kw_only=True)
class Change:
    """What is asked for. Its base is the live version of `skill`, as the caller read it."""

    action: Action
    actor: Actor
    skill: Skill | None = None
    files: Files | None = None  # An Improve or a CreateWithAi without them is drafted in a job.
    tests: Sequence[Case] | None = None  # None keeps the base's.
    executable: Collection[str] | None = None  # None keeps the base's.
    folder_name: str = ""  # Names a new skill whose SKILL.md does not.
    target: Version | None = None  # Where a rollback leads.
    note: str = ""
    commit: Mapping[str, str] | None = None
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
        proposal.skill = releases.lock_skill(proposal.name)
        if conflict := find_conflict(proposal, proposal.skill):
            raise Conflict(str(conflict))
        is_low = risk_of(proposal).risk == Risk.LOW
        if is_low and proposal.author_kind == ActorKind.MAINTAINER:
            _keep_rejection(proposal)
        proposal.fingerprint = _fingerprint(proposal, is_low=is_low)
        duplicate = save_or_find_duplicate(
            lambda: _store(proposal), Proposal.objects.filter(fingerprint=proposal.fingerprint)
        )
        add_evidence(proposal=duplicate or proposal, evidence=change.evidence)
        if duplicate:
            return duplicate
        _start_work(proposal, actor=change.actor, is_low=is_low)
        _route(proposal)
    return proposal


def prepare(change: Change) -> Proposal:
    """Check the change, and do its slow reading and measuring before any lock is taken."""
    if change.actor.kind == ActorKind.PERSON:
        require_role_somewhere(change.actor, Role.REVIEWER)
    author = change.replaces.author if change.replaces else change.actor
    base = change.skill.live if change.skill else None
    proposal = Proposal(
        action=change.action,
        origin=change.origin,
        name=change.skill.name if change.skill else "",
        skill=change.skill,
        project_id=_asking_project(change),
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
            change.files,
            change.tests,
            base=base,
            author=author,
            folder_name=change.folder_name,
            executable=change.executable,
        )
        proposal.name = proposal.candidate.name
        proposal.candidate.commit = {
            part: redact(storable(text)) for part, text in (change.commit or {}).items()
        }
    elif is_drafted:
        require_model()
        proposal.stage = Stage.DRAFTING
    # A person's own text needs measuring only if it waits, as an import over a skill does.
    if proposal.is_machine_written or (base and change.origin == Origin.IMPORT):
        proposal.measure()
    return proposal


def _asking_project(change: Change) -> int | None:
    """It owns a new skill, and only its failures are shown to a model that drafts."""
    actor, skill = change.actor, change.skill
    if actor.kind != ActorKind.PERSON:
        return change.project_id or actor.project_id
    if change.project_id and not change.replaces:
        require_role(actor, Role.REVIEWER, change.project_id)
    if change.project_id or change.replaces or actor.has_role(Role.REVIEWER):
        return change.project_id
    own = [pk for pk in actor.project_ids if actor.has_role(Role.REVIEWER, pk)]
    return skill.owner_id if skill and skill.owner_id in own else own[0]


def add_evidence(*, proposal: Proposal, evidence: Sequence[Evidence]) -> bool:
    """Returns whether there was room for any of it."""
    if not evidence:
        return False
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
    return bool(rows)


def _clean_note(note: str) -> str:
    if len(note) > MAX_NOTE_CHARACTERS:
        message = _("A reason, topic or guidance can have at most %(limit)s characters.")
        raise Invalid(message % {"limit": f"{MAX_NOTE_CHARACTERS:,}"})
    return redact(storable(note)).strip()


def _keep_rejection(proposal: Proposal) -> None:
    """A push must not release what a reviewer rejected, unless a person has released it since."""
    if (candidate := proposal.candidate) is None:
        return
    released = Version.objects.filter(skill__name=proposal.name, folder=candidate.digest)
    if all(each.content_key != candidate.content_key for each in released):
        refuse_rejected_text(
            kind=REQUEST_KIND,
            subject=proposal.name,
            content_digest=candidate.content_key,
            project_id=proposal.project_id,
            owner_id=proposal.project_id,  # Only the owner's change is LOW.
        )


def _fingerprint(proposal: Proposal, *, is_low: bool) -> str:
    """A key reads only its project's requests, and a LOW change must not wait as a duplicate."""
    if proposal.candidate:
        content = f"{proposal.candidate.number} {proposal.candidate.content_key}"
    else:
        content = one_line(proposal.note.casefold()) if proposal.writes_version else ""
    return make_fingerprint(
        proposal.name, str(proposal.action), proposal.base_id, content, proposal.project_id, is_low
    )


def _store(proposal: Proposal) -> None:
    if proposal.candidate and proposal.writes_version:
        store_candidate(proposal.candidate)
    proposal.save()


def _start_work(proposal: Proposal, *, actor: Actor, is_low: bool) -> None:
    if proposal.stage == Stage.DRAFTING:
        if proposal.base:
            plan_search(proposal.base, proposal).save()
        job_name = DRAFT_IMPROVEMENT_JOB if proposal.base else DRAFT_NEW_SKILL_JOB
        asked_by = replace(actor, project_id=proposal.project_id)
        enqueue_by_name(job_name, asked_by=asked_by, proposal_id=proposal.pk)
        record_audit(actor=asked_by, action="skill.draft_requested", subject=proposal)
    elif proposal.writes_version and not is_low:
        _evaluate_or_hold(proposal)


# Drafting


@transaction.atomic
def attach_draft(*, proposal: Proposal, files: Files, tests: Sequence[Case] | None = None) -> None:
    """`files` is the whole folder. A draft that cannot be used closes the proposal, saying why."""
    try:
        draft = build_candidate(files, tests, base=proposal.base, author=proposal.author)
    except Refusal as refusal:
        reason = gettext_noop("The model's draft cannot be used. %(cause)s")
        fail_draft(proposal=proposal, reason=Phrase(reason, {"cause": str(refusal)}))
        return
    if not lock_if_open(proposal, name=draft.name) or proposal.stage != Stage.DRAFTING:
        return
    if conflict := find_conflict(proposal, proposal.skill):
        _abandon(proposal, conflict)
    elif was_rejected(kind=REQUEST_KIND, subject=draft.name, content_digest=draft.content_key):
        _abandon(proposal, ALREADY_REJECTED)
    else:
        store_candidate(draft)
        proposal.candidate, proposal.name = draft, draft.name
        move(proposal, Stage.READY)
        proposal.save()
        _evaluate_or_hold(proposal)
        _route_from_job(proposal)


@transaction.atomic
def fail_draft(*, proposal: Proposal, reason: Phrase) -> None:
    if lock_if_open(proposal) and proposal.stage == Stage.DRAFTING:
        _abandon(proposal, reason)


@transaction.atomic
def stop(*, proposal: Proposal, actor: Actor) -> None:
    """Runs that have started still end. Stopping twice is no error."""
    if not lock_if_open(proposal) and proposal.stage == Stage.CLOSED:
        return
    if not proposal.is_in_progress:
        raise Conflict(_("It is too late to stop it: the work has ended."))
    _abandon(proposal, Phrase(STOPPED, {"name": actor.name}))
    record_audit(
        actor=actor, action="skill.draft_stopped", subject=proposal, project_id=proposal.project_id
    )


# Evaluating


def _evaluate_or_hold(proposal: Proposal) -> None:
    """Start the candidate's evaluation, or note why there is none. The caller saves."""
    runner, candidate, base = configured_runner(), proposal.candidate, proposal.base
    if runner is None or candidate is None:
        proposal.verdict = Verdict.NOT_EVALUATED
    elif not (candidate.has_tests or (base and base.has_tests)):
        proposal.verdict = Verdict.UNTESTED
    elif must_hold(proposal, runner):
        proposal.verdict, proposal.is_held = Verdict.NOT_EVALUATED, True
    else:
        _start_evaluating(proposal, candidate, proposal.author)


@transaction.atomic
def evaluate_on_request(*, actor: Actor, proposal: Proposal) -> None:
    """A reviewer asks to run a candidate that was held back, or to run one again."""
    if not lock_if_open(proposal) or not proposal.writes_version or proposal.candidate is None:
        raise Conflict(_("Only an open proposal with a text to read can be evaluated."))
    if proposal.stage == Stage.EVALUATING:
        return
    record_audit(
        actor=actor,
        action="skill.candidate_evaluated",
        subject=proposal,
        project_id=proposal.project_id,
        before={"held": proposal.is_held},
    )
    _start_evaluating(proposal, proposal.candidate, actor)
    _route(proposal)


def _start_evaluating(proposal: Proposal, candidate: Version, actor: Actor) -> None:
    queue_evaluation(version=candidate, actor=actor, proposal=proposal)
    move(proposal, Stage.EVALUATING)
    if proposal.verdict != Verdict.REGRESSES:  # It is kept until the broken cases pass.
        proposal.verdict = Verdict.RUNNING
    proposal.is_held = proposal.is_proven = False


def queue_evaluation(
    *, version: Version, actor: Actor, proposal: Proposal | None = None
) -> Evaluation:
    """Queue a run that the policy has allowed, unless the same one is under way."""
    evaluation = plan_evaluation(version, actor=actor, proposal=proposal)
    if under_way := Evaluation.objects.unfinished().filter(version=version, proposal=proposal):
        return under_way[0]
    start_evaluation(evaluation)
    return evaluation


@transaction.atomic
def finish_evaluation(*, proposal: Proposal, verdict: Verdict, is_sound: bool) -> None:
    """A LOW Improve now goes live if it passed without a regression, and to the inbox if not.

    A proposal that was decided meanwhile still gets its verdict.
    """
    is_open = lock_if_open(proposal)
    proposal.verdict, proposal.is_proven = verdict, is_sound
    proposal.save(update_fields=["verdict", "is_proven"])
    if proposal.awaits_proof and verdict != Verdict.HELPS:
        _abandon(proposal, Phrase(WHY_UNPROVEN.get(verdict, NO_GAIN)))
    elif is_open:
        if proposal.awaits_proof:
            Search.objects.filter(proposal=proposal).update(is_confirmed=True)
        move(proposal, Stage.READY)
        _route_from_job(proposal)
    elif proposal.request_id:
        ApprovalRequest.objects.filter(pk=proposal.request_id).update(verdict=verdict)
        if verdict == Verdict.REGRESSES and proposal.stage == Stage.APPLIED and not proposal.edited:
            news = Phrase(BROKE_AFTER_APPROVAL, {"name": proposal.name})
            owner_id = proposal.skill.owner_id if proposal.skill else None
            notify(news, path=proposal.get_absolute_url(), project_id=owner_id)


# Routing and applying


def _route(proposal: Proposal) -> None:
    """LOW applies once it is ready. Anything else goes to the inbox, and then stays there."""
    candidate = proposal.candidate if proposal.writes_version else None
    text_key = candidate.content_key if candidate else ""
    # The API answers a key with the request's id, so its search is filed at the start.
    needs_request_id = proposal.author_key_id and proposal.stage == Stage.DRAFTING
    if proposal.request:
        update_request(
            request=proposal.request,
            assessment=assess(proposal),
            content_digest=text_key,
            subject=proposal.subject,
        )
    elif proposal.awaits_proof and not needs_request_id:
        pass  # Nobody is asked until the search has something to show.
    elif risk_of(proposal).risk != Risk.LOW:
        proposal.request, _created = file_request(
            actor=proposal.author,
            kind=REQUEST_KIND,
            action=proposal.action,
            subject=proposal.subject,
            fingerprint=proposal.fingerprint,
            assessment=assess(proposal),
            content_digest=text_key,
            project_id=proposal.project_id,
        )
    elif proposal.stage == Stage.READY:
        _apply(proposal, actor=proposal.author)
    proposal.save()


def _route_from_job(proposal: Proposal) -> None:
    """A job has no caller to refuse, so a refusal closes the proposal and is kept as the reason."""
    try:
        with transaction.atomic():
            _route(proposal)
    except Refusal as refusal:
        reason = gettext_noop("It could not go to the inbox. %(cause)s")
        _abandon(proposal, Phrase(reason, {"cause": str(refusal)}))


def approve(proposal: Proposal, *, actor: Actor, canary_share: int | None = None) -> None:
    """Carry out a reviewer's approval. The caller has locked the proposal."""
    _apply(proposal, actor=actor, canary_share=canary_share)
    if proposal.action == Action.EVALUATE and proposal.base:
        queue_evaluation(version=proposal.base, actor=actor)


def _apply(proposal: Proposal, *, actor: Actor, canary_share: int | None = None) -> None:
    move(proposal, Stage.APPLIED)
    proposal.save()
    if version := proposal.edited or proposal.candidate:
        _release(version, proposal, actor, canary_share)
    elif proposal.skill and proposal.action != Action.EVALUATE:
        interrupt_canary(proposal.skill, actor=actor)
        releases.change_state(proposal.skill, proposal=proposal, actor=actor)
        recheck_open_proposals(proposal.skill)


def _release(version: Version, proposal: Proposal, actor: Actor, canary_share: int | None) -> None:
    skill = proposal.skill = proposal.skill or releases.create_skill_from(version)
    proposal.save(update_fields=["skill"])
    interrupt_canary(skill, actor=actor)
    if proposal.writes_version:
        number = releases.number_version(version, skill=skill, parent=proposal.base)
        if not proposal.brings_history:
            disown_earlier_uses(skill.name, number)
    if canary_share is None:
        releases.publish(version, skill=skill, proposal=proposal, actor=actor)
        recheck_open_proposals(skill)
    else:
        start_canary(version, skill=skill, proposal=proposal, share=canary_share, actor=actor)


# Closing


def close_with_request(request: ApprovalRequest) -> None:
    """The request was closed without an approval."""
    for proposal in Proposal.objects.open().filter(request=request):
        move(proposal, Stage.CLOSED)


def recheck_open_proposals(skill: Skill) -> None:
    """After a change, each open proposal either turns stale or has its risk assessed again."""
    for proposal in Proposal.objects.open().filter(name=skill.name).order_by("pk"):
        proposal.skill = skill
        if conflict := find_conflict(proposal, skill):
            mark_stale(_request_of(proposal), conflict)
            _close(proposal, conflict)
        elif proposal.request:
            update_request(request=proposal.request, assessment=assess(proposal))


def _abandon(proposal: Proposal, reason: Phrase) -> None:
    """kilearn cannot take the proposal any further."""
    if proposal.request:
        withdraw_request(request=proposal.request, actor=SYSTEM, reason=reason)
    _close(proposal, reason)


def _close(proposal: Proposal, reason: Phrase) -> None:
    # Closing its request may have closed it already.
    proposal.refresh_from_db(fields=["stage"])
    if proposal.is_open:
        move(proposal, Stage.CLOSED)
    proposal.closed_reason = reason.to_json()
    proposal.save(update_fields=["closed_reason"])


# Locks and conflicts


def lock_if_open(proposal: Proposal, *, name: str = "") -> bool:
    """Lock the proposal with its skill, and read both again."""
    skill = releases.lock_skill(name or proposal.name)
    _request_of(proposal).select_for_update(no_key=True).values_list("pk").first()
    proposal.refresh_from_db()
    proposal.skill = skill
    return proposal.is_open


def find_conflict(proposal: Proposal, skill: Skill | None) -> Phrase | None:
    """Why the proposal cannot apply to the skill as it is now, if it cannot."""
    if skill is None:
        return None
    if proposal.base_id is None:
        if not skill.is_deleted:
            reason = gettext_noop("A skill named %(name)s exists. Change that one instead.")
        elif skill.is_limited:  # Taking the name over would show its versions to other projects.
            reason = gettext_noop("The name %(name)s is kept for a deleted skill. Choose another.")
        else:
            return None
    elif skill.is_deleted and proposal.action != Action.RESTORE:
        reason = gettext_noop("%(name)s has been deleted.")
    elif proposal.action == Action.RESTORE and not skill.is_deleted:
        reason = gettext_noop("%(name)s is not deleted.")
    elif proposal.base_id != skill.live_id:
        reason = gettext_noop("%(name)s has moved to version %(live)s. Propose again from there.")
    elif proposal.candidate_id == skill.live_id:
        reason = gettext_noop("Version %(live)s of %(name)s is already live.")
    elif proposal.action == Action.DEPRECATE and skill.is_deprecated:
        reason = gettext_noop("%(name)s is already deprecated.")
    elif proposal.action == Action.UNDEPRECATE and not skill.is_deprecated:
        reason = gettext_noop("%(name)s is not deprecated.")
    else:
        return None
    return Phrase(reason, {"name": skill.name, "live": skill.live.number})


def _request_of(proposal: Proposal) -> QuerySet[ApprovalRequest]:
    requests = ApprovalRequest.objects.all()
    return requests.filter(pk=proposal.request_id) if proposal.request_id else requests.none()
