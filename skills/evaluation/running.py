"""Planning an evaluation of a version, running its arms, and storing the results."""

from functools import partial

from asgiref.sync import async_to_sync, sync_to_async
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn.redaction import redact
from kilearn.text import cut_end
from kilearn_core.auth.actors import Actor
from kilearn_core.errors import NotConfigured
from kilearn_core.jobs import JobAttempt
from kilearn_core.models import authored_by
from kilearn_core.text import storable
from skills.content.cases import Case, files_for_agent
from skills.evaluation.results import Conclusion, Run, conclude, obstructed
from skills.evaluation.runners import SkillUnderTest, configured_runner, load_runner
from skills.evaluation.scheduling import Limits, run_arm
from skills.evaluation.suite import suite_of
from skills.models import Version
from skills.models.evaluations import CaseResult, Evaluation
from skills.vocabulary import Arm, EvaluationStatus, Obstacle, RunnerKind

KEPT_ANSWER_CHARS = 8000
KEPT_DETAIL_CHARS = 600


def require_runner() -> RunnerKind:
    if runner := configured_runner():
        return runner
    raise NotConfigured(
        _(
            "There is nothing to run the tests on. "
            "Set KILEARN_AGENT_URL, KILEARN_AGENT_COMMAND or KILEARN_MODEL."
        )
    )


def plan_evaluation(version: Version, *, base: Version | None, actor: Actor) -> Evaluation:
    """An unsaved evaluation, which fixes the cases, the threshold and the runner."""
    runner = require_runner()
    # A new skill has no base, and takes nothing from a deleted skill of the same name.
    skill = (base or version).skill
    suite = suite_of(base, version) if base else suite_of(version)
    return Evaluation(
        skill=skill,
        name=skill.name if skill else version.name,
        version=version,
        base=base,
        cases=[case.model_dump(exclude_defaults=True) for case in suite.cases],
        left_out=suite.left_out,
        threshold=skill.pass_threshold if skill else 1.0,
        runner=runner,
        **authored_by(actor),
    )


def evaluate(attempt: JobAttempt, evaluation: Evaluation, *, next_number: int) -> Conclusion:
    """Run every arm. The agent sees a version that has no number yet as `next_number`."""
    # The gate weighed the risk for the runner of that moment, and a restart may have changed it.
    if (kind := configured_runner()) != evaluation.runner or kind is None:
        return obstructed(Obstacle.NO_RUNNER)

    with attempt.holding():
        evaluation.results.all().delete()  # Those of an attempt that died.
        evaluation.status = EvaluationStatus.RUNNING
        evaluation.save(update_fields=["status"])

    runner, limits = load_runner(kind), Limits.from_settings()
    cases = [Case(**fields) for fields in evaluation.cases]
    versions = {Arm.SUBJECT: evaluation.version, Arm.LIVE: evaluation.base, Arm.NO_SKILL: None}
    outcomes = {}
    for arm in evaluation.arms:
        skill = _under_test(version, next_number) if (version := versions[arm]) else None
        report = sync_to_async(partial(_record, attempt, evaluation, arm))
        outcomes[arm] = async_to_sync(run_arm)(runner, skill, cases, limits, report)
    return conclude(outcomes, evaluation.threshold)


def store_conclusion(evaluation: Evaluation, conclusion: Conclusion) -> None:
    Evaluation.objects.filter(pk=evaluation.pk).update(
        status=conclusion.status,
        verdict=conclusion.verdict,
        score=conclusion.score,
        obstacle=conclusion.obstacle,
        finished_at=timezone.now(),
    )


def _under_test(version: Version, next_number: int) -> SkillUnderTest:
    number = version.number or next_number
    return SkillUnderTest(version.name, number, files_for_agent(version.files))


def _record(
    attempt: JobAttempt, evaluation: Evaluation, arm: Arm, position: int, outcome: Run
) -> None:
    result = CaseResult(
        evaluation=evaluation,
        arm=arm,
        position=position,
        reached=outcome.reached,
        reason=outcome.reason,
        detail=_for_storage(outcome.detail, KEPT_DETAIL_CHARS),
        answer=_for_storage(outcome.answer, KEPT_ANSWER_CHARS),
        seconds=outcome.seconds,
    )
    with attempt.holding():
        result.save()


def _for_storage(text: str, limit: int) -> str:
    return cut_end(redact(storable(text)), limit)
