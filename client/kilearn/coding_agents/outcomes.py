"""Shell calls whose exit code misleads: an answer that exits 1, and a failure that exits 0."""

import re
from collections.abc import Sequence

from kilearn.coding_agents.shell import SimpleCommand, simple_commands
from kilearn.text import strip_colours

MAX_SUMMARY_CHARS = 20_000
CHECKS_PENDING_EXIT_CODE = 8

# These answer "no" with exit code 1, and report trouble in words.
SEARCHES = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep", "git grep"})
QUESTIONS = frozenset(
    {
        *("test", "[", "[[", "which", "where", "whereis", "command", "type", "hash", "printenv"),
        *("lsof", "findstr", "pkill", "pidof", "git config", "git check-ignore", "git show-ref"),
        *("git merge-base", "git rev-parse", "git symbolic-ref", "git diff-index"),
    }
)
COMPARISONS = frozenset({"diff", "cmp", "git diff"})
# What these print was written earlier or by someone else, so it says nothing about this call.
READERS = SEARCHES | {
    *("", "cat", "bat", "less", "more", "head", "tail", "nl", "sed", "awk", "cut", "sort", "uniq"),
    *("tr", "wc", "tee", "jq", "yq", "ls", "find", "fd", "tree", "stat", "file", "strings", "zcat"),
    *("echo", "printf", "cd", "pwd", "export", "source", ".", "sleep", "true", "date", "unzip"),
    *("for", "while", "done", "fi", "read", "curl", "wget", "gh", "glab", "journalctl", "dmesg"),
    *("git log", "git show", "git blame", "git status", "git branch", "git cat-file", "sqlite3"),
    *("Get-Content", "Select-String", "Select-Object", "rm", "mkdir", "touch", "cp", "mv"),
    *QUESTIONS,
    *COMPARISONS,
}

_PRINTERS = frozenset({"cat", "head", "tail", "sed", "grep", "rg", "zcat", "Get-Content"})
_LOOKS = frozenset({"ls", "cat", "head", "tail", "stat", "find", "wc", "readlink"})
_HISTORY = frozenset({"git log", "git show", "git diff", "journalctl", "curl", "gh"})
_SILENCED = ("2>", "/dev/null")

_COUNT = r"[1-9]\d*+"
_FAILED_SUMMARY = rf"""(?mx)
    ^(?:\[[\w:.-]++\]|[\w@/.-]++:[\w:-]++:)? [^\w\n]*+ (?:
        (?: (?:Tests?|Found|test\ result|Failed|Executed)\b | \d++\ \w ) [^\n]{{0,120}}? (?:
            (?<![\w.]){_COUNT}\ (?:failed|failures?|errors?|offenses?)\b
                (?![^\n]{{0,40}}(?:\ 0\ remaining|\ corrected))
          | \b(?:Failures|Errors|Failed):\ ++{_COUNT} )
      | {_COUNT}\ (?:fail|failed|failing|errors?|issues?:)(?:\ in\ |[,.]|\ *+$|\ generated)
      | FAILED\ (?:\S+::|\((?:failures|errors)=) | FAIL(?:[\ \t:]|$) | BUILD\ FAIL(?:ED|URE)
      | (?:BUILD|TEST)\ FAILED | Build\ FAILED | ERROR\ task\ failed | ELIFECYCLE
      | npm\ (?:ERR!|error)\ | g?make(?:\[\d++\])?:\ \*\*\* | error:\ could\ not\ compile
      | error:\ script\ .{{0,100}}\ exited\ with\ code\ [1-9] | error\ TS\d++:
    )
  | ^\S++:?\ (?:-\ )?error\ (?:TS|CS)\d++: | \.\.\.Failed$
  | ^E\ {{3,}}(?:assert\b|\w*Error\b) | ^[^\s:]++::\S++\ FAILED\b | ^\W{{0,2}}ERR_PNPM_
"""
# Passing tests log such lines too.
_ERROR_LINE = r"""(?mx)
    ^Traceback\ \(most\ recent | ^(?:fatal|panic|error(?:\[\w++\])?|Error):\ | ^[A-Z]\w*Error:[ ]
  | ^[^\s:]++:\d++:\d++:\ (?!warning|note)
  | ^[^\s:]++:\d++(?::\d++)?:?\ error\b | ^\S{0,80}sh:\ [^\n]{0,300}:\ No\ such\ file
  | :\ command\ not\ found | ^\S++\ (?:\d++:\ \S++\ not\ found$|no\ matches\ found:)
"""
_PASSED_SUMMARY = rf"(?m)(?<![\w.]){_COUNT} pass(?:ed|ing)?\b|^(?:ok\s|PASS\b|OK\b)|BUILD SUCCESS"
_GITHUB_ERROR = r"gh: .*\(HTTP [45]\d\d\)|GraphQL: |unknown (?:flag|command)|Unknown JSON field"
_TROUBLE = (
    r"(?im)^(?:[\w./()-]++: |usage:)|no such file|no(?:t| matches) found|permission denied|error"
)


def is_harmless_exit(command: str, code: int, output: str) -> bool:
    """Whether a non-zero exit is an answer, such as `grep` finding nothing, and not a fault."""
    if not (commands := simple_commands(command)):
        return False
    last, output = commands[-1], output[-MAX_SUMMARY_CHARS:].strip()
    if last.program == "echo" and len(commands) == 2 and not output:  # `test -f a && echo yes`
        last = commands[0]
    if last.program == "gh" and "checks" in last.arguments:
        return code == CHECKS_PENDING_EXIT_CODE or output.startswith("no checks reported")
    if code in (1, 2) and last.program in _LOOKS and _SILENCED in last.redirections:
        return not output or _only_last_can_have_failed(commands, output)
    if code != 1:
        return False
    if last.program in COMPARISONS:
        return len(commands) == 1 or output.startswith(("diff ", "---", "Files "))
    if last.program not in SEARCHES | QUESTIONS:
        return False
    is_answer = re.fullmatch(r"0|(?:(?:which: no .*|\S++ not found)\n?)*+", output)
    return bool(is_answer) or _only_last_can_have_failed(commands, output)


def is_hidden_failure(command: str, output: str) -> bool:
    """Whether a tool failed although the call exited 0, as in `pytest | tail`."""
    if not output or not re.search(r"[|;\n]", command):
        return False
    commands = simple_commands(command)
    if commands and commands[0].program == "gh" and re.match(_GITHUB_ERROR, output):
        return True
    hidden = [each for each in _with_hidden_exit(commands) if _runs_a_tool(each)]
    if not hidden:
        return False
    output = strip_colours(output[-MAX_SUMMARY_CHARS:])
    if printers := _printing_old_text(commands):  # At most the last line is surely the tool's.
        if commands.index(printers[-1]) > commands.index(hidden[-1]):
            return False
        output = output.rstrip().rpartition("\n")[2]
    if re.search(_FAILED_SUMMARY, output):
        return True
    # After `||` or `2>/dev/null`, the agent expected an error.
    is_probe = any(each.operator == "||" or _SILENCED in each.redirections for each in commands)
    has_error = not is_probe and re.search(_ERROR_LINE, output)
    return bool(has_error) and not re.search(_PASSED_SUMMARY, output)


def _with_hidden_exit(commands: Sequence[SimpleCommand]) -> Sequence[SimpleCommand]:
    """The commands whose failure would not have become the call's exit code."""
    hiding = (at for at, each in enumerate(commands, 1) if each.operator in ("|", "||", ";"))
    last = max(hiding, default=0)
    if last and commands[last - 1].operator == "|":  # In `a && b | c`, a failed `a` still shows.
        return [each for each in commands[:last] if each.operator != "&&"]
    return commands[:last]


def _runs_a_tool(command: SimpleCommand) -> bool:
    prints_logs = not {"logs", "log", "--log", "--help", "--version"}.isdisjoint(command.arguments)
    return command.program not in READERS and not prints_logs and not command.piped


def _printing_old_text(commands: Sequence[SimpleCommand]) -> list[SimpleCommand]:
    """The commands that print history, or a file that this call did not write."""
    written = {path for each in commands for sign, path in each.redirections if ">" in sign}
    written.update(path for each in commands if each.program == "tee" for path in each.arguments)
    return [
        each
        for each in commands
        if (each.program in _HISTORY or (each.program in _PRINTERS and each.arguments))
        and not (each.piped or written.intersection(each.arguments))
        and not any(sign in (">", ">>") for sign, _ in each.redirections)
    ]


def _only_last_can_have_failed(commands: Sequence[SimpleCommand], output: str) -> bool:
    """Earlier commands printed the output, and none of it reads as an error."""
    if len(commands) == 1 or re.search(_TROUBLE, output) or re.search(_FAILED_SUMMARY, output):
        return False
    return all(each.program in READERS or each.operator != "&&" for each in commands[:-1])
