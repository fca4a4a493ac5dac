"""The threads that answer requests, once `dispatch` has received their bodies."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from io import BytesIO
from queue import Empty, SimpleQueue
from typing import Any

from django.db import connection
from django.http import HttpResponse
from granian._granian import RSGIProtocolClosed
from granian.rsgi import Scope
from pydantic_core import to_json

from kilearn_core.api import CHECKED_KEY, try_again
from kilearn_site.wsgi import application
from learning.api.events import report_together

logger = logging.getLogger(__name__)

Environ = dict[str, Any]

HAS_BODY = ("POST", "PUT", "PATCH")
RECEIPT_HEADERS = [("Content-Type", "application/json"), ("X-Content-Type-Options", "nosniff")]
MAX_GROUP = 64
MAX_GATHER_SECONDS = 0.003
MAX_DOWNLOADS = 8
STALL_SECONDS = 10
MAX_QUEUE_SECONDS = 3
LOCK_SECONDS = 2


class Exchange:
    """One request and its response."""

    def __init__(self, protocol: Any, scope: Scope) -> None:
        self.protocol, self.environ = protocol, _environ_of(scope)
        self.caller: object = self.environ["REMOTE_ADDR"]
        self.size = 0
        self.began = self.progressed = time.monotonic()
        self.stop_reading: Callable[[], None] | None = None

    def run(self, may_stream: Callable[[], bool] = lambda: True) -> None:
        head: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            head[:] = int(status[:3]), headers

        body = application(self.environ, start_response)
        try:
            if not getattr(body, "streaming", False) or "Content-Length" in dict(head[1]):
                self.protocol.write_bytes(*head, b"".join(body))
            elif self.environ["REQUEST_METHOD"] == "HEAD":
                self.protocol.writer(*head)
            elif may_stream():
                self._stream(self.protocol.writer(*head), body)
            else:
                self.refuse(try_again("Too many downloads are under way."))
        finally:
            if hasattr(body, "close"):
                body.close()

    def refuse(self, response: HttpResponse) -> None:
        self.protocol.write_bytes(response.status_code, list(response.items()), response.content)

    def _stream(self, writer: Any, chunks: Iterable[bytes]) -> None:
        is_sent: SimpleQueue[bool] = SimpleQueue()
        on_done, on_error = partial(is_sent.put, True), partial(is_sent.put, False)
        try:
            for chunk in chunks:
                is_under_way = writer.write_bytes(chunk, on_done, on_error)
                if is_under_way and not is_sent.get(timeout=STALL_SECONDS):
                    return
        except (Empty, RSGIProtocolClosed):
            writer.abort()
        except Exception:
            writer.abort()  # Else the reader would take a part for the whole.
            raise


class Lane:
    """The thread that worked last gets the next request.

    Each has a connection of its own, and SQLite empties its cache once another has written.
    """

    def __init__(self, threads: int, finish: Callable[[Exchange], None]) -> None:
        self.queue: SimpleQueue[Exchange] = SimpleQueue()
        self.idle: list[SimpleQueue[Exchange]] = []
        self.lock = threading.Lock()
        self.finish = finish
        self.downloads = threading.Semaphore(MAX_DOWNLOADS)
        for _ in range(threads):
            self._add_thread()

    def put(self, exchange: Exchange) -> None:
        with self.lock:
            (self.idle.pop() if self.idle else self.queue).put(exchange)

    def _take(self) -> Exchange:
        handed: SimpleQueue[Exchange] = SimpleQueue()
        with self.lock:
            if not self.queue.empty():
                return self.queue.get()
            self.idle.append(handed)
        return handed.get()

    def _add_thread(self) -> None:
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        limit_lock_waits()
        while not self._answer(self._take()):
            pass
        connection.close()
        self.downloads.release()

    def _answer(self, exchange: Exchange) -> bool:
        """Whether this thread left the lane. A download does, as it goes at its reader's pace."""
        has_left = False

        def leave() -> bool:
            nonlocal has_left
            if has_left := self.downloads.acquire(blocking=False):
                self._add_thread()
            return has_left

        try:
            if time.monotonic() - exchange.progressed > MAX_QUEUE_SECONDS:
                exchange.refuse(try_again("kilearn is busy. Try again shortly."))
            else:
                exchange.run(leave)
        except Exception:
            logger.exception("Cannot answer %r", exchange.environ["PATH_INFO"])
        self.finish(exchange)
        return has_left


class ReportLane(Lane):
    """Small reports, which share a commit: that costs more than all the rest of their work.

    A group waits a moment for as many as were under way during the last commit. So an agent that
    reports alone never waits.
    """

    def __init__(self, finish: Callable[[Exchange], None], alone: Lane) -> None:
        self.alone = alone
        self.expected, self.gather_seconds = 1, 0.0
        super().__init__(1, finish)

    def _answer(self, exchange: Exchange) -> bool:
        group = self._gather(exchange)
        began = time.monotonic()
        sent = [(it.environ[CHECKED_KEY], it.environ["wsgi.input"].getvalue()) for it in group]
        try:
            connection.close_if_dropped()  # type: ignore[attr-defined]
            receipts = report_together(sent)
        except Exception:  # The lane has no other thread.
            logger.exception("Cannot answer %d reports together", len(group))
            receipts = [None] * len(group)
        self.expected = len(group) + self.queue.qsize()
        self.gather_seconds = min(time.monotonic() - began, MAX_GATHER_SECONDS)
        for each, receipt in zip(group, receipts, strict=True):
            if receipt is None:
                self.alone.put(each)
                continue
            with suppress(RSGIProtocolClosed):
                each.protocol.write_bytes(200, RECEIPT_HEADERS, to_json(receipt))
            self.finish(each)
        return False

    def _gather(self, first: Exchange) -> list[Exchange]:
        group, deadline = [first], time.monotonic() + self.gather_seconds
        with suppress(Empty):
            while len(group) < MAX_GROUP:
                seconds = deadline - time.monotonic() if len(group) < self.expected else 0
                group.append(self.queue.get(timeout=max(seconds, 0)))
        return group


def limit_lock_waits() -> None:
    connection.limit_lock_waits(LOCK_SECONDS)  # type: ignore[attr-defined]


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
        is_repeat = key in environ and key not in ("HTTP_HOST", "CONTENT_LENGTH")
        environ[key] = f"{environ[key]}{separator}{value}" if is_repeat else value
    if scope.http_version == "2" and "CONTENT_LENGTH" not in environ and scope.method in HAS_BODY:
        environ["HTTP_TRANSFER_ENCODING"] = "chunked"  # HTTP/2 has no header for an unknown length.
    return environ
