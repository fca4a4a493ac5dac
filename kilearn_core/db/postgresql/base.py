"""Django's PostgreSQL backend, for connections that are kept open, perhaps through a pooler."""

import select
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from django.db import OperationalError
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper

PREPARE_AFTER_RUNS = 5
READ_ONLY_SQLSTATE = "25006"
# From `pg_settings`, since only PostgreSQL 17 and later have the last one.
_SET_TIME_LIMITS = """
    SELECT set_config(name, CASE WHEN %s THEN '0' ELSE reset_val END, %s) FROM pg_settings
    WHERE name IN
        ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')
"""


class ErrorWrapper(DatabaseErrorWrapper):
    """A server that only reads, as the old primary does after a failover, is an unavailable one."""

    wrapper: "DatabaseWrapper"

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if getattr(error, "sqlstate", None) == READ_ONLY_SQLSTATE:
            self.wrapper.refused_to_write = True
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


class DatabaseWrapper(base.DatabaseWrapper):
    lock_seconds: float | None = None
    isolation_level: Any
    is_pooled = False
    refused_to_write = False

    @cached_property
    def wrap_database_errors(self) -> ErrorWrapper:
        return ErrorWrapper(self)

    def limit_lock_waits(self, seconds: float) -> None:
        self.lock_seconds = seconds

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.refused_to_write = False
        # The driver reads times in no other style. A pooler keeps this setting for each client.
        if not self.connection.info.parameter_status("DateStyle").startswith("ISO"):
            self.connection.execute("SET DateStyle = ISO")
        # A pooler makes up a process id. Behind one, no session is ours beyond a transaction.
        [process_id] = self.connection.execute("SELECT pg_backend_pid()").fetchone()
        self.is_pooled = process_id != self.connection.info.backend_pid
        # Writers wait for each other's rows. At a stricter level they would fail instead.
        self.connection.isolation_level = self.isolation_level
        if not self.is_pooled:
            self.connection.execute("SET default_transaction_isolation = 'read committed'")
            self.connection.prepare_threshold = PREPARE_AFTER_RUNS
            # The planner overrates subqueries, and compiling takes longer than the query runs.
            self.connection.execute("SET jit = off")
        if self.lock_seconds and not self.is_pooled:
            self.connection.execute(f"SET lock_timeout = {int(self.lock_seconds * 1000)}")

    def lift_time_limits(self) -> None:
        """Until this transaction ends. The server's limits are meant for requests."""
        with self.cursor() as cursor:
            cursor.execute(_SET_TIME_LIMITS, [True, True])

    @contextmanager
    def without_time_limits(self) -> Iterator[None]:
        """For work that is not one transaction. Behind a pooler, the limits stay."""
        self._set_session_time_limits(lifted=True)
        try:
            yield
        finally:
            if self.is_usable():
                self._set_session_time_limits(lifted=False)

    def _set_session_time_limits(self, *, lifted: bool) -> None:
        with self.cursor() as cursor:
            if not self.is_pooled:
                cursor.execute(_SET_TIME_LIMITS, [lifted, False])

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
        # After a refusal, the host's name may lead to the new primary.
        if not (self.connection.closed or self.refused_to_write):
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
