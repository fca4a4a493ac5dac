"""The page where anyone connects an agent, with a key of their own."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from kilearn_core.auth.keys import create_key, new_token
from kilearn_core.manage.listing import KEY_ORDER
from kilearn_core.models import KeyRole, Project
from kilearn_core.web.access import PageRequest
from kilearn_core.web.forms import SubmissionField, refusals_shown_on, replace_value
from kilearn_core.web.links import key_exports


class OwnKeyForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.all(), label=_("Project"), empty_label=None)
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Where you will use it, such as on your laptop."),
        max_length=150,
        required=False,
    )
    submission = SubmissionField()


@never_cache
def own_keys(request: PageRequest) -> HttpResponse:
    user, form = request.user, OwnKeyForm(request.POST or None)
    context: dict[str, object] = {"has_projects": Project.objects.exists()}
    if form.is_valid():
        with refusals_shown_on(form):
            key, secret = create_key(
                actor=user.actor, role=KeyRole.AGENT, person=user, **form.cleaned_data
            )
            context |= {"new_key": key, "exports": key_exports(secret, request)}
        replace_value(form, "submission", new_token())
    keys = user.keys.select_related("project")
    context |= {
        "form": OwnKeyForm() if "new_key" in context else form,
        "keys": keys.order_by(*KEY_ORDER),
        "example": key_exports("kil_…", request),
    }
    return render(request, "manage/own_keys.html", context)
