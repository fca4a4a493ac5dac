"""Memory that must wait for a person: a text that trips the scan, and a model's summary."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext_noop

from approvals.models import ApprovalRequest
from approvals.services import file_request, mark_stale
from approvals.vocabulary import Assessment, Phrase, RequestStatus, Risk
from kilearn_core.auth.actors import Actor
from kilearn_core.scan import scan_text
from learning.memory.duplicates import digest_of
from learning.memory.models import MemoryAction, MemoryEntry, MemoryProposal

REQUEST_KIND = "memory"
TRIPS_SCAN = gettext_noop("It trips the content scan, and every agent in the project reads memory.")
SUMMARY = gettext_noop("The memory is full. A model wrote this to replace %(count)s entries.")
MOVED = gettext_noop("An entry that it would replace has since been edited, pinned or deleted.")
GONE = gettext_noop("Its lesson was deleted, or the events no longer show it.")


def assess(proposal: MemoryProposal, action: str) -> Assessment:
    findings = scan_text(proposal.text, known="\n".join(proposal.replaces.values()))
    reasons = [Phrase(TRIPS_SCAN)] if findings else []
    if action == MemoryAction.SUMMARISE:
        reasons.append(Phrase(SUMMARY, {"count": len(proposal.replaces)}))
    return Assessment(
        risk=Risk.HIGH if findings and not proposal.author.is_human else Risk.MEDIUM,
        reasons=reasons,
        findings=findings,
        lines_added=1,
        lines_removed=len(proposal.replaces),
    )


@transaction.atomic
def propose(
    *,
    actor: Actor,
    proposal: MemoryProposal,
    action: MemoryAction,
    replaces: Sequence[MemoryEntry] = (),
) -> ApprovalRequest:
    """File an unsaved proposal, unless the same one is already waiting."""
    proposal.replaces = {str(entry.pk): entry.text for entry in replaces}
    digest = digest_of(proposal.text)
    proposal.request, is_new = file_request(
        actor=actor,
        kind=REQUEST_KIND,
        action=action,
        subject=proposal.project.name,
        fingerprint=repr((digest, sorted(proposal.replaces))),
        assessment=assess(proposal, action),
        content_digest=digest,
        project_id=proposal.project_id,
    )
    if is_new:
        proposal.save()
    return proposal.request


def erase_lesson_request(entry: MemoryEntry) -> None:
    requests = ApprovalRequest.objects.filter(lesson=entry.pk)
    mark_stale(requests, Phrase(GONE))
    requests.update(title="", stored_findings=[])


def erase_copies(entry: MemoryEntry) -> None:
    """Take the entry's text out of the requests that hold it, or hold a rewording of it."""
    proposals, key = MemoryProposal.objects.filter(project=entry.project_id), str(entry.pk)
    same = proposals.filter(request__content_digest=entry.digest)
    replacing = proposals.filter(replaces__has_key=key)
    copies = same | replacing.exclude(request__status=RequestStatus.APPROVED)
    requests = ApprovalRequest.objects.filter(pk__in=copies.values("request"))
    mark_stale(requests, Phrase(MOVED))
    requests.update(stored_findings=[])
    copies.update(text="")
    for proposal in replacing:
        proposal.replaces[key] = ""
        proposal.save(update_fields=["replaces"])
