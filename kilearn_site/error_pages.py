import logging
import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views import defaults

from kilearn_core.api import RETRY_AFTER_SECONDS
from kilearn_core.errors import Forbidden, NotFound, Refusal

logger = logging.getLogger(__name__)

SIGN_IN_FORMS = {"login", "link_setup", "link_password"}


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """For htmx, the bare message: the page's script shows it above what is being read."""
    if getattr(request, "htmx", False):
        return HttpResponse(str(refusal), status=refusal.status, content_type="text/plain")
    context = {"message": str(refusal), "status": refusal.status.value}
    return render(request, "errors/refusal.html", context, status=refusal.status)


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
