"""Connects every working tree of a repository, later ones too, and undoes that."""

import os
import shlex
import shutil
import sys
import sysconfig
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from kilearn.coding_agents.profiles import CODING_AGENTS, CodingAgent
from kilearn.connect.connection import Repository, saved_connection, with_block
from kilearn.connect.settings import Edit, Launcher, edit_hooks, edit_mcp_servers
from kilearn.errors import KilearnError
from kilearn.git_process import run_git
from kilearn.skills.git import GitRepository
from kilearn.skills.installed import keep_out_of_commits
from kilearn.skills.mirror import Mirror
from kilearn.storage import file_name_for, load_state, save_state, state_folder

HEADER = "#!/bin/sh\n# Written by `kilearn connect`, for new worktrees.\n"


class SettingsFile:
    """Remembers its bytes from before kilearn, to put them back if nobody has changed it since."""

    def __init__(self, tree: Repository, relative: str, edit: Edit, agent: CodingAgent) -> None:
        # It or its folder may be a link. The link stays, and Git knows the file by its real path.
        self.path = Path(os.path.realpath(tree.root / relative))
        is_inside = self.path.is_relative_to(tree.root)
        self.relative = self.path.relative_to(tree.root).as_posix() if is_inside else relative
        self._tree, self._edit, self._agent = tree, edit, agent
        self._history_file = state_folder("originals", file_name_for(self.path))

    def is_tracked(self) -> bool:
        return bool(self._index_entry)

    def with_kilearn(self) -> str:
        # Teammates read a tracked file, and this machine's paths mean nothing to them.
        return self._edited(["kilearn"] if self.is_tracked() else own_launcher())

    def check_out(self) -> None:
        """A sparse checkout may lack the team's file, and a new one would take its place in Git."""
        if self._index_entry.startswith(b"S ") and not self.path.exists():
            git = GitRepository(self._tree.root)
            content = git.run("cat-file", "--filters", f":{self.relative}")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(content)

    def without_kilearn(self) -> str | None:
        """None where the file would not be there."""
        history = load_state(self._history_file)
        if not self.path.exists():
            return None
        if history.get("written") == self._stored_text():
            original: str | None = history["original"]
            return original
        if (edited := self._edited(None)) == self._text():
            return self._stored_text()
        return edited or None

    def connect(self, text: str) -> None:
        is_first_time = self.path.exists() and not self._history_file.exists()
        # As after the repository has moved: kilearn wrote the file, and has no history of it.
        is_ours = text == self._text() and not self.is_tracked()
        original = self._stored_text() if is_first_time and not is_ours else self.without_kilearn()
        uses_crlf = self.path.exists() and "\r\n" in self._stored_text()
        written = text.replace("\n", "\r\n") if uses_crlf else text
        save_state(self._history_file, {"original": original, "written": written})
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_bytes(written.encode())

    def disconnect(self, text: str | None) -> None:
        if text is None:
            self.path.unlink(missing_ok=True)
        else:
            self.path.write_bytes(text.encode())
        self._history_file.unlink(missing_ok=True)

    @cached_property
    def _index_entry(self) -> bytes:
        if not (self._tree.git_folder and shutil.which("git")):
            return b""
        # This raises in another user's repository, where a guess could put local paths in a commit.
        return GitRepository(self._tree.root).run("ls-files", "-t", "--", self.relative)

    def _edited(self, launcher: Launcher) -> str:
        try:
            return self._edit(self._text(), self._agent, launcher)
        except (ValueError, TypeError, AttributeError) as error:
            message = f"{self.path} cannot be read as settings, so nothing was changed: {error}"
            raise KilearnError(message) from None

    def _text(self) -> str:
        return self.path.read_text("utf-8-sig") if self.path.exists() else ""

    def _stored_text(self) -> str:
        return self.path.read_bytes().decode()


def write_settings(repository: Repository, agent: CodingAgent) -> list[SettingsFile]:
    files = _settings_files(repository, agent)
    for file in files:
        file.check_out()
    # Every file is worked out before any is written, so a broken one changes nothing.
    planned = {file: file.with_kilearn() for file in files}
    for file, text in planned.items():
        file.connect(text)
    untracked = {file.relative for file in files if not file.is_tracked()}
    repository.exclude_from_git(f"{agent.name} settings", list(untracked))
    return files


def follow_new_worktrees(
    repository: Repository, agent: CodingAgent, launcher: list[str] | None
) -> bool:
    """With no `launcher`, stop. Returns False where the repository has git hooks of its own."""
    if repository.git_folder is None:
        return True
    script = repository.git_folder / "hooks" / "post-checkout"
    text = script.read_text("utf-8", "replace") if script.exists() else HEADER
    if not text.startswith(HEADER) or (launcher and _keeps_hooks_elsewhere(repository)):
        return False
    block = ""
    if launcher:
        command = shlex.join([*launcher, "connect", agent.name, "--refresh"])
        # The previous commit is all zeros when a worktree is made.
        block = f'case "$1" in *[!0]*) ;; *) {command} || true ;; esac\n'
    if (edited := with_block(text, agent.name, block)) == HEADER:
        script.unlink(missing_ok=True)
    else:
        script.parent.mkdir(exist_ok=True)
        script.write_bytes(edited.encode())
        script.chmod(0o755)
    return True


def disconnect_repository(repository: Repository, agent: CodingAgent) -> None:
    planned = {file: file.without_kilearn() for file in _settings_files(repository, agent)}
    for file, text in planned.items():
        file.disconnect(text)
    saved = saved_connection(repository)
    others = [each for each in CODING_AGENTS.values() if each is not agent]
    staying = [each for each in others if saved and each.name in saved.agents]
    for tree in repository.working_trees():
        skills = tree / agent.skills_folder
        # One agent's folder is often a link to another's.
        sharing = [
            each for each in others if (tree / each.skills_folder).resolve() == skills.resolve()
        ]
        if set(sharing).isdisjoint(staying):
            Mirror(skills).clear()
        for folder in (
            *([] if sharing else [skills]),
            skills.parent,
            (tree / agent.hooks_file).parent,
        ):
            with suppress(OSError):  # It holds something of the person's.
                folder.rmdir()
    for other in staying:
        keep_out_of_commits(repository, other.skills_folder)
    for label in (f"{agent.name} settings", agent.skills_folder):
        repository.exclude_from_git(label, [])
    follow_new_worktrees(repository, agent, launcher=None)
    if saved:
        saved.agents.pop(agent.name, None)
        saved.save()


def own_launcher() -> list[str]:
    """By full path, since the agent may start where this environment is not active."""
    script = Path(sysconfig.get_path("scripts"), "kilearn.exe" if os.name == "nt" else "kilearn")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "kilearn"]


def _keeps_hooks_elsewhere(repository: Repository) -> bool:
    """As Husky does, or a link to a folder that others share."""
    if (repository.identity / "hooks").is_symlink():
        return True
    return bool(shutil.which("git") and run_git(repository.root, "config", "core.hooksPath").stdout)


def _settings_files(repository: Repository, agent: CodingAgent) -> list[SettingsFile]:
    """Worktrees may share one through links. It then counts for the tree that really holds it."""
    files: dict[Path, SettingsFile] = {}
    for tree in map(Repository.at, repository.working_trees()):
        for relative, edit in ((agent.hooks_file, edit_hooks), (agent.mcp_file, edit_mcp_servers)):
            file = SettingsFile(tree, relative, edit, agent)
            if file.path not in files or file.path == tree.root / file.relative:
                files[file.path] = file
    return list(files.values())
