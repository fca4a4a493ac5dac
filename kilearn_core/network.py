"""Calls from the server to a model or an agent."""

from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx2

# Reading the trust store takes longer than a quick agent does, so it is read once.
_tls_context = cache(httpx2.create_ssl_context)


def http_client(url: str, timeout: httpx2.Timeout) -> httpx2.AsyncClient:
    """A proxy from the environment is not used for this machine, which it could not reach."""
    return httpx2.AsyncClient(
        timeout=timeout, verify=_tls_context(), trust_env=not _is_loopback(url)
    )


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
