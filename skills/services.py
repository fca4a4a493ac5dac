"""The public actions on a skill. A change returns its proposal if LOW, and else raises."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.errors import ApprovalRequired
from approvals.models import ApprovalRequest
from approvals.services import may_decide
from approvals.vocabulary import RequestStatus, Risk
from kilearn.folders import merge_executable
from kilearn_core import llm
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM, Actor, Role, require_role, require_role_somewhere
from kilearn_core.errors import Conflict, Forbidden, Invalid, Refusal
from kilearn_core.jobs import enqueue_by_name
from kilearn_core.models import Project, authored_by
from skills.canary import check_outcomes, running_canary, stop_canary
from skills.content.cases import Case
from skills.content.folders import Files
from skills.content.merging import merge_cases, merge_files
from skills.models import Action, Evidence, Origin, Proposal, Skill
from skills.models.canaries import Canary, CanaryEnding
from skills.models.drafts import Suggestion
from skills.models.evaluations import Evaluation
from skills.proposals import (
    Change,
    evaluate_on_request,
    prepare,
    queue_evaluation,
    recheck_open_proposals,
    stop,
    submit,
)
from skills.queries import get_skill, get_version
from skills.releases import lock_skill
from skills.risk import risk_of
from skills.vocabulary import DRAFT_TESTS_JOB, TRY_TESTS_JOB


def create_skill(
    *,
    actor: Actor,
    files: Files,
    tests: Sequence[Case] | None = None,
    executable: Collection[str] | None = None,
    name: str = "",
    owner: Project | None = None,
    rationale: str = "",
    commit: Mapping[str, str] | None = None,
) -> Proposal:
    """`name` is used only if SKILL.md gives none."""
    return _pass_gate(
        Change(
            action=Action.CREATE,
            actor=actor,
            files=files,
            tests=tests,
            executable=executable,
            folder_name=name,
            note=rationale,
            commit=commit,
            project_id=owner.pk if owner else None,
        )
    )


def update_skill(
    *,
    actor: Actor,
    skill: Skill,
    files: Files,
    tests: Sequence[Case] | None = None,
    executable: Collection[str] | None = None,
    base_version: int,
    rationale: str = "",
    commit: Mapping[str, str] | None = None,
) -> Proposal:
    """With `tests` or `executable` None, the live version's are kept."""
    if base_version != skill.live.number:
        message = _("%(name)s is at version %(live)s, not %(base)s. Propose again from there.")
        versions = {"name": skill.name, "live": skill.live.number, "base": base_version}
        raise Conflict(message % versions, field="base_version")
    return _pass_gate(
        Change(
            action=Action.UPDATE,
            actor=actor,
            skill=skill,
            files=files,
            tests=tests,
            executable=executable,
            note=rationale,
            commit=commit,
        )
    )


def propose_correction(skill: Skill) -> Proposal | None:
    """Offer reviewers a SKILL.md that Codex loads, unless they have rejected it before."""
    if (files := skill.live.corrected_files) is None:
        return None
    change = Change(
        action=Action.UPDATE,
        actor=SYSTEM,
        skill=skill,
        files=files,
        note=" ".join(map(str, skill.live.load_faults)),
        project_id=skill.owner_id,
    )
    try:
        return submit(change)
    except Refusal:
        return None


def improve_skill(
    *, actor: Actor, skill: Skill, guidance: str = "", evidence: Sequence[Evidence] = ()
) -> Proposal:
    return _pass_gate(
        Change(action=Action.IMPROVE, actor=actor, skill=skill, note=guidance, evidence=evidence)
    )


def generate_skill(*, actor: Actor, topic: str, owner: Project | None = None) -> Proposal:
    if not topic.strip():
        raise Invalid(_("Say what the skill should be about."), field="topic")
    return _pass_gate(
        Change(
            action=Action.CREATE_WITH_AI,
            actor=actor,
            note=topic,
            project_id=owner.pk if owner else None,
        )
    )


def may_stop(actor: Actor, proposal: Proposal) -> bool:
    """Whoever asked for the draft, and whoever would decide on it."""
    return proposal.is_by(actor) or may_decide(actor, proposal.owner_id)


def stop_draft(*, actor: Actor, proposal: Proposal) -> None:
    if not may_stop(actor, proposal):
        raise Forbidden(_("Only its author or a reviewer can stop a draft."))
    stop(proposal=proposal, actor=actor)


def deprecate_skill(*, actor: Actor, skill: Skill, reason: str) -> Proposal:
    if not reason.strip():
        raise Invalid(_("Say why the skill should be deprecated."), field="reason")
    return _pass_gate(Change(action=Action.DEPRECATE, actor=actor, skill=skill, note=reason))


def undeprecate_skill(*, actor: Actor, skill: Skill, reason: str = "") -> Proposal:
    return _pass_gate(Change(action=Action.UNDEPRECATE, actor=actor, skill=skill, note=reason))


def rollback_skill(
    *, actor: Actor, skill: Skill, to_version: int | None = None, reason: str = ""
) -> Proposal:
    """By default to the version that the live one replaced, so that twice goes further back."""
    target = skill.live.parent if to_version is None else get_version(skill, to_version)
    if target is None:
        raise Conflict(_("%(name)s has no earlier version to return to.") % {"name": skill.name})
    return _pass_gate(
        Change(action=Action.ROLLBACK, actor=actor, skill=skill, target=target, note=reason)
    )


def delete_skill(*, actor: Actor, skill: Skill, reason: str = "") -> Proposal:
    return _pass_gate(Change(action=Action.DELETE, actor=actor, skill=skill, note=reason))


def restore_skill(*, actor: Actor, skill: Skill, reason: str = "") -> Proposal:
    return _pass_gate(Change(action=Action.RESTORE, actor=actor, skill=skill, note=reason))


def evaluate_skill(*, actor: Actor, skill: Skill) -> Evaluation:
    change = Change(action=Action.EVALUATE, actor=actor, skill=skill)
    # It changes nothing, so it needs a proposal only when it has to wait.
    if risk_of(prepare(change)).risk != Risk.LOW:
        _pass_gate(change)
    with transaction.atomic():
        return queue_evaluation(version=skill.live, actor=actor)


def evaluate_proposal(*, actor: Actor, proposal: Proposal) -> None:
    # It may run a text that was held back, which is for those who decide on it.
    require_role(actor, Role.REVIEWER, proposal.owner_id)
    evaluate_on_request(actor=actor, proposal=proposal)


def propose_again(*, actor: Actor, proposal: Proposal) -> Proposal:
    """File a stale proposal anew, merged onto the live version and still in its author's name."""
    if proposal.status != RequestStatus.STALE:
        raise Conflict(_("Only a stale request can be proposed again."))
    skill = get_skill(proposal.name, actor=actor, deleted=True)
    action, base, candidate = Action(proposal.action), proposal.base, proposal.candidate
    files, tests, executable, target = None, None, None, None
    if action == Action.ROLLBACK:
        target = candidate
    elif candidate:
        # With no base, someone else created the skill first, and what both wrote conflicts.
        files, paths = merge_files(base.files if base else {}, skill.live.files, candidate.files)
        tests, names = merge_cases(base.cases if base else [], skill.live.cases, candidate.cases)
        executable = merge_executable(
            base.executable if base else [], skill.live.executable, candidate.executable
        )
        if conflicts := [*paths, *(f"tests[{name}]" for name in names)]:
            message = _(
                "This request conflicts with version %(live)s in %(places)s. "
                "Make the change again from that version."
            )
            raise Conflict(message % {"live": skill.live.number, "places": ", ".join(conflicts)})
    with transaction.atomic():
        successor = submit(
            Change(
                action=Action.UPDATE if action == Action.CREATE else action,
                actor=actor,
                skill=skill,
                files=files,
                tests=tests,
                executable=executable,
                target=target,
                note=proposal.note,
                origin=Origin(proposal.origin),
                project_id=proposal.project_id,
                evidence=list(proposal.evidence.all()),
                replaces=proposal,
            )
        )
        record_audit(
            actor=actor,
            action="request.proposed_again",
            subject=proposal.request,
            project_id=proposal.project_id,
            after={"request": successor.request_id},
        )
    return _unless_waiting(successor)


@transaction.atomic
def suggest_tests(*, actor: Actor, skill: Skill) -> Suggestion:
    require_role_somewhere(actor, Role.REVIEWER)
    llm.require_model()
    busy = (Suggestion.State.DRAFTING, Suggestion.State.TRYING)
    if under_way := skill.suggestions.filter(state__in=busy).first():
        return under_way
    suggestion = Suggestion.objects.create(skill=skill, **authored_by(actor))
    enqueue_by_name(DRAFT_TESTS_JOB, asked_by=actor, suggestion_id=suggestion.pk)
    return suggestion


@transaction.atomic
def try_held_tests(*, actor: Actor, suggestion: Suggestion) -> None:
    """A reviewer has read the drafted tests that were too risky to run unread."""
    if actor.user_id != suggestion.author_user_id:
        require_role(actor, Role.REVIEWER, suggestion.skill.owner_id)
    ready = Suggestion.objects.filter(pk=suggestion.pk, state=Suggestion.State.READY)
    if suggestion.held_cases and ready.update(state=Suggestion.State.TRYING):
        enqueue_by_name(TRY_TESTS_JOB, asked_by=actor, suggestion_id=suggestion.pk, held=True)


def require_judge(cases: Sequence[Case]) -> None:
    """One test that cannot be judged would make every evaluation of the skill inconclusive."""
    judged = next((case for case in cases if case.needs_judge), None)
    if judged and not llm.is_configured():
        message = _(
            "Only a model can judge “%(name)s”, and KILEARN_MODEL is not set. "
            "Replace what the model judges with a phrase that the answer must contain, or a grader."
        )
        raise Invalid(message % {"name": judged.name})


def accept_tests(*, actor: Actor, suggestion: Suggestion, cases: Sequence[Case]) -> None:
    """Add the cases, as the person has edited them, in an Update of that person's own."""
    if suggestion.state == Suggestion.State.ACCEPTED:
        raise Conflict(_("They were added before this form was sent, so it changed nothing."))
    if suggestion.state != Suggestion.State.READY:
        raise Conflict(_("These tests are no longer available."))
    if not cases:
        raise Invalid(_("Keep at least one test to add."))
    require_judge(cases)
    live = suggestion.skill.live
    # Two people who accept at once share a base, so the gate lets only one through.
    update_skill(
        actor=actor,
        skill=suggestion.skill,
        files=live.files,
        tests=[*live.cases, *cases],
        base_version=live.number or 0,
    )
    Suggestion.objects.filter(pk=suggestion.pk).update(state=Suggestion.State.ACCEPTED)


@transaction.atomic
def end_canary(*, actor: Actor, canary: Canary, promote: bool) -> None:
    if not may_decide(actor, canary.skill.owner_id):
        raise Forbidden(_("Only a signed-in reviewer of the owning project can end a canary."))
    skill = lock_skill(canary.skill.name)
    canary.refresh_from_db()
    if skill is None or not canary.is_running:
        raise Conflict(_("This canary has already ended. Reload to see how."))
    _end_canary(canary, skill, CanaryEnding.PROMOTED if promote else CanaryEnding.WITHDRAWN, actor)


def review_canaries(*, skill_id: int | None = None) -> None:
    """End each running canary that its outcomes have decided."""
    running = Canary.objects.filter(ended_at=None).select_related("control", "candidate")
    for canary in running.filter(skill=skill_id) if skill_id else running:
        if check_outcomes(canary):
            _end_if_decided(canary.candidate.name)


@transaction.atomic
def limit_to_projects(*, actor: Actor, skill: Skill, projects: Iterable[Project] | None) -> None:
    """None gives the skill to every project again, future ones included."""
    require_role(actor, Role.ADMIN)
    before = _audience(skill)
    skill.is_limited = projects is not None
    skill.save(update_fields=["is_limited"])
    skill.projects.set(projects or [])
    if (after := _audience(skill)) != before:
        record_audit(actor=actor, action="skill.limited", subject=skill, before=before, after=after)


@transaction.atomic
def set_owner(*, actor: Actor, skill: Skill, owner: Project | None) -> None:
    """The skill's waiting requests go to the new owner's reviewers."""
    require_role(actor, Role.ADMIN)
    if owner == skill.owner:
        return
    before, after = ({"owner": each and each.name} for each in (skill.owner, owner))
    skill.owner = owner
    skill.save(update_fields=["owner"])
    ApprovalRequest.objects.pending().filter(proposal__name=skill.name).update(owner=owner)
    record_audit(actor=actor, action="skill.owner_set", subject=skill, before=before, after=after)


@transaction.atomic
def set_pass_threshold(*, actor: Actor, skill: Skill, threshold: float) -> None:
    require_role(actor, Role.REVIEWER, skill.owner_id)
    if not 0 < threshold <= 1:
        raise Invalid(_("The threshold must be above 0 and at most 1."), field="threshold")
    if threshold != skill.pass_threshold:
        record_audit(
            actor=actor,
            action="skill.threshold_set",
            subject=skill,
            project_id=skill.owner_id,
            before={"pass_threshold": skill.pass_threshold},
            after={"pass_threshold": threshold},
        )
        skill.pass_threshold = threshold
        skill.save(update_fields=["pass_threshold"])


def _pass_gate(change: Change) -> Proposal:
    return _unless_waiting(submit(change))


def _unless_waiting(proposal: Proposal) -> Proposal:
    if proposal.request:
        raise ApprovalRequired(proposal.request)
    return proposal


@transaction.atomic
def _end_if_decided(name: str) -> None:
    """Judge again under the lock, since another process may have ended the canary."""
    skill = lock_skill(name)
    if skill and (canary := running_canary(skill)) and (ending := check_outcomes(canary)):
        _end_canary(canary, skill, ending, SYSTEM)


def _end_canary(canary: Canary, skill: Skill, ending: CanaryEnding, actor: Actor) -> None:
    stop_canary(canary, skill, ending, actor)
    # The live version has moved, or a text that proved worse may wait in another request.
    if canary.was_promoted or ending == CanaryEnding.PROVED_WORSE:
        recheck_open_proposals(skill)


def _audience(skill: Skill) -> dict[str, object]:
    names = sorted(skill.projects.values_list("name", flat=True))
    return {"projects": names if skill.is_limited else "all"}
