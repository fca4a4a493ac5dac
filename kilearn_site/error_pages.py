import logging
import sys
from pathlib import PurePosixPath

from django.contrib import messages
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import is_valid_path
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views import defaults

from kilearn_core.api import RETRY_AFTER_SECONDS
from kilearn_core.errors import Forbidden, Invalid, NotFound, Refusal

logger = logging.getLogger(__name__)

SIGN_IN_FORMS = {"login", "link_setup", "link_password"}


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """For htmx, the bare message: the page's script shows it above what is being read."""
    if getattr(request, "htmx", False):
        return HttpResponse(str(refusal), status=refusal.status, content_type="text/plain")
    context = {"message": str(refusal), "status": refusal.status.value}
    return render(request, "errors/refusal.html", context, status=refusal.status)


def back_or_refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """A form's refusal is shown on the page that has the form, where it can be put right."""
    page = request.headers.get("Referer", "")
    is_own_page = url_has_allowed_host_and_scheme(page, {request.get_host()})
    if request.method == "POST":
        is_from_a_form = not isinstance(refusal, Forbidden)
    else:  # A page that refuses its own address must not lead to itself.
        is_from_a_form = isinstance(refusal, Invalid) and page != request.build_absolute_uri()
    if not (is_own_page and is_from_a_form) or getattr(request, "htmx", False):
        return refusal_page(request, refusal)
    messages.error(request, str(refusal))
    return HttpResponseRedirect(page)


def page_above(request: HttpRequest) -> HttpResponse:
    """For a form's address that is opened as a page, as after signing in again."""
    paths = (f"{path}/" for path in PurePosixPath(request.path).parents)
    return HttpResponseRedirect(next(filter(is_valid_path, paths), "/"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(request, NotFound(_("Nothing is at this address.")))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(request, Forbidden(_("You are not allowed to do this.")))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    # Signing in replaces the CSRF token, so the second click of a double click sends an old one.
    view = request.resolver_match and request.resolver_match.view_name
    if (
        view in SIGN_IN_FORMS
        and request.user.is_authenticated
        and "csrfmiddlewaretoken" in request.POST
    ):
        return redirect("home")
    message = _(
        "This form has expired, or came from another site. Reload the page and try again. "
        "Behind a proxy, KILEARN_PUBLIC_URL must be the address in the browser."
    )
    return refusal_page(request, Forbidden(message))


def server_error(request: HttpRequest) -> HttpResponse:
    """A lost database may show first in a middleware, such as the one that reads the session."""
    if isinstance(error := sys.exception(), OperationalError | InterfaceError):
        return unavailable_page(request, error)
    return defaults.server_error(request)


def unavailable_page(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The database is unavailable: %s", error)
    # Rendered without the request, whose user would have to come from the database.
    page = render_to_string("errors/unavailable.html")
    return HttpResponse(page, status=503, headers={"Retry-After": RETRY_AFTER_SECONDS})
