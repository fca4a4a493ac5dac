"""A set-up that cannot work is refused in one line, which names the cause and no secret."""

import os
import sys
from pathlib import Path

import click
import pytest
from django.core.exceptions import ImproperlyConfigured

from kilearn_core.errors import NotConfigured
from kilearn_site import environment
from kilearn_site.commands.common import one_line_errors
from kilearn_site.worker import check_broker


@pytest.mark.parametrize(
    "rest", ["s3c/ret@db/shop", "s3c?ret@db/shop", "[s3c]@db/shop", "12/s3c@db/shop", "s3c@db"]
)
def test_a_malformed_database_url_is_refused_and_not_quoted(rest):
    with pytest.raises(ValueError, match="percent-encode") as refusal:
        environment.postgres(f"postgres://kilearn:{rest}")

    assert "s3c" not in str(refusal.value)


def test_a_database_url_may_hold_an_encoded_password_or_a_service():
    assert environment.postgres("postgres://me:a%2F%40+@db/shop")["PASSWORD"] == "a/@+"
    assert environment.postgres("postgres:///?service=shop")["OPTIONS"]["service"] == "shop"


@pytest.mark.parametrize("url", ["redis://:s3c/ret@queue/0", "valkey://:s3c@queue/0"])
def test_a_malformed_broker_url_is_refused_and_not_quoted(settings, url):
    settings.KILEARN_BROKER_URL = settings.CELERY_BROKER_URL = url

    with pytest.raises(NotConfigured, match="write it as redis://") as refusal:
        check_broker()

    assert "s3c" not in str(refusal.value)


def test_a_missing_driver_names_the_extra(settings, monkeypatch):
    settings.KILEARN_BROKER_URL = "redis://queue/0"
    for driver in ("redis", "psycopg"):
        monkeypatch.setitem(sys.modules, driver, None)

    with pytest.raises(NotConfigured, match=r"\[scale\]"):
        check_broker()
    with pytest.raises(ValueError, match=r"\[scale\]"):
        environment.postgres("postgres://db/shop")


def test_root_leaves_no_file_of_its_own_in_another_users_data_directory(home):
    if os.geteuid() != 0:
        pytest.skip("Only root can write there.")
    os.chown(home.home, 54321, -1)
    (outside := home.path / "outside").touch()
    (home.home / "link").symlink_to(outside)

    home.run("key", "list")

    assert {file.lstat().st_uid for file in home.home.iterdir()} == {54321}
    assert outside.stat().st_uid == 0


def test_a_user_with_no_home_folder_is_told_to_set_one():
    with pytest.raises(ImproperlyConfigured, match="Set KILEARN_HOME"):
        environment.open_data_directory(Path("~no-such-user/.kilearn"))


def test_a_full_disk_gets_one_line():
    with pytest.raises(click.ClickException, match="No space left"), one_line_errors():
        Path("/dev/full").write_text("key")
