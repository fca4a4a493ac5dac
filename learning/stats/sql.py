"""The plain SQL that the summaries share. Each statement serves both databases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from kilearn_core.db.batching import chunks
from kilearn_core.db.sql import Row, placeholders

IDS_PER_QUERY = 500


def upsert_sql(
    model: type[Model], columns: Sequence[str], *, key: Sequence[str], merge: Mapping[str, str]
) -> str:
    """In `merge`'s expressions, `kept` is the stored row and `excluded` the new one."""
    changes = ", ".join(f"{column} = {value}" for column, value in merge.items())
    return (
        f"INSERT INTO {model._meta.db_table} AS kept ({', '.join(columns)}) "  # noqa: S608
        f"VALUES ({placeholders(len(columns))}) ON CONFLICT ({', '.join(key)}) "
        + (f"DO UPDATE SET {changes}" if merge else "DO NOTHING")
    )


def rows_by_id(cursor: CursorWrapper, select: str, ids: Iterable[int]) -> Iterator[Row]:
    for some in chunks(ids, IDS_PER_QUERY):
        cursor.execute(f"{select} WHERE id IN ({placeholders(len(some))})", some)
        yield from cursor.fetchall()


def write_rows(cursor: CursorWrapper, sql: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        cursor.executemany(sql, rows)
