"""Removes a transcript, or a key's data, with all that came from it."""

from typing import Any

from django.db import transaction
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from django.utils.translation import gettext_noop

from approvals.models import ApprovalRequest
from approvals.services import mark_stale
from approvals.vocabulary import Phrase
from kilearn_core.auth.actors import Actor
from kilearn_core.models import Erasure
from kilearn_site.erasure.lessons import lessons_checked
from kilearn_site.erasure.reports import ErasureReport
from learning.events.erasing import EventEraser
from learning.memory.models import Lesson, MemoryEntry, MemoryProposal, Sighting
from learning.memory.services import delete_entry
from learning.models import Event
from learning.transcripts.models import Message, Transcript
from learning.transcripts.services import delete_transcript
from skills.automation.learner.excerpt import erase_quotations
from skills.models import Evidence, EvidenceKind, Proposal, Version
from skills.models.drafts import Suggestion
from skills.models.learner import LearnerRun

SOURCE_ERASED = gettext_noop("What it came from was erased.")


class SourceEraser:
    def __init__(self, erasure: Erasure) -> None:
        self.project_id = erasure.project_id
        is_key = erasure.kind == Erasure.Kind.KEY
        self.key_id = erasure.subject_id if is_key else 0  # No key has the id 0.
        self.transcripts = Transcript.objects.filter(
            Q(key=self.key_id) if is_key else Q(pk=erasure.subject_id), project=self.project_id
        )
        names = self.transcripts.values("name")
        self.events = Event.objects.filter(
            Q(key=self.key_id) | Q(task_id__in=names), project=self.project_id
        )
        written = Q(author_key=self.key_id) | Q(transcript__in=self.transcripts)
        self.entries = MemoryEntry.objects.without_lessons().filter(written)
        self.proposed_entries = MemoryProposal.objects.filter(written)
        quoted = Evidence.objects.filter(
            kind=EvidenceKind.TRANSCRIPT,
            reference__in=self.transcripts.values_list(Cast("pk", CharField())),
        )
        self.taught = quoted.values("proposal")
        self.requests = ApprovalRequest.objects.filter(
            Q(author_key=self.key_id)
            | Q(pk__in=self.proposed_entries.values("request"))
            | Q(proposal__in=self.taught)
        )
        sightings = Sighting.objects.filter(
            Q(event_id__in=self.events.values("event_id")) | Q(session__in=names),
            lesson__project=self.project_id,
        )
        self.lessons = Lesson.objects.filter(pk__in=sightings.values("lesson"))

    def preview(self) -> ErasureReport:
        report = ErasureReport()
        messages = Message.objects.filter(transcript__in=self.transcripts)
        parts: list[QuerySet[Any]] = [self.events, self.transcripts, messages, self.entries]
        for rows in (*parts, self.lessons, self.requests.pending()):
            report.count(rows.model, rows.count())
        versions = Version.objects.filter(Q(author_key=self.key_id) | Q(proposals__in=self.taught))
        report.name_versions(versions.order_by("name", "pk"))
        for suggestion in Suggestion.objects.made_from(self.events):
            report.name_versions(suggestion.versions_holding())
        return report

    def remove(self, actor: Actor, eraser: EventEraser) -> None:
        with lessons_checked(actor, self.project_id, self.events, self.lessons):
            self._remove_events(eraser)
            self._remove_memory(actor)
            for transcript in list(self.transcripts.only("project", "name")):
                erase_quotations(transcript)
                LearnerRun.objects.filter(transcript=transcript).update(stored_remarks=[])
                delete_transcript(transcript)

    def _remove_events(self, eraser: EventEraser) -> None:
        Suggestion.objects.made_from(self.events).delete()
        eraser.remove(sorted(self.events.values_list("pk", flat=True)))
        eraser.remove(list(self.events.values_list("pk", flat=True)))  # Those that came meanwhile.

    def _remove_memory(self, actor: Actor) -> None:
        for entry in list(self.entries):
            delete_entry(actor=actor, entry=entry)
        with transaction.atomic():
            mark_stale(self.requests, Phrase(SOURCE_ERASED))
            self.requests.filter(memory_proposal__isnull=False).update(stored_findings=[])
            self.proposed_entries.update(text="")
            Proposal.objects.filter(author_key=self.key_id).update(note="")
            MemoryEntry.source_keys.through.objects.filter(apikey=self.key_id).delete()
