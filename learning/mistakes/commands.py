"""A command line as the steps that it runs, so that two attempts can be compared."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile

from kilearn.coding_agents.shell import simple_commands
from learning.diagnostics import CallContext
from learning.diagnostics.calls import ABSOLUTE
from learning.mistakes.calls import Call

MAX_STEPS = 12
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
    | {"for", "done", "fi", "set", "pgrep", "whereis"}
)
_QUERIES = frozenset(
    {"status", "diff", "log", "show", "branch", "remote", "rev-parse", "ls-files", "blame"}
    | {"list", "ls", "ps", "logs", "view", "info", "get", "describe", "version", "help", "why"}
    | {"tasks"}
)
_HELP = frozenset({"--help", "--version", "-h", "-version"})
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
_SPEAKER = re.compile(r"(?!error|fatal|panic|usage)([a-z]+): ")
_NAME_PART = re.compile(r"[A-Za-z]{3,}")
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

    @cached_property
    def program(self) -> str:
        return posixpath.basename(self.words[0]).removesuffix(".exe")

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
        if self.program in _INSPECTORS:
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


def failing_step(call: Call, subject: str = "", line: str = "") -> CommandStep | None:
    """The step that a failure is about: the one that holds its subject, or that the error names."""
    error = (call.error or "")[:2000]
    named = set(re.findall(r"[\w:-]*\w", error))
    said = set(re.findall(r"[\w./:@-]*\w", line))
    quoted = set(re.findall(r"'([^' ]+)'", line))
    is_inline = bool(re.search(r'File "<(?:string|stdin)>"|\[eval\]|^-e:', error))
    parts = set(_NAME_PART.findall(line))

    def evidence(step: CommandStep) -> tuple[int, ...]:
        return (
            bool(subject) and any(word.partition("=")[0] == subject for word in step.words),
            line.startswith(f"{step.program}: "),
            is_inline and step.is_inline_script,
            # What a filter looks for is in its output anyway.
            not step.reads_pipe and any(len(w) > 5 and w in said for w in step.words[2:]),
            step.program not in _INSPECTORS,
            not step.reads_pipe,
            not step.is_read_only,
            step.verb in named,
            step.head == "git commit",  # Its hooks print anything.
            not quoted.isdisjoint(step.words[1:]),
            len(parts.intersection(_NAME_PART.findall(" ".join(step.words[1:])[:200]))),
        )

    steps = steps_of(call)
    step = steps[0] if len(steps) == 1 else max(reversed(steps), key=evidence, default=None)
    # The program that speaks may be inside a substitution, a wrapper or a remote command.
    if step and (speaker := _SPEAKER.match(line)) and subject not in step.words:
        is_step = any(speaker[1] in each.head.split() for each in steps)
        if not is_step and re.search(rf"""[|(;&"'] ?{speaker[1]} """, call.command):
            return replace(step, words=(speaker[1],))
    return step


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
    for command in simple_commands(context.command):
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
            )
            steps.append(step)
    return tuple(steps[:MAX_STEPS])


def _enter(folder: str, target: str, context: CallContext) -> str:
    if "--show-toplevel" in target:
        return "."
    if ABSOLUTE.match(target):
        return context.relative(target)
    return posixpath.normpath(posixpath.join(folder, target))
