"""Which repository a folder belongs to. Hooks and imports must arrive at the same name."""

import re
from pathlib import Path
from typing import NamedTuple

from kilearn.connect.connection import Repository
from kilearn.links import is_git_root

_REMOTE_URL = re.compile(r'(?m)^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\s]+)')
_WORKTREE = re.compile(r"(.+?)[/\\](?:\.claude[/\\]|\.)worktrees[/\\]")


class Checkout(NamedTuple):
    """Each field is empty where it is unknown."""

    root: str = ""
    repository: str = ""
    branch: str = ""


def find_checkout(folder: str) -> Checkout:
    """What this machine's disk says about the folder now."""
    try:
        if Path(folder).is_absolute() and Path(folder).is_dir():
            return _read_checkout(Path(folder))
        # A worktree is often removed long before its logs are read.
        if (main := _WORKTREE.match(folder)) and is_git_root(Path(main[1])):
            return Checkout(repository=_read_checkout(Path(main[1])).repository)
    except (OSError, ValueError):
        pass
    return Checkout()


def repository_name(remote_url: str) -> str:
    """`owner/name`, the same over SSH and HTTPS. Empty for a remote that is a local folder."""
    found = re.match(r"(?:(?!file:)[\w+]+://[^/]+/|[^/:\\]{2,}:(?!//))(.+)", remote_url.strip())
    path = found[1].partition("?")[0].strip("/").removesuffix(".git") if found else ""
    return "/".join([part for part in path.split("/") if part != "_git"][-2:])


def _read_checkout(folder: Path) -> Checkout:
    repository = Repository.around(folder)
    if (shared := repository.git_folder) is None:
        return Checkout()
    remotes = dict(_REMOTE_URL.findall(_read(shared / "config")))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    folder_name = (shared.parent if shared.name.startswith(".") else shared).name
    own = repository.root / ".git"
    if own.is_file():
        own = repository.root / _read(own).removeprefix("gitdir:").strip()
    branch = _read(own / "HEAD").partition("ref: refs/heads/")[2].strip()
    # The agent's paths go through links that `Repository` has resolved, such as macOS's /tmp.
    root = next(
        (each for each in (folder, *folder.parents) if each.resolve() == repository.root),
        repository.root,
    )
    return Checkout(str(root), repository_name(url) or folder_name.removesuffix(".git"), branch)


def _read(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
