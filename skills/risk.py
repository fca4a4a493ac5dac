"""Gather the facts about a proposal, and put them to the policy."""

from django.utils.translation import gettext_noop

from approvals.vocabulary import Assessment, Phrase, Verdict
from kilearn_core.auth.actors import ActorKind, Role
from learning.stats.rates import UseCounts
from skills.canary import find_failed_canary
from skills.content.diff_summary import DiffSummary
from skills.evaluation.runners import missing_sandbox
from skills.models import Action, Origin, Proposal, Stage
from skills.policy import RiskInput, RiskResult, assess_risk
from skills.queries import owner_of, record_of
from skills.vocabulary import RunnerKind

ALREADY_WAITING = Phrase(gettext_noop("It was riskier when it was filed."))


def risk_of(proposal: Proposal, diff_summary: DiffSummary | None = None) -> RiskResult:
    diff_summary = diff_summary or proposal.diff_summary
    skill, base = proposal.skill, proposal.base
    is_improve = proposal.action == Action.IMPROVE
    failed = find_failed_canary(proposal)
    return assess_risk(
        RiskInput(
            action=Action(proposal.action),
            # Without a base, the skill is a deleted one whose name is being taken over.
            is_deprecated=bool(skill and base and skill.is_deprecated),
            usage=record_of(base) if base and is_improve else UseCounts(),
            asked_by_agent=proposal.author_kind == ActorKind.AGENT,
            asked_by_kilearn=proposal.author_kind == ActorKind.SYSTEM,
            asked_by_outsider=_is_from_outside(proposal),
            imports_over_a_skill=proposal.origin == Origin.IMPORT and skill is not None,
            is_proposed_again=proposal.replaces_id is not None,
            is_unproven=proposal.stage == Stage.READY and not proposal.is_proven,
            is_machine_written=proposal.is_machine_written,
            failed_canary_number=failed.candidate.number if failed else None,
            failed_canary_usage=failed.candidate_usage if failed else UseCounts(),
            diff_summary=diff_summary if proposal.is_machine_written else DiffSummary(),
        )
    )


def must_hold(proposal: Proposal, runner: RunnerKind) -> bool:
    """Whether its tests wait until a reviewer asks for them."""
    if not runner.uses_tools:
        return False
    if missing_sandbox():
        return proposal.is_machine_written or bool(proposal.diff_summary.findings)
    unconfined = proposal.diff_summary.without_sandboxed()
    # A person may import a text without reading it.
    is_flagged_import = proposal.origin == Origin.IMPORT and bool(unconfined.findings)
    return is_flagged_import or risk_of(proposal, unconfined).is_suspect


def assess(proposal: Proposal) -> Assessment:
    """The risk and its reasons, with what else the inbox shows."""
    result, diff_summary = risk_of(proposal), proposal.diff_summary
    return Assessment(
        risk=result.risk,
        reasons=[*_regression_figures(proposal), *result.reasons] or [ALREADY_WAITING],
        findings=diff_summary.findings,
        lines_added=diff_summary.lines_added,
        lines_removed=diff_summary.lines_removed,
        verdict=Verdict(proposal.verdict),
        ready=proposal.stage != Stage.DRAFTING and not proposal.awaits_proof,
    )


def _is_from_outside(proposal: Proposal) -> bool:
    if (skill := proposal.skill) is None:
        return False
    if person := proposal.author_user:
        return not person.actor.has_role(Role.REVIEWER, skill.owner_id)
    return proposal.project_id is not None and proposal.project_id != owner_of(skill)


def _regression_figures(proposal: Proposal) -> list[Phrase]:
    """The figures behind a rollback that kilearn asks for are the first thing to read."""
    if proposal.origin != Origin.WATCH:
        return []
    return [phrase for item in proposal.evidence.all() if (phrase := item.summary_phrase)]
