"""The context of the panels that other apps' pages include, and that then refresh themselves."""

from typing import Any

from django.db.models import Q

from approvals.vocabulary import Verdict
from kilearn_core.actors import Role
from kilearn_core.models import User
from skills.drafting.models import Briefing
from skills.evaluation.models import Evaluation
from skills.evaluation.queries import broken_cases
from skills.evaluation.report import Report
from skills.evaluation.runners import configured_runner
from skills.models import Proposal, Skill
from skills.vocabulary import Stage

CASES_IN_A_PANEL = 25
RECENT_EVALUATIONS = 8


def report_on(evaluation: Evaluation) -> Report:
    briefings = Briefing.objects.filter(proposal__evaluations=evaluation)
    return Report(evaluation, briefings.values_list("shown_cases", flat=True).first())


def proposal_panel(proposal: Proposal, user: User) -> dict[str, Any]:
    evaluation = proposal.evaluations.first()
    report = report_on(evaluation) if evaluation else None
    is_busy = proposal.stage == Stage.DRAFTING or bool(evaluation and not evaluation.is_finished)
    versions = filter(None, [proposal.candidate, proposal.base])
    has_tests = any(version.has_tests for version in versions)
    runner = configured_runner()
    is_runnable = proposal.is_open and proposal.writes_version and has_tests and runner
    broke_earlier = evaluation and proposal.verdict == Verdict.REGRESSES != evaluation.verdict
    return {
        "proposal": proposal,
        "broken_earlier": broken_cases(proposal) if broke_earlier else [],
        "evaluation": evaluation,
        "report": report,
        "rows": report.rows[:CASES_IN_A_PANEL] if report else [],
        "is_busy": is_busy,
        "has_tests": has_tests,
        "runner": runner,
        "can_run": is_runnable and not is_busy and user.actor.has_role(Role.REVIEWER),
    }


def skill_panel(skill: Skill, user: User) -> dict[str, Any]:
    # The proposal that created the skill was evaluated before there was one to point to.
    own = Evaluation.objects.filter(Q(skill=skill) | Q(version__in=skill.versions.all()))
    recent = list(own.select_related("version")[:RECENT_EVALUATIONS])
    runner = configured_runner()
    is_runnable = skill.live.has_tests and runner and not skill.is_deleted
    return {
        "skill": skill,
        "evaluations": recent,
        "is_busy": any(not evaluation.is_finished for evaluation in recent),
        "runner": runner,
        "can_run": is_runnable and user.actor.has_role(Role.REVIEWER),
    }
