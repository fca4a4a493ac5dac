"""What a tool call says about its failure: the program that ran, where, and on which path."""

import posixpath
import re
from collections.abc import Mapping
from itertools import islice, takewhile
from typing import Any, NamedTuple, Self

from kilearn.coding_agents.shell import simple_commands

_PATH_PARAMETERS = ("file_path", "path", "notebook_path", "filePath", "relative_path")
_WORKTREE = re.compile(r"^(?:.*?/)?\.?worktrees/[^/]++/?")
_HOME = re.compile(r"^(?:(?:[A-Za-z]:)?/(?:Users|home)/[^/]++|/root)(?=/|$)")
_SETUP = frozenset({"", "cd", "echo", "export", "set", "source", "."})
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]{1,19}$")
_SUBCOMMAND_DEPTHS = {
    program: depth
    for depth, programs in {
        1: "go cargo npm pnpm yarn bun deno uv pip poetry docker podman kubectl helm terraform "
        "dotnet swift mix composer bundle rails rake make just mise",
        2: "gh glab aws gcloud az",
    }.items()
    for program in programs.split()
}


class CallContext(NamedTuple):
    """The parts of an event's `call` that diagnostics depend on. Any of them may be unknown."""

    tool: str = ""
    command: str = ""
    path: str = ""
    cwd: str = ""
    root: str = ""

    @classmethod
    def from_details(cls, call: object) -> Self:
        """`call` is `{tool, input, cwd, root}` as an agent sent it, so it may be anything."""
        if not isinstance(call, Mapping):
            return cls()
        given = call.get("input")
        given = given if isinstance(given, Mapping) else {}
        return cls(
            tool=_text(call, "tool"),
            command=_text(given, "command"),
            path=_text(given, *_PATH_PARAMETERS),
            cwd=_with_slashes(_text(call, "cwd")),
            root=_with_slashes(_text(call, "root")),
        )

    @property
    def folder(self) -> str:
        """The working directory within the checkout. Empty at its top, or if that is unknown."""
        is_inside = self.root and self.cwd.startswith(f"{self.root}/")
        return _WORKTREE.sub("", self.cwd.removeprefix(f"{self.root}/")) if is_inside else ""

    def program(self, argument: str = "") -> str:
        """Such as "gh pr diff": the command that was given `argument`, or else the first one."""
        commands = [each for each in simple_commands(self.command) if each.program not in _SETUP]
        given = (each for each in commands if any(w.startswith(argument) for w in each.words[1:]))
        if not (command := next(given, commands[0] if commands else None)):
            return self.tool
        words = islice(command.arguments, _SUBCOMMAND_DEPTHS.get(command.program, 0))
        subcommands = takewhile(lambda word: word != argument and _SUBCOMMAND.match(word), words)
        return " ".join([command.program, *subcommands])

    def relative(self, path: str) -> str:
        """The path from the top of the checkout, so that it is the same on every machine."""
        path = _with_slashes(path)
        for top in (self.root, self.cwd):
            if top and f"{path}/".startswith(f"{top}/"):
                path = path[len(top) + 1 :]
                break
        return _HOME.sub("~", _WORKTREE.sub("", path)) or "."

    def repeats_folder(self, path: str) -> bool:
        """Whether the path was meant from further up, as `web/app.ts` is when given in `web`."""
        path = _with_slashes(path).removeprefix(f"{self.cwd}/")
        if not self.cwd or self.cwd == self.root:
            return False
        if self.folder:
            return path.partition("/")[0] == self.folder.partition("/")[0]
        parts = path.split("/")[:20]
        ends = ("/".join(parts[: count + 1]) for count in range(len(parts)))
        return any(self.cwd.endswith(f"/{end}") for end in ends)


def _text(fields: Mapping[str, Any], *names: str) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")


def _with_slashes(path: str) -> str:
    return path and posixpath.normpath(path.replace("\\", "/"))
