"""The plain SQL that the summaries share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.models import Model
from pydantic_core import to_json

from kilearn_core.db.batching import chunks
from kilearn_core.db.sql import Row, placeholders

IDS_PER_QUERY = 500
ROWS_PER_STATEMENT = 500


class Upsert:
    """Inserts rows, in their order, or merges them into the stored ones.

    In `merge`'s expressions, `kept` is the stored row and `excluded` the new one. No two rows of
    one run may have the same key.
    """

    def __init__(
        self,
        model: type[Model],
        columns: Sequence[str],
        *,
        key: Sequence[str],
        merge: Mapping[str, str],
        where: str = "",
    ) -> None:
        # PostgreSQL's driver spends more on each parameter than the server does on the row.
        self.takes_json = connection.vendor == "postgresql"
        if self.takes_json:
            values = (_from_json(model, column, index) for index, column in enumerate(columns))
            source = f"SELECT {', '.join(values)} FROM jsonb_array_elements(%s::jsonb) AS sent"  # noqa: S608
        else:
            source = f"VALUES ({placeholders(len(columns))})"
        changes = ", ".join(f"{column} = {value}" for column, value in merge.items())
        self.sql = (
            f"INSERT INTO {model._meta.db_table} AS kept ({', '.join(columns)}) {source} "
            f"ON CONFLICT ({', '.join(key)}) "
            + (f"DO UPDATE SET {changes}" if merge else "DO NOTHING")
            + (f" WHERE {where}" if where else "")
        )

    def run(self, cursor: CursorWrapper, rows: Sequence[Sequence[Any]]) -> int:
        """Return how many rows were written."""
        if not rows:
            return 0
        if not self.takes_json:
            cursor.executemany(self.sql, rows)
            return int(cursor.rowcount)
        written = 0
        for some in chunks(rows, ROWS_PER_STATEMENT):
            encoded = to_json(some, bytes_mode="hex", inf_nan_mode="strings")
            cursor.execute(self.sql, [encoded.decode()])
            written += cursor.rowcount
        return written


def _from_json(model: type[Model], column: str, index: int) -> str:
    [field] = (each for each in model._meta.fields if each.attname == column)
    # With no length, since a cast would silently cut a text that the column refuses.
    kind = str(field.cast_db_type(connection)).partition("(")[0]
    return f"decode(sent->>{index}, 'hex')" if kind == "bytea" else f"(sent->>{index})::{kind}"


def rows_by_id(cursor: CursorWrapper, select: str, ids: Iterable[int]) -> Iterator[Row]:
    for some in chunks(ids, IDS_PER_QUERY):
        cursor.execute(f"{select} WHERE id IN ({placeholders(len(some))})", some)
        yield from cursor.fetchall()


def write_rows(cursor: CursorWrapper, sql: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        cursor.executemany(sql, rows)
