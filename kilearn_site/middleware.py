from collections.abc import Callable, Iterator
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.locale import LocaleMiddleware
from django.utils import translation
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import scoped_to
from kilearn_core.errors import Invalid, Refusal
from kilearn_core.models import User
from kilearn_site.error_pages import (
    back_or_refusal_page,
    page_above,
    refusal_page,
    unavailable_page,
)

GetResponse = Callable[[HttpRequest], HttpResponseBase]


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # A live update must not swap the sign-in form into the page that is being read.
        if htmx := getattr(request, "htmx", None):
            page = htmx.current_url_abs_path or "/"
            return HttpResponseClientRedirect(redirect_to_login(page).url)
        if request.method == "POST":
            messages.warning(request, _("You were signed out, so nothing was changed."))
        return super().handle_no_permission(request, view_func)


class OwnProjectsOnly:
    def __init__(self, get_response: GetResponse) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return self.get_response(request)
        actor = request.user.actor
        with scoped_to(actor):
            response = self.get_response(request)
        if isinstance(response, StreamingHttpResponse):  # Its queries run later.
            response.streaming_content = _stream_scoped(iter(response), actor)
        return response


def _stream_scoped(chunks: Iterator[bytes], actor: Actor) -> Iterator[bytes]:
    """Leaves the scope between chunks: the thread may serve someone else if the reader goes."""
    while True:
        with scoped_to(actor):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


class ReaderLanguage(LocaleMiddleware):
    """Django leaves the language active, and this thread's next request may be an agent's."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        response = super().process_response(request, response)
        translation.deactivate()
        return response


class RefusalPages(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if has_nul(request):
            return refusal_page(request, Invalid(_("The address holds a NUL character.")))
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return back_or_refusal_page(request, error)
        if isinstance(error, OperationalError | InterfaceError):
            return unavailable_page(request, error)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_page = request.resolver_match and "ninja" not in request.resolver_match.app_names
        if is_page and request.method == "GET" and response.status_code == 405:
            return page_above(request)
        return response


def has_nul(request: HttpRequest) -> bool:
    """PostgreSQL raises on one, even in a lookup."""
    return "\0" in request.path_info or "%00" in request.META.get("QUERY_STRING", "")
