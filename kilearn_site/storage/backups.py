"""A backup is one SQLite file on either database, so it also moves a store between them."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.auth.keys import new_token
from kilearn_core.db.sql import execute
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import ApiKey, AuditEntry, Project, User
from kilearn_site.storage.copying import copy_rows, migrate, pending_migrations, sqlite_file


def write_backup(path: Path) -> None:
    """Safe while serving. The file appears whole or not at all, for its owner's eyes only."""
    if path.exists():
        raise Conflict(f"{path} exists already. Choose another name, or remove it first.")
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent}.")
    with _scratch_file(path.parent) as draft:
        if connection.vendor == "sqlite":
            execute("VACUUM INTO %s", [str(draft)])
        else:
            with sqlite_file(draft) as alias:
                migrate(alias)
                copy_rows(source=DEFAULT_DB_ALIAS, target=alias)
        draft.chmod(0o600)
        draft.rename(path)


def keep_copy(occasion: str) -> Path:
    path = Path(
        settings.KILEARN_HOME, f"before-{occasion}-{timezone.now():%Y%m%dT%H%M%S%f}.sqlite3"
    )
    write_backup(path)
    return path


def store_is_in_use() -> bool:
    # Nothing can be stored before a project or a person is, and making either is audited.
    return AuditEntry.objects.exists()


@contextmanager
def opened_backup(path: Path) -> Iterator[Path]:
    """Yields a checked copy of the backup, upgraded to this version. The original is only read."""
    with _scratch_file(settings.KILEARN_HOME) as copy:
        try:
            with _read_only(path) as original, closing(sqlite3.connect(copy)) as checked:
                original.execute("SELECT 1 FROM kilearn_core_project LIMIT 1")
                original.backup(checked)
                [verdict] = checked.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            raise Invalid(f"{path} is not a whole kilearn backup: {error}.") from None
        if verdict != "ok":
            raise Invalid(f"{path} is damaged: {verdict}")
        with sqlite_file(copy) as alias:
            if pending_migrations(alias):
                migrate(alias)
        yield copy


def restore_backup(opened: Path) -> None:
    """Replace the whole store in one step, so that a running server sees the old or the new."""
    with sqlite_file(opened) as alias, transaction.atomic(alias):
        _keep_access_closed(alias)
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with _read_only(opened) as backup:
            backup.backup(connection.connection)
    else:
        with sqlite_file(opened) as alias:
            copy_rows(source=alias, target=DEFAULT_DB_ALIAS)
    record_audit(actor=OPERATOR, action="store.restored", subject="kilearn")


def _keep_access_closed(backup: str) -> None:
    """Apply to the backup every loss of access since it was taken."""
    Session.objects.using(backup).all().delete()
    User.objects.using(backup).update(link_nonce=new_token())
    for key in ApiKey.objects.exclude(revoked_at=None).select_related("project"):
        if ApiKey.objects.using(backup).filter(digest=key.digest).update(revoked_at=key.revoked_at):
            continue
        # The key is newer than this backup, but a backup that is restored later may hold it.
        if (
            project := Project.objects.using(backup)
            .filter(created_at=key.project.created_at)
            .first()
        ):
            fields = ("role", "name", "prefix", "digest", "created_at", "revoked_at")
            values = {name: getattr(key, name) for name in fields}
            ApiKey.objects.using(backup).create(project_id=project.pk, **values)
    for person in User.objects.all():
        # Not by name: it can change, and another store may use it for another person.
        for old in User.objects.using(backup).filter(pk=person.pk, date_joined=person.date_joined):
            old.password = person.password
            old.role = min(old.role, person.role, key=Role.values.index)
            old.is_active = old.is_active and person.is_active
            old.save(using=backup)


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".kilearn-") as scratch:
        yield Path(scratch, "store.sqlite3").absolute()
