"""Commands on the stored data: import, export, backup, restore and rebuild."""

import json
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kilearn_site.commands.common import json_option, progress_bar, with_database

if TYPE_CHECKING:
    from kilearn_core.transfer import ImportRun


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--project", required=True, help="Created if it is new, and something is imported.")
@click.option("--dry-run", is_flag=True, help="Read and report, but store nothing.")
@json_option
@with_database()
def import_(path: Path, project: str, dry_run: bool, as_json: bool) -> None:
    """Import skills, events, logs, transcripts or memory.

    PATH is a file or a folder of any depth; each file is recognised by its content. Importing
    twice adds nothing. Exits 1 if something could not be read, or nothing was recognised.

    \b
    kilearn import ~/.claude/skills --project shop
    kilearn import ~/.claude/projects/-srv-shop --project shop
    kilearn import knowledge/learning/learning.db --project desk --dry-run
    """
    run = _import(path, project.strip(), dry_run=dry_run)
    click.echo(_as_json(run) if as_json else "\n".join(_as_lines(run)))
    if run.errors:
        raise click.ClickException(f"{len(run.errors)} could not be imported: see `failed` above.")
    if not run.counts:
        raise click.ClickException(f"Found nothing to import in {path}.")


def _import(path: Path, name: str, *, dry_run: bool) -> "ImportRun":
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.projects import ensure_project
    from kilearn_core.db.bulk import bulk_writes
    from kilearn_core.models import Project
    from kilearn_core.transfer import ImportRun, empty_import_report, import_path
    from kilearn_site.importers import IMPORTERS
    from skills.automation.learner.backlog import backlogged_if_no_model

    project = Project.objects.filter(name=name).first() or Project(name=name)
    if project.pk is None and not dry_run:
        if run := empty_import_report(path, IMPORTERS, project):
            return run
        project = ensure_project(actor=OPERATOR, name=name)
    backlog = nullcontext() if dry_run else backlogged_if_no_model(project)
    with progress_bar() as show, backlog, bulk_writes():
        run = ImportRun(project, dry_run=dry_run, on_progress=show)
        import_path(path, IMPORTERS, run)
    return run


def _notes(run: "ImportRun") -> dict[str, list[tuple[str, str]]]:
    return {"skipped": run.skips, "warning": run.warnings, "failed": run.errors}


def _as_lines(run: "ImportRun") -> Iterable[str]:
    for kind, notes in _notes(run).items():
        for where, reason in notes:
            # File names and quoted text may hold terminal escapes.
            line = f"{kind}: {where}: {reason}"
            yield "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    for what, number in run.counts.items():
        yield f"{what}: {number:,}"
    if run.dry_run:
        yield "This was a dry run: nothing was stored."


def _as_json(run: "ImportRun") -> str:
    notes = [
        {"kind": kind, "path": where, "reason": reason}
        for kind, each in _notes(run).items()
        for where, reason in each
    ]
    return json.dumps({"dry_run": run.dry_run, "counts": run.counts, "notes": notes}, indent=2)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_database()
def backup(file: Path) -> None:
    """Write the whole database to one new file. The server may keep running.

    \b
    kilearn backup /backups/kilearn-$(date +%F).sqlite3
    """
    from kilearn_site.storage.backups import write_backup

    write_backup(file)
    _note_copy("store.backed_up", file)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Replace a database that has data without asking.")
@with_database()
def restore(file: Path, yes: bool) -> None:
    """Replace the database with a backup, from SQLite or PostgreSQL, into either.

    The current data is first backed up to KILEARN_HOME. Revoked keys stay revoked, disabled
    people stay disabled, and everyone signs in again.

    \b
    kilearn restore /backups/kilearn-2027-01-02.sqlite3
    KILEARN_DATABASE_URL=postgres://... kilearn restore move.sqlite3
    """
    from kilearn_core.auth.links import has_admin
    from kilearn_core.models import User
    from kilearn_core.text import storable
    from kilearn_site.storage import backups

    with backups.opened_backup(file) as opened:
        if backups.database_has_data():
            if not yes:
                click.confirm("This database has data. Replace it (as --yes would)?", abort=True)
            click.echo(f"Saved the current data in {backups.write_safety_backup('restore')}")
        backups.restore_backup(opened, source=storable(str(file.resolve())))
    click.echo(f"Restored {file}.")
    if User.objects.exists() and not has_admin():
        click.echo("No admin can sign in. Add one with `kilearn user create NAME --role admin`.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@with_database()
def export(folder: Path) -> None:
    """Write skills, events, memory, transcripts and the audit log as plain files.

    Other tools can read them, and so can `kilearn import`. To keep everything, with history and
    keys, use `kilearn backup`.

    \b
    kilearn export ./kilearn-export
    """
    from kilearn_site.storage.exporting import export_database

    for what, number in export_database(folder).items():
        click.echo(f"{what}: {number:,}")
    _note_copy("store.exported", folder)


def _note_copy(action: str, path: Path) -> None:
    """So that an erasure can name it."""
    from django.db import OperationalError

    from kilearn_core.audit import record_audit
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.text import storable

    with suppress(OperationalError):  # A backup matters most when the database's disk is full.
        record_audit(actor=OPERATOR, action=action, subject=storable(str(path.resolve())))


@click.command()
@with_database()
def rebuild() -> None:
    """Recompute buckets, statistics and lessons from the stored events.

    Run it after an upgrade that changes the rules, or after changing KILEARN_HALF_LIFE_DAYS. What
    people decided is kept, and the server may keep running.
    """
    from kilearn_core.models import Project
    from learning.events.clock_jumps import correct_future_times
    from learning.events.rebuild import rebuild_statistics
    from learning.memory.lessons.search import search_lessons

    with progress_bar() as show:
        rebuild_statistics(partial(show, "Events"))
    correct_future_times()
    for project in Project.objects.all():
        search_lessons(project.pk)
    click.echo("Rebuilt the statistics.")
