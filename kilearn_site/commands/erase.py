"""`kilearn erase`."""

import sys
from typing import TYPE_CHECKING

import click

from kilearn.commands import printable
from kilearn_site.commands.common import with_database

if TYPE_CHECKING:
    from kilearn_core.models import ApiKey, Project
    from kilearn_site.erasure.reports import ErasureReport
    from learning.transcripts.models import Transcript


@click.command()
@click.option("--project", required=True)
@click.option("--text", help="Mask this text everywhere. `-` reads it from standard input.")
@click.option("--key", help="Remove all that this key sent. Its id, prefix or name.")
@click.option("--transcript", metavar="ID", help="Remove it, with all that came from it.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_database()
def erase(
    project: str,
    text: str | None,
    key: str | None,
    transcript: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Erase a text, a transcript or a key's data permanently. The server may keep running.

    It shows what will go, and names the skill versions and backups that keep it.

    \b
    kilearn erase --project shop --text 'Jane Doe' --dry-run
    kilearn erase --project shop --key kil_3fA9x0Qz --yes
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.models import Project
    from kilearn_site.erasure import services
    from kilearn_site.erasure.reports import ErasureReport

    if [text, key, transcript].count(None) != 2:
        raise click.UsageError("Give one of --text, --key and --transcript.")
    if text == "-":
        text = sys.stdin.read()
    if text:
        text.encode()  # Fails for bytes of another encoding, which would match nothing.
    if (found := Project.objects.filter(name=project.strip()).first()) is None:
        raise click.ClickException(f"There is no project {project}, so nothing was erased.")
    subject = _find_row(found, key, transcript) if text is None else text
    erasure = services.plan_erasure(actor=OPERATOR, project=found, subject=subject)
    report = services.preview(erasure)
    _show_rows(report)
    if dry_run or not yes:
        _show_holders(report)
    if dry_run:
        click.echo("This was a dry run: nothing was erased.")
        return
    if not yes:
        click.confirm("Erase this for good (as --yes would)?", abort=True)
    erasure = services.start(erasure, delay=services.HEAD_START)
    services.finish(erasure)
    click.echo("Erased, and the database's files are rewritten.")
    _show_holders(ErasureReport.from_json(erasure.report))


def _find_row(project: "Project", key: str | None, transcript: str | None) -> "ApiKey | Transcript":
    from kilearn_core.auth.keys import SHOWN_LENGTH
    from learning.transcripts.services import get_transcript

    if key is None:
        return get_transcript(project.pk, transcript or "")
    prefix = key[:SHOWN_LENGTH]
    keys = [it for it in project.keys.all() if key in (str(it.pk), it.name) or prefix == it.prefix]
    if len(keys) != 1:
        many = "several keys named" if keys else "no key"
        raise click.ClickException(f"{project} has {many} {prefix}. See `kilearn key list`.")
    return keys[0]


def _show_rows(report: "ErasureReport") -> None:
    click.echo("Found in:" if report.rows else "Nothing that can be erased contains it.")
    for what, number in report.row_lines():
        click.echo(f"  {what}: {number:,}")


def _show_holders(report: "ErasureReport") -> None:
    if report.holders:
        click.echo("It stays in:")
    for holder, name in report.holder_lines():
        click.echo(printable(f"  {holder}: {name}"))
