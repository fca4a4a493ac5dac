"""The API's fast path: it answers without the middleware that only a browser needs.

Callers use an API key, so sessions, CSRF and translation would only cost time.
"""

from functools import lru_cache

from django.core.handlers.exception import response_for_exception
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, ResolverMatch, get_resolver

from kilearn_core.api import not_found, problem_response
from kilearn_site.middleware import GetResponse, has_nul

PREFIXES = ("/api/", "/v1/", "/healthz", "/metrics")
REFERENCE_PAGE = "/api/docs"


def is_api_path(path: str) -> bool:
    return path.startswith(PREFIXES) and path != REFERENCE_PAGE


def answer(request: HttpRequest) -> HttpResponse:
    try:
        return _call_view(request)
    except Exception as error:
        status = response_for_exception(request, error).status_code  # Django logs it, too.
        return problem_response(status, "kilearn could not answer. Its log has the cause.")


def middleware(get_response: GetResponse) -> GetResponse:
    """The same fast path for Django's own handlers, such as the test client's."""
    return lambda request: (answer if is_api_path(request.path_info) else get_response)(request)


def _call_view(request: HttpRequest) -> HttpResponse:
    if has_nul(request):
        return problem_response(422, "The URL holds a NUL character.", field="url")
    try:
        match = request.resolver_match = _resolve(request.path_info)
    except Resolver404:
        return not_found(request)
    response: HttpResponse = match.func(request, **match.kwargs)
    if response.status_code == 405:
        allowed = response["Allow"]
        response = problem_response(405, f"{request.path} takes {allowed}.")
        response["Allow"] = allowed
    response["X-Content-Type-Options"] = "nosniff"
    return response


@lru_cache(maxsize=1024)
def _resolve(path: str) -> ResolverMatch:
    return get_resolver().resolve(path)
