"""Django's SQLite backend, with writers that take turns.

SQLite has one writer at a time. The others sleep and retry, for up to 100 ms a try, so a busy
importer can starve them. Here every write first takes a file lock. A checkpoint runs inside a
commit, so none starts beside another connection's commit either: SQLite before 3.51.3 can lose
data when that happens (the "WAL-reset bug").
"""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Self

from django.core.files import locks
from django.db import OperationalError
from django.db.backends.sqlite3 import base

_WRITES = re.compile(
    r"\s*(?:INSERT|UPDATE|DELETE|REPLACE|CREATE|DROP|ALTER|ANALYZE|VACUUM(?! INTO)|PRAGMA wal_)",
    re.IGNORECASE,
)
FIRST_PAUSE_SECONDS = 0.00005
MAX_PAUSE_SECONDS = 0.005
IMPATIENT_SECONDS = 0.05


@lru_cache(maxsize=256)
def _as_read(sql: str) -> str | None:
    """With the driver's own placeholders, unless it writes or needs Django's escapes."""
    return None if _WRITES.match(sql) or "%%" in sql else sql.replace("%s", "?")


class Turn:
    """The right to write. A waiter holds the `next` lock, so the writer cannot go again first."""

    # Set while a stopped or slow writer keeps its turn. One long wait for it is enough.
    is_stuck = False

    def __init__(self, database: str) -> None:
        self.current, self.next = (
            Path(f"{database}-{name}").open("ab")  # noqa: SIM115
            for name in ("turn", "next")
        )

    def take(self, seconds: float) -> None:
        began = time.monotonic()
        if Turn.is_stuck and seconds < DatabaseWrapper.lock_seconds:
            seconds = IMPATIENT_SECONDS
        self._lock(self.next, began, seconds)
        try:
            self._lock(self.current, began, seconds)
        finally:
            locks.unlock(self.next)
        Turn.is_stuck = False

    def release(self) -> None:
        locks.unlock(self.current)

    def close(self) -> None:
        self.current.close()
        self.next.close()

    def _lock(self, file: IO[bytes], began: float, seconds: float) -> None:
        # It polls, since a wait for a file lock can have no time limit.
        while not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
            if (waited := time.monotonic() - began) > seconds:
                Turn.is_stuck = True
                raise OperationalError("Another program keeps the database locked.")
            time.sleep(min(FIRST_PAUSE_SECONDS + waited / 10, MAX_PAUSE_SECONDS))


class Cursor(base.SQLiteCursorWrapper):
    """A write outside a transaction commits by itself, so it takes a turn of its own."""

    database: "DatabaseWrapper"
    has_turn = False

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        # Skips Django's regular expression, which costs as much as a short query.
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)

    def execute(self, query: str, params: Any = None) -> Self:
        if self.connection.in_transaction or not _WRITES.match(query):
            super().execute(query, params)
            return self
        self.database.take_turn()
        self.has_turn = True
        try:
            super().execute(query, params)
        except BaseException:
            self._end_turn()
            raise
        if self.description is None:  # One that returns rows commits when they have been read.
            self._end_turn()
        return self

    def executemany(self, query: str, param_list: Any) -> Self:
        if self.connection.in_transaction:
            super().executemany(query, param_list)
        else:
            with self.database.turn_to_write():
                super().executemany(query, param_list)
        return self

    def close(self) -> None:
        try:
            sqlite3.Cursor.close(self)
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self.has_turn:
            self.has_turn = False
            self.database.end_turn()


class DatabaseWrapper(base.DatabaseWrapper):
    turn: Turn | None = None
    lock_seconds: float = 600  # For commands and jobs, which nobody else waits behind.

    def limit_lock_waits(self, seconds: float) -> None:
        self.lock_seconds = seconds

    def close_if_dropped(self) -> None:
        """Nothing drops a connection to a file."""

    def prepared_cursor(self) -> Any:
        """Python's driver keeps every recent statement prepared."""
        return self.cursor()

    def fetch_directly(self, sql: str, params: Any) -> Any:
        if read := _as_read(sql):
            return self.connection.execute(read, params).fetchall()
        with closing(self.create_cursor()) as cursor:
            return cursor.execute(sql, params).fetchall()

    def take_turn(self) -> None:
        if self.turn:
            self.turn.take(self.lock_seconds)

    def end_turn(self) -> None:
        if self.turn:
            self.turn.release()

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        self.ensure_connection()
        self.take_turn()
        try:
            yield
        finally:
            self.end_turn()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.is_in_memory_db():
            self.turn = Turn(self.settings_dict["NAME"])
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Cursor:
        cursor: Cursor = self.connection.cursor(factory=Cursor)
        cursor.database = self
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        self.take_turn()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self.end_turn()
            raise

    def _set_autocommit(self, autocommit: bool) -> None:
        # `atomic` ends here, after its commit or rollback and before the `on_commit` hooks.
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        self.end_turn()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            if self.turn:
                self.turn.close()
                self.turn = None
