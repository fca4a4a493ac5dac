from contextlib import suppress

import pytest
from django.db import connection

from kilearn_core.db.bulk import bulk_writes

FULL = 2


def sync_level():
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA synchronous").fetchone()[0]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite is tuned.")
def test_every_commit_is_synced_again_after_an_import_that_failed(transactional_db):
    with suppress(KeyboardInterrupt), bulk_writes():
        during = sync_level()
        raise KeyboardInterrupt

    assert during < sync_level() == FULL
