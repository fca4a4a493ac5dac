"""Django on a database that lasts for one measurement."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from kilearn_site.commands.common import start_django


@contextmanager
def scratch_database() -> Iterator[None]:
    """Commands that are run inside the block use the same database."""
    with TemporaryDirectory() as home:
        os.environ.update(KILEARN_HOME=home, KILEARN_DATABASE_URL="")
        start_django()
        yield
