"""What the operator's commands share: start-up, errors, tables and progress."""

import errno
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

SECONDS_PER_FRAME = 0.1


def start_django(*, migrate: bool = True) -> None:
    from django.core.exceptions import ImproperlyConfigured

    from kilearn_core.startup import setup_django

    os.environ["DJANGO_SETTINGS_MODULE"] = "kilearn_site.settings"
    try:
        setup_django()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except OSError as error:
        raise _file_error(error) from None
    if migrate:
        from kilearn_site.storage.backups import migrate_database
        from learning.events.time_zone import follow_time_zone

        with one_line_errors():
            migrate_database()
            follow_time_zone()


@contextmanager
def one_line_errors() -> Iterator[None]:
    from django.db import DatabaseError

    from kilearn_core.errors import Refusal

    try:
        yield
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    except DatabaseError as error:
        cause = str(error).partition("\n")[0]
        raise click.ClickException(f"Cannot use the database: {cause}") from None
    except UnicodeError as error:
        raise click.ClickException(
            "An argument, a path or the input is not in the locale's encoding. "
            "Give it in UTF-8, with LC_ALL=C.UTF-8."
        ) from error
    except OSError as error:
        raise _file_error(error) from None


def _file_error(error: OSError) -> Exception:
    if error.filename:
        return click.ClickException(f"{error.filename}: {error.strerror}.")
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)  # A write does not know its file's name.
    return click.ClickException(f"Cannot write: {error.strerror}.") if is_full else error


@contextmanager
def with_database() -> Iterator[None]:
    """Decorates a command that needs the database, as `@with_database()`."""
    start_django()
    with one_line_errors():
        yield


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")


def print_rows(rows: list[dict[str, Any]], *, as_json: bool, empty: str) -> None:
    if as_json:
        click.echo(json.dumps(rows, indent=2, ensure_ascii=False, default=str))
        return
    if not rows:
        click.echo(empty, err=True)
        return

    from rich.console import Console
    from rich.table import Table

    table = Table(*(name.replace("_", " ") for name in rows[0]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if value is None else str(value) for value in row.values()))
    # Wide enough that a pipe never gets a cell cut short.
    Console(markup=False, highlight=False, width=1000).print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `show(what, done, total)`. It draws on standard error, and only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    # With no thread to draw it, an import can fork its second process.
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task, drawn_at = bar.add_task("", total=None), 0.0

        def show(what: str, done: int, total: int) -> None:
            nonlocal drawn_at
            bar.update(task, description=what[-50:], completed=done, total=total or None)
            if not total or time.monotonic() - drawn_at > SECONDS_PER_FRAME:
                bar.refresh()
                drawn_at = time.monotonic()

        yield show
