"""A repository, and the server that it is connected to.

The connection holds the key, so it is saved outside the repository.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kilearn.api import Api
from kilearn.errors import WrongKey
from kilearn.links import is_git_root
from kilearn.storage import (
    file_name_for,
    home_folder,
    load_state,
    save_state,
    state_folder,
    working_folder,
)


class Repository(NamedTuple):
    """A git repository, read from its files because a hook has no time to run git."""

    root: Path  # Of this working tree.
    git_folder: Path | None  # The one that all its worktrees share; None for a plain folder.

    @classmethod
    def at(cls, folder: Path) -> "Repository":
        if not is_git_root(folder):
            return cls(folder, None)
        git = own_git_folder(folder)
        if (shared := git / "commondir").is_file():
            git = _path_in(shared)
        return cls(folder, git.resolve() if git.is_dir() else None)

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """The repository that holds the folder, or else the folder itself.

        A home folder that is kept in Git holds no other: to connect it would connect them all.
        """
        folder, home = folder.resolve(), home_folder().resolve()
        enclosing = map(cls.at, (folder, *(each for each in folder.parents if each != home)))
        return next((each for each in enclosing if each.git_folder), cls(folder, None))

    @property
    def identity(self) -> Path:
        """The same in every worktree and subfolder, and different for any other clone."""
        return self.git_folder or self.root

    def working_trees(self) -> list[Path]:
        if self.git_folder is None:
            return [self.root]
        marks = [self.git_folder, *map(_path_in, self.git_folder.glob("worktrees/*/gitdir"))]
        listed = [mark.parent for mark in marks if mark.name == ".git"]
        with suppress(OSError):  # A submodule's settings say where it is checked out.
            settings = os.fsdecode((self.git_folder / "config").read_bytes())
            listed += map(self.git_folder.joinpath, re.findall(r"(?m)^\tworktree = (.+)", settings))
        # A copy of a repository still lists the original's worktrees.
        trees = {tree.resolve() for tree in listed if self.at(tree).git_folder == self.git_folder}
        return sorted(trees | {self.root})

    def exclude_from_git(self, label: str, paths: list[str]) -> None:
        """Keep these paths out of commits, in place of those last given under this label."""
        if self.git_folder is None:
            return
        file = self.git_folder / "info" / "exclude"
        before = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
        after = with_block(before, label, "".join(f"/{path}\n" for path in sorted(paths)))
        if after != before:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(after.encode(errors="surrogateescape"))


class Connection(NamedTuple):
    repository: Repository
    url: str | None
    key: str
    agents: dict[str, dict[str, Any]]  # What was chosen for each connected agent.

    def save(self) -> None:
        file = _connection_file(self.repository)
        if self.agents:
            save_state(file, {"url": self.url, "key": self.key, "agents": self.agents})
        else:
            file.unlink(missing_ok=True)

    def sends_transcripts(self, agent: str) -> bool:
        return self.agents.get(agent, {}).get("transcripts") is True


def own_git_folder(tree: Path) -> Path:
    """The one that holds this working tree's HEAD."""
    git = tree / ".git"
    return _path_in(git) if git.is_file() else git


def _path_in(file: Path) -> Path:
    return file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")


def with_block(text: str, label: str, block: str) -> str:
    """Replace kilearn's labelled block in a file that has `#` comments. An empty one is removed."""
    opening, closing = f"# >>> kilearn: {label}\n", f"# <<< kilearn: {label}\n"
    head, _, rest = text.partition(opening)
    _, is_closed, tail = rest.partition(closing)
    others = head + (tail if is_closed else rest)
    if not block:
        return others
    separator = "\n" if others and not others.endswith("\n") else ""
    return others + separator + opening + block + closing


def saved_connection(repository: Repository) -> Connection | None:
    saved = load_state(_connection_file(repository))
    return Connection(repository, saved["url"], saved["key"], saved["agents"]) if saved else None


def connection_to(repository: Repository, url: str, key: str) -> Connection:
    """Consent to send transcripts was for one server and key, and does not pass to another."""
    saved = saved_connection(repository) or Connection(repository, url, key, {})
    if (saved.url, saved.key) == (url, key):
        return saved
    return Connection(repository, url, key, {agent: {} for agent in saved.agents})


def enclosing_connection(folder: Path) -> Connection | None:
    folder = folder.resolve()
    saved = (saved_connection(Repository.at(each)) for each in (folder, *folder.parents))
    return next(filter(None, saved), None)


def agent_connection(folder: Path) -> Connection | None:
    """The repository's own connection comes first: the shell's key may be another project's."""
    # Claude Code names its project, which counts while the agent works in a folder outside it.
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    if found := enclosing_connection(folder) or (project and enclosing_connection(Path(project))):
        return found
    key = os.environ.get("KILEARN_KEY")
    return Connection(Repository.around(folder), None, key, {}) if key else None


def api_for_command() -> Api:
    """A person's KILEARN_KEY comes first, and otherwise the repository's connection."""
    saved = None if os.environ.get("KILEARN_KEY") else enclosing_connection(working_folder())
    return Api(saved.url, saved.key) if saved else Api()


def require_agent_key(api: Api) -> None:
    """A maintainer key's changes skip review, so no agent may hold one."""
    file = state_folder("keys", file_name_for(api.transport.key))
    if not (role := load_state(file).get("role")):  # A key's role never changes.
        role = api.describe_key()["role"]
        with suppress(OSError):  # Then the server is asked each time.
            save_state(file, {"role": role})
    if role != "agent":
        raise WrongKey(
            f"This is a {role} key, and agents take agent keys only. "
            "Make one with `kilearn key create --project NAME --role agent`."
        )


def _connection_file(repository: Repository) -> Path:
    return state_folder("connections", f"{file_name_for(repository.identity)}.json")
