"""`kilearn skills pull` and `kilearn skills push`."""

import socket
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from kilearn.commands import ExitCode, echo_json, echo_table, json_option
from kilearn.connect.connection import api_for_command
from kilearn.errors import KilearnError
from kilearn.skills.mirror import Mirror, Pulled, PullResult
from kilearn.skills.push import Pushed, PushResult, find_skill_folders, push_skills
from kilearn.storage import file_name_for


@click.group()
def skills() -> None:
    """Mirror the live skills to a folder, and propose changes from one.

    \b
    Examples:
      kilearn skills pull .agents/skills
      kilearn skills push .agents/skills
    """


@skills.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--task-id", help="Who a canary sees. By default, this folder on this machine.")
@click.option("--no-canary", is_flag=True, help="Take the live versions only.")
@click.option("--strict", is_flag=True, help="Exit 1 if a folder was kept and not updated.")
@json_option
def pull(folder: Path, task_id: str | None, no_canary: bool, strict: bool, as_json: bool) -> None:
    """Make DIR hold the live skills.

    A folder that kilearn did not write, or that was edited since, is kept as it is.

    \b
    Examples:
      kilearn skills pull .claude/skills
      kilearn skills pull ~/.agents/skills --strict --json

    Exits 1 if a skill could not be written, 3 if the server is unavailable, 4 for a wrong key.
    """
    task_id = task_id or f"pull-{file_name_for(socket.gethostname(), folder.resolve())}"
    try:
        results = list(Mirror(folder).pull(api_for_command(), None if no_canary else task_id))
    except OSError as error:
        raise KilearnError(f"Cannot write to {folder}: {error.strerror}.") from None
    _echo_results(results, as_json, when_empty="The server has no live skills.")
    failing = {Pulled.FAILED, Pulled.KEPT} if strict else {Pulled.FAILED}
    if any(result.status in failing for result in results):
        sys.exit(ExitCode.FAILED)


@skills.command()
@click.argument(
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
)
@click.option("--onto-live", is_flag=True, help="Propose edits of an older version all the same.")
@json_option
def push(folder: Path, onto_live: bool, as_json: bool) -> None:
    """Propose the new and changed skills in DIR, and print review links.

    DIR is one skill, or holds skills at any depth. A maintainer key's changes go live at once.

    \b
    Examples:
      kilearn skills push .claude/skills
      kilearn skills push skills/send-mail --json

    Exits 1 if a skill was refused, 3 if the server is unavailable, 4 for a wrong key.
    """
    if not (folders := list(find_skill_folders(folder))):
        raise KilearnError(f"There is no SKILL.md in {folder} or under it.")
    results = list(push_skills(api_for_command(), folders, onto_live=onto_live))
    _echo_results(results, as_json)
    if any(result.status is Pushed.REFUSED for result in results):
        sys.exit(ExitCode.FAILED)


def _echo_results(
    results: Sequence[PullResult | PushResult], as_json: bool, when_empty: str = ""
) -> None:
    if as_json:
        echo_json([result._asdict() for result in results])
        return
    echo_table(result for result in results if result.status != Pulled.UNCHANGED)
    counts = Counter(result.status for result in results)
    click.echo(", ".join(f"{count} {status}" for status, count in counts.items()) or when_empty)
