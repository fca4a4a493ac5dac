"""The admins' pages for erasing. A text travels only in POST bodies, which no log keeps."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from kilearn_core.auth.actors import Role
from kilearn_core.models import ApiKey, Erasure, Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from kilearn_site.erasure import services
from kilearn_site.erasure.reports import ErasureReport
from learning.transcripts.models import Transcript

ERASURES_LISTED = 20


class SubjectForm(forms.Form):
    text = forms.CharField(
        label=_("A text"),
        help_text=_("Such as a name or an account number. Case and punctuation do not matter."),
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    key = forms.ModelChoiceField(
        ApiKey.objects.none(),
        label=_("Or a key's data"),
        required=False,
        empty_label=_("Choose a key"),
    )
    transcript = forms.ModelChoiceField(
        Transcript.objects.none(),
        label=_("Or a transcript, by its id"),
        to_field_name="name",
        required=False,
        widget=forms.TextInput,
        error_messages={"invalid_choice": _("This project has no transcript with that id.")},
    )

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        fields["key"].queryset = project.keys.all()
        fields["transcript"].queryset = Transcript.objects.filter(project=project)

    def clean(self) -> dict[str, Any]:
        given = [value for value in self.cleaned_data.values() if value]
        if not self.errors and len(given) != 1:
            raise forms.ValidationError(_("Fill in one of the three."))
        return {"subject": next(iter(given), None)}


@never_cache
@role_required(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def erase(request: PageRequest, project_id: int) -> HttpResponse:
    project, actor = get_object_or_404(Project, pk=project_id), request.user.actor
    form = SubjectForm(project, request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form):
            subject = form.cleaned_data["subject"]
            erasure = services.plan_erasure(actor=actor, project=project, subject=subject)
            if "confirmed" not in request.POST:
                return _preview(request, erasure, subject, form)
            services.start(erasure)
            return redirect("erase", project.pk)
    latest = Erasure.objects.filter(project=project).order_by("-pk")[:ERASURES_LISTED]
    context = {
        "project": project,
        "form": form,
        "erasures": [(each, ErasureReport.from_json(each.report)) for each in latest],
        "is_running": any(each.stage != Erasure.Stage.DONE for each in latest),
    }
    return render(request, "manage/erase.html", context)


@never_cache
@role_required(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def erase_transcript(request: PageRequest, pk: int) -> HttpResponse:
    """Its rows go before the answer. A job then rewrites the database's files."""
    transcript = Transcript.objects.filter(pk=pk).first()
    if transcript is None:  # A double click, or Back.
        done = Erasure.objects.filter(kind=Erasure.Kind.TRANSCRIPT, subject_id=pk)
        return redirect("erase", get_object_or_404(done[:1]).project_id)
    actor, project = request.user.actor, transcript.project
    erasure = services.plan_erasure(actor=actor, project=project, subject=transcript)
    if request.method != "POST":
        return _preview(request, erasure, transcript)
    if services.start(erasure, delay=services.HEAD_START) is erasure:  # Else a click came first.
        services.remove_rows(erasure)
        services.finish_later.enqueue(erasure_id=erasure.pk)
        messages.success(request, _("The transcript is deleted."))
    return redirect("erase", project.pk)


def _preview(
    request: PageRequest, erasure: Erasure, subject: object, form: SubjectForm | None = None
) -> HttpResponse:
    report = services.preview(erasure)
    context = {"erasure": erasure, "subject": subject, "form": form, "report": report}
    return render(request, "manage/erase_preview.html", context)
