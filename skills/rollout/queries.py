"""What earlier canaries say about a proposal."""

from skills.content.cases import files_for_agent
from skills.models import Proposal, Version
from skills.rollout.models import Canary, Ending


def find_failed_canary(proposal: Proposal) -> Canary | None:
    """The latest canary that proved the proposed text worse, unless that text is live already."""
    if proposal.candidate is None or proposal.skill is None:
        return None
    failed = proposal.skill.canaries.filter(ending=Ending.PROVED_WORSE).order_by("-pk")
    canaries = list(failed.select_related("candidate__folder"))
    if not canaries:
        return None
    words = _words_of(proposal.candidate)
    if proposal.base and words == _words_of(proposal.base):
        return None
    return next((canary for canary in canaries if _words_of(canary.candidate) == words), None)


def _words_of(version: Version) -> dict[str, list[bytes]]:
    """Other tests or other spacing do not make it another text."""
    return {path: data.split() for path, data in files_for_agent(version.files).items()}
