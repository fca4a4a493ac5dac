import click

from kilearn_site.commands.common import json_option, print_rows, with_database


@click.group()
def key() -> None:
    """Create, list and revoke API keys."""


@key.command()
@click.option("--project", required=True, help="Created if it is new.")
@click.option("--role", type=click.Choice(["agent", "maintainer"]), default="agent")
@click.option("--name", default="", help="Shown as the author of what the key does.")
@with_database()
def create(project: str, role: str, name: str) -> None:
    """Print a new key. It is shown only this once.

    An agent key reports, asks and proposes. A maintainer key stands for a person or their CI: its
    low-risk changes to skills apply at once.

    \b
    export KILEARN_KEY=$(kilearn key create --project shop --role agent)
    """
    from kilearn_core.auth.actors import OPERATOR
    from kilearn_core.auth.keys import create_key
    from kilearn_core.auth.projects import ensure_project

    owner = ensure_project(actor=OPERATOR, name=project)
    _, secret = create_key(actor=OPERATOR, project=owner, role=role, name=name)
    click.echo(secret)


@key.command("list")
@click.option("--project", help="Only this project's keys.")
@json_option
@with_database()
def list_(project: str | None, as_json: bool) -> None:
    """List keys by their prefix.

    \b
    kilearn key list --project shop --json
    """
    from kilearn_core.models import ApiKey

    keys = ApiKey.objects.select_related("project")
    rows = [
        {
            "id": each.pk,
            "prefix": each.prefix,
            "project": each.project.name,
            "role": each.role,
            "name": each.name,
            "created_at": each.created_at.isoformat(timespec="seconds"),
            "revoked_at": each.revoked_at and each.revoked_at.isoformat(timespec="seconds"),
        }
        for each in (keys.filter(project__name=project) if project else keys)
    ]
    print_rows(rows, as_json=as_json, empty="No keys. Make one with `kilearn key create`.")


@key.command()
@click.argument("which", metavar="KEY")
@with_database()
def revoke(which: str) -> None:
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
