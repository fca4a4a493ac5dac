"""Carry out a proposal that the policy or a reviewer has allowed. The caller holds the lock."""

from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor
from learning.events.skill_versions import disown_earlier_uses
from skills.canary import interrupt_canary, start_canary
from skills.gate.releases import create_skill_from, go_live, number_version
from skills.gate.standing import mark_competing_proposals_stale
from skills.models import Action, Origin, Proposal, Skill, Stage, Version


def apply_proposal(proposal: Proposal, *, actor: Actor, canary_share: int | None = None) -> None:
    proposal.stage = Stage.APPLIED
    proposal.save()
    if version := proposal.edited or proposal.candidate:
        _release(version, proposal, actor, canary_share)
    elif proposal.skill and proposal.action != Action.EVALUATE:
        _change_state(proposal.skill, proposal, actor)


def _release(version: Version, proposal: Proposal, actor: Actor, canary_share: int | None) -> None:
    skill = proposal.skill = proposal.skill or create_skill_from(version)
    proposal.save(update_fields=["skill"])
    interrupt_canary(skill, actor=actor)
    if proposal.writes_version:
        number_version(version, skill=skill, parent=proposal.base)
        # A skill that is imported brings its past, which stored events may already describe.
        if version.number and (proposal.base or proposal.origin != Origin.IMPORT):
            disown_earlier_uses(skill.name, version.number)
    if canary_share is None:
        go_live(version, skill=skill, proposal=proposal, actor=actor)
    else:
        start_canary(version, skill=skill, proposal=proposal, share=canary_share, actor=actor)


def _change_state(skill: Skill, proposal: Proposal, actor: Actor) -> None:
    interrupt_canary(skill, actor=actor)
    before, now = _state(skill), timezone.now()
    match proposal.action:
        case Action.DEPRECATE:
            skill.deprecated_at, skill.deprecation_reason, verb = now, proposal.note, "deprecated"
        case Action.UNDEPRECATE:
            skill.deprecated_at, skill.deprecation_reason, verb = None, "", "undeprecated"
        case Action.DELETE:
            skill.deleted_at, verb = now, "deleted"
        case Action.RESTORE:
            skill.deleted_at, verb = None, "restored"
    skill.updated_at = now
    skill.save()
    record_audit(
        actor=actor,
        action=f"skill.{verb}",
        subject=skill,
        project_id=proposal.project_id,
        before=before,
        after={**_state(skill), "reason": proposal.note},
    )
    mark_competing_proposals_stale(skill)


def _state(skill: Skill) -> dict[str, bool]:
    return {"deprecated": skill.is_deprecated, "deleted": skill.is_deleted}
