"""Every write to a project's memory, and the handler that applies an approved request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.errors import AlreadyRejected, ApprovalRequired, Stale
from approvals.handlers import Decision, Handler
from approvals.models import ApprovalRequest
from approvals.vocabulary import Assessment, Phrase
from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, ActorKind, Role, require_role
from kilearn_core.auth.projects import lock_project
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Conflict, Invalid, TooMany
from kilearn_core.models import authored_by
from kilearn_core.scan import scan_text
from kilearn_core.scan.hidden import reveal
from kilearn_core.text import storable
from learning.memory.duplicates import digest_of, normalise
from learning.memory.models import (
    LIFETIME,
    MAX_TEXT_LENGTH,
    DeletedEntry,
    EntryQuerySet,
    Lesson,
    MemoryAction,
    MemoryEntry,
    MemoryProposal,
    MemorySource,
    MemoryText,
    Status,
)
from learning.memory.proposals import (
    MOVED,
    REQUEST_KIND,
    assess,
    erase_copies,
    erase_lesson_request,
    propose,
)
from learning.memory.summaries import suggest_summaries_if_full

MAX_ENTRIES = 5000


class StaleEntry(Conflict):
    def __init__(self, entry: MemoryEntry) -> None:
        message = _(
            "Someone changed this entry after you opened it. It now says: “%(text)s” "
            "Your text is below. Save again to replace theirs."
        )
        super().__init__(message % {"text": entry.text})
        self.revision = entry.revision


@dataclass(frozen=True)
class EntryHistory:
    """How an entry was used before it came here."""

    created_at: datetime
    recalled_at: datetime
    recall_count: int
    pinned: bool = False


def remember(
    *,
    actor: Actor,
    project_id: int,
    text: str,
    kind: str,
    source: MemorySource = MemorySource.DIRECT,
    transcript_id: int | None = None,
    position: int = 0,
    key_id: int | None = None,
    status: Status | None = None,
    history: EntryHistory | None = None,
) -> tuple[MemoryEntry, bool]:
    """Return the entry and whether it is new. Raises `ApprovalRequired` if it trips the scan.

    What an agent or kilearn writes is only proposed: until it is approved, just the key that it
    came from recalls it. That is the actor's key, or else `key_id`. An import gives the `status`.
    """
    if actor.kind == ActorKind.PERSON:
        require_role(actor, Role.REVIEWER, project_id)
    written = MemoryProposal(
        project_id=project_id,
        kind=kind,
        text=Erased.from_project(project_id).mask(clean_text(text)),
        source=source,
        transcript_id=transcript_id,
        position=position,
        **authored_by(actor),
    )
    status = (status or Status.APPROVED) if actor.is_human else Status.PROPOSED
    if actor.kind != ActorKind.PERSON:  # A person may undo a decision that was made in error.
        refuse_removed_text(project_id, written.text)
    is_recallable = status in (Status.PROPOSED, Status.APPROVED)
    approved_duplicates = entries_like(project_id, written.text).approved()
    if is_recallable and scan_text(written.text) and not approved_duplicates.exists():
        raise ApprovalRequired(propose(actor=actor, proposal=written, action=MemoryAction.ADD))
    return store_entry(
        actor=actor, written=written, status=status, key_id=actor.key_id or key_id, history=history
    )


def refuse_removed_text(project_id: int, text: str) -> None:
    if entries_like(project_id, text).filter(status=Status.REJECTED).exists():
        raise AlreadyRejected(_("A reviewer has rejected this entry."), field="text")
    if DeletedEntry.objects.filter(project=project_id, digest=digest_of(text)).exists():
        raise AlreadyRejected(_("A reviewer has deleted this entry."), field="text")


def clean_text(text: str) -> str:
    cleaned = storable(text).replace("\r\n", "\n").strip()
    if len(cleaned) <= MAX_TEXT_LENGTH:
        cleaned = redact(cleaned)  # A mask may be longer than what it hides.
    if len(cleaned) > MAX_TEXT_LENGTH:
        message = _("An entry has at most %(limit)s characters, and this has %(length)s. Split it.")
        raise Invalid(message % {"limit": MAX_TEXT_LENGTH, "length": len(cleaned)}, field="text")
    if not normalise(cleaned):
        raise Invalid(_("Write what should be remembered."), field="text")
    return cleaned


def entries_like(project_id: int, text: str) -> EntryQuerySet:
    return MemoryEntry.objects.filter(project=project_id, digest=digest_of(text))


@transaction.atomic
def store_entry(
    *,
    actor: Actor,
    written: MemoryText,
    status: Status,
    key_id: int | None = None,
    history: EntryHistory | None = None,
) -> tuple[MemoryEntry, bool]:
    """Add a text that passed the scan or was approved."""
    # One addition at a time in a project, so that a text is stored once and the limit is exact.
    lock_project(written.project_id)
    duplicate = entries_like(written.project_id, written.text).select_for_update().first()
    if actor.kind == ActorKind.PERSON:
        digest = digest_of(written.text)
        DeletedEntry.objects.filter(project=written.project_id, digest=digest).delete()
    else:  # Checked again under the lock: a reviewer may have removed it this instant.
        refuse_removed_text(written.project_id, written.text)
    if duplicate:
        _add_again(actor, duplicate, written, status)
    entry = duplicate or _add(actor, written, status, history)
    if key_id and entry.status == Status.PROPOSED:
        entry.source_keys.add(key_id)
    return entry, duplicate is None


def _add(
    actor: Actor, written: MemoryText, status: Status, history: EntryHistory | None
) -> MemoryEntry:
    size = MemoryEntry.objects.without_lessons().in_use().filter(project=written.project_id).count()
    if size >= MAX_ENTRIES:
        message = _("This project's memory holds %(limit)s entries, the limit. Delete some first.")
        raise TooMany(message % {"limit": MAX_ENTRIES})
    history = history or EntryHistory(timezone.now(), timezone.now(), recall_count=0)
    entry = MemoryEntry(
        **_copy_of(written),
        status=status,
        created_at=history.created_at,
        expires_at=history.recalled_at + LIFETIME,
        recall_count=history.recall_count,
        pinned=history.pinned,
    )
    entry.set_text(written.text)
    entry.save()
    _audit(actor, "memory.added", entry, after={"status": status})
    suggest_summaries_if_full(project_id=entry.project_id, size=size + 1)
    return entry


def _add_again(actor: Actor, duplicate: MemoryEntry, written: MemoryText, status: Status) -> None:
    _update(duplicate, expires_at=timezone.now() + LIFETIME)
    if status == Status.APPROVED and duplicate.status != Status.APPROVED:
        # The wording that is shared is the one that was reviewed, not the duplicate's.
        duplicate.set_text(written.text)
        _update(duplicate, **_copy_of(written), search_text=duplicate.search_text)
        set_status(actor=actor, entry=duplicate, status=status)
    elif status == Status.PROPOSED and duplicate.status == Status.RETIRED:
        set_status(actor=actor, entry=duplicate, status=status)


@transaction.atomic
def review_entries(*, actor: Actor, revisions: Mapping[int, int], status: Status) -> int:
    """Approve or reject the entries that are still at the revision that the reviewer read.

    Returns how many were decided. One that trips the scan is approved only from the inbox.
    """
    decided = 0
    entries = MemoryEntry.objects.without_lessons().filter(pk__in=revisions)
    for entry in entries.select_for_update().order_by("pk"):
        require_role(actor, Role.REVIEWER, entry.project_id)
        if entry.status == status:  # A double click.
            decided += 1
        elif entry.revision != revisions[entry.pk]:
            continue
        elif status == Status.APPROVED and scan_text(entry.text):
            propose(
                actor=actor, proposal=MemoryProposal(**_copy_of(entry)), action=MemoryAction.ADD
            )
        else:
            set_status(actor=actor, entry=entry, status=status)
            decided += 1
    return decided


def set_status(*, actor: Actor, entry: MemoryEntry, status: Status) -> None:
    """The caller has checked the actor's rights, and holds the entry's lock."""
    before = {"status": entry.status}
    _revise(entry, status=status, expires_at=timezone.now() + LIFETIME)
    _audit(actor, f"memory.{status}", entry, before=before, after={"status": status})


def edit_entry(*, actor: Actor, entry: MemoryEntry, text: str, kind: str, revision: int) -> None:
    """`revision` is the one that was edited. The entry keeps its status.

    Raises `ApprovalRequired` if the new words trip the scan. The old text stays until approval.
    """
    require_role(actor, Role.REVIEWER, entry.project_id)
    text = clean_text(text)
    with transaction.atomic():
        lock_entry(entry)
        if (text, kind) == (entry.text, entry.kind):
            return
        if revision != entry.revision:
            raise StaleEntry(entry)
        if not scan_text(text, known=entry.text):
            rewrite_entry(actor=actor, entry=entry, text=text, kind=kind)
            return
    written = MemoryProposal(
        project_id=entry.project_id,
        kind=kind,
        text=text,
        source=MemorySource.DIRECT,
        **authored_by(actor),
    )
    raise ApprovalRequired(
        propose(actor=actor, proposal=written, action=MemoryAction.EDIT, replaces=[entry])
    )


@transaction.atomic
def rewrite_entry(*, actor: Actor, entry: MemoryEntry, text: str, kind: str) -> None:
    """Apply an edit that passed the scan or was approved. The caller holds the entry's lock."""
    new = {"text": text, "kind": kind}
    changed = [name for name, value in new.items() if getattr(entry, name) != value]
    if "text" in changed:
        erase_copies(entry)
    entry.set_text(text)
    try:
        _revise(entry, **new, digest=entry.digest, search_text=entry.search_text)
    except IntegrityError:
        raise Conflict(_("Another entry already says this."), field="text") from None
    DeletedEntry.objects.filter(project=entry.project_id, digest=entry.digest).delete()
    _audit(actor, "memory.edited", entry, after={"fields": changed})


@transaction.atomic
def pin_entry(*, actor: Actor, entry: MemoryEntry, pinned: bool) -> None:
    require_role(actor, Role.REVIEWER, entry.project_id)
    lock_entry(entry)
    # An entry that is unpinned gets a whole lifetime, or it might vanish at once.
    _revise(entry, pinned=pinned, expires_at=timezone.now() + LIFETIME)
    _audit(actor, "memory.pinned" if pinned else "memory.unpinned", entry)


@transaction.atomic
def delete_entry(*, actor: Actor, entry: MemoryEntry) -> None:
    """Only the text's digest stays, so that it does not come back."""
    require_role(actor, Role.REVIEWER, entry.project_id)
    lock_entry(entry)
    lesson = Lesson.objects.filter(pk=entry.pk).first()
    for digest in Lesson.digests_for(lesson.key, lesson.triggers) if lesson else [entry.digest]:
        DeletedEntry.objects.get_or_create(project_id=entry.project_id, digest=digest)
    remove_entry(actor=actor, entry=entry)


def remove_entry(*, actor: Actor, entry: MemoryEntry) -> None:
    """The caller has checked the actor's rights, and holds the entry's lock."""
    _audit(actor, "memory.deleted", entry)
    erase_copies(entry)
    erase_lesson_request(entry)
    entry.delete()


class MemoryHandler(Handler):
    kind = REQUEST_KIND
    action_labels = dict(MemoryAction.choices)
    review_template = "memory/review.html"
    preview_template = "memory/preview.html"

    def reassess(self, request: ApprovalRequest) -> Assessment:
        proposal = request.memory_proposal
        replaced = _replaced(proposal).select_for_update()
        if request.action == MemoryAction.SUMMARISE:
            replaced = replaced.approved().filter(pinned=False)
        elif request.action != MemoryAction.EDIT:
            replaced = replaced.in_use()
        if {str(entry.pk): entry.text for entry in replaced} != proposal.replaces:
            raise Stale(Phrase(MOVED))
        return assess(proposal, request.action)

    def apply(self, request: ApprovalRequest, decision: Decision) -> None:
        proposal = request.memory_proposal
        if request.action == MemoryAction.EDIT:
            entry = _replaced(proposal).get()
            rewrite_entry(actor=decision.actor, entry=entry, text=proposal.text, kind=proposal.kind)
            return
        for entry in _replaced(proposal):
            set_status(actor=decision.actor, entry=entry, status=Status.RETIRED)
        if request.action != MemoryAction.RETIRE:
            store_entry(actor=decision.actor, written=proposal, status=Status.APPROVED)

    def previews(self, requests: Sequence[ApprovalRequest]) -> dict[int, MemoryProposal]:
        short = [each for each in requests if each.action != MemoryAction.SUMMARISE]
        proposals = MemoryProposal.objects.filter(request__in=short)
        return {proposal.request_id: proposal for proposal in proposals}

    def review_context(self, request: ApprovalRequest, page: HttpRequest) -> dict[str, Any]:
        proposal = request.memory_proposal
        return {
            "proposal": proposal,
            "is_retirement": request.action == MemoryAction.RETIRE,
            "new_text": reveal(proposal.text),
            "old_texts": [reveal(text) for text in proposal.replaces.values()],
        }


def lock_entry(entry: MemoryEntry) -> None:
    try:
        entry.refresh_from_db(from_queryset=type(entry).objects.select_for_update())
    except MemoryEntry.DoesNotExist:
        raise Conflict(_("A reviewer has deleted this entry.")) from None


def _revise(entry: MemoryEntry, **fields: Any) -> None:
    _update(entry, **fields, revision=entry.revision + 1)


def _update(entry: MemoryEntry, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(entry, name, value)
    entry.save(update_fields=fields)


def _copy_of(written: MemoryText) -> dict[str, Any]:
    return {field.attname: getattr(written, field.attname) for field in MemoryText._meta.fields}


def _audit(actor: Actor, action: str, entry: MemoryEntry, **change: dict[str, Any]) -> None:
    """Never log the entry's text: the audit log outlives a deletion."""
    record_audit(actor=actor, action=action, subject=entry, project_id=entry.project_id, **change)


def _replaced(proposal: MemoryProposal) -> EntryQuerySet:
    return MemoryEntry.objects.filter(pk__in=list(proposal.replaces)).order_by("pk")
