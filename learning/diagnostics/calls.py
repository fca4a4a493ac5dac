"""What a tool call says about its failure: the program that ran, where, and on which path."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple, Self

from kilearn.coding_agents.shell import SimpleCommand, simple_commands

MAX_PARAMETERS = 30
MAX_TOKENS = 10**9
ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:")
LINTER = re.compile(
    r"(?i)lint|clippy|pre-?commit|\b(?:prek|lefthook|ruff|flake8|biome|rubocop|credo|detekt)\b"
    r"|phpcs|style|analy[sz]e"
)
TEST_RUNNER = re.compile(r"(?i)test|spec\b|jest|mocha|e2e")

_PARTS = {"tool": str, "input": dict, "cwd": str, "root": str, "tokens": int}
PATH_PARAMETERS = ("file_path", "path", "notebook_path", "filePath", "relative_path")
_WORKTREE = re.compile(r"^(?:.*?/)?\.?worktrees/[^/]++/?")
_HOME = re.compile(r"^(?:(?:[A-Za-z]:)?/(?:Users|home)/[^/]++|/root)(?=/|$)")
_SETUP = frozenset({"", "cd", "echo", "export", "set", "source", "."})
_FILTERS = frozenset({"cut", "head", "tail", "tee", "sort", "wc"})
_PRINTERS = frozenset({"cat", "sed", "awk", "grep", "rg", "git grep", "find", "ls", "head", "tail"})
_RUNS_SCRIPTS = frozenset({"npm", "pnpm", "yarn", "bun", "uv", "poetry", "mise"})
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


def well_formed(call: object) -> dict[str, Any]:
    """An event keeps its `call` as it was sent, so it may be anything. This is what can be read."""
    if not isinstance(call, Mapping):
        return {}
    parts = {name: call[name] for name, kind in _PARTS.items() if type(call.get(name)) is kind}
    if not 0 <= parts.get("tokens", 0) <= MAX_TOKENS:
        del parts["tokens"]
    return parts


class CallContext(NamedTuple):
    """The parts of an event's `call` that diagnostics depend on. Any of them may be unknown."""

    tool: str = ""
    command: str = ""
    path: str = ""
    cwd: str = ""
    root: str = ""
    parameters: tuple[str, ...] = ()

    @classmethod
    def from_details(cls, sent: object) -> Self:
        call = well_formed(sent)
        given = call.get("input", {})
        return cls(
            tool=_text(call, "tool"),
            command=_text(given, "command"),
            path=_text(given, *PATH_PARAMETERS),
            cwd=_with_slashes(_text(call, "cwd")),
            root=_with_slashes(_text(call, "root")),
            parameters=tuple(sorted(given)[:MAX_PARAMETERS]),
        )

    @property
    def commands(self) -> list[SimpleCommand]:
        """Without those that only prepare for the others, or shorten their output."""
        every = simple_commands(self.command) if self.command else ()
        working = (each for each in every if each.program not in _SETUP)
        return [each for each in working if not (each.piped and each.program in _FILTERS)]

    @property
    def runs_linter(self) -> bool:
        return any(LINTER.search(name) for name in _names_in(self))

    @property
    def runs_tests(self) -> bool:
        names = _names_in(self)
        return any(map(TEST_RUNNER.search, names)) and not self.runs_linter

    @property
    def only_prints(self) -> bool:
        """Whether the output is text from files, or no command's at all."""
        return all(each.program in _PRINTERS for each in self.commands)

    @property
    def folder(self) -> str:
        """The working directory within the checkout. Empty at its top, or if that is unknown."""
        is_inside = self.root and self.cwd.startswith(f"{self.root}/")
        return _WORKTREE.sub("", self.cwd.removeprefix(f"{self.root}/")) if is_inside else ""

    def program(self, argument: str = "") -> str:
        """Such as "gh pr diff": the command that was given `argument`, or else the last one."""
        commands = self.commands[::-1]
        given = (each for each in commands if any(w.startswith(argument) for w in each.words[1:]))
        command = next(given, commands[0] if commands else None)
        return name_of(command, before=argument) if command else self.tool

    def relative(self, path: str, *, from_cwd: bool = False) -> str:
        """The path from the top of the checkout, so that it is the same on every machine."""
        path = _with_slashes(path)
        if from_cwd and self.folder and not ABSOLUTE.match(path):
            path = posixpath.normpath(f"{self.cwd}/{path}")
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


NO_CALL = CallContext()


def name_of(command: SimpleCommand, before: str = "") -> str:
    """The program with its subcommands, up to the word `before`."""
    words = islice(command.arguments, _SUBCOMMAND_DEPTHS.get(command.program, 0))
    if command.arguments[:1] == ("run",) and command.program in _RUNS_SCRIPTS:
        words = islice(command.arguments, 2)
    subcommands = takewhile(lambda word: word != before and _SUBCOMMAND.match(word), words)
    return " ".join([command.program, *subcommands])


@lru_cache(maxsize=16)
def _names_in(call: CallContext) -> list[str]:
    """Each program with the words that may be a task or a tool: `uv run ruff check`."""
    return [
        " ".join([each.program, *filter(_SUBCOMMAND.match, each.arguments[:4])])
        for each in call.commands
        if each.program not in _PRINTERS
    ]


def _text(fields: Mapping[str, Any], *names: str) -> str:
    for name in names:
        if isinstance(text := fields.get(name), str):
            return text
    return ""


@lru_cache(maxsize=1024)  # Nearly every call of a session has the same folders.
def _with_slashes(path: str) -> str:
    return path and posixpath.normpath(path.replace("\\", "/"))
