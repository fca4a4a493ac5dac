"""Which thread serves a request, so that one slow or greedy client never stops the rest.

A body is received with no thread at all, under a deadline, and only after its key is checked. The
request then waits in one of four lanes, each with threads of its own. Advice, skills and the
health check only read, and are answered at once on the server's threads.
"""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress
from io import BytesIO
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
from kilearn_site.lanes import STALL_SECONDS, Environ, Exchange, Lane, ReportLane, limit_lock_waits

logger = logging.getLogger(__name__)


READ_THREADS = 3
# Threads that read SQLite at once pass Python's lock back and forth at each row, which slows
# all. So they take turns, unless one is slow. With PostgreSQL they overlap their waits instead.
TURN_SECONDS = 0.005 if connection.vendor == "sqlite" else 0
QUICK_READS = ("/api/advice", "/api/risks", "/api/locators", "/api/skills/", "/healthz")
SMALL_BODY, LARGE_BODY = 2**14, 2**20
MAX_ANONYMOUS_BODY = 2**16
MAX_UPLOAD_SECONDS = 300
# What one key, person or address may have under way in one process.
MAX_REQUESTS_A_CALLER = 128
MAX_BYTES_A_CALLER = 96 * 2**20


class Dispatcher(App):
    """Granian's callback interface, in which a request need not hold the thread that it came on."""

    def __init__(self, *_arguments: object) -> None:
        self.calls, self.large, self.pages = (Lane(size, self._finish) for size in (4, 2, 3))
        self.reports = ReportLane(self._finish, alone=self.calls)
        self.lock = threading.Lock()
        self.turn = threading.Lock()
        self.uploads: dict[Exchange, BytesIO] = {}
        self.requests: Counter[object] = Counter()
        self.sizes: Counter[object] = Counter()
        threading.Thread(target=self._end_stalled_uploads, daemon=True).start()

    def on_request(self, proto: Any, scope: Scope) -> None:
        exchange = Exchange(proto, scope)
        is_handed_on = False
        limit_lock_waits()
        has_turn = self.turn.acquire(timeout=TURN_SECONDS)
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
            if has_turn:
                self.turn.release()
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
            is_crowded = self.requests[exchange.caller] >= MAX_REQUESTS_A_CALLER
            # Behind a proxy everyone has one address, and strangers may have used up its share.
            session = _signed_in_session(environ) if is_crowded or not is_small else None
            exchange.caller, may_send = session or exchange.caller, is_small or bool(session)
        with self.lock:
            if is_admitted := self.requests[exchange.caller] < MAX_REQUESTS_A_CALLER:
                self.requests[exchange.caller] += 1
        if not is_admitted:
            exchange.refuse(try_again("Too many of your requests are under way."))
        elif may_send and (is_chunked or 0 < size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            self.uploads[exchange] = exchange.environ["wsgi.input"]
            self._read(exchange, exchange.protocol.reader())
        else:  # With no body to read, Django itself refuses a missing key or too large a size.
            self._queue(exchange)
        return is_admitted

    def _read(self, exchange: Exchange, reader: Any) -> None:
        def on_data(data: bytes, is_last: bool) -> None:
            with self.lock:
                if (body := self.uploads.get(exchange)) is None:
                    return
                body.write(data)
                exchange.progressed = time.monotonic()
                exchange.size += len(data)
                self.sizes[exchange.caller] += len(data)
            is_whole = is_last or str(exchange.size) == exchange.environ.get("CONTENT_LENGTH")
            if self.sizes[exchange.caller] > MAX_BYTES_A_CALLER:
                self._end_upload(exchange, try_again("Too many of your requests are under way."))
            elif not (is_whole or exchange.size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
                self._read(exchange, reader)
            elif self.uploads.pop(exchange, None):
                body.seek(0)
                exchange.environ["CONTENT_LENGTH"] = str(exchange.size)
                self._queue(exchange)

        def on_error() -> None:
            self._end_upload(exchange, problem_response(400, "The body broke off.", field="body"))

        exchange.stop_reading = reader.read(on_data, on_error)

    def _queue(self, exchange: Exchange) -> None:
        path, method = exchange.environ["PATH_INFO"], exchange.environ["REQUEST_METHOD"]
        if exchange.size > LARGE_BODY:
            lane = self.large
        elif (method, path) == ("POST", "/api/events") and 0 < exchange.size <= SMALL_BODY:
            lane = self.reports
        else:
            lane = self.calls if is_api_path(path) else self.pages
        lane.put(exchange)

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
        exchange.environ["wsgi.input"].close()  # Frees the body now, whatever still refers to it.
        with self.lock:
            self.requests[exchange.caller] -= 1
            self.sizes[exchange.caller] -= exchange.size
            if not self.requests[exchange.caller]:
                del self.requests[exchange.caller], self.sizes[exchange.caller]


def _signed_in_session(environ: Environ) -> str | None:
    session = parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
    return session if session and SESSION_KEY in SessionStore(session) else None
