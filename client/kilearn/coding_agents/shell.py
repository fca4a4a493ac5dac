"""What can be told from the text of a shell command, without running it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_PARSED_CHARS = 20_000
MAX_NESTED_SHELLS = 3

_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_KEYWORDS = frozenset({"{", "}", "!", "if", "then", "elif", "else", "while", "until", "do"})
_WRAPPERS = frozenset({"sudo", "env", "time", "nohup", "xargs", "timeout", "gtimeout", "exec"})
_WRAPPER_OPTIONS_WITH_VALUE = frozenset({"-u", "-I", "-n", "-P", "-k", "-s"})
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree"})

# Each closing mark is optional, so that an open quote costs no second pass.
_SUBSTITUTION = r"[$<]\((?:[^()]++|\([^()]*+\)?)*+\)?|`[^`]*+`?"
# It looks ahead, since `re` in Python 3.11 can crash on a group that opens and does not match.
_HEREDOC_IN_QUOTES = r"\$\(cat\ <<-?\ ?['\"]?(?=\w)(?P<end>\w++)(?:.*?\n[\ \t]*+(?P=end)\b|.*+)"
_TOKEN = re.compile(
    rf"""(?sx) (?:[\ \t\r]|\\\r?\n)*+ (?:
        \#[^\n]*+
      | (?P<operator> && | \|[|&]? | [;\n)] | &(?!>) )
      | (?P<redirection> \d?(?:<<[<-]? | >>?[&|]? | <(?!\()&?) | &>>? )
      | (?P<word> (?: [^\s|&;<>()'"\\$`]++ | '[^']*+'? | {_SUBSTITUTION} | \$ | \\.?
                    | "(?:[^"\\$]++ | \\.? | {_HEREDOC_IN_QUOTES} | \$)*+"? )++ )
      | . | \Z )"""
)
_QUOTED = re.compile(r"""(?s)'([^']*+)'?|"((?:[^"\\]++|\\.?)*+)"?|\\(\r?\n|.)""")


class SimpleCommand(NamedTuple):
    """One program with its arguments, as in each part of `a | b && c`."""

    words: tuple[str, ...]  # Without quotes and redirections.
    program: str  # Without its folder, `sudo` or `CI=1`. For git, with the subcommand: `git push`.
    arguments: tuple[str, ...]  # The words after `program`.
    operator: str  # What follows: |, ||, &&, & or ; (also for a new line). Empty at the end.
    piped: bool  # Whether it reads the output of the command before it.
    redirections: tuple[tuple[str, str], ...]  # Such as ("2>", "/dev/null").


@lru_cache(maxsize=256)
def simple_commands(command: str) -> tuple[SimpleCommand, ...]:
    """The commands of a command line, in order. Those of a `bash -c` script take its place."""
    commands = list(_read_commands(command[:MAX_PARSED_CHARS], depth=0))
    if commands and commands[-1].operator == ";":
        commands[-1] = commands[-1]._replace(operator="")
    return tuple(commands)


def program_of(command: str) -> str:
    """The first program that does the work: `pytest` in `cd api && CI=1 pytest -x`."""
    names = (each.program for each in simple_commands(command))
    return next((name for name in names if name not in {"", "cd", "export", "source"}), "")


def skills_read_by(command: str) -> list[str]:
    """The paths of the SKILL.md files that a command prints, which is how Codex uses a skill."""
    return [
        word
        for each in simple_commands(command)
        if each.program in {"cat", "sed", "head", "nl", "bat", "type", "Get-Content"}
        and "-i" not in each.arguments
        for word in each.arguments
        if word.endswith("/SKILL.md") and "*" not in word
    ]


def _read_commands(text: str, depth: int) -> Iterator[SimpleCommand]:
    words: list[str] = []
    redirections: list[tuple[str, str]] = []
    redirection, piped = "", False
    for kind, part in _tokens(text):
        if kind == "redirection":
            redirection = part
        elif kind == "word" and redirection:
            redirections.append((redirection, part))
            redirection = ""
        elif kind == "word":
            words.append(part)
        elif words and part != ")":  # After `(a; b)`, the next operator belongs to `b`.
            operator = {"\n": ";", "|&": "|"}.get(part, part)
            program, arguments = _split_program(words)
            found = SimpleCommand(
                tuple(words), program, arguments, operator, piped, tuple(redirections)
            )
            yield from _without_shell(found, depth)
            words, redirections, piped = [], [], operator == "|"


def _without_shell(command: SimpleCommand, depth: int) -> list[SimpleCommand]:
    arguments = command.arguments
    runs_script = command.program in _SHELLS and len(arguments) > 1
    if not (runs_script and depth < MAX_NESTED_SHELLS and re.fullmatch(r"-\w*c", arguments[0])):
        return [command]
    *first, last = list(_read_commands(arguments[1], depth + 1)) or [command]
    return [*first, last._replace(operator=command.operator)]


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """Words, redirections and operators, without comments and the bodies of here-documents."""
    position, previous, delimiters = 0, "", []
    while position < len(text) and (found := _TOKEN.match(text, position)):
        position, kind = found.end(), found.lastgroup
        if kind is None:
            continue
        part = found[kind]
        if kind == "word":
            part = _QUOTED.sub(_unquote, part)
            if previous in ("<<", "<<-"):
                delimiters.append(part)
        while part == "\n" and delimiters:
            closing = re.compile(rf"(?m)^[ \t]*+{re.escape(delimiters.pop(0))}\r?$")
            position = end.end() if (end := closing.search(text, position)) else len(text)
        previous = part if kind == "redirection" else ""
        yield kind, part
    yield "operator", ";"


def _unquote(quoted: re.Match[str]) -> str:
    single, double, escaped = quoted.groups()
    if escaped is None:
        return single if double is None else re.sub(r'\\(["\\$`])', r"\1", double)
    # Before a letter or a dot, a backslash is part of a Windows path and escapes nothing.
    return f"/{escaped}" if re.match(r"[\w.]", escaped) else escaped.strip("\r\n")


def _split_program(words: list[str]) -> tuple[str, tuple[str, ...]]:
    remaining = iter(words)
    for word in remaining:
        name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
        if word in _WRAPPER_OPTIONS_WITH_VALUE:
            next(remaining, None)
        elif name == "git":
            return f"git {_git_subcommand(remaining)}".strip(), tuple(remaining)
        elif not (name in _WRAPPERS or name in _KEYWORDS or re.match(r"-|\w+=|\d+[smh]?$", word)):
            return name, tuple(remaining)
    return "", ()


def _git_subcommand(words: Iterator[str]) -> str:
    for word in words:
        if word in _GIT_OPTIONS_WITH_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return ""
