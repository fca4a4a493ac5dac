"""A new database is made from the models, and must equal one that the migrations made.

This runs on the suite's database, so `.ci/run` runs it on SQLite and on PostgreSQL.
"""

from functools import cache

import pytest
import sqlparse
from django.core.management import call_command
from django.db import connection

from kilearn_site.storage.backups import migrate_database
from tests.support.database import emptied_database


def describe(table):
    """Its columns, keys, indexes, checks and number of rows, whatever their order and names."""
    with connection.cursor() as cursor:
        columns = connection.introspection.get_table_description(cursor, table)
        constraints = connection.introspection.get_constraints(cursor, table).values()
        cursor.execute(f'SELECT count(*) FROM "{table}"')
        [rows] = cursor.fetchone()
        if connection.vendor == "sqlite":
            cursor.execute("SELECT sql FROM sqlite_master WHERE tbl_name = %s", [table])
        else:
            cursor.execute("SELECT indexdef FROM pg_indexes WHERE tablename = %s", [table])
        conditions = [(sql or "").partition(" WHERE ")[2] for (sql,) in cursor.fetchall()]
    unnamed = [{**each, "definition": None} for each in constraints]
    return sorted(columns), sorted(map(repr, unnamed)), sorted(conditions), rows


@pytest.mark.slow
def test_a_new_database_is_what_the_migrations_make(
    django_db_blocker, settings, tmp_path, monkeypatch
):
    # To describe a table of SQLite, Django parses its definition again for each question.
    monkeypatch.setattr(sqlparse, "parse", cache(sqlparse.parse))
    settings.KILEARN_HOME, schemas = tmp_path, []

    for make in (migrate_database, lambda: call_command("migrate", verbosity=0)):
        with django_db_blocker.unblock(), emptied_database(tmp_path):
            make()
            # Django's own migration gives this unused table a wider id than its model does.
            tables = set(connection.introspection.table_names()) - {"auth_group_permissions"}
            schemas.append({table: describe(table) for table in tables})

    assert "learning_event" in schemas[0]
    assert schemas[0] == schemas[1]
