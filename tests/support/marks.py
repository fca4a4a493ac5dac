"""Marks a test `slow` or `browser` by the fixtures that it uses. `make quick` leaves both out."""

import pytest

SLOW_FIXTURES = {"live_server", "migrated_home", "postgres", "redis_url", "session", "world"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        elif SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
