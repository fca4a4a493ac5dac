"""Rewrites the database's files, in which deleted rows stay until something overwrites them."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

from django.db import OperationalError, connection

from kilearn_core.errors import Conflict

RETRY_SECONDS = 60
PAUSE_SECONDS = 0.5


def wipe_deleted_rows() -> None:
    """Writes wait meanwhile. It has its own connection, whose short waits it can set."""
    with closing(connection.copy()) as own:
        if own.vendor == "sqlite":
            _wipe_sqlite(own)
        else:
            _wipe_postgresql(own)


def _wipe_sqlite(database: Any) -> None:
    # `secure_delete` would not do: it misses the copies that a page's split leaves behind.
    with database.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA busy_timeout = 200")

    def empty_log() -> bool:
        with database.cursor() as cursor:
            [(is_busy, *_pages)] = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        return not is_busy

    _keep_trying(empty_log)


def _wipe_postgresql(database: Any) -> None:
    database.limit_lock_waits(1)  # Every query of the table queues behind this lock.

    def rewrite(table: str) -> bool:
        with suppress(OperationalError), database.cursor() as cursor:
            cursor.execute(f"VACUUM (FULL, ANALYZE) {database.ops.quote_name(table)}")
            return True
        return False

    # The planner's statistics hold sample values.
    for table in [*database.introspection.table_names(), "pg_statistic"]:
        _keep_trying(partial(rewrite, table))


def _keep_trying(step: Callable[[], bool]) -> None:
    deadline = time.monotonic() + RETRY_SECONDS
    while not step():
        if time.monotonic() > deadline:
            raise Conflict(
                "The rows are gone, but a long read, such as a backup, keeps them in the "
                "database's files. The job runner tries again, or run the same erasure later."
            )
        time.sleep(PAUSE_SECONDS)
