"""The server as a hook sees it: events reach the disk first, and a hung server is left alone."""

import sys
import time
from contextlib import suppress
from typing import Any

from kilearn.api import Api
from kilearn.connect.connection import Connection, require_agent_key
from kilearn.reporting.encoding import event_lines, to_json
from kilearn.reporting.spool import Spool
from kilearn.storage import file_name_for, state_folder, write_atomically

PAUSE_SECONDS = 15.0


class Server:
    def __init__(self, connection: Connection) -> None:
        self._api = Api(connection.url, connection.key, timeout=PAUSE_SECONDS)
        self._is_checked = bool(connection.agents)  # `connect` has checked its key.
        self._pause_mark = state_folder("paused", file_name_for(self._api.transport.url))
        self.spool = Spool(self._api.transport, connection.repository.identity, warn)

    @property
    def api(self) -> Api:
        self.check_key()
        return self._api

    @property
    def is_paused(self) -> bool:
        try:
            return 0 <= time.time() - self._pause_mark.stat().st_mtime < PAUSE_SECONDS
        except OSError:
            return False

    def pause(self) -> None:
        """Spare the next tool calls the wait that this one had."""
        with suppress(OSError):
            write_atomically(self._pause_mark, b"")

    def resume(self) -> None:
        self._pause_mark.unlink(missing_ok=True)

    def report(self, event: dict[str, Any]) -> None:
        self.spool.add(event_lines(to_json(event), warn))

    def deliver_batch(self) -> bool:
        """Send the oldest waiting events, and return whether there were any."""
        if not self.spool.has_events():
            return False
        self.check_key()
        return self.spool.deliver_batch()

    def check_key(self) -> None:
        if not self._is_checked:
            require_agent_key(self._api)
            self._is_checked = True


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
