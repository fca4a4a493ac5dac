from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Role
from kilearn_core.auth.links import LINK_LIFETIME, create_password_link
from kilearn_core.auth.people import create_user, update_user
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import User
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from kilearn_core.web.links import absolute_url


class InviteForm(forms.Form):
    username = forms.CharField(label=gettext_lazy("Username"), max_length=150)
    role = forms.ChoiceField(label=gettext_lazy("Role"), choices=Role, initial=Role.REVIEWER)


@never_cache
@role_required(Role.ADMIN)
def people(request: PageRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form):
            return _render_with_link(request, _invite(request, **form.cleaned_data))
    return _render(request, form)


@require_POST
@role_required(Role.ADMIN)
def change_person(request: PageRequest, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, pk=user_id)
    try:
        update_user(
            actor=request.user.actor,
            user=person,
            role=request.POST.get("role", ""),
            is_active="is_active" in request.POST,
            base=request.POST.get("base", ""),
        )
    except (Conflict, Invalid) as refusal:
        messages.error(request, str(refusal))
        return redirect("manage:people")
    messages.success(request, _("Saved %(name)s.") % {"name": person})
    gave_up_own_rights = person == request.user and not person.actor.has_role(Role.ADMIN)
    return redirect("home" if gave_up_own_rights else "manage:people")


@never_cache
@require_POST
@role_required(Role.ADMIN)
def password_link(request: PageRequest, user_id: int) -> HttpResponse:
    return _render_with_link(request, get_object_or_404(User, pk=user_id, is_active=True))


@transaction.atomic
def _invite(request: PageRequest, *, username: str, role: str) -> User:
    """The same invitation again, as in a double click, gets a link and not an error."""
    same = User.objects.filter(
        username=username, role=role, is_active=True, last_login=None
    ).first()
    if same and not same.has_usable_password():
        return same
    return create_user(actor=request.user.actor, username=username, role=role, password=None)


def _render_with_link(request: PageRequest, person: User) -> HttpResponse:
    with transaction.atomic():
        link = absolute_url(create_password_link(person), request)
        # Whoever holds the link can become this person, so the log says who made it.
        record_audit(actor=request.user.actor, action="person.link_created", subject=person)
    return _render(request, InviteForm(), link=link, invited=person, link_days=LINK_LIFETIME.days)


def _render(request: PageRequest, form: InviteForm, **context: object) -> HttpResponse:
    everyone = User.objects.order_by("-is_active", "username")
    context |= {"form": form, "people": everyone, "roles": Role.choices}
    return render(request, "manage/people.html", context)
