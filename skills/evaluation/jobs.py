"""The job that takes an evaluation from queued to its one result."""

from functools import partial

from asgiref.sync import async_to_sync, sync_to_async
from django.db.models import Max
from django.utils import timezone

from kilearn.redaction import redact
from kilearn.text import cut_end
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.text import storable
from skills.content.cases import Case, files_for_agent
from skills.evaluation.execution import Limits, run_arm
from skills.evaluation.results import CaseOutcome, Conclusion, conclude, obstructed
from skills.evaluation.runners import SkillUnderTest, configured_runner, load_runner
from skills.evaluation.vocabulary import Arm, EvaluationStatus, Obstacle
from skills.gate.verdicts import finish_evaluation
from skills.models import Skill, Version
from skills.models.evaluations import CaseResult, Evaluation
from skills.vocabulary import Stage

KEPT_ANSWER_CHARS = 8000
KEPT_DETAIL_CHARS = 600


@job("skills.evaluate")
def run_evaluation(attempt: JobAttempt, *, evaluation_id: int) -> None:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    conclusion = _run(attempt, evaluation)
    with attempt.finishing():
        _finish(evaluation, conclusion)


@run_evaluation.on_giving_up
def give_up(error: str, *, evaluation_id: int) -> None:
    _finish(Evaluation.objects.get(pk=evaluation_id), obstructed(Obstacle.BROKEN))


def _run(attempt: JobAttempt, evaluation: Evaluation) -> Conclusion:
    if evaluation.proposal and evaluation.proposal.stage == Stage.CLOSED:
        return obstructed(Obstacle.CLOSED)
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
        skill = _under_test(evaluation, version) if (version := versions[arm]) else None
        report = sync_to_async(partial(_record, attempt, evaluation, arm))
        outcomes[arm] = async_to_sync(run_arm)(runner, skill, cases, limits, report)
    return conclude(outcomes, evaluation.threshold)


def _under_test(evaluation: Evaluation, version: Version) -> SkillUnderTest:
    """A candidate goes by the number that it would get."""
    released = Version.objects.filter(skill__name=evaluation.name)
    number = version.number or released.aggregate(last=Max("number", default=0))["last"] + 1
    return SkillUnderTest(evaluation.name, number, files_for_agent(version.files))


def _record(
    attempt: JobAttempt, evaluation: Evaluation, arm: Arm, position: int, outcome: CaseOutcome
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


def _finish(evaluation: Evaluation, conclusion: Conclusion) -> None:
    Evaluation.objects.filter(pk=evaluation.pk).update(
        status=conclusion.status,
        verdict=conclusion.verdict,
        score=conclusion.score,
        obstacle=conclusion.obstacle,
        finished_at=timezone.now(),
    )
    if evaluation.proposal:
        finish_evaluation(
            proposal=evaluation.proposal, verdict=conclusion.verdict, is_sound=conclusion.is_sound
        )
    if conclusion.score is not None:
        Skill.objects.filter(live=evaluation.version).update(last_evaluation_score=conclusion.score)
