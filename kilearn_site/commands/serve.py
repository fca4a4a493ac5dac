"""Commands that keep running: serve, worker and demo."""

import os
import secrets
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kilearn_site.commands.common import one_line_errors, start_django, with_database


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def serve(host: str, port: int) -> None:
    """Serve the pages and the API, and run jobs.

    Data lives in KILEARN_HOME (~/.kilearn). Until there is an admin, each start prints a
    one-time link that creates one.

    \b
    kilearn serve
    KILEARN_PUBLIC_URL=https://kilearn.example kilearn serve --port 8100
    """
    from kilearn_site.server import claim_port, local_url, names_of, run_server

    claim_port(host, port)
    listed = os.environ.get("KILEARN_ALLOWED_HOSTS", "")
    os.environ["KILEARN_ALLOWED_HOSTS"] = " ".join([listed, *names_of(host)])
    start_django()

    from django.conf import settings

    from approvals.notifications import check_destinations
    from kilearn_core.auth.links import create_setup_link

    with one_line_errors():
        check_destinations()
    url = settings.KILEARN_PUBLIC_URL or local_url(host, port)
    banner = f"kilearn is running at {url}\nIts data is in {settings.KILEARN_HOME}"
    if settings.KILEARN_BROKER_URL:
        banner += "\nKILEARN_BROKER_URL is set, so jobs wait for `kilearn worker`"
    if link := create_setup_link():
        banner += f"\n\nCreate the admin with this one-time link:\n\n    {url}{link}\n"
    run_server(host, port, banner=banner)


@click.command()
@with_database()
def worker() -> None:
    """Run jobs only, beside one or more servers.

    \b
    KILEARN_DATABASE_URL=postgres://... KILEARN_BROKER_URL=redis://... kilearn worker
    """
    from approvals.notifications import check_destinations
    from kilearn_site.worker import check_broker, run_worker

    check_broker()
    check_destinations()
    click.echo("kilearn is running jobs")
    run_worker()


HOST = "127.0.0.1"
AGENT = Path(__file__).parents[1] / "demo" / "agent.py"


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def demo(port: int) -> None:
    """Serve a month of made-up history, and print a link that signs you in.

    It needs no model and no network, ignores your KILEARN_* settings, and keeps nothing.

    \b
    kilearn demo
    kilearn demo --port 8100
    """
    from kilearn_site.server import claim_port, local_url, run_server

    claim_port(HOST, port)
    with TemporaryDirectory(prefix="kilearn-demo-") as home:
        _isolate_demo(Path(home))
        click.echo("Simulating a month of work by four agents…")
        start_django()

        from kilearn_core.auth.links import create_sign_in_link
        from kilearn_site.demo.story import fill_demo

        password = secrets.token_urlsafe(12)
        url, link = local_url(HOST, port), create_sign_in_link(fill_demo(password))
        banner = (
            f"The demo is running at {url}\nSign in with this one-time link:\n\n    {url}{link}\n\n"
            f"After that, sign in as demo with the password {password}\n"
            "Ctrl-C stops it and deletes its data."
        )
        run_server(HOST, port, banner=banner)


def _isolate_demo(home: Path) -> None:
    """The operator's database, model and notification addresses must never see made-up data."""
    for name in [name for name in os.environ if name.startswith("KILEARN_")]:
        del os.environ[name]
    os.environ["KILEARN_HOME"] = str(home)
    os.environ["KILEARN_AGENT_COMMAND"] = shlex.join([sys.executable, "-I", "-S", str(AGENT)])
    (home / "demo").touch()
