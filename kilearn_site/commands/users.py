import sys
from typing import TYPE_CHECKING

import click

from kilearn_site.commands.common import json_option, print_rows, with_database

if TYPE_CHECKING:
    from kilearn_core.models import User


@click.group()
def user() -> None:
    """Create and list the people who sign in."""


@user.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["viewer", "reviewer", "admin"]), required=True)
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@with_database()
def create(name: str, role: str, password_stdin: bool) -> None:
    """Create a person, and print a one-time link where they choose a password.

    \b
    kilearn user create on-call --role reviewer
    kilearn user create ops --role admin --password-stdin < password.txt
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.people import create_user

    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    person = create_user(actor=OPERATOR, username=name, role=role, password=password)
    click.echo(f"Created {person} as {role}.", err=True)
    if password is None:
        _print_link(person)


@user.command()
@click.argument("name")
@with_database()
def link(name: str) -> None:
    """Print a one-time link for someone who has lost their password.

    \b
    kilearn user link on-call
    """
    from kilearn_core.models import User

    person = User.objects.filter(username=name, is_active=True).first()
    if person is None:
        raise click.ClickException(f"No active person is called {name}. See `kilearn user list`.")
    _print_link(person)


@user.command("list")
@json_option
@with_database()
def list_(as_json: bool) -> None:
    """List people and their roles."""
    from kilearn_core.models import User

    rows = [dict(row) for row in User.objects.values("username", "role", "is_active")]
    print_rows(rows, as_json=as_json, empty="No people. Add one with `kilearn user create`.")


def _print_link(person: "User") -> None:
    from kilearn_core.auth.links import create_password_link
    from kilearn_core.web.links import absolute_url

    click.echo(absolute_url(create_password_link(person)))
