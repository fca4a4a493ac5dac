"""Tunes a command's process for storing many rows, which it could store again if it had to."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import connection

# Rows hold no cycles, so looking for them after each 700 new objects finds nothing.
OBJECTS_PER_COLLECTION = 100_000
_PRAGMAS = {
    "synchronous": 1,  # At checkpoints only. A power cut undoes the last commits, each as a whole.
    "temp_store": 2,  # A savepoint keeps its copies of pages in memory, and not in a file.
}


def start_bulk_writes() -> dict[str, int]:
    """Returns SQLite's earlier settings."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    can_tune = connection.vendor == "sqlite" and not connection.in_atomic_block
    return _swap_pragmas(_PRAGMAS) if can_tune else {}


@contextmanager
def bulk_writes() -> Iterator[None]:
    thresholds, earlier = gc.get_threshold(), start_bulk_writes()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if earlier:
            _swap_pragmas(earlier)
            with connection.cursor() as cursor:  # Syncs every process's commits.
                cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _swap_pragmas(pragmas: Mapping[str, int]) -> dict[str, int]:
    earlier = {}
    with connection.cursor() as cursor:
        for name, value in pragmas.items():
            [earlier[name]] = cursor.execute(f"PRAGMA {name}").fetchone()
            cursor.execute(f"PRAGMA {name}={value}")
    return earlier
