"""An Improve, from its request to the draft that the gate gets. Each job takes one step.

    start      run the live version, and choose the cases to search on
    revise     the model reads the best text's failed runs, and writes a draft
    run        the draft is run on those cases
    conclude   the winner goes to the gate, which evaluates it afresh on the other cases

Where no search is possible, the first draft goes to the gate at once.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

from django.utils.translation import gettext_noop

from approvals.services import was_rejected
from approvals.vocabulary import Phrase
from kilearn_core import llm
from kilearn_core.auth.actors import ActorKind
from kilearn_core.auth.projects import projects_hidden_from
from kilearn_core.errors import Refusal
from kilearn_core.jobs import JobAttempt, enqueue_by_name
from skills import proposals
from skills.candidates import build_candidate
from skills.content.cases import files_for_agent
from skills.content.folders import SKILL_FILE, Files
from skills.drafting import briefing
from skills.drafting import search as rules
from skills.drafting.drafts import write_revision
from skills.drafting.planning import why_no_search
from skills.drafting.search import Draft
from skills.drafting.writing import Improvement
from skills.evaluation.queries import latest_runs
from skills.evaluation.results import Run
from skills.evaluation.runners import configured_runner
from skills.evaluation.running import make_scheduler, require_runner, under_test
from skills.evaluation.scheduling import PlannedRun
from skills.evaluation.storage import as_stored
from skills.evaluation.suite import case_key, suite_of
from skills.models import EvidenceKind, Proposal, Stage, Version
from skills.models.drafts import Briefing, Search
from skills.releases import next_version_number
from skills.risk import must_hold
from skills.vocabulary import DRAFT_IMPROVEMENT_JOB, REQUEST_KIND, DraftState, Reason, SearchEnding

NO_DRAFT = Phrase(gettext_noop("The model's reply was empty."))
NO_WINNER = Phrase(gettext_noop("No draft beat the live version, so nothing is proposed."))
NOTHING_TO_FIX = Phrase(
    gettext_noop(
        "The live version passed its tests and has no recent failures. Nothing is proposed."
    )
)
AGENT_UNAVAILABLE = gettext_noop("The tests could not be run, so nothing is proposed. %(cause)s")


class Stopped(Exception):
    """The proposal was closed while a step ran."""


class SearchStep:
    """It reads the stored search, and stores the search again only as it ends."""

    def __init__(self, attempt: JobAttempt, proposal: Proposal, base: Version) -> None:
        self.attempt, self.proposal, self.base = attempt, proposal, base
        # An Improve that an earlier release queued has no search, and is drafted once.
        once = {"ending": SearchEnding.FEW_TESTS}
        self.search = Search.objects.get_or_create(proposal=proposal, defaults=once)[0]
        self.drafts = [Draft(**fields) for fields in self.search.drafts]
        self.suite = {case_key(c): c for c in suite_of(base, runner=configured_runner()).cases}

    def take(self) -> None:
        search = self.search
        if not self.drafts:
            self._start()
        elif search.drafts_once:
            self._draft_once()
        elif ending := rules.find_ending(
            self.drafts,
            cases=len(search.cases),
            runs_left=search.runs_left,
            cost_left=search.max_cost - (search.cost or 0),
        ):
            self.conclude(ending)
        elif self.drafts[-1].state == DraftState.WAITING:
            self._run_draft()
        else:
            self._revise()

    def conclude(self, ending: SearchEnding, otherwise: Phrase = NO_WINNER) -> None:
        """Hand the winner to the gate, or close the proposal if there is none."""
        self.search.ending = self.search.ending or ending
        winner = rules.find_winner(self.drafts)
        self._hand_over(None if winner is None else self.drafts[winner], otherwise)

    def _start(self) -> None:
        search, live = self.search, Draft(self.base.text)
        outcomes = latest_runs(self.base)
        search.ending = search.ending or why_no_search(self.base)
        if search.drafts_once:
            shown = briefing.choose_shown_cases(list(self.suite.values()), outcomes)
            search.cases = [case_key(case) for case in shown]
        else:
            # A large suite is sampled, starting with the cases that are not known to pass.
            keys = sorted(
                self.suite, key=lambda key: (key in outcomes and outcomes[key].passed, key)
            )
            outcomes = self._run(live, keys[: search.runs_left // rules.FIRST_RUNS_PART])
            if self._gave_up_on(outcomes):
                return
            search.cases = rules.choose_cases(outcomes, runs_left=search.runs_left)
            failing = [key for key, run in outcomes.items() if run.had_fair_try and not run.passed]
            if not (failing or self.proposal.note or self._failures_in_use()):
                self.conclude(SearchEnding.NOTHING_FAILS, NOTHING_TO_FIX)
                return
            if len(failing) < rules.MIN_FAILING or not search.cases:
                search.ending, search.cases = SearchEnding.FEW_FAILURES, failing
        self._record(live, outcomes)
        self.drafts.append(live)
        self._continue()

    def _draft_once(self) -> None:
        self._hand_over(self._write(), NO_DRAFT)

    def _revise(self) -> None:
        try:
            draft = self._write()
        except llm.CutShort as error:
            self.search.tokens += error.tokens
            draft = None
        if draft is None:
            parent = rules.best_to_revise(self.drafts)
            self.drafts.append(Draft("", parent=parent, state=DraftState.UNUSABLE))
        elif any(draft.text == earlier.text for earlier in self.drafts[:-1]):
            draft.state = DraftState.REPEAT
        self._continue()

    def _run_draft(self) -> None:
        draft = self.drafts[-1]
        if state := self._why_not_run(draft):
            draft.state = state
        else:
            outcomes = self._run(draft, self.search.cases)
            if self._gave_up_on(outcomes):
                return
            self._record(draft, outcomes)
        self._continue()

    def _write(self) -> Draft | None:
        """Add the model's next draft, unless its reply is empty."""
        at = rules.best_to_revise(self.drafts)
        dead_ends = [
            briefing.describe_dead_end(self.drafts[at], draft)
            for draft in self.drafts[at + 1 :]
            if draft.text
        ]
        parent, guidance = self.drafts[at], self.proposal.note
        reply = write_revision(
            Improvement(parent.text, guidance, self._failures_in_use(), parent.failures, dead_ends)
        )
        self.search.tokens += reply.tokens
        if reply.output is None:
            return None
        self.drafts.append(Draft(reply.output.text, reply.output.why, parent=at))
        return self.drafts[-1]

    def _failures_in_use(self) -> list[dict[str, str]]:
        patterns = self.proposal.evidence.filter(kind=EvidenceKind.PATTERN)
        pattern_ids = list(patterns.values_list("reference", flat=True))
        project_id, skill = self.proposal.project_id, self.proposal.skill
        # The owner's people read the draft. Only a project that asks lends them its failures.
        is_lent = project_id and self.proposal.author_kind != ActorKind.SYSTEM
        hidden = projects_hidden_from(skill.owner_id) if skill and not is_lent else ()
        return briefing.describe_failures(self.base.name, pattern_ids, project_id, hidden)

    def _why_not_run(self, draft: Draft) -> DraftState | None:
        """A draft runs only if the gate would take it, and would run it with no person asking."""
        as_proposed = copy(self.proposal)
        try:
            as_proposed.candidate = candidate = build_candidate(
                self._files(draft), None, base=self.base, author=self.proposal.author
            )
        except Refusal:
            return DraftState.UNUSABLE
        if was_rejected(
            kind=REQUEST_KIND, subject=candidate.name, content_digest=candidate.content_key
        ):
            return DraftState.REJECTED
        return DraftState.HELD if must_hold(as_proposed, require_runner()) else None

    def _run(self, draft: Draft, keys: Sequence[str]) -> dict[str, Run]:
        search, name = self.search, self.base.name
        # The agent may have been changed for one that cannot take some of the cases.
        cases = {key: self.suite[key] for key in keys if key in self.suite}
        scheduler = make_scheduler(name, list(cases.values()), project_id=self.proposal.project_id)
        scheduler.spent, scheduler.max_cost = search.cost or 0, search.max_cost
        skill = under_test(self.base, next_version_number(name))
        if draft.text != self.base.text:
            files = files_for_agent(self._files(draft))
            skill = replace(skill, version=next_version_number(name), files=files)

        def charge(runs: int) -> None:
            """Before the runs start, so that a restart cannot take the search past its budget."""
            goes_on = Proposal.objects.filter(pk=self.proposal.pk, stage=Stage.DRAFTING).exists()
            search.runs += runs if goes_on else 0
            search.cost = scheduler.spent or None
            with self.attempt.holding():
                search.save(update_fields=["runs", "cost"])
            if not goes_on:
                raise Stopped

        planned = [PlannedRun(case, skill) for case in cases.values()]
        runs = scheduler.run_in_batches(planned, before_batch=charge)
        search.runs -= sum(not run.reached for run in runs)
        search.cost = scheduler.spent or None
        return dict(zip(cases, map(as_stored, runs), strict=True))

    def _gave_up_on(self, outcomes: Mapping[str, Run]) -> bool:
        """Runs that the provider or the budget cut off must not count against a text."""
        if any(run.reason == Reason.COST_LIMIT for run in outcomes.values()):
            self.conclude(SearchEnding.OUT_OF_MONEY)
        elif not any(
            run.had_fair_try and run.reason != Reason.CRASHED for run in outcomes.values()
        ):
            cause = next((run.explanation for run in outcomes.values()), "")
            self.conclude(SearchEnding.AGENT_FAILED, Phrase(AGENT_UNAVAILABLE, {"cause": cause}))
        return self.attempt.finished

    def _record(self, draft: Draft, outcomes: Mapping[str, Run]) -> None:
        shown = {key: outcomes.get(key) for key in self.search.cases if key in self.suite}
        failures = [
            briefing.describe_test(self.suite[key], run)
            for key, run in shown.items()
            if not (run and run.passed)
        ]
        draft.record([run for run in shown.values() if run], failures)

    def _files(self, draft: Draft) -> Files:
        return {**self.base.files, SKILL_FILE: draft.text.encode(errors="replace")}

    def _continue(self) -> None:
        """The next step queues behind other people's drafts, so a long search holds nobody up."""
        proposal = self.proposal
        with self.attempt.finishing():
            self._save()
            asked_by = replace(proposal.author, project_id=proposal.project_id)
            enqueue_by_name(DRAFT_IMPROVEMENT_JOB, asked_by=asked_by, proposal_id=proposal.pk)

    def _hand_over(self, draft: Draft | None, otherwise: Phrase) -> None:
        proposal, search = self.proposal, self.search
        with self.attempt.finishing():
            self._save()
            if draft is None:
                proposals.fail_draft(proposal=proposal, reason=otherwise)
                return
            proposals.attach_draft(proposal=proposal, files=self._files(draft))
            Briefing.objects.create(
                proposal=proposal,
                model=llm.model_name(),
                shown_cases=search.cases,
                tokens=search.tokens,
            )

    def _save(self) -> None:
        self.search.drafts = [vars(draft) for draft in self.drafts]
        self.search.save()
