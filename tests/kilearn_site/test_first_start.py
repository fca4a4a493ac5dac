"""A new database is made from the models, and must equal one that the migrations made."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.server import Home

MANAGE = Path(__file__).parents[2] / "manage.py"


def describe(home):
    """Each table's columns, keys, indexes, checks and number of rows, whatever their order."""
    with closing(sqlite3.connect(home.home / "kilearn.sqlite3")) as database:

        def rows(query, *values):
            return sorted(database.execute(query, values).fetchall(), key=repr)

        def indexes(table):
            return sorted(
                (
                    unique,
                    partial,
                    repr(rows("SELECT seqno, name, desc FROM pragma_index_xinfo(?)", name)),
                )
                for name, unique, partial in rows(
                    'SELECT name, "unique", partial FROM pragma_index_list(?)', table
                )
            )

        return {
            table: (
                rows(
                    'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_xinfo(?)', table
                ),
                rows('SELECT "table", "from", "to" FROM pragma_foreign_key_list(?)', table),
                indexes(table),
                sql.count("CHECK"),
                rows(f'SELECT count(*) FROM "{table}"'),
            )
            for table, sql in rows("SELECT name, sql FROM sqlite_master WHERE type != 'index'")
            if table != "sqlite_sequence"
        }


@pytest.mark.slow
def test_a_new_database_is_what_the_migrations_make(tmp_path):
    (tmp_path / "other").mkdir()
    created, migrated = Home(tmp_path), Home(tmp_path / "other")
    subprocess.run([sys.executable, MANAGE, "migrate"], env=migrated.env, check=True)

    for home in (created, migrated):
        home.create_key("default")

    assert describe(created) == describe(migrated)
