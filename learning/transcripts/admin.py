from django.contrib import admin

from kilearn_core.web.admin import ReadOnlyAdmin
from learning.transcripts.models import DeletedTranscript, Message, Transcript


@admin.register(Transcript)
class TranscriptAdmin(ReadOnlyAdmin):
    """A transcript is deleted from its own page, which "View on site" leads to."""

    list_display = ["name", "project", "agent", "title", "message_count", "last_message_at"]
    list_filter = ["project", "format"]
    list_select_related = ["project"]
    search_fields = ["name", "title"]


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["transcript", "position", "kind", "mark", "at"]
    list_filter = ["kind", "mark"]
    search_fields = ["transcript__name__exact"]


@admin.register(DeletedTranscript)
class DeletedTranscriptAdmin(ReadOnlyAdmin):
    list_display = ["name", "project"]
    list_filter = ["project"]
    search_fields = ["name"]
