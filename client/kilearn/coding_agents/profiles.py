"""How Claude Code and Codex differ."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, CODEX
from kilearn.folders import SKILL_FILE
from kilearn.storage import home_folder


class CodingAgent(NamedTuple):
    name: str  # As typed after `kilearn connect`, which is also the format of its logs.
    title: str
    reports_as: str
    skills_folder: str
    home_variable: str
    hooks_file: str
    mcp_file: str
    reloads_skills: bool  # Whether it sees the skills that a SessionStart hook has just written.
    next_step: str

    @property
    def home(self) -> Path:
        return Path(os.environ.get(self.home_variable) or home_folder() / f".{self.name}")

    def installed_skills(self, folder: Path, root: Path, name: str = "*") -> Iterator[Path]:
        """Every skill folder that the agent loads when it works in `folder`, strongest first."""
        enclosing = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
        project = [each / self.skills_folder for each in enclosing or [root]]
        personal = [self.home / "skills", home_folder() / self.skills_folder]
        plugins = sorted(self.home.glob("plugins/cache/*/*/*/skills"), reverse=True)
        # Claude Code lets a personal skill hide the project's skill of the same name.
        places = [*personal, *project] if self is CLAUDE else [*project, *personal]
        for place in dict.fromkeys([*places, *plugins]):
            yield from (file.parent for file in place.glob(f"{name}/{SKILL_FILE}"))

    def find_skill(self, invoked_as: str, folder: Path, root: Path) -> Path | None:
        """The folder that `name` or `plugin:name` stands for."""
        plugin, _, name = invoked_as.rpartition(":")
        if not re.fullmatch(r"\w[\w. -]{0,200}", name):
            return None
        copies = self.installed_skills(folder, root, name)
        return next((copy for copy in copies if not plugin or plugin in copy.parts[-4:-2]), None)


CLAUDE = CodingAgent(
    name="claude",
    title="Claude Code",
    reports_as=CLAUDE_CODE,
    skills_folder=".claude/skills",
    home_variable="CLAUDE_CONFIG_DIR",
    hooks_file=".claude/settings.local.json",
    mcp_file=".mcp.json",
    reloads_skills=True,
    next_step="Start Claude Code here, and accept the kilearn MCP server when it asks.",
)
CODEX_CLI = CodingAgent(
    name="codex",
    title="Codex",
    reports_as=CODEX,
    skills_folder=".agents/skills",
    home_variable="CODEX_HOME",
    hooks_file=".codex/hooks.json",
    mcp_file=".codex/config.toml",
    reloads_skills=False,
    next_step="Start Codex here, and trust the new hooks when it asks. Until then they do not run.",
)
CODING_AGENTS = {agent.name: agent for agent in (CLAUDE, CODEX_CLI)}
