from django.utils.translation import gettext as _

from kilearn_core.auth.actors import Actor
from kilearn_core.errors import NotConfigured
from kilearn_core.models import authored_by
from skills.evaluation.jobs import run_evaluation
from skills.evaluation.runners import configured_runner
from skills.evaluation.suite import suite_of
from skills.evaluation.vocabulary import RunnerKind
from skills.models import Proposal, Version
from skills.models.evaluations import Evaluation


def require_runner() -> RunnerKind:
    if runner := configured_runner():
        return runner
    raise NotConfigured(
        _(
            "There is nothing to run the tests on. "
            "Set KILEARN_AGENT_URL, KILEARN_AGENT_COMMAND or KILEARN_MODEL."
        )
    )


def start_evaluation(
    *, version: Version, actor: Actor, proposal: Proposal | None = None
) -> Evaluation:
    """Queue an evaluation in the caller's transaction, once the gate has allowed it.

    Asking again while the same one is under way returns that one.
    """
    runner = require_runner()
    if under_way := Evaluation.objects.unfinished().filter(version=version, proposal=proposal):
        return under_way[0]
    base = proposal.base if proposal else None
    # A new skill has no base, and takes nothing from a deleted skill of the same name.
    skill = (base or version).skill
    suite = suite_of(base, version) if base else suite_of(version)
    evaluation = Evaluation.objects.create(
        skill=skill,
        name=skill.name if skill else version.name,
        version=version,
        base=base,
        proposal=proposal,
        cases=[case.model_dump(exclude_defaults=True) for case in suite.cases],
        left_out=suite.left_out,
        threshold=skill.pass_threshold if skill else 1.0,
        runner=runner,
        **authored_by(actor),
    )
    run_evaluation.enqueue(evaluation_id=evaluation.pk)
    return evaluation
