"""Migrating takes seconds, so a migrated SQLite file is kept between runs and copied."""

import hashlib
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models.signals import post_migrate

from tests.support.server import Home


def _migrations_digest():
    digest = hashlib.sha256()
    for app in apps.get_app_configs():
        for path in sorted(Path(app.path).glob("migrations/*.py")):
            digest.update(f"{app.label}/{path.name}".encode() + path.read_bytes())
    return digest.hexdigest()[:16]


@pytest.fixture(scope="session")
def migrated_database(pytestconfig, tmp_path_factory):
    """The path of an empty, migrated database. `pytest --cache-clear` makes it again."""
    cached = pytestconfig.cache.mkdir("databases") / f"{_migrations_digest()}.sqlite3"
    if not cached.exists():
        home = Home(tmp_path_factory.mktemp("migrated"))
        draft = cached.with_suffix(f".{os.getpid()}")  # Other workers may be doing the same.
        home.run("backup", draft)
        draft.replace(cached)
    return cached


@pytest.fixture(scope="session", autouse=True)
def _without_permissions():
    """kilearn has roles instead. Django would store 300 of these again after each flush."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_keepdb):
    return django_db_keepdb or connection.vendor == "sqlite"


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, request):
    if connection.vendor == "sqlite":
        test_database = settings.DATABASES["default"]["TEST"]["NAME"]
        shutil.copy(request.getfixturevalue("migrated_database"), test_database)


@contextmanager
def emptied_database(folder):
    """Puts a database with no tables in the place of the test database, and yields its name."""
    test_database, name = connection.settings_dict["NAME"], f"empty_{uuid4().hex}"
    if connection.vendor == "sqlite":
        name = str(folder / name)
    else:
        connection.cursor().execute(f"CREATE DATABASE {name}")
    _use_database(name)
    try:
        yield name
    finally:
        _use_database(test_database)
        if connection.vendor == "postgresql":
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.close()


@pytest.fixture
def empty_database(django_db_blocker, tmp_path):
    with django_db_blocker.unblock(), emptied_database(tmp_path) as name:
        yield name


def _use_database(name):
    connection.close()
    connection.settings_dict["NAME"] = name
    apps.get_model("contenttypes.ContentType").objects.clear_cache()
