"""Which thread serves a request, so that one slow or greedy client never stops the rest.

A body is received with no thread at all, under a deadline, and only after its key is checked. The
request then waits in one of three lanes, each with threads of its own. Advice, skills and the
health check only read, and are answered at once on the server's threads.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO
from queue import SimpleQueue
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpResponse, parse_cookie
from granian._interop import App
from granian.rsgi import Scope

from kilearn_core.api import CHECKED_KEY, bearer_token, problem_response, try_again
from kilearn_core.auth.keys import authenticate_key
from kilearn_site.disk import has_room
from kilearn_site.fast_path import is_api_path
from kilearn_site.wsgi import application

logger = logging.getLogger(__name__)

Environ = dict[str, Any]

READ_THREADS = 3
QUICK_READS = ("/api/advice", "/api/risks", "/api/locators", "/api/skills/", "/healthz")
LARGE_BODY = 2**20
MAX_ANONYMOUS_BODY = 2**16
STALL_SECONDS = 10
MAX_UPLOAD_SECONDS = 300
MAX_QUEUE_SECONDS = 3
LOCK_SECONDS = 2
# What one key, person or address may have under way in one process.
MAX_REQUESTS_A_CALLER = 128
MAX_BYTES_A_CALLER = 96 * 2**20


class Exchange:
    """One request and its response."""

    def __init__(self, protocol: Any, scope: Scope) -> None:
        self.protocol, self.environ = protocol, _environ_of(scope)
        self.caller: object = self.environ["REMOTE_ADDR"]
        self.size = 0
        self.began = self.progressed = time.monotonic()
        self.stop_reading: Callable[[], None] | None = None

    def run(self) -> None:
        head: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            head[:] = int(status[:3]), headers

        body = application(self.environ, start_response)
        try:
            if getattr(body, "streaming", False) and "Content-Length" not in dict(head[1]):
                self._stream(self.protocol.writer(*head), body)
            else:
                self.protocol.write_bytes(*head, b"".join(body))
        finally:
            if hasattr(body, "close"):
                body.close()

    def refuse(self, response: HttpResponse) -> None:
        self.protocol.write_bytes(response.status_code, list(response.items()), response.content)

    def _stream(self, writer: Any, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            sent = threading.Event()
            is_under_way = writer.write_bytes(chunk, sent.set, lambda: None)
            if is_under_way and not sent.wait(STALL_SECONDS):
                writer.abort()
                return


class Lane:
    def __init__(self, threads: int, finish: Callable[[Exchange], None]) -> None:
        self.queue: SimpleQueue[Exchange] = SimpleQueue()
        self.finish = finish
        for _ in range(threads):
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        connection.limit_lock_waits(LOCK_SECONDS)  # type: ignore[attr-defined]
        while True:
            exchange = self.queue.get()
            try:
                if time.monotonic() - exchange.progressed > MAX_QUEUE_SECONDS:
                    exchange.refuse(try_again("kilearn is busy. Try again shortly."))
                else:
                    exchange.run()
            except Exception:
                logger.exception("Cannot answer %s", exchange.environ["PATH_INFO"])
            self.finish(exchange)
            del exchange  # Else its body would stay in memory until the next request.


class Dispatcher(App):
    """Granian's callback interface, in which a request need not hold the thread that it came on."""

    def __init__(self, *_arguments: object) -> None:
        self.calls, self.large, self.pages = (Lane(size, self._finish) for size in (4, 2, 3))
        self.lock = threading.Lock()
        self.uploads: dict[Exchange, list[bytes]] = {}
        self.requests: Counter[object] = Counter()
        self.sizes: Counter[object] = Counter()
        threading.Thread(target=self._end_stalled_uploads, daemon=True).start()

    def on_request(self, proto: Any, scope: Scope) -> None:
        exchange = Exchange(proto, scope)
        is_handed_on = False
        try:
            if scope.method in ("GET", "HEAD") and scope.path.startswith(QUICK_READS):
                exchange.run()
            else:
                is_handed_on = self._admit(exchange)
        except DatabaseError as error:
            connection.close()
            logger.error("The database is unavailable: %s", error)
            exchange.refuse(try_again())
        finally:
            if not is_handed_on:
                proto.close()

    def on_websocket(self, proto: Any, scope: Scope) -> None:
        proto.close()

    on_request_wlog, on_websocket_wlog = on_request, on_websocket

    def _admit(self, exchange: Exchange) -> bool:
        environ = exchange.environ
        size = int(environ.get("CONTENT_LENGTH") or 0)
        is_chunked = "HTTP_TRANSFER_ENCODING" in environ
        if is_api_path(environ["PATH_INFO"]):
            connection.close_if_dropped()  # type: ignore[attr-defined]
            key = environ[CHECKED_KEY] = authenticate_key(bearer_token(environ))
            if key and environ["REQUEST_METHOD"] != "GET" and not has_room():
                exchange.refuse(try_again("The server's disk is full. Try again later."))
                return False
            exchange.caller, may_send = key or exchange.caller, bool(key)
        else:
            is_small = size <= MAX_ANONYMOUS_BODY and not is_chunked
            may_send = is_small or _is_signed_in(environ)
        with self.lock:
            if is_admitted := self.requests[exchange.caller] < MAX_REQUESTS_A_CALLER:
                self.requests[exchange.caller] += 1
        if not is_admitted:
            exchange.refuse(try_again("Too many of your requests are under way."))
        elif may_send and (is_chunked or 0 < size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            self.uploads[exchange] = []
            self._read(exchange, exchange.protocol.reader())
        else:  # With no body to read, Django itself refuses a missing key or too large a size.
            self._queue(exchange)
        return is_admitted

    def _read(self, exchange: Exchange, reader: Any) -> None:
        def on_data(data: bytes, is_last: bool) -> None:
            with self.lock:
                if (chunks := self.uploads.get(exchange)) is None:
                    return
                chunks.append(data)
                exchange.progressed = time.monotonic()
                exchange.size += len(data)
                self.sizes[exchange.caller] += len(data)
            is_whole = is_last or str(exchange.size) == exchange.environ.get("CONTENT_LENGTH")
            if self.sizes[exchange.caller] > MAX_BYTES_A_CALLER:
                self._end_upload(exchange, try_again("Too many of your requests are under way."))
            elif not (is_whole or exchange.size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
                self._read(exchange, reader)
            elif self.uploads.pop(exchange, None):
                exchange.environ["wsgi.input"] = BytesIO(b"".join(chunks))
                exchange.environ["CONTENT_LENGTH"] = str(exchange.size)
                chunks.clear()
                self._queue(exchange)

        def on_error() -> None:
            self._end_upload(exchange, problem_response(400, "The body broke off.", field="body"))

        exchange.stop_reading = reader.read(on_data, on_error)

    def _queue(self, exchange: Exchange) -> None:
        lane = self.calls if is_api_path(exchange.environ["PATH_INFO"]) else self.pages
        (self.large if exchange.size > LARGE_BODY else lane).queue.put(exchange)

    def _end_stalled_uploads(self) -> None:
        while True:
            time.sleep(1)
            now = time.monotonic()
            for each in list(self.uploads):
                if now > min(each.progressed + STALL_SECONDS, each.began + MAX_UPLOAD_SECONDS):
                    late = problem_response(408, "The body did not arrive in time.", field="body")
                    self._end_upload(each, late)

    def _end_upload(self, exchange: Exchange, response: HttpResponse) -> None:
        with self.lock:
            if self.uploads.pop(exchange, None) is None:
                return
        with suppress(Exception):  # The client may be gone.
            if exchange.stop_reading:
                exchange.stop_reading()
            exchange.refuse(response)
        self._finish(exchange)

    def _finish(self, exchange: Exchange) -> None:
        exchange.protocol.close()
        exchange.stop_reading = None
        with self.lock:
            self.requests[exchange.caller] -= 1
            self.sizes[exchange.caller] -= exchange.size
            if not self.requests[exchange.caller]:
                del self.requests[exchange.caller], self.sizes[exchange.caller]


def _is_signed_in(environ: Environ) -> bool:
    session = parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
    return bool(session) and SESSION_KEY in SessionStore(session)


def _environ_of(scope: Scope) -> Environ:
    host, _, port = scope.server.rpartition(":")
    environ: Environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string,
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": BytesIO(),
    }
    if scope.authority:
        environ["HTTP_HOST"] = scope.authority
    for name, value in scope.headers.items():
        if "_" in name:  # It could pass for the header with hyphens that a proxy has set.
            continue
        key = name.upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        separator = "; " if key == "HTTP_COOKIE" else ","
        is_repeat = key in environ and key != "HTTP_HOST"
        environ[key] = f"{environ[key]}{separator}{value}" if is_repeat else value
    return environ
