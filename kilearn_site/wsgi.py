import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIRequest
from django.core.wsgi import get_wsgi_application
from django.db import connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kilearn_site.settings")
_pages = get_wsgi_application()

from kilearn_site.fast_path import answer, is_api_path  # noqa: E402


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    connection.close_if_dropped()  # type: ignore[attr-defined]
    if not is_api_path(environ["PATH_INFO"]):
        return _pages(environ, start_response)

    # Django's handler and its signals would cost more than a fetch's query.
    response = answer(WSGIRequest(environ))
    if response.status_code >= 500:
        connection.close()  # It may be the connection that is broken.
    start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
    return [response.content]
