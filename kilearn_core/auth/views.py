"""The pages where a person chooses a password or a language, or signs in by a link."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UsernameField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.html import escape
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.i18n import set_language

from kilearn_core.auth.links import Link, Purpose
from kilearn_core.auth.people import change_password
from kilearn_core.errors import NotFound
from kilearn_core.models import User
from kilearn_core.web.access import PageRequest
from kilearn_core.web.forms import refusals_shown_on


class NewPasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        help_text=_("At least 8 characters."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class FirstAdminForm(NewPasswordForm):
    username = UsernameField(label=_("Username"), widget=forms.TextInput({"autofocus": True}))

    field_order = ["username", "password"]


class ChangePasswordForm(NewPasswordForm):
    current = forms.CharField(
        label=_("Current password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    field_order = ["current", "password"]

    def __init__(self, *args: Any, user: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        self.fields["password"].label = _("New password")

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError(_("This is not your current password."))


@login_not_required
@never_cache
def choose_password(request: HttpRequest, token: str, purpose: Purpose) -> HttpResponse:
    link = Link(purpose, token)
    person = link.find_user()
    form = (NewPasswordForm if person else FirstAdminForm)(request.POST or None)
    try:
        link.check()
        if form.is_valid():
            with refusals_shown_on(form):
                return _welcome(request, link.use(**form.cleaned_data))
    except NotFound:
        # In a double click, the first click uses the link and the browser drops its answer.
        # The second carries the password that was just set, which is an ordinary sign-in.
        if form.is_valid():
            username = person.username if person else form.cleaned_data["username"]
            password = form.cleaned_data["password"]
            if user := authenticate(request, username=username, password=password):
                return _welcome(request, user)
        raise
    context = {"form": form, "title": purpose.label, "person": person}
    return render(request, "accounts/choose_password.html", context)


@login_not_required
@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    if request.user.is_authenticated:  # A second click on a link that has done its work.
        return redirect("home")
    return _welcome(request, Link(Purpose.SIGN_IN, token).use())


def change_own_password(request: PageRequest) -> HttpResponse:
    user = request.user
    form = ChangePasswordForm(request.POST or None, user=user)
    if form.is_valid():
        with refusals_shown_on(form):
            change_password(actor=user.actor, user=user, password=form.cleaned_data["password"])
            update_session_auth_hash(request, user)
            messages.success(request, gettext("Your password was changed."))
            return redirect("home")
    return render(request, "accounts/change_password.html", {"form": form})


@login_not_required
def choose_language(request: HttpRequest) -> HttpResponse:
    """The answer to a form, such as a new key, cannot be loaded again. It stays as it is."""
    response = set_language(request)
    chosen = response.cookies.get(settings.LANGUAGE_COOKIE_NAME)
    if not (chosen and getattr(request, "htmx", False)):
        return response
    with translation.override(chosen.value):
        note = HttpResponse(escape(gettext("The next page will be in this language.")))
    note.cookies = response.cookies
    return note


def _welcome(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("home")
