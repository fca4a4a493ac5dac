"""Delete a transcript. This spans two apps: `learning` stores it and `skills` quotes from it."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

import learning.transcripts.urls
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.web.access import PageRequest, role_required
from learning.transcripts.models import DeletedTranscript, Transcript
from skills.automation.learner.excerpt import erase_quotations


@transaction.atomic
def delete_transcript(*, actor: Actor, transcript: Transcript) -> None:
    """Its events, memory and proposals stay. The lines that proposals quote from it are erased."""
    require_role(actor, Role.ADMIN)
    record_audit(
        actor=actor,
        action="transcript.deleted",
        subject=transcript,
        project_id=transcript.project_id,
        before={"messages": transcript.message_count},
    )
    DeletedTranscript.objects.create(project_id=transcript.project_id, name=transcript.name)
    erase_quotations(transcript)
    transcript.delete()


@require_POST
@role_required(Role.ADMIN)
def delete(request: PageRequest, pk: int) -> HttpResponse:
    delete_transcript(actor=request.user.actor, transcript=get_object_or_404(Transcript, pk=pk))
    messages.success(request, _("The transcript is deleted."))
    return redirect("transcripts:list")


app_name = "transcripts"
urlpatterns = [
    *learning.transcripts.urls.urlpatterns,
    path("transcripts/<int:pk>/delete/", delete, name="delete"),
]
