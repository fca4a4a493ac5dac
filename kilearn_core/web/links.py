"""Links for redirects, and absolute ones for API replies, notifications and the command line."""

import shlex
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest


def absolute_url(path: str, request: HttpRequest | None = None) -> str:
    if request and not settings.KILEARN_PUBLIC_URL:
        with suppress(DisallowedHost):  # The API answers under any name, since it needs a key.
            return request.build_absolute_uri(path)
    return f"{settings.KILEARN_PUBLIC_URL or settings.LISTEN_URL}{path}"


def key_exports(secret: str, request: HttpRequest) -> str:
    """The shell lines that give a client this server and this key."""
    url = shlex.quote(absolute_url("/", request).removesuffix("/"))
    return f"export KILEARN_URL={url}\nexport KILEARN_KEY={secret}"


def keeping_query(path: str, request: HttpRequest) -> str:
    """For the redirect after a row's form, which leads back to the same part of its list."""
    return f"{path}?{request.GET.urlencode()}" if request.GET else path
