"""`kilearn learn`: from a repository's logs to its lessons, with no server."""

from pathlib import Path

import click

from kilearn_site.commands.common import with_database


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--project", default="", help="By default, named after the repository or PATH.")
@click.option("--json", "as_json", is_flag=True, help="Print every lesson as JSON.")
@with_database()
def learn(path: Path | None, project: str, as_json: bool) -> None:
    """Find the mistakes that your agents repeat.

    In a repository, it reads that repository's Claude Code and Codex logs, from every worktree.
    PATH names other logs, or files of events. It needs no server, key or model, and sends nothing
    anywhere. No agent is told a lesson until a person approves it.

    \b
    kilearn learn
    kilearn learn ~/team-logs --project shop --json
    """
    from kilearn_site.learn import learn_from, print_json, print_report

    report = print_json if as_json else print_report
    report(learn_from(path, project.strip()))
