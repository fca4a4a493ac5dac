from pathlib import Path

import click

from kilearn_site.commands.setup import with_store


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_store()
def backup(file: Path) -> None:
    """Write the whole store to one new file. The server may keep running.

    \b
    kilearn backup /backups/kilearn-$(date +%F).sqlite3
    """
    from kilearn_site.storage.backups import write_backup

    write_backup(file)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Replace a store that is in use without asking.")
@with_store()
def restore(file: Path, yes: bool) -> None:
    """Replace the store with a backup, from SQLite or PostgreSQL, into either.

    What the store held is first saved in KILEARN_HOME. Revoked keys stay revoked, disabled
    people stay disabled, and everyone signs in again.

    \b
    kilearn restore /backups/kilearn-2027-01-02.sqlite3
    KILEARN_DATABASE_URL=postgres://... kilearn restore move.sqlite3
    """
    from kilearn_core.accounts.links import has_admin
    from kilearn_core.models import User
    from kilearn_site.storage import backups

    with backups.opened_backup(file) as opened:
        if backups.store_is_in_use():
            if not yes:
                click.confirm("This store holds data. Replace it (as --yes would)?", abort=True)
            click.echo(f"Saved what it held in {backups.keep_copy('restore')}")
        backups.restore_backup(opened)
    click.echo(f"Restored {file}.")
    if User.objects.exists() and not has_admin():
        click.echo("No admin can sign in. Add one with `kilearn user create NAME --role admin`.")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@with_store()
def export(folder: Path) -> None:
    """Write skills, events, memory, transcripts and the audit log as plain files.

    Other tools can read them, and so can `kilearn import`. To keep everything, with history and
    keys, use `kilearn backup`.

    \b
    kilearn export ./kilearn-export
    """
    from kilearn_site.storage.exporting import export_store

    for what, number in export_store(folder).items():
        click.echo(f"{what}: {number:,}")
