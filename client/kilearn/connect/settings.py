"""Adds kilearn to the text of a settings file, or with no `launcher`, removes it.

Each function raises ValueError for text that the agent could not read either.
"""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from kilearn.coding_agents.profiles import CLAUDE, CodingAgent
from kilearn.coding_agents.tool_calls import OWN_TOOLS
from kilearn.connect.connection import with_block

SERVER_NAME = "kilearn"
HOOK_TIMEOUT_SECONDS = 3  # Codex allows a SessionEnd hook no more.
START_TOKENS = 9000
# By default Codex starts without the tools of a server that takes more than a second.
MCP_GRACE_SETTING, MCP_GRACE_MS = "mcp_optional_startup_grace_ms", 10_000

_OUTCOME_TOOL = f"{OWN_TOOLS}report_outcome"
_SKILL_TOOLS = f"Skill|{_OUTCOME_TOOL}"
_TURN_EVENTS = ("UserPromptSubmit", "SubagentStop", "Stop", "SessionEnd")

Launcher = list[str] | None  # The command that starts kilearn.
Edit = Callable[[str, CodingAgent, Launcher], str]


def edit_hooks(text: str, agent: CodingAgent, launcher: Launcher) -> str:
    settings = _parse_object(text)
    hooks = settings.setdefault("hooks", {})
    for event, groups in list(hooks.items()):
        hooks[event] = [kept for group in groups if (kept := _without_our_handlers(group))]
        if groups and not hooks[event] and not launcher:
            del hooks[event]
    if launcher:
        for event, group in _our_groups(agent, _shell_command([*launcher, "hook", agent.name])):
            hooks.setdefault(event, []).append(group)
    else:
        _forget_mcp_choice(settings)
    return _format(settings, like=text, optional="hooks")


def edit_mcp_servers(text: str, agent: CodingAgent, launcher: Launcher) -> str:
    if agent.mcp_file.endswith(".toml"):
        return _edit_toml_servers(text, launcher)
    settings = _parse_object(text)
    servers = settings.setdefault("mcpServers", {})
    if launcher:
        ours = {"command": launcher[0], "args": [*launcher[1:], "mcp"]}
        servers[SERVER_NAME] = servers.get(SERVER_NAME, {}) | ours
    else:
        servers.pop(SERVER_NAME, None)
    return _format(settings, like=text, optional="mcpServers")


def _our_groups(agent: CodingAgent, command: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The agent waits for a hook only where it may be told something, or order matters."""
    awaited = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    # Codex would cut the middle out of a long start in a language such as Japanese.
    starting = awaited if agent is CLAUDE else awaited | {"additionalContextLimit": START_TOKENS}
    yield from ((event, {"hooks": [starting]}) for event in ("SessionStart", "SubagentStart"))
    yield from ((event, {"hooks": [awaited]}) for event in _TURN_EVENTS)
    yield "PreToolUse", {"matcher": _OUTCOME_TOOL, "hooks": [awaited]}
    if agent is CLAUDE:
        yield "UserPromptExpansion", {"hooks": [awaited]}
        yield "PostToolUseFailure", {"hooks": [awaited]}
        # On exit it terminates async hooks, perhaps before Python has started and detached.
        ignoring_that = "" if os.name == "nt" else "trap '' TERM; "
        in_background = awaited | {"command": f"{ignoring_that}{command} --detach", "async": True}
        yield "PostToolBatch", {"hooks": [in_background]}
        others = f"^(?!({_SKILL_TOOLS})$)"
        yield "PostToolUse", {"matcher": others, "hooks": [in_background]}
        yield "PostToolUse", {"matcher": _SKILL_TOOLS, "hooks": [awaited]}
    else:
        # Codex has this one event for failures too, and an async hook's lesson would come late.
        yield "PostToolUse", {"hooks": [awaited | {"command": f"{command} --detach"}]}


def _edit_toml_servers(text: str, launcher: Launcher) -> str:
    """Only a marked block is touched, so the file's comments and layout stay."""
    others = with_block(with_block(text, "MCP server", ""), "MCP start", "")
    if not launcher or SERVER_NAME in tomllib.loads(others).get("mcp_servers", {}):
        return others
    entry = {
        "command": launcher[0],
        "args": [*launcher[1:], "mcp"],
        # Codex hides the environment from servers, and these say where the connection is kept.
        "env_vars": ["KILEARN_CLIENT_HOME", "XDG_STATE_HOME", "LOCALAPPDATA"],
    }
    values = (
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in entry.items()
    )
    edited = with_block(others, "MCP server", f"[mcp_servers.{SERVER_NAME}]\n{''.join(values)}")
    if MCP_GRACE_SETTING not in tomllib.loads(others):
        # A key outside any table must come first.
        edited = with_block("", "MCP start", f"{MCP_GRACE_SETTING} = {MCP_GRACE_MS}\n") + edited
    tomllib.loads(edited)  # An inline `mcp_servers = {...}` cannot be added to.
    return edited


def _forget_mcp_choice(settings: dict[str, Any]) -> None:
    """Claude Code notes beside the hooks whether the person accepted the server."""
    for key in ("enabledMcpjsonServers", "disabledMcpjsonServers"):
        if SERVER_NAME in settings.get(key, []):
            settings[key].remove(SERVER_NAME)
            if not settings[key]:
                del settings[key]


def _without_our_handlers(group: dict[str, Any]) -> dict[str, Any] | None:
    handlers = group.get("hooks", [])
    ours = r"""kilearn(?:\.exe)?["']? hook(?: claude| codex)?(?: --detach)?$"""
    kept = [each for each in handlers if not re.search(ours, each.get("command", ""), re.I)]
    if len(kept) == len(handlers):
        return group
    return group | {"hooks": kept} if kept else None


def _shell_command(words: list[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Git Bash, cmd and PowerShell all read forward slashes.
    words = [word.replace("\\", "/") for word in words]
    return " ".join(word if re.fullmatch(r"[\w/:.~-]+", word) else f'"{word}"' for word in words)


def _parse_object(text: str) -> dict[str, Any]:
    settings = json.loads(text) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it must hold a JSON object")
    return settings


def _format(settings: dict[str, Any], *, like: str, optional: str) -> str:
    if not settings[optional]:
        del settings[optional]
    if settings == _parse_object(like):
        return like
    indent = match[1] if (match := re.search(r'\n([ \t]+)"', like)) else "  "
    return json.dumps(settings, indent=indent, ensure_ascii=False) + "\n" if settings else ""
