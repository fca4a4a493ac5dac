"""The jobs that run drafting and evaluation, and hand their results to a proposal."""

from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase, Verdict
from kilearn_core import llm
from kilearn_core.errors import NotConfigured
from kilearn_core.jobs import JobAttempt, enqueue_by_name, job
from skills import improving, proposals
from skills.content.cases import Case, read_cases
from skills.content.folders import SKILL_FILE
from skills.drafting.drafts import write_new_skill, write_tests
from skills.drafting.trying import Tried, must_hold_test, try_tests
from skills.dry_runs import delete_old_dry_runs
from skills.evaluation import trials
from skills.evaluation.queries import broken_cases
from skills.evaluation.results import Run
from skills.evaluation.running import evaluate, store_conclusion
from skills.evaluation.verdicts import Conclusion, obstructed
from skills.models import Proposal, Skill, Stage
from skills.models.drafts import Briefing, Suggestion
from skills.models.evaluations import Evaluation, Trial
from skills.releases import next_version_number
from skills.vocabulary import (
    DRAFT_IMPROVEMENT_JOB,
    DRAFT_NEW_SKILL_JOB,
    DRAFT_TESTS_JOB,
    EVALUATION_JOB,
    TRY_TESTS_JOB,
    CaseMark,
    Obstacle,
    Reason,
    SearchEnding,
)

NO_CASES = Phrase(gettext_noop("The model suggested no useful test."))
BROKEN = Phrase(gettext_noop("Drafting failed inside kilearn. The server's log has the cause."))
MODEL_FAILED = gettext_noop("The model wrote no draft. %(error)s")


def _explain_or_retry(attempt: JobAttempt, error: llm.ModelError | NotConfigured) -> Phrase:
    """Raises the error again if another attempt may go better. A refused key will not."""
    is_transient = isinstance(error, llm.ModelError) and error.is_transient
    if is_transient and attempt.number < attempt.type.attempts:
        raise error
    return Phrase(MODEL_FAILED, {"error": str(error)})


@job(DRAFT_IMPROVEMENT_JOB)
def draft_improvement(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None or proposal.base is None:
        return
    step = improving.SearchStep(attempt, proposal, proposal.base)
    try:
        with suppress(improving.Stopped):
            step.take()
    except (llm.ModelError, NotConfigured) as error:
        step.conclude(SearchEnding.MODEL_FAILED, _explain_or_retry(attempt, error))


@job(DRAFT_NEW_SKILL_JOB)
def draft_new_skill(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None:
        return
    try:
        reply, problem = write_new_skill(proposal.note, _is_name_taken), improving.NO_DRAFT
    except (llm.ModelError, NotConfigured) as error:
        reply, problem = None, _explain_or_retry(attempt, error)
    with attempt.finishing():
        if reply and reply.output:
            proposals.attach_draft(proposal=proposal, files={SKILL_FILE: reply.output})
            Briefing.objects.create(proposal=proposal, model=llm.model_name(), tokens=reply.tokens)
        else:
            proposals.fail_draft(proposal=proposal, reason=problem)


def _is_name_taken(name: str) -> bool:
    holders = (Skill.objects, Proposal.objects.open())
    return any(rows.filter(name=name).exists() for rows in holders)


@draft_improvement.on_giving_up
@draft_new_skill.on_giving_up
def close_undrafted(error: str, *, proposal_id: int) -> None:
    proposals.fail_draft(proposal=Proposal.objects.get(pk=proposal_id), reason=BROKEN)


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
    suggestion = Suggestion.objects.get(pk=suggestion_id)
    try:
        cases, problem = write_tests(suggestion.skill.live), NO_CASES
    except (llm.ModelError, NotConfigured) as error:
        cases, problem = [], _explain_or_retry(attempt, error)
    with attempt.finishing():
        _store_cases(suggestion, cases, Suggestion.State.TRYING, problem)
        if cases:
            enqueue_by_name(TRY_TESTS_JOB, asked_by=suggestion.author, suggestion_id=suggestion.pk)


@job(TRY_TESTS_JOB, attempts=1)
def try_drafted_tests(attempt: JobAttempt, *, suggestion_id: int, held: bool = False) -> None:
    """With `held`, it runs those that the first job held back."""
    suggestion = Suggestion.objects.get(pk=suggestion_id)
    live, cases = suggestion.skill.live, read_cases(suggestion.cases)
    if held:
        chosen = [case for case in cases if case.name in suggestion.held_cases]
    else:
        chosen = [case for case in cases if not must_hold_test(case, live)]
        suggestion.tried = {case.name: asdict(Tried(CaseMark.HELD)) for case in cases}
    results = try_tests(live, chosen)
    suggestion.tried |= {name: asdict(tried) for name, tried in results.items() if tried}
    supported = [case for case in cases if results.get(case.name, True)]
    with attempt.finishing():
        _store_cases(suggestion, supported, Suggestion.State.READY, NO_CASES)


def _store_cases(suggestion: Suggestion, cases: list[Case], state: str, otherwise: Phrase) -> None:
    Suggestion.objects.filter(pk=suggestion.pk).update(
        state=state if cases else Suggestion.State.FAILED,
        cases=[case.to_json() for case in cases],
        tried=suggestion.tried,
        problem=None if cases else otherwise.to_json(),
    )


@draft_tests.on_giving_up
def fail_suggestion(error: str, *, suggestion_id: int) -> None:
    Suggestion.objects.filter(pk=suggestion_id).update(
        state=Suggestion.State.FAILED, problem=BROKEN.to_json()
    )


@try_drafted_tests.on_giving_up
def offer_untried(error: str, *, suggestion_id: int, held: bool = False) -> None:
    suggestion = Suggestion.objects.get(pk=suggestion_id)
    untried = {case["name"]: asdict(Tried(CaseMark.NOT_TRIED)) for case in suggestion.cases}
    Suggestion.objects.filter(pk=suggestion_id).update(
        state=Suggestion.State.READY, tried=untried | suggestion.tried
    )
