"""The `kilearn` command, its exit codes and its output. Subcommands are imported on use."""

import io
import json
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, cast

import click

from kilearn import __version__
from kilearn.errors import KilearnError, Unavailable, WrongKey

ENTRY_POINT_GROUP = "kilearn.commands"
AGENT_SIDE_COMMANDS = {
    "connect": "kilearn.commands.connect:connect",
    "eval": "kilearn.commands.evaluation:evaluate",
    "hook": "kilearn.commands.connect:hook",
    "lessons": "kilearn.commands.lessons:lessons",
    "mcp": "kilearn.commands.connect:mcp",
    "skills": "kilearn.commands.skills:skills",
}
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class ExitCode(IntEnum):
    FAILED = 1  # Click takes 2, for wrong usage.
    UNAVAILABLE = 3
    WRONG_KEY = 4
    NO_RESULT = 5


class LazyGroup(click.Group):
    """The agent-side commands, plus the server's where the server is installed."""

    @cached_property
    def server_commands(self) -> dict[str, str]:
        # It reads every installed package's metadata, which the agent's side need not wait for.
        from importlib.metadata import entry_points

        return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(AGENT_SIDE_COMMANDS | self.server_commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        path = AGENT_SIDE_COMMANDS.get(cmd_name) or self.server_commands.get(cmd_name)
        return cast(click.Command, resolve_name(path)) if path else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KilearnError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(exit_code_for(error))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """AI agents learn from their failures, with people in charge of what they learn."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe takes the system's code page, which cannot hold every name.
        sys.stdout.reconfigure(errors="backslashreplace")


def exit_code_for(error: KilearnError) -> ExitCode:
    if isinstance(error, Unavailable):
        return ExitCode.UNAVAILABLE
    return ExitCode.WRONG_KEY if isinstance(error, WrongKey) else ExitCode.FAILED


def printable(text: str) -> str:
    """One line without control characters, so that an agent's text cannot drive the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def echo_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def echo_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
