"""Plain SQL for the hot paths, and lookups that work on both databases.

A statement takes `%s` placeholders and must run unchanged on SQLite and PostgreSQL.
"""

import re
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import Field, Lookup, Q

Row = tuple[Any, ...]

MAX_PREPARED_PARAMS = 50  # A statement with a long list of values is seldom run again.


def prepared_cursor() -> CursorWrapper:
    """Each parameter must stand where the database can tell its type."""
    cursor: CursorWrapper = connection.prepared_cursor()  # type: ignore[attr-defined]
    return cursor


def fetch_one(sql: str, params: Sequence[Any] = ()) -> Row | None:
    rows = fetch_all(sql, params)
    return rows[0] if rows else None


def fetch_all(sql: str, params: Sequence[Any] = ()) -> list[Row]:
    database: Any = connections[DEFAULT_DB_ALIAS]
    is_long = len(params) > MAX_PREPARED_PARAMS
    # Django's cursor costs as much as a short query, so it is used only where it has work to do.
    if database.connection and not (is_long or database.queries_logged or database.in_atomic_block):
        with database.wrap_database_errors:
            rows: list[Row] = database.fetch_directly(sql, params)
            return rows
    with database.cursor() if is_long else database.prepared_cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def execute(sql: str, params: Sequence[Any] = ()) -> int:
    """Return how many rows changed."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return int(cursor.rowcount)


def in_utc(stored: Any) -> Any:
    """A time from plain SQL, or None. SQLite keeps no zone."""
    return stored and stored.replace(tzinfo=UTC)


def placeholders(count: int) -> str:
    return ", ".join(["%s"] * count)


@Field.register_lookup
class Glob(Lookup[Any]):
    """SQLite's only. It is many times as fast as REGEXP, which calls Python for every row."""

    lookup_name = "glob"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} GLOB %s", (*params, self.rhs)


def containing(text: str, *fields: str) -> Q:
    """Rows where any of `fields` holds `text`, in any letter case and on either database."""
    # LIKE is much the fastest, but SQLite's ignores case only in ASCII.
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
        lookup, values = "icontains", [text]
    elif connection.vendor == "sqlite":
        # GLOB is three times as slow if a set of letters follows the star.
        rest = "".join(_one_of(_cases(letter)) for letter in text[1:])
        lookup, values = "glob", [f"*{_one_of(first)}{rest}*" for first in _cases(text[0])]
    else:
        # Not `iregex`: in a database with the C locale, it too ignores case only in ASCII.
        sets = (f"[{it}]" if len(it) > 1 else re.escape(it) for it in map(_cases, text))
        lookup, values = "regex", ["".join(sets)]
    return Q(*((f"{field}__{lookup}", it) for field in fields for it in values), _connector=Q.OR)


def _cases(letter: str) -> str:
    forms = {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}
    return "".join(sorted(forms))


def _one_of(letters: str) -> str:
    return f"[{letters}]" if len(letters) > 1 or letters in "*?[" else letters
