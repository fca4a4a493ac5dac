"""An evaluation from its plan to its conclusion: one run of each case in each arm, then repeats."""

from collections.abc import Sequence
from dataclasses import replace

from asgiref.sync import sync_to_async
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn_core import llm
from kilearn_core.auth.actors import Actor
from kilearn_core.db.duplicates import make_fingerprint
from kilearn_core.errors import NotConfigured
from kilearn_core.jobs import JobAttempt, enqueue_by_name
from kilearn_core.models import authored_by
from skills.content.cases import Case, files_for_agent
from skills.content.folders import SKILL_FILE
from skills.evaluation.queries import broken_cases, empty_arms
from skills.evaluation.results import Run
from skills.evaluation.runners import SkillUnderTest, agent_identity, configured_runner, load_runner
from skills.evaluation.scheduling import PlannedRun, Scheduler, time_limit
from skills.evaluation.storage import as_row, find_reusable
from skills.evaluation.suite import NO_CALLS, case_key, suite_of
from skills.evaluation.verdicts import Conclusion, Repeat, conclude, next_round, obstructed
from skills.models import Proposal, Skill, Stage, Version
from skills.models.evaluations import CaseResult, Evaluation
from skills.vocabulary import EVALUATION_JOB, Arm, EvaluationStatus, Obstacle, Reason, RunnerKind

# One lucky pass must not clear a regression that an earlier evaluation found.
RUNS_OF_A_BROKEN_CASE = 3


def require_runner() -> RunnerKind:
    if runner := configured_runner():
        return runner
    raise NotConfigured(
        _(
            "There is nothing to run the tests on. "
            "Set KILEARN_AGENT, KILEARN_AGENT_URL, KILEARN_AGENT_COMMAND or KILEARN_MODEL."
        )
    )


def make_scheduler(name: str, cases: Sequence[Case], *, project_id: int | None) -> Scheduler:
    """For running these cases on any text of the skill `name`, with or without an evaluation.

    With no project, only skills that every project has are put beside it.
    """
    others = []
    if any(case.tests_triggering for case in cases):
        skills = Skill.objects.offered().exclude(name=name).order_by("name")
        skills = skills.visible_to(project_id) if project_id else skills.filter(is_limited=False)
        others = [
            SkillUnderTest(
                skill.name, skill.live.number or 0, {SKILL_FILE: skill.live.text.encode()}
            )
            for skill in skills.select_related("live__folder").iterator(chunk_size=10)
        ]
    return Scheduler(load_runner(require_runner()), others)


def plan_evaluation(
    version: Version,
    *,
    actor: Actor,
    proposal: Proposal | None = None,
    base: Version | None = None,
) -> Evaluation:
    """An unsaved evaluation, which fixes the cases, the threshold and the runner."""
    runner = require_runner()
    base = proposal.base if proposal else base
    # A new skill has no base, and takes nothing from a deleted skill of the same name.
    skill = (base or version).skill
    suite = suite_of(*filter(None, [base, version]), runner=runner)
    evaluation = Evaluation(
        skill=skill,
        name=skill.name if skill else version.name,
        version=version,
        base=base,
        proposal=proposal,
        is_dry_run=proposal is None and version.number is None,
        project_id=proposal.project_id if proposal else actor.project_id,
        cases=[case.to_json() for case in suite.cases],
        left_out=suite.left_out,
        searched=proposal.searched_cases if proposal else [],
        threshold=skill.pass_threshold if skill else 1.0,
        runner=runner,
        **authored_by(actor),
    )
    evaluation.runs_planned = sum(repeat.runs for repeat in _first_round(evaluation))
    return evaluation


def start_evaluation(evaluation: Evaluation) -> None:
    evaluation.save()
    asked_by = replace(evaluation.author, project_id=evaluation.project_id)
    enqueue_by_name(EVALUATION_JOB, asked_by=asked_by, evaluation_id=evaluation.pk)


def evaluate(attempt: JobAttempt, evaluation: Evaluation, *, next_number: int) -> Conclusion:
    """Run every arm. The agent sees a version that has no number yet as `next_number`."""
    # The gate weighed the risk for the runner of that moment, and a restart may have changed it.
    if configured_runner() != evaluation.runner:
        return obstructed(Obstacle.NO_RUNNER)

    with attempt.holding():
        evaluation.results.all().delete()  # Those of an attempt that died.
        evaluation.status = EvaluationStatus.RUNNING
        evaluation.save(update_fields=["status"])

    _leave_out_checks_of_unreported_calls(attempt, evaluation, next_number)
    rounds = _Rounds(attempt, evaluation, next_number)
    rounds.run(rounds.reuse_what_is_known(_first_round(evaluation)))
    stopped = Proposal.objects.filter(evaluations=evaluation, stage=Stage.CLOSED)
    while repeats := next_round(rounds.arms):
        if evaluation.searched and stopped.exists():
            return obstructed(Obstacle.CLOSED)
        rounds.run(repeats)
    return conclude(rounds.arms, evaluation.threshold)


def store_conclusion(evaluation: Evaluation, conclusion: Conclusion) -> None:
    Evaluation.objects.filter(pk=evaluation.pk).update(
        status=conclusion.status,
        verdict=conclusion.verdict,
        score=conclusion.score,
        obstacle=conclusion.obstacle,
        finished_at=timezone.now(),
    )


def _leave_out_checks_of_unreported_calls(
    attempt: JobAttempt, evaluation: Evaluation, next_number: int
) -> None:
    """A command or a URL need not report its calls, and only a run shows whether it does."""
    kind = RunnerKind(evaluation.runner)
    if kind not in (RunnerKind.COMMAND, RunnerKind.URL):
        return
    versions = filter(None, [evaluation.base, evaluation.version])
    without = suite_of(*versions, runner=kind, reports_calls=False)
    if len(without.cases) >= len(evaluation.cases):
        return
    probe = next(case for case in evaluation.suite if case.needs_calls)
    scheduler = make_scheduler(evaluation.name, [], project_id=None)
    [run] = scheduler.run_cases(under_test(evaluation.version, next_number), [probe])
    if (run.reason, run.detail) == (Reason.UNSUPPORTED, NO_CALLS):
        evaluation.suite, evaluation.left_out = without.cases, without.left_out
        evaluation.cases = [case.to_json() for case in without.cases]
        with attempt.holding():
            evaluation.save(update_fields=["cases", "left_out"])


def _first_round(evaluation: Evaluation) -> list[Repeat]:
    proposal = evaluation.proposal
    broken = broken_cases(proposal.evaluations.all()) if proposal else []

    def runs(arm: Arm, case: Case) -> int:
        is_suspect = arm == Arm.SUBJECT and case.name in broken
        return max(case.runs or 1, RUNS_OF_A_BROKEN_CASE if is_suspect else 1)

    return [
        Repeat(arm, position, runs(arm, case))
        for arm in evaluation.versions
        for position, case in evaluation.cases_in(arm).items()
    ]


class _Rounds:
    """The runs of one evaluation so far."""

    def __init__(self, attempt: JobAttempt, evaluation: Evaluation, next_number: int) -> None:
        self.attempt, self.evaluation = attempt, evaluation
        # Every project that has a skill may read the evaluations of its live version.
        project_id = evaluation.project_id if evaluation.is_comparison else None
        self.scheduler = make_scheduler(evaluation.name, evaluation.suite, project_id=project_id)
        self.skills = {
            arm: under_test(version, next_number) if version else None
            for arm, version in evaluation.versions.items()
        }
        self.arms = empty_arms(evaluation)
        self.keys = self._reuse_keys()

    def reuse_what_is_known(self, first_round: list[Repeat]) -> list[Repeat]:
        """Copy recent runs into the arms that the candidate is compared with. Return the rest."""
        evaluation = self.evaluation
        if evaluation.searched:
            return first_round  # A search's winner is proved by new runs alone.
        if evaluation.proposal and evaluation.proposal.evaluations.count() > 1:
            return first_round  # Whoever presses "Run again" doubts the earlier runs.
        wanted = {key for (arm, _at), key in self.keys.items() if arm != Arm.SUBJECT}
        known = find_reusable(wanted, evaluation.project_id)
        rest, rows = [], []
        for repeat in first_round:
            # Only the first: whether there are later ones depended on how those ended.
            runs = known.get(self.keys[repeat.arm, repeat.position], [])[: repeat.runs]
            if repeat.arm == Arm.SUBJECT or len(runs) < repeat.runs:
                rest.append(repeat)
                continue
            for plan, run in zip(self._plan(repeat), runs, strict=True):
                rows.append(self._row(plan, run))
                self._add(plan, run)
        with self.attempt.holding():
            CaseResult.objects.bulk_create(rows)
        return rest

    def run(self, repeats: Sequence[Repeat]) -> None:
        planned = [plan for repeat in repeats for plan in self._plan(repeat)]
        so_far = sum(len(runs.runs) for arm in self.arms.values() for runs in arm.values())
        with self.attempt.holding():
            self.evaluation.runs_planned = so_far + len(planned)
            self.evaluation.save(update_fields=["runs_planned"])
        runs = self.scheduler.run_round(planned, sync_to_async(self._store))
        for plan, run in zip(planned, runs, strict=True):
            self._add(plan, run)

    def _plan(self, repeat: Repeat) -> list[PlannedRun]:
        arm, position, count = repeat
        case, first = self.evaluation.suite[position], len(self.arms[arm][position].runs) + 1
        return [PlannedRun(case, self.skills[arm], arm, position, first + n) for n in range(count)]

    def _add(self, plan: PlannedRun, run: Run) -> None:
        # The rule needs only how it ended, and the rest may be megabytes.
        ending = replace(run, detail="", answer="", calls=(), changes=(), grades=())
        self.arms[plan.arm][plan.position] = self.arms[plan.arm][plan.position].plus([ending])

    def _store(self, plan: PlannedRun, run: Run) -> None:
        row = self._row(plan, run)
        with self.attempt.holding():
            row.save()

    def _row(self, plan: PlannedRun, run: Run) -> CaseResult:
        return as_row(self.evaluation, plan, run, reuse_key=self.keys[plan.arm, plan.position])

    def _reuse_keys(self) -> dict[tuple[Arm, int], str]:
        """Two runs with one key had the same agent, skill, test, judge and time."""
        agent = agent_identity()
        others = [(other.name, other.version) for other in self.scheduler.others]
        keys = {}
        for arm, version in self.evaluation.versions.items():
            skill = self.skills[arm]
            given = (skill.version, version.instructions_digest) if skill and version else None
            for position, case in self.evaluation.cases_in(arm).items():
                judge = llm.model_name() if case.needs_judge else ""
                beside = others if case.tests_triggering else []
                keys[arm, position] = make_fingerprint(
                    agent, given, case_key(case), judge, beside, time_limit(case)
                )
        return keys


def under_test(version: Version, next_number: int) -> SkillUnderTest:
    number = version.number or next_number
    return SkillUnderTest(version.name, number, files_for_agent(version.files), version.executable)
