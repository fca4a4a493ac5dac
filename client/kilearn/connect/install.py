"""Connects every working tree of a repository, later ones too, and undoes that."""

import shlex
import shutil
import subprocess
from contextlib import suppress

from kilearn.coding_agents.profiles import CodingAgent
from kilearn.connect.connection import saved_connection
from kilearn.connect.files import SettingsFile
from kilearn.connect.repository import Repository, with_block
from kilearn.connect.settings import edit_hooks, edit_mcp_servers
from kilearn.skills.mirror import Mirror

HEADER = "#!/bin/sh\n# Written by `kilearn connect`, for new worktrees.\n"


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


def _keeps_hooks_elsewhere(repository: Repository) -> bool:
    """As Husky does. Git then runs nothing from its own folder."""
    if not (git := shutil.which("git")):
        return False
    command = [git, "config", "core.hooksPath"]
    return subprocess.run(command, cwd=repository.root, capture_output=True).returncode == 0


def write_settings(repository: Repository, agent: CodingAgent) -> list[SettingsFile]:
    # Every file is worked out before any is written, so a broken one changes nothing.
    planned = {file: file.with_kilearn() for file in _settings_files(repository, agent)}
    for file, text in planned.items():
        file.connect(text)
    untracked = {file.relative for file in planned if not file.is_tracked()}
    repository.exclude_from_git(f"{agent.name} settings", list(untracked))
    return list(planned)


def disconnect_repository(repository: Repository, agent: CodingAgent) -> None:
    planned = {file: file.without_kilearn() for file in _settings_files(repository, agent)}
    for file, text in planned.items():
        file.disconnect(text)
    for tree in repository.working_trees():
        skills = tree / agent.skills_folder
        Mirror(skills).clear()
        for folder in (skills, skills.parent, (tree / agent.hooks_file).parent):
            with suppress(OSError):  # It holds something of the person's.
                folder.rmdir()
    for label in (f"{agent.name} settings", agent.skills_folder):
        repository.exclude_from_git(label, [])
    follow_new_worktrees(repository, agent, launcher=None)
    if saved := saved_connection(repository):
        saved.agents.pop(agent.name, None)
        saved.save()


def _settings_files(repository: Repository, agent: CodingAgent) -> list[SettingsFile]:
    return [
        SettingsFile(tree, relative, edit, agent)
        for tree in repository.working_trees()
        for relative, edit in ((agent.hooks_file, edit_hooks), (agent.mcp_file, edit_mcp_servers))
    ]
