"""The jobs in which the model writes. A skill's draft goes to the gate; tests go to a person."""

import asyncio
from collections.abc import Sequence

from django.conf import settings
from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn_core import llm
from kilearn_core.jobs import JobAttempt, job
from skills.content.cases import Case
from skills.content.folders import SKILL_FILE, Files
from skills.drafting import suggesting, writing
from skills.drafting.briefing import brief_improvement
from skills.evaluation.suite import case_key
from skills.gate import drafts
from skills.models import Proposal
from skills.models.drafts import Briefing, Suggestion
from skills.vocabulary import Stage

MAX_DRAFT_TOKENS = 8192

NO_DRAFT = Phrase(gettext_noop("The model's reply was empty or cut short."))
NO_CASES = Phrase(gettext_noop("The model suggested no case that could tell anything."))


@job("skills.draft_improvement")
def draft_improvement(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None or proposal.base is None:
        return
    improvement, shown = brief_improvement(proposal, proposal.base)
    reply = _write(improvement.instructions, improvement.prompt)
    text = improvement.apply(reply.output)
    files = {**proposal.base.files, SKILL_FILE: text.encode()} if text else None
    _hand_over(attempt, proposal, reply, files, shown)


@job("skills.draft_new_skill")
def draft_new_skill(attempt: JobAttempt, *, proposal_id: int) -> None:
    proposal = Proposal.objects.filter(pk=proposal_id, stage=Stage.DRAFTING).first()
    if proposal is None:
        return
    reply = _write(writing.CREATE, f"Topic: {proposal.note}")
    skill_file = writing.read_new_skill(reply.output, proposal.note)
    _hand_over(attempt, proposal, reply, {SKILL_FILE: skill_file} if skill_file else None)


@draft_improvement.on_giving_up
@draft_new_skill.on_giving_up
def close_undrafted(error: str, *, proposal_id: int) -> None:
    drafts.fail_draft(proposal=Proposal.objects.get(pk=proposal_id), reason=_model_failed(error))


@job("skills.draft_tests", attempts=2)
def draft_tests(attempt: JobAttempt, *, suggestion_id: int) -> None:
    live = Suggestion.objects.get(pk=suggestion_id).skill.live
    reply = asyncio.run(
        llm.ask_structured(
            suggesting.SuggestedCases,
            instructions=suggesting.INSTRUCTIONS,
            prompt=live.text[: suggesting.MAX_SHOWN_CHARS],
            seconds=settings.KILEARN_DRAFT_SECONDS,
        )
    )
    cases = suggesting.usable_cases(reply.output.cases, live.cases)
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


def _write(instructions: str, prompt: str) -> llm.ModelReply[str]:
    return asyncio.run(
        llm.ask_text(
            instructions=instructions,
            prompt=prompt,
            seconds=settings.KILEARN_DRAFT_SECONDS,
            max_tokens=MAX_DRAFT_TOKENS,
        )
    )


def _hand_over(
    attempt: JobAttempt,
    proposal: Proposal,
    reply: llm.ModelReply[str],
    files: Files | None,
    shown: Sequence[Case] = (),
) -> None:
    with attempt.finishing():
        if files is None or reply.cut_short:
            drafts.fail_draft(proposal=proposal, reason=NO_DRAFT)
            return
        drafts.attach_draft(proposal=proposal, files=files)
        Briefing.objects.create(
            proposal=proposal,
            model=llm.model_name(),
            shown_cases=[case_key(case) for case in shown],
            tokens=reply.tokens,
        )


def _model_failed(error: str) -> Phrase:
    return Phrase(gettext_noop("The model wrote no draft: %(error)s"), {"error": error})
