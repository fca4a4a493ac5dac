"""Which parts of a skill are scripts: all that an agent program runs or loads as configuration."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from skills.content.folders import SKILL_FILE, Files
from skills.content.frontmatter import read_front_matter, split_front_matter

_PROGRAM_FOLDERS = {"scripts", "bin", "hooks"}
_PROGRAM_SUFFIX = re.compile(
    r"\.(sh|bash|zsh|fish|ksh|command|ps1|psm1|bat|cmd|vbs|ahk|applescript|scpt|py|pyw|pyc|pth"
    r"|ipynb|[cm]?[jt]sx?|rb|pl|php|lua|r|go|awk|tcl|groovy|mk|jar|exe|dll|so|dylib|wasm|mcpb|dxt)$"
)
_EXECUTABLE_STARTS = (b"#!", b"\xef\xbb\xbf#!", b"\x7fELF")

# Agent programs look for these at the top of a skill or plugin.
_COMPONENT_FOLDERS = {"agents", "commands", "monitors", "output-styles", "policies", "skills"}
_MANIFESTS = {"plugin.json", "marketplace.json", "gemini-extension.json"}
_CONFIGURATION_NAMES = _MANIFESTS | {
    *("settings.json", "settings.local.json", "config.toml", "opencode.json", "opencode.jsonc"),
    *("hooks.json", "mcp.json", "mcp_config.json", "lsp.json", "monitors.json"),
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
    *("makefile", "gnumakefile", "justfile", "dockerfile", "package.json", "pyproject.toml"),
}
# Every other hidden name counts as configuration, because each new program brings its own.
_INERT_HIDDEN_NAMES = {".gitignore", ".gitkeep", ".keep", ".ds_store"}

# Front matter that runs commands, or sets the rights they run with. Without `-` and `_`.
_CONFIGURATION_KEYS = {
    *("hooks", "mcpservers", "lspservers", "shell", "agent", "context"),
    *("allowedtools", "disallowedtools", "permissionmode"),
}
_YAML_ESCAPE_OR_ALIAS = re.compile(r"\\[xuU]|(?:[:,\[-]\s*)\*\w")
_INLINE_COMMAND = re.compile(r"(?:^|[\s(])(!`[^`]+`)|(```!.*?(?:```|\Z))", re.DOTALL)
_COMMAND_WORD = re.compile(r"[\w.+@-]+")


def is_script(path: str, data: bytes) -> bool:
    """Whether the file's own path or first bytes make it a script."""
    file = PurePosixPath(path.casefold())
    folders = file.parts[:-1]
    return (
        not _PROGRAM_FOLDERS.isdisjoint(folders)
        or not _COMPONENT_FOLDERS.isdisjoint(folders[:1])
        or any(part.startswith(".") and part not in _INERT_HIDDEN_NAMES for part in file.parts)
        or file.name in _CONFIGURATION_NAMES
        or (file.name == SKILL_FILE.casefold() and bool(folders))  # Loads as a skill of its own.
        or _PROGRAM_SUFFIX.search(file.name) is not None
        or data.startswith(_EXECUTABLE_STARTS)
    )


def find_changed_scripts(
    before: Files,
    after: Files,
    was_executable: Collection[str] = (),
    executable: Collection[str] = (),
) -> list[str]:
    """The paths at which `after` adds or changes a script, or changes a file's mode."""
    commands = _commands_in_skill_file(after)
    # A hook such as `sh notes.txt` runs a file that does not look like a script.
    named = set(_COMMAND_WORD.findall(" ".join(commands).casefold()))
    # A manifest can load any file as hooks, servers or commands.
    is_plugin = any(_file_name(path) in _MANIFESTS for path in after)
    scripts = [
        path
        for path, data in after.items()
        if path != SKILL_FILE
        and data != before.get(path)
        and (is_plugin or is_script(path, data) or _file_name(path) in named)
    ]
    if commands != _commands_in_skill_file(before):
        scripts.append(SKILL_FILE)
    scripts += [path for path in executable if after.get(path) != before.get(path)]
    return sorted({*scripts, *(set(was_executable) ^ set(executable)) & after.keys()})


def _commands_in_skill_file(files: Files) -> list[str]:
    """The configuration in its front matter, and the shell commands that run when it loads."""
    header, body = split_front_matter(files.get(SKILL_FILE, b"").decode(errors="replace"))
    front = read_front_matter(header)
    if not front.is_valid_yaml and _YAML_ESCAPE_OR_ALIAS.search(header):
        configuration = [header]  # It was read line by line, and a YAML parser may see other keys.
    else:
        configuration = sorted(
            f"{key}: {value}"
            for key, value in front.fields.items()
            if re.sub("[-_]", "", key) in _CONFIGURATION_KEYS
        )
    return [*configuration, *(line or block for line, block in _INLINE_COMMAND.findall(body))]


def _file_name(path: str) -> str:
    return path.rpartition("/")[2].casefold()
