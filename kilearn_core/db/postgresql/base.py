"""Django's PostgreSQL backend, for connections that are kept open, perhaps through a pooler."""

import select
from typing import Any

from django.db.backends.postgresql import base

PREPARE_AFTER_RUNS = 5


class DatabaseWrapper(base.DatabaseWrapper):
    lock_seconds: float | None = None
    is_pooled = False

    def limit_lock_waits(self, seconds: float) -> None:
        self.lock_seconds = seconds

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A pooler makes up a process id. Behind one, no session is ours beyond a transaction.
        [process_id] = self.connection.execute("SELECT pg_backend_pid()").fetchone()
        self.is_pooled = process_id != self.connection.info.backend_pid
        if not self.is_pooled:
            self.connection.prepare_threshold = PREPARE_AFTER_RUNS
            # The planner overrates subqueries, and compiling takes longer than the query runs.
            self.connection.execute("SET jit = off")
        if self.lock_seconds and not self.is_pooled:
            self.connection.execute(f"SET lock_timeout = {int(self.lock_seconds * 1000)}")

    def prepared_cursor(self) -> Any:
        """For hot paths, where planning a statement costs the server more than running it."""
        self.ensure_connection()
        with self.wrap_database_errors:
            return self._prepare_cursor(self._driver_cursor())  # type: ignore[attr-defined]

    def fetch_directly(self, sql: str, params: Any) -> Any:
        return self._driver_cursor().execute(sql, params).fetchall()

    def _driver_cursor(self) -> Any:
        kind: Any = base.Cursor if self.is_pooled else base.ServerBindingCursor
        return kind(self.connection)

    def close_if_dropped(self) -> None:
        """An idle connection has something to read only if the server has hung up."""
        if self.connection is None or self.in_atomic_block:
            return
        if not self.connection.closed:
            socket = select.poll()
            socket.register(self.connection, select.POLLIN)
            if not socket.poll(0):
                return
        self.close()

    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        if self.is_pooled and not self.in_atomic_block:
            return self.cursor()
        return super().chunked_cursor()
