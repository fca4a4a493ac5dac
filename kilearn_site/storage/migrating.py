from collections.abc import Iterator
from contextlib import contextmanager

import click
from django.conf import settings
from django.core.files import locks
from django.db import DEFAULT_DB_ALIAS, connection

from kilearn_core.db.sql import execute
from kilearn_site.storage.backups import keep_copy
from kilearn_site.storage.copying import migrate, pending_migrations

MIGRATION_LOCK = 0x6B696C  # Any number that all of kilearn's processes agree on.


def migrate_store() -> None:
    with _one_at_a_time():
        if not pending_migrations(DEFAULT_DB_ALIAS):
            return
        if connection.vendor == "sqlite" and connection.introspection.table_names():
            copy = keep_copy("upgrade")
            click.echo(f"Upgrading the store. A copy of it as it was is in {copy}", err=True)
        migrate(DEFAULT_DB_ALIAS)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Servers, workers and commands may all start at the same moment."""
    if connection.vendor == "sqlite":
        with (settings.KILEARN_HOME / "migration.lock").open("ab") as lock:
            locks.lock(lock, locks.LOCK_EX)
            yield
    else:
        execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
