"""Tunes a command's process for storing many rows, which it could store again if it had to."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import connection

# Rows hold no cycles, so looking for them after each 700 new objects finds nothing.
OBJECTS_PER_COLLECTION = 100_000
_PRAGMAS = {
    "synchronous": 1,  # At checkpoints only. A power cut undoes the last commits, each as a whole.
    "temp_store": 2,  # A savepoint keeps its copies of pages in memory, and not in a file.
    "cache_size": -16_000,  # In KiB.
}


@contextmanager
def bulk_writes() -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            undo.callback(_pragma, "wal_checkpoint(PASSIVE)")  # Syncs the commits to disk.
            for name, value in _PRAGMAS.items():
                undo.callback(_pragma, f"{name}={_pragma(name)}")
                _pragma(f"{name}={value}")
        yield


def _pragma(statement: str) -> int | None:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {statement}")
        row = cursor.fetchone()
    return row[0] if row else None
