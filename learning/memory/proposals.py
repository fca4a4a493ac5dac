"""Memory that must wait for a person: a text that trips the scan, and a model's changes."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.errors import AlreadyRejected
from approvals.models import ApprovalRequest
from approvals.services import file_request, mark_stale
from approvals.vocabulary import Assessment, Phrase, RequestStatus, Risk
from kilearn_core.auth.actors import SYSTEM, Actor
from kilearn_core.errors import Conflict
from kilearn_core.scan import scan_text
from learning.memory.duplicates import digest_of
from learning.memory.models import MemoryAction, MemoryEntry, MemoryProposal

REQUEST_KIND = "memory"
TRIPS_SCAN = gettext_noop(
    "The content scan flagged it, and every agent in the project reads memory."
)
SUMMARY = gettext_noop("The memory is full. A model wrote this to replace %(count)s entries.")
OUTDATED = gettext_noop("A model read a session that shows this entry to be out of date.")
MOVED = gettext_noop("An entry that it would replace has since been edited, pinned or deleted.")
GONE = gettext_noop("Its lesson was deleted, or the events no longer show it.")


def assess(proposal: MemoryProposal, action: str) -> Assessment:
    findings = scan_text(proposal.text, known="\n".join(proposal.replaces.values()))
    reasons = [Phrase(TRIPS_SCAN)] if findings else []
    if action == MemoryAction.SUMMARISE:
        reasons.append(Phrase(SUMMARY, {"count": len(proposal.replaces)}))
    elif action in (MemoryAction.REPLACE, MemoryAction.RETIRE):
        reasons.append(Phrase(OUTDATED))
    return Assessment(
        risk=Risk.HIGH if findings and not proposal.author.is_human else Risk.MEDIUM,
        reasons=reasons,
        findings=findings,
        lines_added=int(action != MemoryAction.RETIRE),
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


@transaction.atomic
def propose_change(
    *, proposal: MemoryProposal, action: MemoryAction, entry: MemoryEntry
) -> tuple[ApprovalRequest, bool]:
    """Ask to replace or retire an entry. Returns the entry's one request, and whether it is new."""
    if not MemoryEntry.objects.select_for_update().filter(pk=entry.pk, text=entry.text).first():
        raise Conflict(_("A reviewer has changed or deleted this entry."))
    earlier = MemoryProposal.objects.filter(
        project=entry.project_id, replaces__has_key=str(entry.pk)
    ).select_related("request")
    for each in earlier:
        if each.request.status == RequestStatus.PENDING:
            return each.request, False
        # A model words its reason anew each time, so the rejection goes by the entry.
        is_same = (each.request.action, each.replaces) == (action, {str(entry.pk): entry.text})
        if is_same and each.request.status == RequestStatus.REJECTED:
            raise AlreadyRejected(_("A reviewer chose to keep this entry as it is."))
    proposal.set_author(SYSTEM)
    return propose(actor=SYSTEM, proposal=proposal, action=action, replaces=[entry]), True


def erase_lesson_request(entry: MemoryEntry) -> None:
    requests = ApprovalRequest.objects.filter(lesson=entry.pk)
    mark_stale(requests, Phrase(GONE))
    requests.update(title="", stored_findings=[])


def erase_copies(entry: MemoryEntry) -> None:
    """Take the entry's text out of the requests that hold it, or hold a rewording of it."""
    proposals, key = MemoryProposal.objects.filter(project=entry.project_id), str(entry.pk)
    same = proposals.filter(request__content_digest=entry.digest)
    replacing = proposals.filter(replaces__has_key=key)
    reasons = replacing.filter(request__action=MemoryAction.RETIRE)
    copies = same | reasons | replacing.exclude(request__status=RequestStatus.APPROVED)
    requests = ApprovalRequest.objects.filter(pk__in=copies.values("request"))
    mark_stale(requests, Phrase(MOVED))
    requests.update(stored_findings=[])
    copies.update(text="")
    for proposal in replacing:
        proposal.replaces[key] = ""
        proposal.save(update_fields=["replaces"])
