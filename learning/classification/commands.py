"""What a command's purpose and exit code say, for a failure whose output names no cause."""

import re

from kilearn.coding_agents.shell import SimpleCommand
from learning.diagnostics import CallContext
from learning.diagnostics.causes import Cause

MAX_NAME_CHARS = 60
MAX_FALSE_START_CHARS = 1500

_EXIT_CODE = re.compile(r"\s*+Exit code (\d{1,3})\b")
_BY_EXIT_CODE = {
    ("curl", 6): Cause.DNS_FAILURE,
    ("curl", 7): Cause.CONNECTION_FAILED,
    ("curl", 28): Cause.DEADLINE_EXCEEDED,
    ("curl", 35): Cause.TLS_FAILURE,
    ("curl", 52): Cause.CONNECTION_LOST,
    ("curl", 56): Cause.CONNECTION_LOST,
    ("curl", 60): Cause.TLS_FAILURE,
    ("wget", 4): Cause.CONNECTION_FAILED,
    ("ssh", 255): Cause.CONNECTION_FAILED,
    ("jq", 3): Cause.SHELL_SYNTAX,
    ("grep", 2): Cause.MISSING_PATH,
    ("rg", 2): Cause.MISSING_PATH,
    ("", 124): Cause.DEADLINE_EXCEEDED,
    ("", 127): Cause.MISSING_PROGRAM,
}
# A program's own name, or the task that a runner was given.
_PURPOSES = {
    cause: re.compile(rf"(?:.*[-_:])?(?:{names})(?:[-_:.].*)?", re.IGNORECASE)
    for cause, names in {
        Cause.LINT_FAILED: r"\w*lint\w*|fmt|format|ruff|black|isort|flake8|prettier|biome|clippy"
        r"|vet|rubocop|credo|phpcs|pint|shellcheck|pre-commit|prek|spotless\w*|detekt|knip"
        r"|analy[sz]e|tidy",
        Cause.TEST_FAILED: r"tests?|pytest|unittest|jest|vitest|mocha|rspec|phpunit|pest|nextest"
        r"|ctest|bats|tox|e2e",
        Cause.COMPILE_ERROR: r"build|compile\w*|assemble\w*|type-?check|tsc|mypy|pyright|phpstan"
        r"|xcodebuild|msbuild|javac|rustc|swiftc|gcc|clang",
    }.items()
} | {Cause.MISSING_MODULE: re.compile(r"install|add|restore")}
_RUNNERS = re.compile(
    r"npm|npx|pnpm|yarn|bunx?|deno|turbo|nx|uvx?|poetry|python[\d.]*|go|cargo|make|just|task|mise"
    r"|mvnw?|gradlew?|sbt|dotnet|swift|flutter|dart|mix|bundle|rake|rails|composer|php|zig|bazel"
    r"|pip3?|gem|brew|apt(?:-get)?"
)
_REFUSAL = re.compile(
    r"(?i)not (?:be )?found|(?:not|n't) (?:match|contain|find|locate|exist|valid|allowed|supported)"
    r"|no such|no \w+ (?:match|named)|unknown|invalid|unrecogni|unsupported|unable to find"
)
_ASKS_FOR_AN_OPTION = re.compile(
    r"(?i)\b(?:use|pass|add|with|specify|provide)\b[^.]{0,30}?(?<![\w-])--?[a-z]"
    r"|\b(?:specify which|please specify|must specify|non-?interactive|required variable)\b"
)
# Why a test run, a build or a linter may end before it has checked anything.
_FALSE_STARTS = {
    Cause.VERSION_MISMATCH: re.compile(
        r"(?i)\brequires .{0,40}\bversion \d|\bversion .{0,30}(?:is required|or (?:later|newer))"
    ),
    Cause.INVALID_CONFIG: re.compile(
        r"(?i)\b(?:run|use|update it)\b\W{1,14}[\w./ -]{0,20}?"
        r"(?:install|migrate|tidy|deps\.get|restore|generate)\b"
        r"|unable to locate|not (?:installed|trusted|permitted)|requires Xcode|is locked by"
    ),
    Cause.TOOL_MISUSE: re.compile(
        r"(?i)\bno (?:\w+ )?(?:target|project|package|scheme|test file)s? (?:found|match)"
        r"|unable to find an? \w+ matching|build constraints exclude all"
    ),
}
_READS_A_PATH = frozenset({"ls", "cat", "cd", "stat", "find", "head", "tail", "wc", "rm", "du"})


def exit_code_in(output: str) -> int | None:
    """Coding agents put it on the first line of a command's output."""
    return int(found[1]) if (found := _EXIT_CODE.match(output)) else None


def cause_by_exit_code(call: CallContext, code: int | None) -> Cause | None:
    programs = [command.program for command in call.commands[::-1]]
    keys = ((program, code or 0) for program in [*programs, ""])
    return next((_BY_EXIT_CODE[key] for key in keys if key in _BY_EXIT_CODE), None)


def refuses_arguments(call: CallContext, errors: list[str]) -> bool:
    """Whether an error turns down a word of the command line, or asks for an option."""
    given = {word.rpartition("=")[2] for each in call.commands for word in each.arguments}
    for error in errors:
        names = re.findall(r"""['"`]([^'"`\s]+)['"`]""", error)
        if _ASKS_FOR_AN_OPTION.search(error) or (given & {*names} and _REFUSAL.search(error)):
            return not any(each.program.startswith("git ") for each in call.commands[-1:])
    return False


def cause_by_purpose(call: CallContext) -> Cause | None:
    """A linter, test run or build that fails has most likely found what it looks for."""
    return next(filter(None, map(_purpose, call.commands[::-1])), None)


def cause_of_false_start(output: str) -> Cause | None:
    if len(output) > MAX_FALSE_START_CHARS:
        return None
    return next((cause for cause, said in _FALSE_STARTS.items() if said.search(output)), None)


def cause_by_program(call: CallContext, errors: list[str]) -> Cause | None:
    """The last resort. The last command gave the exit code, unless an error is in git's style."""
    programs = [command.program for command in call.commands] or [""]
    is_gits = any(error.startswith(("fatal: ", "error: ")) for error in errors)
    if programs[-1] == "git commit" and errors[1:] and not is_gits:
        return Cause.LINT_FAILED  # Only a hook says anything else.
    if any(program.startswith("git ") for program in (programs if is_gits else programs[-1:])):
        return Cause.VERSION_CONTROL
    if any(re.search(r"GraphQL: |: (?:illegal|invalid) ", error) for error in errors):
        return Cause.TOOL_MISUSE
    return Cause.MISSING_PATH if programs[-1] in _READS_A_PATH else None


def _purpose(command: SimpleCommand) -> Cause | None:
    if command.program == "test":  # The shell's own.
        return None
    names = [command.program]
    if _RUNNERS.fullmatch(command.program):
        names += [word for word in command.arguments[:5] if not re.search("^-|[/. ]", word)]
    for name in names:
        for cause, purpose in _PURPOSES.items():
            if purpose.fullmatch(name[:MAX_NAME_CHARS]):
                return cause
    return None
