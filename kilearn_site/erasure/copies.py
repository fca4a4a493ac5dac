"""Finds the backups that hold what is erased. kilearn changes no backup."""

import os
import sqlite3
from pathlib import Path

from django.conf import settings

from kilearn_core.erased_text import Needle
from kilearn_core.models import AuditEntry, Erasure
from kilearn_site.erasure.reports import ErasureReport, Holder
from kilearn_site.storage.backups import BACKUP_ACTIONS, EXPORT_ACTION, read_only

_FIND_ROW = {
    Erasure.Kind.TRANSCRIPT.value: "SELECT 1 FROM transcripts_transcript WHERE id = ?",
    # Not the key's events: a backup from before events had keys holds them all the same.
    Erasure.Kind.KEY.value: "SELECT 1 FROM kilearn_core_apikey WHERE id = ?",
}


def name_copies(erasure: Erasure, needle: Needle, report: ErasureReport) -> None:
    """The safety backups, and whatever was backed up, restored or exported and is still there."""
    backups = {*settings.KILEARN_HOME.glob("before-*.sqlite3"), *_written(*BACKUP_ACTIONS)}
    for path in sorted(backups):
        if _holds(path, erasure, needle):
            report.name(Holder.BACKUP, path)
    for path in sorted(_written(EXPORT_ACTION)):
        report.name(Holder.EXPORT, path)


def _written(*actions: str) -> set[Path]:
    paths = AuditEntry.objects.filter(action__in=actions).values_list("subject", flat=True)
    return {Path(path) for path in paths if Path(path).is_absolute() and os.access(path, os.F_OK)}


def _holds(path: Path, erasure: Erasure, needle: Needle) -> bool:
    try:
        with read_only(path) as backup:
            if erasure.kind == Erasure.Kind.TEXT:
                return _holds_text(backup, needle)
            return bool(backup.execute(_FIND_ROW[erasure.kind], [erasure.subject_id]).fetchone())
    except sqlite3.DatabaseError:
        return True  # It cannot be ruled out.


def _holds_text(backup: sqlite3.Connection, needle: Needle) -> bool:
    tables = backup.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return any(
        needle.is_in_any(row)
        for (table,) in tables
        for row in backup.execute(f'SELECT * FROM "{table}"')  # noqa: S608
    )
