"""JSON over HTTP, on `http.client` because a hook has no time to import more."""

import json
import os
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

from kilearn import __version__
from kilearn.errors import KilearnError, Refused, TimedOut, Unavailable, WrongKey

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT_SECONDS = 30.0


class Response:
    def __init__(self, response: HTTPResponse) -> None:
        self.status = response.status
        self.headers = response.headers
        self.content = response.read()

    def json(self) -> dict[str, Any]:
        """The body, or nothing where it is not a JSON object, as in a proxy's error page."""
        try:
            return dict(json.loads(self.content))
        except (ValueError, TypeError):
            return {}


class Transport:
    """Safe across threads and forks. Connections are kept open between calls."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        self.url = (url or os.environ.get("KILEARN_URL") or DEFAULT_URL).strip().rstrip("/")
        self.key = (key or os.environ.get("KILEARN_KEY", "")).strip()
        self.timeout = timeout
        self._idle: dict[int, list[HTTPConnection]] = {}

    def call(
        self, method: str, path: str, body: Any = None, /, **query: str | float | None
    ) -> dict[str, Any]:
        """Return the reply's JSON object. Parameters that are None are left out."""
        content = None if body is None else json.dumps(body).encode()
        reply = self.send(method, with_query(path, **query), content)
        if not (document := reply.json()):
            raise Unavailable(f"What answered at {self.url} is not kilearn. Check KILEARN_URL.")
        return document

    def send(
        self,
        method: str,
        path: str,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        if not (self.key.isascii() and self.key.isprintable() and self.key):
            raise WrongKey("Set KILEARN_KEY to a key from `kilearn key create`.")
        all_headers = {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": "application/json",
            "User-Agent": f"kilearn-client/{__version__}",
            **(headers or {}),
        }
        try:
            reply = self._exchange(method, path, content, all_headers)
        except TimeoutError:
            raise TimedOut(f"kilearn at {self.url} did not answer in time.") from None
        except (OSError, HTTPException) as error:
            raise Unavailable(f"kilearn at {self.url} cannot be reached: {error}") from None
        except ValueError as error:
            raise Unavailable(f"KILEARN_URL is not usable: {error}") from None
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES and reply.status != HTTPStatus.NOT_MODIFIED:
            raise self._error_for(reply)
        return reply

    def close(self) -> None:
        for connection in self._idle.pop(os.getpid(), []):
            connection.close()

    __del__ = close

    def _exchange(
        self, method: str, path: str, content: bytes | None, headers: dict[str, str]
    ) -> Response:
        address = urlsplit(self.url)
        if address.scheme not in {"http", "https"} or not address.hostname:
            raise ValueError("it must start with http:// or https:// and name a host.")
        idle = self._idle.setdefault(os.getpid(), [])
        while True:
            try:
                connection = idle.pop()
            except IndexError:
                kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
                connection = kind(address.netloc, timeout=self.timeout)
            was_open = connection.sock is not None
            try:
                connection.request(method, address.path + path, content, headers)
                reply = Response(connection.getresponse())
            except (OSError, HTTPException) as error:
                connection.close()
                # The server may have closed a connection while it lay idle.
                if not was_open or isinstance(error, TimeoutError):
                    raise
            else:
                idle.append(connection)
                return reply

    def _error_for(self, reply: Response) -> KilearnError:
        problem = reply.json()
        detail = problem.get("detail") or problem.get("title")
        if reply.status == HTTPStatus.UNAUTHORIZED:
            return WrongKey(f"kilearn at {self.url} does not accept this key. Check KILEARN_KEY.")
        if reply.status < HTTPStatus.BAD_REQUEST:
            moved_to = reply.headers["Location"]
            return Unavailable(f"{self.url} redirects to {moved_to}. Check KILEARN_URL.")
        message = str(detail or f"{self.url} answered with status {reply.status}.")
        if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return Unavailable(message)
        return Refused(message, reply.status, problem)


def with_query(path: str, /, **query: str | float | None) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path
