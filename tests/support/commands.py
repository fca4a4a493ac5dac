"""The operator's commands in this process, for tests of what they do with the database.

Loading Django takes half a second. Each command also has a test that starts it as a program.
"""

import pytest
from click.testing import CliRunner

from kilearn.commands import cli
from kilearn_core import startup
from kilearn_site.commands.common import start_django


@pytest.fixture
def loaded_django(settings, monkeypatch, tmp_path):
    """A command finds Django loaded, and has a home of its own."""
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # Commands overwrite it.
    # A second set-up would send the log of every later test to this command's output.
    monkeypatch.setattr(startup, "setup_django", lambda: None)
    settings.KILEARN_HOME = tmp_path


@pytest.fixture
def run_command(loaded_django, empty_database):
    """Like `Home.run`. The models use the same new database, so leave out the `db` fixtures."""
    start_django()

    def run(*arguments, input=None, check=True):
        done = CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)
        assert not check or done.exit_code == 0, done.output
        return done

    return run
