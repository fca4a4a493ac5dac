"""A command line as the steps that it runs, so that two attempts can be compared."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile

from kilearn.coding_agents.shell import simple_commands
from learning.diagnostics import CallContext
from learning.diagnostics.calls import ABSOLUTE
from learning.mistakes.calls import Call

MAX_STEPS = 24
MAX_WORDS = 40

READERS = frozenset({"cat", "head", "tail", "sed", "nl", "wc", "less", "bat", "Get-Content"})
SEARCHERS = frozenset(
    {"ls", "find", "fd", "tree", "grep", "egrep", "rg", "Get-ChildItem", "Select-String", "dir"}
)
_INSPECTORS = (
    READERS
    | SEARCHERS
    | {"echo", "printf", "pwd", "which", "type", "command", "where", "file", "stat", "test", "["}
    | {"true", "sleep", "sort", "uniq", "cut", "tr", "awk", "jq", "tee", "diff", "ps", "lsof"}
    | {"printenv", "date", "od", "xxd", "du", "df", "whoami", "Select-Object", "Write-Host"}
    | {"for", "done", "fi", "set", "pgrep", "whereis", "exit", "until", "while", "read", "wait"}
    | {"comm", "cmp", "column", "paste", "realpath", "readlink"}
)
_QUERIES = frozenset(
    {"status", "diff", "log", "show", "branch", "remote", "rev-parse", "ls-files", "blame"}
    | {"list", "ls", "ps", "logs", "view", "info", "get", "describe", "version", "help", "why"}
    | {"tasks"}
)
_HELP = frozenset({"--help", "--version", "-h", "-version", "--list", "--list-all", "--tasks"})
_PREFIXES = frozenset({"env", "time", "nohup", "export", "if", "do", "then", "else", "{", "!"})
_FILE_TOOLS = _INSPECTORS | {"rm", "cp", "mv", "mkdir", "touch", "chmod", "source", "pytest"}
# What follows these is a name or a path, not a further subcommand.
_LAST_VERBS = frozenset(
    {"test", "build", "install", "add", "check", "vet", "api", "lint", "logs"}
    | {"show", "view", "create", "update", "edit", "close"}
)

# These come before the subcommand, and say where it runs: `pnpm --filter web test`.
_SCOPES = frozenset(
    {"-C", "-F", "-w", "--filter", "--workspace", "--prefix", "--cwd", "--dir", "--directory"}
    | {"--project", "--context", "--namespace", "--profile"}
)

_INTERPRETER = re.compile(r"\b(?:python[\d.]*|node|ruby|rails|perl|bun|tsx|deno|elixir)$")
_VARIABLE = re.compile(r"(?:\$env:)?[A-Za-z_]\w*=")
_NO_TIMEOUT = re.compile(r"timeout: (?:command )?not found|not found: timeout")
_WRITES = re.compile(r"\.write(?:_text|_bytes|lines|File\w*)?\(|json\.dump\(")
_SUBCOMMAND = re.compile(r":?[a-z][A-Za-z:_-]*(?:\d[a-z][a-z:_-]*)?")


@dataclass(frozen=True)
class CommandStep:
    """One program run, with the variables and the folder that the command line gave it."""

    words: tuple[str, ...]
    variables: tuple[str, ...]
    folder: str  # From the top of the checkout, which is ".".
    cd: str  # Where the last `cd` before it went, as written.
    reads_pipe: bool
    is_checked: bool  # Whether its failure would be the call's.
    writes_file: bool
    # Whether its exit code can be the call's: no `;` or `||` follows, however much later.
    decides_exit: bool = field(compare=False)
    may_fail: bool = field(compare=False)  # `||` follows, so the call works either way.

    @cached_property
    def program(self) -> str:
        return posixpath.basename(self.words[0]).removesuffix(".exe")

    @property
    def is_inspector(self) -> bool:
        return self.program in _INSPECTORS

    @property
    def is_outside_checkout(self) -> bool:
        return self.folder.startswith(("/", "~"))

    @cached_property
    def head(self) -> str:
        """The program and its subcommands: `npm run lint`."""
        if self.program in _FILE_TOOLS:
            return self.program
        rest = self.words[1:]
        if rest[:1] == ("-m",):
            return " ".join([self.program, *rest[:2]])
        while rest and rest[0].partition("=")[0] in _SCOPES:
            rest = rest[1 if "=" in rest[0] else 2 :]
        depth = 3 if "run" in rest[:2] else 2
        if self.program == "git" and rest[:1] not in (("stash",), ("worktree",), ("submodule",)):
            depth = 1
        names = [self.words[0] if self.words[0].startswith("./") else self.program]
        for word in takewhile(_SUBCOMMAND.fullmatch, rest[:depth]):
            if names[-1] not in _LAST_VERBS | _FILE_TOOLS:
                names.append(word)
        return " ".join(names)

    @property
    def verb(self) -> str:
        return self.head.rpartition(" ")[2]

    def option_with(self, value: str) -> str:
        for word, following in pairwise((*self.words, "")):
            option, _, attached = word.partition("=")
            if value and option.startswith("-") and value == (attached or following):
                return option
        return ""

    @property
    def is_inline_script(self) -> bool:
        is_interpreter = any(map(_INTERPRETER.search, self.words[:3]))
        return is_interpreter and not {"-c", "-e", "-", "--eval", "runner"}.isdisjoint(self.words)

    @property
    def asks_for_help(self) -> bool:
        return not _HELP.isdisjoint(self.words) or self.words[-1] == "help"

    @property
    def edits(self) -> bool:
        if self.program in ("sed", "perl"):
            return any(word.startswith(("-i", "-pi")) for word in self.words)
        return self.writes_file and self.program in ("cat", "echo", "printf")

    @cached_property
    def is_read_only(self) -> bool:
        """Whether it changes nothing, so that it cannot be what made a later call work."""
        if self.is_inspector:
            return not self.edits
        return self.asks_for_help or not _QUERIES.isdisjoint(self.head.split()[1:])


def steps_of(call: Call) -> tuple[CommandStep, ...]:
    if not call.command:
        return ()
    folder = call.input.get("workdir")
    steps = _parse(call.context, folder if isinstance(folder, str) else "")
    if "timeout " not in call.command or _NO_TIMEOUT.search((call.error or "")[:2000]):
        return steps
    # A time limit makes no other step of the command that it wraps.
    return tuple(
        replace(step, words=step.words[2:]) if _is_limited(step) else step for step in steps
    )


def _is_limited(step: CommandStep) -> bool:
    return step.program == "timeout" and len(step.words) > 2 and step.words[1][:1].isdecimal()


def has_edited(call: Call) -> bool:
    """A command line that fails has still made the edits that it begins with."""
    if call.is_edit or call.tool in ("Task", "Agent"):
        return not call.failed
    return any(
        step.edits or (step.is_inline_script and _WRITES.search(call.command))
        for step in steps_of(call)
    )


@lru_cache(maxsize=4096)
def _parse(context: CallContext, workdir: str) -> tuple[CommandStep, ...]:
    folder = _enter(context.folder or ".", workdir, context)
    steps: list[CommandStep] = []
    exported: list[str] = []
    cd = ""
    commands = simple_commands(context.command)
    breaks = (at for at, each in enumerate(commands, 1) if each.operator in (";", "||", "&"))
    last_list = max(breaks, default=0)
    for at, command in enumerate(commands):
        opening = list(takewhile(lambda w: w in _PREFIXES or _VARIABLE.match(w), command.words))
        variables = [word.removeprefix("$env:") for word in opening if "=" in word]
        words = command.words[len(opening) :][:MAX_WORDS]
        if not words or not posixpath.basename(words[0]).removesuffix(".exe").strip():
            # A plain assignment is the shell's own, and no program sees it.
            is_exported = "export" in opening or command.words[0].startswith("$env:")
            exported += variables if is_exported else []
        elif words[0] in ("cd", "pushd", "Set-Location"):
            folder, cd = _enter(folder, words[-1], context), words[-1]
        else:
            step = CommandStep(
                words=words,
                variables=(*exported, *variables)[:MAX_WORDS],
                folder=folder,
                cd=cd,
                reads_pipe=command.piped,
                is_checked=command.operator in ("", "&&"),
                writes_file=any(sign in (">", ">>") for sign, _ in command.redirections),
                decides_exit=at >= last_list and command.operator != "|",
                may_fail=command.operator == "||",
            )
            steps.append(step)
    return tuple(steps[:MAX_STEPS])


def _enter(folder: str, target: str, context: CallContext) -> str:
    if "--show-toplevel" in target:
        return "."
    if ABSOLUTE.match(target):
        return context.relative(target)
    return posixpath.normpath(posixpath.join(folder, target))
