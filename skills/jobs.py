"""The jobs that run drafting and evaluation, and hand their results to a proposal.

A worker finds all of the app's jobs by importing this module.
"""

from datetime import timedelta

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase, Verdict
from kilearn_core import llm
from kilearn_core.jobs import JobAttempt, job
from skills import proposals
from skills.automation import jobs as periodic_jobs  # noqa: F401
from skills.drafting.drafts import Draft, write_improvement, write_new_skill, write_tests
from skills.dry_runs import delete_old_dry_runs
from skills.evaluation import trials
from skills.evaluation.queries import broken_cases
from skills.evaluation.results import Run
from skills.evaluation.running import evaluate, store_conclusion
from skills.evaluation.suite import case_key
from skills.evaluation.verdicts import Conclusion, obstructed
from skills.models import EvidenceKind, Proposal, Skill, Stage
from skills.models.drafts import Briefing, Suggestion
from skills.models.evaluations import Evaluation, Trial
from skills.releases import next_version_number
from skills.vocabulary import (
    DRAFT_IMPROVEMENT_JOB,
    DRAFT_NEW_SKILL_JOB,
    DRAFT_TESTS_JOB,
    EVALUATION_JOB,
    Obstacle,
    Reason,
)

NO_DRAFT = Phrase(gettext_noop("The model's reply was empty."))
NO_CASES = Phrase(gettext_noop("The model suggested no case that could tell anything."))


@job(DRAFT_IMPROVEMENT_JOB)
def draft_improvement(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None or proposal.base is None:
        return
    patterns = proposal.evidence.filter(kind=EvidenceKind.PATTERN)
    draft = write_improvement(
        proposal.base,
        guidance=proposal.note,
        pattern_ids=list(patterns.values_list("reference", flat=True)),
        project_id=proposal.project_id,
    )
    with attempt.finishing():
        _deliver_draft(proposal, draft)


@job(DRAFT_NEW_SKILL_JOB)
def draft_new_skill(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None:
        return
    draft = write_new_skill(proposal.note)
    with attempt.finishing():
        _deliver_draft(proposal, draft)


@draft_improvement.on_giving_up
@draft_new_skill.on_giving_up
def close_undrafted(error: str, *, proposal_id: int) -> None:
    proposals.fail_draft(proposal=Proposal.objects.get(pk=proposal_id), reason=_model_failed(error))


def _deliver_draft(proposal: Proposal, draft: Draft | None) -> None:
    if draft is None:
        proposals.fail_draft(proposal=proposal, reason=NO_DRAFT)
        return
    proposals.attach_draft(proposal=proposal, files=draft.files)
    Briefing.objects.create(
        proposal=proposal,
        model=llm.model_name(),
        shown_cases=[case_key(case) for case in draft.shown_cases],
        tokens=draft.tokens,
    )


@job(EVALUATION_JOB)
def run_evaluation(attempt: JobAttempt, *, evaluation_id: int) -> None:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    if evaluation.proposal and evaluation.proposal.stage == Stage.CLOSED:
        conclusion = obstructed(Obstacle.CLOSED)
    else:
        conclusion = evaluate(attempt, evaluation, next_number=next_version_number(evaluation.name))
    with attempt.finishing():
        _deliver_conclusion(evaluation, conclusion)


@run_evaluation.on_giving_up
def fail_evaluation(error: str, *, evaluation_id: int) -> None:
    _deliver_conclusion(Evaluation.objects.get(pk=evaluation_id), obstructed(Obstacle.BROKEN))


@job("skills.forget_dry_runs", every=timedelta(days=1))
def forget_dry_runs(attempt: JobAttempt) -> None:
    with attempt.finishing():
        delete_old_dry_runs()


def _deliver_conclusion(evaluation: Evaluation, conclusion: Conclusion) -> None:
    store_conclusion(evaluation, conclusion)
    if proposal := evaluation.proposal:
        verdict, is_sound = conclusion.verdict, conclusion.is_sound
        if broken_cases(proposal.evaluations.all()):  # Perhaps in an earlier run.
            verdict, is_sound = Verdict.REGRESSES, False
        proposals.finish_evaluation(proposal=proposal, verdict=verdict, is_sound=is_sound)
    if conclusion.score is not None:
        Skill.objects.filter(live=evaluation.version).update(last_evaluation_score=conclusion.score)


@job(trials.TRIAL_JOB, attempts=1)
def try_case(attempt: JobAttempt, *, trial_id: str) -> None:
    if trial := Trial.objects.filter(pk=trial_id).first():
        run = trials.run_trial(trial)
        with attempt.finishing():
            trials.store_result(trial, run)


@try_case.on_giving_up
def fail_trial(error: str, *, trial_id: str) -> None:
    if trial := Trial.objects.filter(pk=trial_id).first():
        trials.store_result(trial, Run(Reason.RUNNER_DOWN, error, reached=False))


@job("skills.delete_old_trials", every=timedelta(hours=1))
def delete_old_trials(attempt: JobAttempt) -> None:
    with attempt.finishing():
        trials.delete_old_trials()


@job(DRAFT_TESTS_JOB, attempts=2)
def draft_tests(attempt: JobAttempt, *, suggestion_id: int) -> None:
    cases = write_tests(Suggestion.objects.get(pk=suggestion_id).skill.live)
    with attempt.finishing():
        Suggestion.objects.filter(pk=suggestion_id).update(
            state=Suggestion.State.READY if cases else Suggestion.State.FAILED,
            cases=[case.model_dump(exclude_defaults=True) for case in cases],
            problem=None if cases else NO_CASES.to_json(),
        )


@draft_tests.on_giving_up
def fail_suggestion(error: str, *, suggestion_id: int) -> None:
    Suggestion.objects.filter(pk=suggestion_id).update(
        state=Suggestion.State.FAILED, problem=_model_failed(error).to_json()
    )


def _model_failed(error: str) -> Phrase:
    return Phrase(gettext_noop("The model wrote no draft: %(error)s"), {"error": error})
