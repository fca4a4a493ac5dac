"""Whether and when a candidate is put to the test."""

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.vocabulary import Verdict
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict
from skills.evaluation.runners import configured_runner
from skills.evaluation.services import start_evaluation
from skills.gate.routing import route
from skills.gate.standing import lock_if_open
from skills.models import Proposal, Stage, Version
from skills.risk import judge


def begin_evaluation(proposal: Proposal) -> None:
    """Start the candidate's evaluation, or note why there is none. The caller saves."""
    runner, candidate, base = configured_runner(), proposal.candidate, proposal.base
    if runner is None or candidate is None:
        proposal.verdict = Verdict.NOT_EVALUATED
    elif not (candidate.has_tests or (base and base.has_tests)):
        proposal.verdict = Verdict.UNTESTED
    elif runner.uses_tools and (judge(proposal).is_suspect or proposal.footprint.findings):
        # The findings count whoever sent it: a person may import a text without reading it.
        proposal.verdict, proposal.is_held = Verdict.NOT_EVALUATED, True
    else:
        _run(proposal, candidate, proposal.author)


@transaction.atomic
def evaluate_proposal(*, actor: Actor, proposal: Proposal) -> None:
    """A reviewer asks to run a candidate that was held back, or to run one again."""
    require_role(actor, Role.REVIEWER)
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
    _run(proposal, proposal.candidate, actor)
    route(proposal)


def _run(proposal: Proposal, candidate: Version, actor: Actor) -> None:
    start_evaluation(version=candidate, actor=actor, proposal=proposal)
    proposal.stage = Stage.EVALUATING
    if proposal.verdict != Verdict.REGRESSES:  # That stands until the broken cases pass.
        proposal.verdict = Verdict.RUNNING
    proposal.is_held = proposal.is_proven = False
