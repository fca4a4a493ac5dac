"""`kilearn lessons`."""

from pathlib import Path

import click

from kilearn.coding_agents.checkouts import find_checkout
from kilearn.commands import printable
from kilearn.connect.connection import Repository, api_for_command
from kilearn.errors import KilearnError
from kilearn.instruction_files import default_file, write_lessons


@click.group()
def lessons() -> None:
    """Give the approved lessons to agents that have no hooks."""


@lessons.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
def write(file: Path | None) -> None:
    """Write this repository's approved lessons into a marked block of FILE, costliest first.

    FILE is the repository's AGENTS.md, or its CLAUDE.md if it has only that. The rest of the file
    stays as it is. Run it again after a review, and commit the result.

    \b
    Examples:
      kilearn lessons write
      kilearn lessons write .github/copilot-instructions.md

    Exits 1 if the file cannot be changed, 3 if the server is unavailable, 4 for a wrong key.
    """
    file = file or default_file(Repository.around(Path.cwd()).root)
    repository = find_checkout(str(file.absolute().parent)).repository
    approved = api_for_command().list_lessons(status="approved", repository=repository)
    advice = [lesson["advice"] for lesson in approved]
    try:
        has_changed = write_lessons(file, advice)
    except OSError as error:
        raise KilearnError(f"Cannot change {file}: {error.strerror}.") from None
    result = f"Wrote {file}" if has_changed else f"Nothing to change in {file}"
    click.echo(printable(f"{result} (approved lessons: {len(advice)})."))
