from collections.abc import Iterable

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import PROJECT_ROLES, Role
from kilearn_core.auth.links import LINK_LIFETIME, create_password_link
from kilearn_core.auth.people import create_user, roles_in, update_user
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.manage.listing import list_context
from kilearn_core.models import Project, User
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from kilearn_core.web.links import absolute_url, keeping_query


class InviteForm(forms.Form):
    username = forms.CharField(label=gettext_lazy("Username"), max_length=150)
    role = forms.ChoiceField(label=gettext_lazy("Role"), choices=Role, initial=Role.REVIEWER)
    projects = forms.ModelMultipleChoiceField(
        Project.objects.all(),
        label=gettext_lazy("Projects"),
        help_text=gettext_lazy("With none chosen, the person is in all projects, future ones too."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


@never_cache
@role_required(Role.ADMIN)
def people(request: PageRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form):
            return _render_with_link(request, _invite(request, **form.cleaned_data))
    return _render(request, form)


@require_safe
@never_cache  # Else Back would show the roles from before the save.
@role_required(Role.ADMIN)
def projects_of(request: PageRequest, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, pk=user_id)
    context = {
        "person": person,
        "projects": [(each, person.project_roles.get(each.pk)) for each in Project.objects.all()],
        "roles": Role.choices,
        "project_roles": PROJECT_ROLES,
    }
    return render(request, "manage/person.html", context)


@require_POST
@role_required(Role.ADMIN)
def change_person(request: PageRequest, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, pk=user_id)
    back = keeping_query(reverse("manage:people"), request)
    project_roles = {
        pk: role
        for pk in Project.objects.values_list("pk", flat=True)
        if (role := request.POST.get(f"project-{pk}"))
    }
    try:
        update_user(
            actor=request.user.actor,
            user=person,
            role=request.POST.get("role", ""),
            is_active="is_active" in request.POST,
            project_roles=project_roles if "by_project" in request.POST else None,
            base=request.POST.get("base", ""),
        )
    except (Conflict, Invalid) as refusal:
        messages.error(request, str(refusal))
        return redirect(back)
    messages.success(request, _("Saved %(name)s.") % {"name": person})
    gave_up_own_rights = person == request.user and not person.actor.has_role(Role.ADMIN)
    return redirect("home" if gave_up_own_rights else back)


@never_cache
@require_POST
@role_required(Role.ADMIN)
def password_link(request: PageRequest, user_id: int) -> HttpResponse:
    return _render_with_link(request, get_object_or_404(User, pk=user_id, is_active=True))


@transaction.atomic
def _invite(request: PageRequest, *, username: str, role: str, projects: Iterable[Project]) -> User:
    """The same invitation again, as in a double click, gets a link and not an error."""
    role, project_roles = roles_in(projects, role)
    same = User.objects.filter(
        username=username, role=role, is_active=True, last_login=None
    ).first()
    if same and not same.has_usable_password() and same.project_roles == project_roles:
        return same
    return create_user(
        actor=request.user.actor,
        username=username,
        role=role,
        project_roles=project_roles,
        password=None,
    )


def _render_with_link(request: PageRequest, person: User) -> HttpResponse:
    with transaction.atomic():
        link = absolute_url(create_password_link(person), request)
        # Whoever holds the link can become this person, so the log says who made it.
        record_audit(actor=request.user.actor, action="person.link_created", subject=person)
    return _render(request, InviteForm(), link=link, invited=person, link_days=LINK_LIFETIME.days)


def _render(request: PageRequest, form: InviteForm, **context: object) -> HttpResponse:
    everyone = User.objects.order_by("-is_active", "username").prefetch_related(
        "memberships__project"
    )
    context |= {"form": form, "roles": Role.choices, **list_context(request, everyone, "username")}
    return render(request, "manage/people.html", context)
