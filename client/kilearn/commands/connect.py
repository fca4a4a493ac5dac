"""`kilearn connect`, and the `hook` and `mcp` commands that it sets up."""

import gc
import sys
from contextlib import suppress
from pathlib import Path

import click

from kilearn.api import Api
from kilearn.coding_agents.profiles import CODING_AGENTS, CodingAgent
from kilearn.commands import printable
from kilearn.connect.connection import (
    Repository,
    agent_connection,
    connection_to,
    require_agent_key,
    saved_connection,
)
from kilearn.connect.install import (
    disconnect_repository,
    follow_new_worktrees,
    own_launcher,
    write_settings,
)
from kilearn.errors import KilearnError, Unavailable, WrongKey
from kilearn.skills.installed import competing_copies, pull_for_agent
from kilearn.skills.mirror import Pulled
from kilearn.storage import home_folder

REFRESH_SECONDS = 1.5


@click.command()
@click.argument("agent_name", type=click.Choice(list(CODING_AGENTS)))
@click.option("--url", envvar="KILEARN_URL", show_envvar=True, help="The server.")
@click.option("--key", envvar="KILEARN_KEY", show_envvar=True, help="An agent key.")
@click.option(
    "--transcripts/--no-transcripts",
    default=None,
    help="Send session logs, which hold source code. Without either, a terminal is asked.",
)
@click.option(
    "--refresh", is_flag=True, help="Write the settings and skills again, as in a new worktree."
)
@click.option("--undo", is_flag=True, help="Remove all that connect added.")
def connect(
    agent_name: str,
    url: str | None,
    key: str | None,
    transcripts: bool | None,
    refresh: bool,
    undo: bool,
) -> None:
    """Connect Claude Code or Codex in this repository.

    Adds hooks and the MCP server to the repository's settings. The key is kept outside it.

    \b
    Examples:
      kilearn connect claude
      kilearn connect codex --url https://kilearn.example --transcripts
      kilearn connect claude --undo

    Exits 1 if a settings file is broken, 3 if the server is unavailable, 4 for a wrong key.
    """
    agent, repository = CODING_AGENTS[agent_name], Repository.around(Path.cwd())
    try:
        if undo:
            disconnect_repository(repository, agent)
            click.echo(f"{agent.title} is disconnected from kilearn in {repository.root}.")
        elif refresh:
            _refresh(repository, agent)
        else:
            _warn_of_home(repository, agent)
            _connect(repository, agent, _checked_api(repository, url, key), transcripts)
    except OSError as error:
        raise KilearnError(f"Cannot change {error.filename}: {error.strerror}.") from None


@click.command()
@click.argument("agent_name", type=click.Choice(list(CODING_AGENTS)), required=False)
@click.option(
    "--detach", is_flag=True, expose_value=False, help="Report a successful call in the background."
)
def hook(agent_name: str | None) -> None:
    """Handle one Claude Code or Codex hook event from stdin.

    `kilearn connect` sets this up. It always exits 0, and says on stderr what went wrong.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart", "session_id": "s1"}' | kilearn hook claude
    """
    from kilearn.hooks.process import run_hook

    run_hook([agent_name] if agent_name else [])


@click.command()
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=1.8,
    show_default=True,
    help="Seconds that a tool waits for the server.",
)
def mcp(timeout: float) -> None:
    """Serve kilearn's tools to an MCP client over stdio.

    Uses the repository's connection, or else KILEARN_URL and KILEARN_KEY.

    \b
    Example, in an MCP client's settings:
      {"mcpServers": {"kilearn": {"command": "kilearn", "args": ["mcp"]}}}

    Exits 4 without an agent key.
    """
    if (connection := agent_connection(Path.cwd())) is None:
        raise WrongKey("Run `kilearn connect` in this repository, or set KILEARN_KEY.")
    gc.disable()  # The agent waits for this import, and collecting would add a fifth to it.
    try:
        from kilearn.mcp_server import serve
    except ModuleNotFoundError as error:
        raise KilearnError(f"{error}. Install kilearn-client with its [mcp] extra.") from None
    finally:
        gc.enable()
    serve(connection, timeout)


def _warn_of_home(repository: Repository, agent: CodingAgent) -> None:
    """A terminal opens there, so it is likely a slip. In a container, it may well be meant."""
    if repository.root != home_folder().resolve():
        return
    click.echo(
        f"This is your home folder. What {agent.title} finds here applies in every repository."
    )
    if sys.stdin.isatty():
        click.confirm("Connect it all the same?", abort=True)


def _checked_api(repository: Repository, url: str | None, key: str | None) -> Api:
    saved = saved_connection(repository)
    if saved and not key and (url or "").rstrip("/") in {"", saved.url}:
        url, key = saved.url, saved.key
    if not key and sys.stdin.isatty():
        key = click.prompt("Agent key", hide_input=True)
    api = Api(url, key, timeout=10)
    require_agent_key(api)
    return api


def _connect(
    repository: Repository, agent: CodingAgent, api: Api, transcripts: bool | None
) -> None:
    project, url, key = api.describe_key()["project"], api.transport.url, api.transport.key
    live_names = {skill["name"] for skill in api.list_skills()}
    connection = connection_to(repository, url, key)
    if transcripts is None:
        transcripts = connection.sends_transcripts(agent.name) or _may_send_transcripts(url)
    files = write_settings(repository, agent)
    connection.agents[agent.name] = {"transcripts": transcripts}
    connection.save()

    click.echo(printable(f"{agent.title} is connected to project {project} at {url}."))
    for file in files:
        note = " (tracked by git, so it needs `kilearn` on PATH)" if file.is_tracked() else ""
        click.echo(f"  wrote {file.path}{note}")
    for tree in map(Repository.at, repository.working_trees()):
        _sync_skills(api, tree, agent)
        click.echo(f"  synced {tree.root / agent.skills_folder} ({len(live_names)} live)")
    if not follow_new_worktrees(repository, agent, own_launcher()):
        click.echo(f"After `git worktree add`, run `kilearn connect {agent.name} --refresh`.")
    click.echo(
        "Transcripts are sent, with secrets redacted. Use --no-transcripts to stop."
        if transcripts
        else "Transcripts are not sent. Add --transcripts to learn from them."
    )
    for copy in competing_copies(repository, agent, live_names):
        click.echo(printable(f"Warning: {copy} competes with kilearn's {copy.name} skill."))
    click.echo(agent.next_step)


def _refresh(repository: Repository, agent: CodingAgent) -> None:
    saved = saved_connection(repository)
    if saved is None or agent.name not in saved.agents:
        raise KilearnError(f"Run `kilearn connect {agent.name}` in this repository first.")
    write_settings(repository, agent)
    with suppress(Unavailable):  # Git waits for this, and a session's start catches up.
        _sync_skills(Api(saved.url, saved.key, timeout=REFRESH_SECONDS), repository, agent)


def _sync_skills(api: Api, tree: Repository, agent: CodingAgent) -> None:
    """Done now, a first session need not wait for it. Codex would not even see them."""
    for result in pull_for_agent(api, tree, agent, task_id=None, quick=False):
        if result.status is Pulled.FAILED:
            click.echo(printable(f"Warning: {result.name} was not written: {result.detail}"))


def _may_send_transcripts(url: str) -> bool:
    question = f"Session logs hold your prompts and source code. Send them to {url}?"
    return sys.stdin.isatty() and click.confirm(question, default=False)
