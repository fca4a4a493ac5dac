"""Takes events off the agent's thread, and gets each one to the server or into the spool."""

import atexit
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator

from kilearn.errors import KilearnError
from kilearn.reporting.encoding import event_lines
from kilearn.reporting.spool import Spool, batches
from kilearn.storage import working_folder
from kilearn.transport import Transport

SEND_TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = 2.0
STALL_SECONDS = 1.5
BRIEF_SECONDS = 0.25

logger = logging.getLogger("kilearn")


class Sender:
    """One background thread, which sleeps while there is nothing to deliver."""

    def __init__(self, url: str, key: str) -> None:
        transport = Transport(url, key, SEND_TIMEOUT_SECONDS)
        self._spool = Spool(transport, working_folder(), self.warn_once)
        self._warned: set[str] = set()
        self.server_timed_out = False  # From a timeout until the next answer.
        self._reset()
        atexit.register(self._drain)
        if hasattr(os, "register_at_fork"):
            # The parent still delivers what was queued, and its thread is not inherited.
            os.register_at_fork(after_in_child=self._reset)

    def submit(self, event: str) -> None:
        """Queue an event's JSON text."""
        self._queue.append(event)
        self._request_round()

    def resume(self) -> None:
        """Deliver what earlier processes left in the spool.

        This starts the thread, too, which would cost the first report a millisecond.
        """
        self._request_round()

    def flush(self) -> bool:
        self._retry_at, self._is_stalled = 0.0, False
        self._request_round()
        self._drain()
        return not self._spool.has_events()

    def wait_limit(self, usual_seconds: float) -> float:
        """A server that hangs must not cost the agent a whole timeout at every step."""
        return min(usual_seconds, BRIEF_SECONDS) if self.server_timed_out else usual_seconds

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    def _reset(self) -> None:
        self._queue: deque[str] = deque()
        self._in_flight: list[bytes] = []
        self._changed = threading.Condition()
        self._taking = threading.Lock()
        self._is_running = self._round_wanted = self._in_round = self._is_stalled = False
        self._retry_at = 0.0

    def _request_round(self) -> None:
        if self._round_wanted:
            return
        with self._changed:
            self._round_wanted = True
            self._changed.notify_all()
            if not self._is_running:
                self._start_thread()

    def _start_thread(self) -> None:
        try:
            threading.Thread(target=self._run, name="kilearn-sender", daemon=True).start()
        except RuntimeError:  # The interpreter is shutting down.
            self._round_wanted = False
            self._spool_the_rest()
            return
        self._is_running = True
        if multiprocessing_util := sys.modules.get("multiprocessing.util"):
            # Its child processes end without running atexit handlers.
            multiprocessing_util.Finalize(None, self._drain, exitpriority=0)

    def _drain(self) -> None:
        """Wait for as long as the server keeps taking events, then spool what is left."""
        with self._changed:
            while (self._round_wanted or self._in_round) and not self._is_stalled:
                self._is_stalled = not self._changed.wait(self.wait_limit(STALL_SECONDS))
        self._spool_the_rest()

    def _run(self) -> None:
        while True:
            self._await_round()
            if time.monotonic() < self._retry_at:
                self._spool_the_rest()
                continue
            try:
                self._deliver()
            except (KilearnError, OSError) as error:
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self.warn_once(str(error))
                self._spool_the_rest()

    def _await_round(self) -> None:
        timeout = RETRY_SECONDS if self._spool.has_events() else None
        with self._changed:
            self._in_round = self._is_stalled = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._round_wanted, timeout)
            self._in_round, self._round_wanted = True, False

    def _deliver(self) -> None:
        while True:
            if batch := self._take_batch():
                self._spool.send(batch)
                self._in_flight = []
            elif not self._spool.deliver_batch():
                return
            with self._changed:
                self._is_stalled = self.server_timed_out = False
                self._changed.notify_all()

    def _take_batch(self) -> list[bytes]:
        with self._taking:
            self._in_flight = next(batches(self._take_queued()), [])
            return self._in_flight

    def _take_queued(self) -> Iterator[bytes]:
        while self._queue:
            yield from event_lines(self._queue.popleft(), self.warn_once)

    def _spool_the_rest(self) -> None:
        with self._taking:
            events, self._in_flight = [*self._in_flight, *self._take_queued()], []
            try:
                if events:
                    self._spool.add(events)
            except OSError as error:
                self.warn_once(f"Events were lost: the spool cannot be written: {error.strerror}")
