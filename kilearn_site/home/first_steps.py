"""From an empty database to its first event."""

import json
import shlex

from django import forms
from django.db import transaction
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.actors import Actor
from kilearn_core.auth.keys import create_key
from kilearn_core.auth.projects import ensure_project
from kilearn_core.models import KeyRole, User
from kilearn_core.web.forms import SubmissionField
from kilearn_core.web.links import absolute_url

FIRST_EVENT = {
    "agent": "/desktop",
    "intent_class": "click_send",
    "signature_key": "sig:mail/compose",
    "outcome": "FAILURE",
    "error_message": "Element not found: #send",
}


class FirstProjectForm(forms.Form):
    name = forms.CharField(
        label=_("Project name"),
        help_text=_("Agents in one project share their advice and memory."),
    )
    submission = SubmissionField()


@transaction.atomic
def create_first_key(*, actor: Actor, project_name: str, submission: str) -> str:
    User.objects.select_for_update().filter(pk=actor.user_id or 0).first()  # Serialises two clicks.
    project = ensure_project(actor=actor, name=project_name)
    _key, secret = create_key(
        actor=actor, project=project, role=KeyRole.AGENT, submission=submission
    )
    return secret


def export_line(request: HttpRequest, key: str) -> str:
    url = shlex.quote(absolute_url("/", request).removesuffix("/"))
    return f"export KILEARN_URL={url} KILEARN_KEY={key}"


def curl_line(request: HttpRequest, key: str) -> str:
    url = shlex.quote(absolute_url("/api/events", request))
    return (
        f'curl {url} -H "Authorization: Bearer {key}" -H "Content-Type: application/json"'
        f" -d {shlex.quote(json.dumps(FIRST_EVENT))}"
    )
