"""Migrates a database, and copies every row from one to another, of the same kind or not."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from kilearn_core.db.batching import chunks
from kilearn_core.db.sql import placeholders
from kilearn_core.errors import Conflict


def pending_migrations(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    graph = executor.loader.graph
    known = {*graph.nodes, *(key for each in graph.nodes.values() for key in each.replaces)}
    if not known.issuperset(executor.loader.applied_migrations):
        raise Conflict("This database was written by a newer kilearn. Upgrade kilearn to open it.")
    return bool(executor.migration_plan(graph.leaf_nodes()))


ROWS_AT_A_TIME = 500


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """Yields a database alias for the file."""
    alias = "file"
    given = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[alias] = connections.configure_settings(given)[DEFAULT_DB_ALIAS]
    try:
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def migrate(alias: str) -> None:
    database: Any = connections[alias]
    with database.without_time_limits() if database.vendor == "postgresql" else nullcontext():
        if not database.introspection.table_names():
            _create_tables(alias)
        call_command("migrate", database=alias, interactive=False, verbosity=0, skip_checks=True)


def _create_tables(alias: str) -> None:
    """From today's models. Replaying every migration would add seconds to a first start."""
    migrations = MigrationLoader(None).disk_migrations
    applied = {*migrations, *(key for each in migrations.values() for key in each.replaces)}
    record = MigrationRecorder.Migration
    models: list[type[Model]] = [record, *apps.get_models()]
    with connections[alias].schema_editor() as editor:
        for model in models:
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        rows = [record(app=app, name=name) for app, name in sorted(applied)]
        record.objects.using(alias).bulk_create(rows)


def copy_rows(*, source: str, target: str) -> None:
    """Replace all that `target` holds, in one transaction, with one snapshot of `source`."""
    models = apps.get_models(include_auto_created=True)
    operations = connections[target].ops
    tables = [model._meta.db_table for model in models]
    with snapshot(source), transaction.atomic(target), connections[target].cursor() as cursor:
        if connections[target].vendor == "postgresql":
            connections[target].lift_time_limits()  # type: ignore[attr-defined]
        for statement in operations.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:  # In any order: foreign keys are checked at the commit.
            _copy_table(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


@contextmanager
def snapshot(alias: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """Read one consistent state. Unlike `atomic` on our SQLite, it holds up no writer."""
    connection = connections[alias]
    if connection.vendor == "postgresql":
        with transaction.atomic(alias), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            connection.lift_time_limits()  # type: ignore[attr-defined]
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _copy_table(model: type[Model], source: str, target: str) -> None:
    # Not `bulk_create`, which would stamp `auto_now` fields anew.
    connection = connections[target]
    quote = connection.ops.quote_name
    fields = [field for field in model._meta.local_fields if not field.generated]
    insert = (
        f"INSERT INTO {quote(model._meta.db_table)} "  # noqa: S608
        f"({', '.join(quote(str(field.column)) for field in fields)}) "
        f"VALUES ({placeholders(len(fields))})"
    )
    stored = model._base_manager.using(source).order_by()
    rows = stored.values_list(*(field.attname for field in fields)).iterator(ROWS_AT_A_TIME)
    with connection.cursor() as cursor:
        for batch in chunks(rows, ROWS_AT_A_TIME):
            prepared = [
                [
                    f.get_db_prep_save(value, connection)
                    for f, value in zip(fields, row, strict=True)
                ]
                for row in batch
            ]
            cursor.executemany(insert, prepared)
