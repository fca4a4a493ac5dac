"""Which repository a folder belongs to. Hooks and imports must arrive at the same name."""

import re
from pathlib import Path
from typing import NamedTuple

from kilearn.connect.connection import Repository, own_git_folder
from kilearn.links import is_git_root

_REMOTE_URL = re.compile(r'(?m)^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\s]+)')
_REFTABLE_STUB = ".invalid"  # What HEAD names where the references are in a binary table.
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
    if (name := repository_name(url)) and "/" not in name:  # Perhaps short for more: `insteadOf`.
        name = repository_name(_ask_git(repository, "ls-remote", "--get-url", "--", url) or url)
    folder_name = (shared.parent if shared.name.startswith(".") else shared).name
    branch = _branch_in(_read(own_git_folder(repository.root) / "HEAD"))
    if branch == _REFTABLE_STUB:
        branch = _branch_in(_ask_git(repository, "symbolic-ref", "--quiet", "HEAD"))
    # The agent's paths go through links that `Repository` has resolved, such as macOS's /tmp.
    root = next(
        (each for each in (folder, *folder.parents) if each.resolve() == repository.root),
        repository.root,
    )
    return Checkout(str(root), name or folder_name.removesuffix(".git"), branch)


def _branch_in(head: str) -> str:
    return head.partition("refs/heads/")[2].strip()


def _ask_git(repository: Repository, *arguments: str) -> str:
    """Only for what the files do not say, since a hook has little time."""
    from kilearn.git_process import GitError, run_git

    try:
        return run_git(repository.root, *arguments).stdout.decode(errors="replace")
    except GitError:
        return ""


def _read(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
