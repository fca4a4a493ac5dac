from django import template

from approvals.handlers import action_labels
from approvals.models import ApprovalRequest
from approvals.vocabulary import RequestStatus, Risk, Verdict
from kilearn_core.scan.hidden import reveal

register = template.Library()
register.filter("reveal", reveal)

TONES: dict[str, str] = {
    Risk.HIGH: "bad",
    Risk.MEDIUM: "warn",
    RequestStatus.APPROVED: "good",
    RequestStatus.REJECTED: "bad",
    Verdict.RUNNING: "accent",
    Verdict.HELPS: "good",
    Verdict.PASSED: "good",
    Verdict.REGRESSES: "bad",
    Verdict.FAILED: "bad",
    Verdict.INCONCLUSIVE: "warn",
}


@register.filter
def tone(value: str) -> str:
    """The colour class of a risk, a status or a verdict."""
    return TONES.get(value, "")


@register.filter
def action_label(action: str) -> str:
    return str(action_labels().get(action, action))


@register.simple_tag
def pending_count() -> int:
    return ApprovalRequest.objects.pending().count()
