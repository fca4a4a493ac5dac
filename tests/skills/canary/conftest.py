import pytest

from tests.support.skills import BODY, approve, propose, record_uses


@pytest.fixture
def canary(api, project, skill, reviewer, settings):
    """Version 2 on a fifth of tasks, beside a version 1 with 34 successes in 40 uses."""
    settings.KILEARN_NOTIFY_URLS = ["unsent://"]  # Enough to have them queued.
    record_uses(project, skill, successes=34, failures=6)
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    approve(proposal, reviewer, canary_share=20)
    return proposal.canary
