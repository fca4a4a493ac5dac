"""Whom wrong passwords lock out. django-axes does the counting."""

from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

# Guesses from this many addresses are one attack, or come through a proxy that lets them lie.
MAX_ADDRESSES = 20


def client_address(request: HttpRequest) -> str | None:
    """The nearest address that is no trusted proxy. What lies beyond it may be made up."""
    address, peer = None, request.META.get("REMOTE_ADDR", "")
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), peer]
    for hop in reversed(hops):
        try:
            address = ip_address(hop.strip().removeprefix("::ffff:"))
        except ValueError:
            break
        if not any(address in proxies for proxies in settings.KILEARN_TRUSTED_PROXIES):
            break
    return str(address) if address else None


def lockout_parameters(
    request: HttpRequest | AccessAttempt, credentials: Mapping[str, Any] | None
) -> list[list[str]]:
    """A name is locked for the address that guessed, so that its owner can still sign in."""
    recent = AccessAttempt.objects.filter(
        username=(credentials or {}).get("username"),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    if recent.values("ip_address").distinct().count() >= MAX_ADDRESSES:
        return [["username"]]
    return [["username", "ip_address"]]
