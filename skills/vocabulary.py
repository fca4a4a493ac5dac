"""The words that the policy, the models and the API share."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

# The kind under which skill changes are filed with `approvals`.
REQUEST_KIND = "skill"

# `skills.jobs` defines these jobs. The modules below it queue them by name.
DRAFT_IMPROVEMENT_JOB = "skills.draft_improvement"
DRAFT_NEW_SKILL_JOB = "skills.draft_new_skill"
DRAFT_TESTS_JOB = "skills.draft_tests"
TRY_TESTS_JOB = "skills.try_tests"
EVALUATION_JOB = "skills.evaluate"


class Action(TextChoices):
    CREATE = "Create", _("Create")
    CREATE_WITH_AI = "CreateWithAi", _("Create with AI")
    IMPROVE = "Improve", _("Improve")
    UPDATE = "Update", _("Update")
    DEPRECATE = "Deprecate", _("Deprecate")
    UNDEPRECATE = "Undeprecate", _("Undeprecate")
    ROLLBACK = "Rollback", _("Roll back")
    DELETE = "Delete", _("Delete")
    RESTORE = "Restore", _("Restore")
    EVALUATE = "Evaluate", _("Evaluate")


# Actions whose text comes from a model, and all those that bring a new version.
DRAFTED_ACTIONS = frozenset({Action.CREATE_WITH_AI, Action.IMPROVE})
WRITING_ACTIONS = DRAFTED_ACTIONS | {Action.CREATE, Action.UPDATE}


class Origin(TextChoices):
    DIRECT = "direct", _("Asked for directly")
    IMPORT = "import", _("Import")
    LEARNER = "learner", _("Learned from transcripts")
    REPAIR = "repair", _("Recurring failures")
    WATCH = "watch", _("Regression after a release")


class Stage(TextChoices):
    DRAFTING = "drafting", _("Being drafted")
    EVALUATING = "evaluating", _("Being evaluated")
    READY = "ready", _("Ready for review")
    APPLIED = "applied", _("Applied")
    CLOSED = "closed", _("Closed")


OPEN_STAGES = (Stage.DRAFTING, Stage.EVALUATING, Stage.READY)


class EvidenceKind(TextChoices):
    PATTERN = "pattern", _("Failure pattern")
    EVENT = "event", _("Event")
    TRANSCRIPT = "transcript", _("Transcript")
    FIGURES = "figures", _("Figures")


class SearchEnding(TextChoices):
    """Why an Improve's search went no further, or never began."""

    FEW_TESTS = "few_tests", _("A search needs six tests that can be run.")
    FEW_FAILURES = "few_failures", _("A search needs two tests that the live version fails.")
    NO_SANDBOX = (
        "no_sandbox",
        _("A search runs drafts that nobody has read, so it needs a sandbox."),
    )
    SMALL_BUDGET = "small_budget", _("A search needs a KILEARN_IMPROVE_MAX_RUNS of 24 or more.")
    NOTHING_FAILS = "nothing_fails", _("No test failed.")
    SOLVED = "solved", _("A draft passed every test that the search worked on.")
    OUT_OF_DRAFTS = "out_of_drafts", _("It had used all its drafts.")
    OUT_OF_RUNS = "out_of_runs", _("Too few runs were left for another draft.")
    OUT_OF_MONEY = "out_of_money", _("It reached its cost ceiling.")
    AGENT_FAILED = "agent_failed", _("The agent or the judge was unavailable.")
    MODEL_FAILED = "model_failed", _("The drafting model was unavailable.")


# After these the model drafts once.
NO_SEARCH = (
    SearchEnding.FEW_TESTS,
    SearchEnding.FEW_FAILURES,
    SearchEnding.NO_SANDBOX,
    SearchEnding.SMALL_BUDGET,
)


class DraftState(TextChoices):
    """Whether a search has run one of its drafts, or why it does not."""

    WAITING = "waiting", _("Not run")
    RUN = "run", _("Tried")
    HELD = "held", _("Unsafe to run")
    REPEAT = "repeat", _("Nothing new")
    REJECTED = "rejected", _("Rejected before")
    UNUSABLE = "unusable", _("Unusable")


class CaseMark(TextChoices):
    """What trying a drafted test showed."""

    NEEDS_SKILL = "needs_skill", _("It passed with the skill, and failed without it.")
    PASSES = "passes", _("It passed.")
    SHOWS_NOTHING = "shows_nothing", _("It passed with no skill, so it shows nothing.")
    FAILS = "fails", _("It failed with the skill, so either the test or the skill is wrong.")
    NOT_TRIED = "not_tried", _("It could not be tried.")
    HELD = "held", _("It is not tried until you have read it.")


class EvaluationStatus(TextChoices):
    QUEUED = "queued", _("Queued")
    RUNNING = "running", _("Running")
    PASSED = "passed", _("Passed")
    FAILED = "failed", pgettext_lazy("an evaluation", "Failed")
    INCONCLUSIVE = "inconclusive", _("Inconclusive")


class Arm(TextChoices):
    """What the agent is given. The subject is the version being judged, usually a candidate."""

    SUBJECT = "subject", _("Candidate")
    LIVE = "live", pgettext_lazy("the version in use", "Live")
    NO_SKILL = "no_skill", _("No skill")


class CaseStatus(TextChoices):
    PASSED = "passed", _("Passed")
    FAILED = "failed", _("Failed")
    TIMEOUT = "timeout", _("Timed out")
    ERROR = "error", _("Error")
    NOT_RUN = "not_run", _("Not run")


class Reason(TextChoices):
    """Why a case did not pass. Stored as a code, so that it is translated when shown."""

    MISSING_TEXT = "missing_text", _("The answer does not contain %(detail)s.")
    LOW_CONFIDENCE = "low_confidence", _("The confidence is too low: %(detail)s.")
    NO_CONFIDENCE = "no_confidence", _("The agent gave no confidence; %(detail)s is needed.")
    WRONG_MODE = "wrong_mode", _("The mode is not the expected one: %(detail)s.")
    UNMET = "unmet", _("The model judged this expectation unmet: %(detail)s")
    GRADER = "grader", _("A check failed: %(detail)s")
    SETUP_FAILED = "setup_failed", _("The test's setup command failed: %(detail)s")
    UNSUPPORTED = "unsupported", _("This agent cannot be tested on it: %(detail)s")
    CASE_LIMIT = "case_limit", _("No answer came within the %(detail)s s that a test may take.")
    TOTAL_LIMIT = "total_limit", _("The %(detail)s s that all tests may take ran out.")
    COST_LIMIT = "cost_limit", _("The cost ceiling of $%(detail)s was reached.")
    CRASHED = "crashed", _("The agent failed on this test: %(detail)s")
    RUNNER_DOWN = "runner_down", _("The agent could not be reached: %(detail)s")
    NO_JUDGE = "no_judge", _("Only a model can judge this test. Set KILEARN_MODEL.")
    JUDGE_FAILED = "judge_failed", _("The model that judges this test failed: %(detail)s")


class Obstacle(TextChoices):
    """Why an evaluation is inconclusive."""

    NO_CASES = "no_cases", _("There are no tests, so nothing was run.")
    NO_RUNNER = "no_runner", _("The agent or model that it was queued for is no longer configured.")
    UNAVAILABLE = (
        "unavailable",
        _("The agent or the judge was unavailable, so this says nothing about the skill."),
    )
    UNSETTLED = (
        "unsettled",
        _("A test may have broken, but the agent or the time ran out before that was settled."),
    )
    COST_LIMIT = "cost_limit", _("It stopped at its cost ceiling, KILEARN_EVAL_MAX_COST.")
    HELD = "held", _("It may be dangerous to run, so it waits until a reviewer asks for it.")
    CLOSED = "closed", _("The proposal was closed before its tests had ended.")
    BROKEN = "broken", _("The evaluation itself failed. The server's log has the cause.")


class RunnerKind(TextChoices):
    CLAUDE_CODE = "claude", "Claude Code"
    CODEX = "codex", "Codex"
    URL = "url", _("the agent at KILEARN_AGENT_URL")
    COMMAND = "command", _("the agent of KILEARN_AGENT_COMMAND")
    MODEL = "model", _("the model of KILEARN_MODEL")

    @property
    def uses_tools(self) -> bool:
        """Whether a skill's orders could have an effect beyond the answer's text."""
        return self is not RunnerKind.MODEL

    @property
    def has_workspace(self) -> bool:
        """Whether the agent runs on this machine."""
        return self not in (RunnerKind.URL, RunnerKind.MODEL)
