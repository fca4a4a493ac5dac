"""Commands for API keys and user accounts."""

import sys
from typing import TYPE_CHECKING

import click

from kilearn_site.commands.common import json_option, print_rows, with_database

if TYPE_CHECKING:
    from kilearn_core.models import Project, User


@click.group()
def key() -> None:
    """Create, list and revoke API keys."""


@key.command("create")
@click.option("--project", required=True, help="Created if it is new.")
@click.option("--role", type=click.Choice(["agent", "maintainer"]), default="agent")
@click.option("--name", default="", help="Shown as the author of what the key does.")
@click.option("--person", help="Whose key it is. It ends when their access does.")
@with_database()
def key_create(project: str, role: str, name: str, person: str | None) -> None:
    """Print a new key. It is shown only once.

    An agent key reports, asks and proposes. A maintainer key acts for a person or their CI: its
    low-risk changes to skills apply at once.

    \b
    export KILEARN_KEY=$(kilearn key create --project shop --role agent)
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.keys import create_key
    from kilearn_core.auth.projects import ensure_project

    owner = ensure_project(actor=OPERATOR, name=project)
    holder = _find_person(person) if person else None
    _, secret = create_key(actor=OPERATOR, project=owner, role=role, name=name, person=holder)
    click.echo(secret)


@key.command("list")
@click.option("--project", help="Only this project's keys.")
@json_option
@with_database()
def key_list(project: str | None, as_json: bool) -> None:
    """List keys by their prefix.

    \b
    kilearn key list --project shop --json
    """
    from kilearn_core.models import ApiKey

    keys = ApiKey.objects.select_related("project", "person")
    rows = [
        {
            "id": each.pk,
            "prefix": each.prefix,
            "project": each.project.name,
            "role": each.role,
            "name": each.name,
            "person": each.person and each.person.username,
            "created_at": each.created_at.isoformat(timespec="seconds"),
            "revoked_at": each.revoked_at and each.revoked_at.isoformat(timespec="seconds"),
        }
        for each in (keys.filter(project__name=project) if project else keys)
    ]
    print_rows(rows, as_json=as_json, empty="No keys. Make one with `kilearn key create`.")


@key.command("revoke")
@click.argument("which", metavar="KEY")
@with_database()
def key_revoke(which: str) -> None:
    """Revoke a key, from its next request on. KEY is its id, its prefix or the key itself.

    \b
    kilearn key revoke kil_3fA9x0Qz
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.keys import SHOWN_LENGTH, revoke_key
    from kilearn_core.models import ApiKey

    prefix = which[:SHOWN_LENGTH]
    lookup = {"pk": prefix} if prefix.isdecimal() else {"prefix": prefix}
    found = ApiKey.objects.filter(**lookup).first()
    if found is None:
        raise click.ClickException(f"There is no key {prefix}. See `kilearn key list`.")
    revoke_key(actor=OPERATOR, key=found)
    click.echo(f"Revoked {found}.")


@click.group()
def user() -> None:
    """Manage the people who sign in."""


role_option = click.option(
    "--role", type=click.Choice(["viewer", "reviewer", "admin"]), required=True
)
projects_option = click.option(
    "--project", "projects", multiple=True, help="Repeat it for more. With none, all projects."
)


@user.command("create")
@click.argument("name")
@role_option
@projects_option
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@with_database()
def user_create(name: str, role: str, projects: tuple[str, ...], password_stdin: bool) -> None:
    """Create a person, and print a one-time link where they choose a password.

    \b
    kilearn user create on-call --role reviewer --project shop
    kilearn user create ops --role admin --password-stdin < password.txt
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.people import create_user, roles_in

    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    everywhere, project_roles = roles_in(map(_ensure_project, projects), role)
    person = create_user(
        actor=OPERATOR,
        username=name,
        role=everywhere,
        project_roles=project_roles,
        password=password,
    )
    click.echo(f"Created {person} as {role} in {', '.join(projects) or 'all projects'}.", err=True)
    if password is None:
        _print_link(person)


@user.command("set")
@click.argument("name")
@role_option
@projects_option
@with_database()
def user_set(name: str, role: str, projects: tuple[str, ...]) -> None:
    """Replace a person's role and projects. Their keys for other projects end.

    \b
    kilearn user set on-call --role viewer --project shop --project billing
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.people import roles_in, update_user

    everywhere, roles = roles_in(map(_ensure_project, projects), role)
    update_user(actor=OPERATOR, user=_find_person(name), role=everywhere, project_roles=roles)
    click.echo(f"{name} is {role} in {', '.join(projects) or 'all projects'}.")


@user.command("disable")
@click.argument("name")
@with_database()
def user_disable(name: str) -> None:
    """End a person's sessions and keys. Their decisions keep their name."""
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.people import update_user

    person = _find_person(name)
    update_user(actor=OPERATOR, user=person, role=person.role, is_active=False)
    click.echo(f"Disabled {person}.")


@user.command("link")
@click.argument("name")
@with_database()
def user_link(name: str) -> None:
    """Print a one-time link for someone who has lost their password.

    \b
    kilearn user link on-call
    """
    _print_link(_find_person(name))


@user.command("list")
@json_option
@with_database()
def user_list(as_json: bool) -> None:
    """List people and their roles."""
    from kilearn_core.models import User

    rows = [
        {
            "username": person.username,
            "role": person.role,
            "is_active": person.is_active,
            "projects": ", ".join(
                f"{each.role}@{each.project}" for each in person.memberships.all()
            ),
        }
        for person in User.objects.prefetch_related("memberships__project")
    ]
    print_rows(rows, as_json=as_json, empty="No people. Add one with `kilearn user create`.")


def _find_person(name: str) -> "User":
    from kilearn_core.models import User

    person = User.objects.filter(username=name, is_active=True).first()
    if person is None:
        raise click.ClickException(f"No active person is called {name}. See `kilearn user list`.")
    return person


def _ensure_project(name: str) -> "Project":
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.projects import ensure_project
    from kilearn_core.models import Project

    if not Project.objects.filter(name=name.strip()).exists():
        click.echo(f"The project {name} is new.", err=True)
    return ensure_project(actor=OPERATOR, name=name)


def _print_link(person: "User") -> None:
    from kilearn_core.auth.links import create_password_link
    from kilearn_core.web.links import absolute_url

    click.echo(absolute_url(create_password_link(person)))
