"""Marks a test `slow` or `browser` by the fixtures that it uses. `make quick` leaves both out."""

from collections import Counter

import pytest

SLOW_FIXTURES = {
    *("live_server", "migrated_home", "postgres", "redis_url", "run_command", "session", "world"),
    *("agent", "model", "run_jobs"),  # A loopback server, or the jobs that call one.
}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        elif SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    # The slowest files go first, so that no worker is still on one when the others have finished.
    quick = Counter(
        item.path for item in items if not ("slow" in item.keywords or "browser" in item.keywords)
    )
    items.sort(key=lambda item: quick[item.path])
