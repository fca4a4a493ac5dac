"""Whether an Improve can be a search, and with what budget."""

from django.conf import settings

from skills.drafting.search import FIRST_RUNS_PART, MIN_CASES
from skills.evaluation.runners import configured_runner, missing_sandbox
from skills.evaluation.suite import suite_of
from skills.models import Proposal, Version
from skills.models.drafts import Search
from skills.vocabulary import SearchEnding


def plan_search(base: Version, proposal: Proposal | None = None) -> Search:
    """It is not saved yet."""
    return Search(
        proposal=proposal,
        max_runs=settings.KILEARN_IMPROVE_MAX_RUNS,
        max_cost=settings.KILEARN_EVAL_MAX_COST,
        ending=why_no_search(base),
    )


def why_no_search(base: Version) -> str:
    """Why the model drafts only once, or nothing."""
    if len(suite_of(base, runner=configured_runner()).cases) < MIN_CASES:
        return SearchEnding.FEW_TESTS
    if settings.KILEARN_IMPROVE_MAX_RUNS < MIN_CASES * FIRST_RUNS_PART:
        return SearchEnding.SMALL_BUDGET
    return SearchEnding.NO_SANDBOX if missing_sandbox() else ""
