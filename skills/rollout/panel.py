"""What a skill's page shows of its canary."""

from typing import Any

from approvals.permissions import may_decide
from kilearn_core.access import PageRequest
from skills.rollout import sequential
from skills.rollout.models import Canary
from skills.rollout.services import figures_of
from skills.rollout.trial import HISTORY_WEIGHT


def panel_context(canary: Canary, request: PageRequest) -> dict[str, Any]:
    control, candidate = figures_of(canary)
    return {
        "canary": canary,
        "control": control,
        "candidate": candidate,
        "control_share": 100 - canary.share,
        "earlier_uses": min(canary.earlier_uses, HISTORY_WEIGHT),
        "towards_withdrawal": _percent(sequential.evidence_of_harm(control, candidate)),
        "towards_promotion": _percent(sequential.evidence_of_soundness(control, candidate)),
        "is_doubtful": sequential.compare(control, candidate) == sequential.Outcome.DOUBTFUL,
        "is_thin": candidate.uses < sequential.MIN_USES_TO_PROMOTE,
        "can_decide": may_decide(request.user.actor),
    }


def _percent(evidence: float) -> int:
    """A running canary is never quite there."""
    return min(round(evidence * 100), 99)
