"""Show the model related memory, and act on what it says of those entries."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_noop

from kilearn_core.errors import Refusal
from kilearn_core.search import rarity, stem, terms
from learning.memory.models import (
    LIFETIME,
    MemoryAction,
    MemoryEntry,
    MemoryProposal,
    MemorySource,
    Status,
)
from learning.memory.proposals import propose_change
from learning.memory.recall import MAX_RANKED
from learning.memory.services import clean_text, refuse_removed_text
from learning.transcripts.heuristics import clip
from learning.transcripts.models import Transcript
from skills.models.learner import LearnerRun

MAX_RELATED = 12
ENTRY_CHARS = 400

CONFIRMED = gettext_noop("Confirmed a memory entry.")
ALREADY_WAITS = gettext_noop("A request to change this entry already waits.")
NOT_PROPOSED = gettext_noop("A change to an entry was not proposed: %(reason)s")
PROPOSED = {
    MemoryAction.REPLACE: gettext_noop("Proposed to replace a memory entry."),
    MemoryAction.RETIRE: gettext_noop("Proposed to retire a memory entry."),
}


def most_related(texts: Sequence[str], passage: str) -> list[int]:
    """The texts' indexes, by the weight of the words that they share with `passage`."""
    wanted = set(map(stem, terms(passage)))
    words = [set(map(stem, terms(text))) for text in texts]
    counts = Counter(word for own in words for word in own & wanted)
    weights = {word: rarity(matches=count, total=len(texts)) for word, count in counts.items()}
    # Divided, or a long text would win by its length.
    scores = [sum(weights[word] for word in own & wanted) / (len(own) or 1) ** 0.5 for own in words]
    return sorted(range(len(texts)), key=lambda at: -scores[at])


def related_entries(transcript: Transcript, passage: str) -> dict[int, MemoryEntry]:
    """By the number that the model knows each by."""
    entries = MemoryEntry.objects.filter(project=transcript.project_id).current()
    entries = entries.exclude(status=Status.RETIRED)
    if transcript.key_id:
        # The model could copy unreviewed words of others into an entry that this key recalls.
        own = MemoryEntry.source_keys.through.objects.filter(apikey=transcript.key_id)
        entries = entries.filter(Q(status=Status.APPROVED) | Q(pk__in=own.values("memoryentry")))
    texts = dict(entries.order_by("-pk").values_list("pk", "text")[:MAX_RANKED])
    ids = list(texts)
    chosen = [ids[at] for at in most_related(list(texts.values()), passage)[:MAX_RELATED]]
    return dict(enumerate(entries.filter(pk__in=chosen).order_by("pk"), start=1))


def describe_entry(entry: MemoryEntry) -> str:
    note = "(rejected by a reviewer) " if entry.status == Status.REJECTED else ""
    return note + clip(entry.text, ENTRY_CHARS)


def confirm(entry: MemoryEntry, run: LearnerRun) -> None:
    """It starts a new lifetime, as it does when an agent adds it again."""
    in_use = MemoryEntry.objects.in_use().filter(pk=entry.pk)
    if in_use.update(expires_at=timezone.now() + LIFETIME):
        run.remark(CONFIRMED, url=entry.get_absolute_url())


def may_be_changed(entry: MemoryEntry) -> bool:
    """A proposed lesson has its own request, and a rejected entry is told to nobody."""
    is_plain = entry.source != MemorySource.LESSON
    return entry.status == Status.APPROVED or (entry.status == Status.PROPOSED and is_plain)


def request_change(
    action: MemoryAction, entry: MemoryEntry, text: str, position: int, run: LearnerRun
) -> None:
    """`text` is the new entry, or the reason to retire this one."""
    try:
        proposal = MemoryProposal(
            project_id=run.project_id,
            kind=entry.kind,
            text=clean_text(text),
            source=MemorySource.LEARNER,
            transcript_id=run.transcript_id,
            position=position,
        )
        refuse_removed_text(run.project_id, proposal.text)
        request, is_new = propose_change(proposal=proposal, action=action, entry=entry)
    except Refusal as refusal:
        run.remark(NOT_PROPOSED, reason=str(refusal))
    else:
        run.remark(PROPOSED[action] if is_new else ALREADY_WAITS, url=request.get_absolute_url())
