"""Deletes what is older than a project's retention, where an admin has set one."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.models import Project
from learning.events.expiry import expire_events
from learning.memory.lessons.search import needs_search, search_lessons
from learning.memory.models import Lesson
from learning.models import Event
from learning.models.events import EXPIRED
from learning.transcripts.models import Transcript
from learning.transcripts.services import delete_transcript
from skills.automation.learner.excerpt import erase_quotations
from skills.models.drafts import Suggestion


@job("projects.apply_retention", every=timedelta(hours=1))
def apply_retention(attempt: JobAttempt) -> None:
    for project in Project.objects.all():
        if project.retention_days:
            _expire(project, timedelta(days=project.retention_days))


def _expire(project: Project, age: timedelta) -> None:
    if needs_search(project.pk):  # Old logs that were just imported still teach their lessons.
        search_lessons(project.pk)
    cutoff = timezone.now() - age
    events = expire_events(project.pk, before=cutoff)
    _forget_examples(project)
    expired = Event.objects.filter(project=project, details__has_key=EXPIRED)
    Suggestion.objects.made_from(expired).delete()
    old = Transcript.objects.filter(project=project, last_message_at__lt=cutoff)
    transcripts = list(old.only("project", "name"))
    for transcript in transcripts:
        erase_quotations(transcript)
        delete_transcript(transcript)
    if events or transcripts:
        record_audit(
            actor=SYSTEM,
            action="project.expired",
            subject=project,
            project_id=project.pk,
            after={"events": events, "transcripts": len(transcripts)},
        )


def _forget_examples(project: Project) -> None:
    """A lesson's example is a copy of an event's details."""

    def has_expired(field: str) -> Exists:
        events = Event.objects.filter(project=project, event_id=OuterRef(field))
        return Exists(events.filter(details__has_key=EXPIRED))

    lessons = Lesson.objects.filter(project=project)
    lessons.filter(has_expired("failing_event_id")).update(failing="", error="", bypasses=[])
    lessons.filter(has_expired("working_event_id")).update(working="")
