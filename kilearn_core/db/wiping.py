"""Rewrites the database's files, in which deleted rows stay until something overwrites them."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from django.db import NotSupportedError, OperationalError, connection

from kilearn_core.db.sql import Row
from kilearn_core.errors import Conflict

logger = logging.getLogger(__name__)

RETRY_SECONDS = 60
PAUSE_SECONDS = 0.5
LOCKED_SQLSTATES = ("55P03", "40P01")  # A lock's time limit, and a deadlock.
_SAMPLED_TEXT_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_stats USING (attname)
    WHERE attrelid = %s::regclass AND tablename = relname
    AND atttypid IN ('text'::regtype, 'varchar'::regtype, 'jsonb'::regtype)
"""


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
    with database.without_time_limits():
        for table in database.introspection.django_table_names(only_existing=True):
            if not _rewrite(database, table):
                raise Conflict(
                    f"The rows are gone, but they stay in the files of {table}, which kilearn's "
                    "role does not own. Make it the owner. The job runner tries again."
                )
            _forget_samples_if_empty(database, table)
        # The planner's statistics hold sample values.
        if not _rewrite(database, "pg_statistic"):
            logger.warning(
                "Samples of erased rows may stay in PostgreSQL's files, since kilearn's role does "
                "not own the database. As its owner, run: VACUUM FULL pg_statistic"
            )


def _rewrite(database: Any, table: str) -> bool:
    """Whether it got a new file. VACUUM skips a table of another owner, and does not fail."""
    name = database.ops.quote_name(table)
    find_file = partial(_fetch, database, "SELECT pg_relation_filenode(%s::regclass)", name)
    before = find_file()
    _run_when_unlocked(database, f"VACUUM (FULL, ANALYZE) {name}")
    return find_file() != before


def _forget_samples_if_empty(database: Any, table: str) -> None:
    """ANALYZE leaves an empty table's statistics as they were. Setting a type drops them."""
    name = database.ops.quote_name(table)
    if _fetch(database, f"SELECT 1 FROM {name} LIMIT 1"):  # noqa: S608
        return
    for column, kind in _fetch(database, _SAMPLED_TEXT_COLUMNS, name):
        try:
            _run_when_unlocked(database, f'ALTER TABLE {name} ALTER "{column}" TYPE {kind}')
        except NotSupportedError as error:  # Someone's view reads the column.
            logger.warning("Samples of %s.%s stay in pg_stats: %s", table, column, error)


def _fetch(database: Any, sql: str, *params: str) -> list[Row]:
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def _run_when_unlocked(database: Any, sql: str) -> None:
    def run() -> bool:
        try:
            with database.cursor() as cursor:
                cursor.execute(sql)
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) not in LOCKED_SQLSTATES:
                raise
            return False
        return True

    _keep_trying(run)


def _keep_trying(step: Callable[[], bool]) -> None:
    deadline = time.monotonic() + RETRY_SECONDS
    while not step():
        if time.monotonic() > deadline:
            raise Conflict(
                "The rows are gone, but a long read, such as a backup, keeps them in the "
                "database's files. The job runner tries again, or run the same erasure later."
            )
        time.sleep(PAUSE_SECONDS)
