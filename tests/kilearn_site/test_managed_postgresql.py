"""PostgreSQL as a managed service gives it: no superuser, and with other defaults."""

from contextlib import suppress
from uuid import uuid4

import psycopg
import pytest
from django.db import OperationalError, connection, connections, transaction
from django.db.utils import load_backend

from kilearn_core.db.sql import containing, execute, fetch_all, fetch_one
from kilearn_core.db.wiping import wipe_deleted_rows
from kilearn_core.errors import Conflict
from kilearn_core.models import Project
from kilearn_site import environment
from kilearn_site.monitoring import healthz
from kilearn_site.storage.backups import migrate_database
from kilearn_site.storage.copying import copy_rows, migrate, snapshot, sqlite_file

pytestmark = pytest.mark.slow

DEFAULTS = {
    "DateStyle": "SQL, DMY",
    "default_transaction_isolation": "serializable",
    "statement_timeout": "1h",
    "idle_in_transaction_session_timeout": "1h",
}
LIMITS = """
    SELECT current_setting('statement_timeout'),
        current_setting('idle_in_transaction_session_timeout')
"""


@pytest.fixture(scope="module")
def role(postgres):
    """It owns a database of its name, which has the C locale."""
    name = f"managed_{uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as server:
        server.execute(f"CREATE ROLE {name} LOGIN")
        server.execute(f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 LOCALE 'C'")
        for setting, value in DEFAULTS.items():
            server.execute(f"ALTER ROLE {name} SET {setting} = '{value}'")
    return name


@pytest.fixture
def superuser(postgres, role):
    with psycopg.connect(postgres.url, dbname=role, autocommit=True) as session:
        yield session
        session.execute(f"ALTER DATABASE {role} OWNER TO {role}")
        session.execute("DROP TABLE IF EXISTS kilearn_core_project CASCADE")


@pytest.fixture(autouse=True)
def managed(postgres, role, superuser, django_db_blocker):
    """Puts that database, with the table of projects alone, in the place of the suite's."""
    given = environment.postgres(f"postgres://{role}@127.0.0.1:{postgres.port}/{role}")
    options = connections.configure_settings({"default": given})["default"]
    suites = connections["default"]
    connections["default"] = load_backend(options["ENGINE"]).DatabaseWrapper(options)
    with django_db_blocker.unblock():
        try:
            with connection.schema_editor() as editor:
                editor.create_model(Project)
            yield
        finally:
            connection.close()
            connections["default"] = suites


def test_the_servers_defaults_change_no_result():
    project = Project.objects.create(name="Ошибка [É]")

    assert Project.objects.get().created_at == project.created_at
    assert Project.objects.filter(containing("оШИБКА [é", "name")).exists()
    assert not Project.objects.filter(containing("о.ибка", "name")).exists()
    assert fetch_one("SHOW transaction_isolation") == ("read committed",)
    execute("RESET default_transaction_isolation")  # As behind a pooler.
    with transaction.atomic():
        assert fetch_one("SHOW transaction_isolation") == ("read committed",)


def test_long_work_is_free_of_the_servers_time_limits(superuser, settings, tmp_path):
    settings.KILEARN_HOME, seen = tmp_path, {}

    def stop_at_long_work(run, sql, params, many, context):
        if sql.startswith(("CREATE", "TRUNCATE")):
            seen[sql.split()[0]] = context["connection"].connection.execute(LIMITS).fetchone()
            raise InterruptedError
        return run(sql, params, many, context)

    with connection.execute_wrapper(stop_at_long_work):
        with suppress(InterruptedError), sqlite_file(tmp_path / "backup") as backup:
            copy_rows(source=backup, target="default")
        execute("DROP TABLE kilearn_core_project")
        with suppress(InterruptedError):
            migrate_database()
    with snapshot():
        seen["snapshot"] = fetch_one(LIMITS)

    assert seen == dict.fromkeys(["TRUNCATE", "CREATE", "snapshot"], ("0", "0"))
    assert fetch_one(LIMITS) == ("1h", "1h")


def test_a_read_only_server_is_unavailable_and_is_left():
    execute("SET default_transaction_read_only = on")

    assert healthz(None).status_code == 503
    with pytest.raises(OperationalError, match="read-only"):
        Project.objects.create(name="shop")
    connection.close_if_dropped()
    Project.objects.create(name="shop")
    assert healthz(None) == {"status": "ok"}


def test_an_emptied_table_leaves_no_sample_in_the_statistics(caplog):
    samples = "SELECT 1 FROM pg_stats WHERE histogram_bounds::text LIKE '%%Jane%%'"
    Project.objects.bulk_create([Project(name="Jane Doe"), Project(name="Jane Roe")])
    execute("ANALYZE kilearn_core_project")
    assert fetch_all(samples)

    execute("DELETE FROM kilearn_core_project")
    wipe_deleted_rows()

    assert not fetch_all(samples)
    assert not caplog.text


def test_files_that_the_role_may_not_rewrite_are_named(superuser, role, caplog):
    superuser.execute(f"ALTER DATABASE {role} OWNER TO CURRENT_USER")
    wipe_deleted_rows()
    assert "VACUUM FULL pg_statistic" in caplog.text

    superuser.execute("ALTER TABLE kilearn_core_project OWNER TO CURRENT_USER")
    with pytest.raises(Conflict, match="stay in the files of kilearn_core_project"):
        wipe_deleted_rows()


def test_another_encoding_is_refused_unless_it_holds_data(
    superuser, role, settings, tmp_path, capsys
):
    settings.KILEARN_HOME, name = tmp_path, f"{role}_latin"
    superuser.execute(
        f"CREATE DATABASE {name} OWNER {role} TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'"
    )
    connection.close()
    connection.settings_dict["NAME"] = name

    with pytest.raises(Conflict, match="encoding is LATIN1"):
        migrate_database()

    migrate("default")
    migrate_database()
    assert "encoding is LATIN1" in capsys.readouterr().err
