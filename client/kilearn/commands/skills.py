"""`kilearn skills pull`, `push` and `sync`."""

import socket
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from kilearn.commands import ExitCode, echo_json, echo_table, json_option
from kilearn.connect.connection import api_for_command
from kilearn.errors import KilearnError
from kilearn.skills.git import GitRepository
from kilearn.skills.local import find_skill_folders
from kilearn.skills.mirror import Mirror, Pulled, PullResult
from kilearn.skills.push import Push, Pushed, PushResult
from kilearn.skills.sync import Synced, SyncResult, sync_skills
from kilearn.storage import file_name_for


@click.group()
def skills() -> None:
    """Mirror the live skills to a folder, propose changes from one, and keep Git in step.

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
@click.option("--rationale", "-m", default="", help="Why. By default, the commit's message.")
@json_option
def push(folder: Path, onto_live: bool, rationale: str, as_json: bool) -> None:
    """Propose the new and changed skills in DIR, and print review links.

    DIR is one skill, or holds skills at any depth. A maintainer key's changes go live at once.
    A folder that is only behind the server changes nothing. One that changed on both sides is
    refused.

    \b
    Examples:
      kilearn skills push .claude/skills
      kilearn skills push skills/send-mail --json

    Exits 1 if a skill was refused, 3 if the server is unavailable, 4 for a wrong key.
    """
    if not (folders := find_skill_folders(folder)):
        raise KilearnError(f"There is no SKILL.md in {folder} or under it.")
    run = Push(api_for_command(), folder, onto_live=onto_live, rationale=rationale)
    results = list(map(run.push, folders))
    _echo_results(results, as_json)
    if any(result.status is Pushed.REFUSED for result in results):
        sys.exit(ExitCode.FAILED)


@skills.command()
@click.argument(
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
)
@click.option("--with-conflicts", is_flag=True, help="Commit a conflict between marks, to resolve.")
@json_option
def sync(folder: Path, with_conflicts: bool, as_json: bool) -> None:
    """Commit to DIR's Git checkout what was approved on the server since.

    Each change, rollback and deprecation is one commit, merged with the checkout's own edits.
    Nothing is pushed.

    \b
    Examples:
      kilearn skills sync .claude/skills

    Exits 1 if a skill is in conflict or failed, 3 if the server is unavailable, 4 for a wrong key.
    """
    if (repository := GitRepository.around(folder)) is None:
        raise KilearnError(f"{folder} is not in a Git repository. Use `kilearn skills pull` there.")
    results = list(
        sync_skills(api_for_command(), repository, folder, with_conflicts=with_conflicts)
    )
    nothing = "There are no skills to sync. Pulled ones are left to `kilearn skills pull`."
    _echo_results(results, as_json, when_empty=nothing)
    if any(result.status in (Synced.CONFLICT, Synced.FAILED) for result in results):
        sys.exit(ExitCode.FAILED)


def _echo_results(
    results: Sequence[PullResult | PushResult | SyncResult], as_json: bool, when_empty: str = ""
) -> None:
    if as_json:
        echo_json([result._asdict() for result in results])
        return
    echo_table(result for result in results if result.status != Pulled.UNCHANGED)
    counts = Counter(result.status for result in results)
    click.echo(", ".join(f"{count} {status}" for status, count in counts.items()) or when_empty)
