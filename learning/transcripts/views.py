"""The transcript pages."""

import json
import sys
from dataclasses import dataclass

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from kilearn.text import strip_colours
from kilearn_core.db.sql import containing
from kilearn_core.models import Project
from kilearn_core.scan.hidden import reveal
from kilearn_core.text import storable
from kilearn_core.web.access import PageRequest
from learning.models import Event
from learning.transcripts.heuristics import clip, command_of, describe_call
from learning.transcripts.messages import MessageKind, calls_of, results_of, text_of
from learning.transcripts.models import MESSAGES_PER_PAGE, Message, Transcript
from learning.views.senders import SenderForm

TRANSCRIPTS_PER_PAGE = 50
MAX_SHOWN_CHARS = 4000
SUMMARY_CHARS = 160
FOLDED_KINDS = (
    MessageKind.SYSTEM,
    MessageKind.CONTEXT,
    MessageKind.COMPACTION,
    MessageKind.COMMAND,
)


@dataclass(frozen=True)
class MessagePart:
    text: str
    is_cut: bool
    summary: str  # Shown while the text is collapsed. Blank if the text is always shown.
    is_code: bool


def parts_of(message: Message, limit: int = MAX_SHOWN_CHARS) -> list[MessagePart]:
    def part(text: str, summary: str, *, is_code: bool) -> MessagePart:
        shown = _visible(text[:limit]).strip()
        summary = clip(_visible(summary[:MAX_SHOWN_CHARS]), SUMMARY_CHARS)
        return MessagePart(shown, len(text) > limit, "" if summary == shown else summary, is_code)

    parts = [
        part(result.text, "" if message.mark else result.text, is_code=True)
        for result in results_of(message.body)
    ]
    if message.kind != MessageKind.RESULT and (text := text_of(message.body)):
        parts.append(part(text, text if message.kind in FOLDED_KINDS else "", is_code=False))
    for call in calls_of(message.body):
        arguments = command_of(call) or json.dumps(call.input, ensure_ascii=False, indent=2)
        parts.append(part(arguments, describe_call(call), is_code=True))
    return parts


def _visible(text: str) -> str:
    return reveal(storable(strip_colours(text)))


class ProjectSearchForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, widget=forms.SearchInput)
    project = forms.ModelChoiceField(
        Project.objects.all(),
        label=_("Project"),
        to_field_name="name",
        required=False,
        empty_label=_("All projects"),
    )


class TranscriptFilterForm(SenderForm, ProjectSearchForm):
    failed = forms.BooleanField(label=_("With failed calls"), required=False)


@require_safe
def transcript_list(request: PageRequest) -> HttpResponse:
    form = TranscriptFilterForm(request.GET)
    transcripts = Transcript.objects.select_related("project").defer("annotator_state")
    if not form.is_valid():
        transcripts = transcripts.none()
    if project := form.cleaned_data.get("project"):
        transcripts = transcripts.filter(project=project)
    if query := form.cleaned_data.get("q"):
        transcripts = transcripts.filter(containing(query, "title") | Q(name=query))
    transcripts = transcripts.filter(form.sent_by("key"))
    if form.cleaned_data.get("failed"):
        transcripts = transcripts.filter(failure_count__gt=0)
    pages = Paginator(transcripts.order_by("-last_message_at"), TRANSCRIPTS_PER_PAGE)
    context = {"form": form, "page": pages.get_page(request.GET.get("page"))}
    return render(request, "transcripts/list.html", context)


@require_safe
def transcript_detail(request: PageRequest, pk: int) -> HttpResponse:
    transcript = get_object_or_404(Transcript.objects.select_related("project"), pk=pk)
    only_marked = "marked" in request.GET
    shown = transcript.messages.exclude(mark="") if only_marked else transcript.messages.all()
    pages = Paginator(shown.order_by("position"), MESSAGES_PER_PAGE)
    page = pages.get_page(request.GET.get("page"))
    context = {
        "transcript": transcript,
        "only_marked": only_marked,
        "page": page,
        "unknown_records": sorted(transcript.annotator_state.get("unknown_records", {}).items()),
        "rows": [(message, parts_of(message)) for message in page],
    }
    return render(request, "transcripts/detail.html", context)


@require_safe
def whole_message(request: PageRequest, pk: int, position: int) -> HttpResponse:
    messages = Message.objects.select_related("transcript__project")
    message = get_object_or_404(messages, transcript=pk, position=position)
    context = {"message": message, "parts": parts_of(message, limit=sys.maxsize)}
    return render(request, "transcripts/message.html", context)


@require_safe
def open_event(request: PageRequest, pk: int, event_id: str) -> HttpResponse:
    transcript = get_object_or_404(Transcript, pk=pk)
    events = Event.objects.filter(project=transcript.project_id)
    # A call that was copied from another session has that session's event.
    copied = events.of_calls([storable(request.GET.get("call", ""))])
    own = events.filter(event_id=event_id).first()
    return redirect(own or get_object_or_404(copied[:1]))
