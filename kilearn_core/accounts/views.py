from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from kilearn_core.access import PageRequest
from kilearn_core.accounts.forms import ChangePasswordForm, FirstAdminForm, NewPasswordForm
from kilearn_core.accounts.links import Link, Purpose
from kilearn_core.errors import NotFound
from kilearn_core.forms import refusals_shown_on
from kilearn_core.models import User
from kilearn_core.people import change_password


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
            messages.success(request, _("Your password was changed."))
            return redirect("home")
    return render(request, "accounts/change_password.html", {"form": form})


def _welcome(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("home")
