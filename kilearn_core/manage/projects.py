from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from kilearn_core.auth.actors import Role
from kilearn_core.auth.keys import create_key, new_token, revoke_key
from kilearn_core.auth.projects import create_project, update_project
from kilearn_core.db.sizes import project_sizes
from kilearn_core.manage.listing import KEY_ORDER, list_context
from kilearn_core.models import MAX_RETENTION_DAYS, ApiKey, KeyRole, Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import SubmissionField, refusals_shown_on, replace_value
from kilearn_core.web.links import keeping_query, key_exports


class NewProjectForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=100)


class ProjectSettingsForm(NewProjectForm):
    daily_token_ceiling = forms.IntegerField(
        label=gettext_lazy("Daily token ceiling"),
        help_text=Project._meta.get_field("daily_token_ceiling").help_text,
        min_value=0,
        required=False,
    )
    retention_days = forms.IntegerField(
        label=gettext_lazy("Retention in days"),
        help_text=Project._meta.get_field("retention_days").help_text,
        min_value=1,
        max_value=MAX_RETENTION_DAYS,
        required=False,
    )
    base = forms.CharField(required=False, widget=forms.HiddenInput)


class KeyForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        help_text=gettext_lazy("Reviewers see it as the author of this key's requests."),
        max_length=150,
        required=False,
    )
    role = forms.ChoiceField(
        label=gettext_lazy("Role"),
        help_text=gettext_lazy(
            "An agent's changes to skills wait for review. A maintainer key is for a person or "
            "their CI: it creates and updates skills at once. Neither can approve."
        ),
        choices=KeyRole,
    )
    submission = SubmissionField()


@role_required(Role.ADMIN)
def projects(request: PageRequest) -> HttpResponse:
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form):
            created = create_project(actor=request.user.actor, **form.cleaned_data)
            return redirect("manage:project", created.pk)
    counted = Project.objects.annotate(key_count=Count("keys", filter=Q(keys__revoked_at=None)))
    sizes = project_sizes()
    rows = [(each, sizes[each.pk]) for each in counted.order_by("name")]
    context = {"form": form, "projects": rows}
    return render(request, "manage/projects.html", context)


@role_required(Role.ADMIN)
def project(request: PageRequest, project_id: int) -> HttpResponse:
    found = get_object_or_404(Project, pk=project_id)
    if request.method != "POST":
        return _render(request, found)
    form = ProjectSettingsForm(request.POST)
    if form.is_valid():
        with refusals_shown_on(form):
            update_project(actor=request.user.actor, project=found, **form.cleaned_data)
            messages.success(request, _("Saved %(name)s.") % {"name": found})
            return redirect("manage:project", found.pk)
    found.refresh_from_db()
    if form.non_field_errors():  # The conflict names the new values, so the next save is informed.
        replace_value(form, "base", found.settings_version)
    return _render(request, found, form=form)


@never_cache
@require_POST
@role_required(Role.ADMIN)
def add_key(request: PageRequest, project_id: int) -> HttpResponse:
    """Answers with the page itself: a redirect would have to store the secret on the way."""
    found, form = get_object_or_404(Project, pk=project_id), KeyForm(request.POST, prefix="key")
    if form.is_valid():
        with refusals_shown_on(form):
            key, secret = create_key(actor=request.user.actor, project=found, **form.cleaned_data)
            return _render(request, found, new_key=key, exports=key_exports(secret, request))
    replace_value(form, "submission", new_token())
    return _render(request, found, key_form=form)


@require_POST
def revoke(request: PageRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=key_id)
    revoke_key(actor=request.user.actor, key=key)
    messages.success(request, _("Revoked %(name)s.") % {"name": key.name})
    if "own" in request.POST or not request.user.is_admin:
        return redirect("manage:own_keys")
    return redirect(keeping_query(reverse("manage:project", args=[key.project_id]), request))


def _render(request: PageRequest, found: Project, **context: object) -> HttpResponse:
    keys = found.keys.select_related("person").order_by(*KEY_ORDER)
    defaults = {
        "project": found,
        "size": project_sizes()[found.pk],
        **list_context(request, keys, "name", "prefix", "person__username"),
        "form": ProjectSettingsForm(
            initial=forms.model_to_dict(found) | {"base": found.settings_version}
        ),
        "key_form": KeyForm(prefix="key"),
    }
    return render(request, "manage/project.html", defaults | context)
