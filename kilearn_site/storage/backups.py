"""Backs up, restores and upgrades the database.

A backup is always one SQLite file, so it also moves data between SQLite and PostgreSQL.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files import locks
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.utils import timezone

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import OPERATOR, higher_role, lower_role
from kilearn_core.auth.keys import new_token
from kilearn_core.db.sql import execute, fetch_all
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import ApiKey, AuditEntry, Erasure, Job, Project, User, authored_by
from kilearn_site.storage.copying import copy_rows, migrate, pending_migrations, sqlite_file

SCRATCH_PREFIX, SCRATCH_NAME = ".kilearn-", "database.sqlite3"
# The audit entries whose subject is a copy's path.
BACKUP_ACTIONS, EXPORT_ACTION = ("store.backed_up", "store.restored"), "store.exported"


def write_backup(path: Path) -> None:
    """Safe while serving. The file appears whole or not at all, and only its owner can read it."""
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


def write_safety_backup(occasion: str) -> Path:
    path = Path(
        settings.KILEARN_HOME, f"before-{occasion}-{timezone.now():%Y%m%dT%H%M%S%f}.sqlite3"
    )
    write_backup(path)
    return path


def database_has_data() -> bool:
    # Nothing can be stored before a project or a person is, and making either is audited.
    return AuditEntry.objects.exists()


@contextmanager
def opened_backup(path: Path) -> Iterator[Path]:
    """Yields a checked copy of the backup, upgraded to this version. The original is only read."""
    with _scratch_file(settings.KILEARN_HOME) as copy:
        try:
            with read_only(path) as original, closing(sqlite3.connect(copy)) as checked:
                original.execute("SELECT 1 FROM kilearn_core_project LIMIT 1")
                original.backup(checked)
                [integrity] = checked.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            raise Invalid(f"{path} is not a whole kilearn backup: {error}.") from None
        if integrity != "ok":
            raise Invalid(f"{path} is damaged: {integrity}")
        with sqlite_file(copy) as alias:
            if pending_migrations(alias):
                migrate(alias)
        yield copy


def restore_backup(opened: Path, *, source: str = "kilearn") -> None:
    """Replace the whole database in one step, so that a running server never sees a mix."""
    with sqlite_file(opened) as alias, transaction.atomic(alias):
        _apply_revocations(alias)
        _repeat_erasures(alias)
        _remember_copies(alias)
    if connection.vendor == "sqlite":
        with connection.turn_to_write(), read_only(opened) as backup:  # type: ignore[attr-defined]
            backup.backup(connection.connection)
    else:
        with sqlite_file(opened) as alias:
            copy_rows(source=alias, target=DEFAULT_DB_ALIAS)
    record_audit(actor=OPERATOR, action="store.restored", subject=source)


def _apply_revocations(backup: str) -> None:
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
        # Not by name: it can change, and another database may use it for another person.
        for old in User.objects.using(backup).filter(pk=person.pk, date_joined=person.date_joined):
            old.password = person.password
            _limit_access(old, person, backup)


def _repeat_erasures(backup: str) -> None:
    """Queue in the backup each erasure that it has not seen."""
    for erasure in Erasure.objects.select_related("project"):
        project = (
            Project.objects.using(backup).filter(created_at=erasure.project.created_at).first()
        )
        same = {name: getattr(erasure, name) for name in ("kind", "subject_id", "digest")}
        if (
            project is None
            or Erasure.objects.using(backup).filter(project=project, **same).exists()
        ):
            continue
        needle = {name: getattr(erasure, name) for name in ("opening", "length", "salt")}
        again = Erasure.objects.using(backup).create(
            project_id=project.pk, **same, **needle, **authored_by(OPERATOR)
        )
        Job.objects.using(backup).create(
            name="erasure.finish", arguments={"erasure_id": again.pk}, due_at=timezone.now()
        )


def _remember_copies(backup: str) -> None:
    """Later backups and exports are still there, and an erasure must be able to name them."""
    copies = AuditEntry.objects.filter(action__in=[*BACKUP_ACTIONS, EXPORT_ACTION])
    known = set(copies.using(backup).values_list("subject", flat=True))
    AuditEntry.objects.using(backup).bulk_create(
        AuditEntry(at=at, action=action, subject=path, **authored_by(OPERATOR))
        for at, action, path in copies.values_list("at", "action", "subject")
        if path not in known
    )


def _limit_access(old: User, person: User, backup: str) -> None:
    """Leave the backup's person no role that today's has lost."""
    today = dict(person.memberships.values_list("project__created_at", "role"))
    role = lower_role(old.role, person.role)
    for project in Project.objects.using(backup):
        then = higher_role(old.role, old.project_roles.get(project.pk, ""))
        kept = lower_role(then, higher_role(person.role, today.get(project.created_at, "")))
        old.memberships.filter(project=project).delete()
        if kept != role:
            old.memberships.create(project=project, role=kept)
        if not (kept and person.is_active):
            old.keys.filter(project=project, revoked_at=None).update(revoked_at=timezone.now())
    old.role, old.is_active = role, old.is_active and person.is_active
    old.save(using=backup)


def read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    remove_abandoned_copies(folder)
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=SCRATCH_PREFIX) as scratch,
        Path(scratch, "in-use").open("ab") as lock,
    ):
        locks.lock(lock, locks.LOCK_EX)
        yield Path(scratch, SCRATCH_NAME).absolute()


def remove_abandoned_copies(folder: Path) -> None:
    """A killed backup or restore leaves a whole copy of the database. Its lock ended with it."""
    for copy in folder.glob(f"{SCRATCH_PREFIX}*/{SCRATCH_NAME}"):
        with suppress(OSError), copy.with_name("in-use").open("ab") as lock:
            if locks.lock(lock, locks.LOCK_EX | locks.LOCK_NB):
                shutil.rmtree(copy.parent)


MIGRATION_LOCK = 0x6B696C  # Any number that all of kilearn's processes agree on.


def migrate_database() -> None:
    remove_abandoned_copies(settings.KILEARN_HOME)
    _require_utf8()
    with _migration_lock():
        if not pending_migrations(DEFAULT_DB_ALIAS):
            return
        if connection.vendor == "sqlite" and connection.introspection.table_names():
            copy = write_safety_backup("upgrade")
            click.echo(f"Upgrading the database. A backup of the old one is in {copy}", err=True)
        migrate(DEFAULT_DB_ALIAS)


def _require_utf8() -> None:
    """Any other encoding fails only later, on the first text that it cannot hold."""
    if connection.vendor != "postgresql":
        return
    [(encoding,)] = fetch_all("SHOW server_encoding")
    if encoding == "UTF8":
        return
    advice = (
        f"The database's encoding is {encoding}, and kilearn needs UTF8. Make one with "
        "`createdb --encoding=UTF8 --template=template0`, and move any data with pg_dump."
    )
    if Project._meta.db_table not in connection.introspection.table_names():
        raise Conflict(advice)
    click.echo(advice, err=True)  # What an earlier version stored there must still open.


@contextmanager
def _migration_lock() -> Iterator[None]:
    """Servers, workers and commands may all start at the same moment."""
    if connection.vendor == "sqlite":
        with (settings.KILEARN_HOME / "migration.lock").open("ab") as lock:
            locks.lock(lock, locks.LOCK_EX)
            yield
    else:
        # Held by a transaction of its own: through a pooler, a session's lock would outlive us.
        with closing(connection.copy()) as holder, holder.cursor() as cursor:
            cursor.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            holder.lift_time_limits()  # type: ignore[attr-defined]
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
            yield
            cursor.execute("ROLLBACK")
