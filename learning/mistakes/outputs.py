"""Which of an output's diagnostics matter for a lesson: the broken rules, and the reason."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from learning.classification import cause_named, classify, is_guess
from learning.diagnostics import Diagnostic, Kind, find_diagnostics
from learning.diagnostics.causes import Cause
from learning.diagnostics.finding import relevant_lines
from learning.diagnostics.lint_lines import is_slip
from learning.mistakes.blame import failing_step
from learning.mistakes.calls import Call
from learning.mistakes.commands import READERS, SEARCHERS, steps_of

MAX_RULES = 20
MAX_LINE_CHARS = 500
SHORT_LINES = 10
MAX_MESSAGE_LINES = 3

FORMATTER = re.compile(
    r"(?i)\b(?:prettier|biome|black|ruff|isort|\w+fmt|gofumpt|spotless|ktlint|swiftformat"
    r"|(?:clang|swift|dotnet|java)-format)\b"
)
# Compilers enforce a project's conventions too.
_CONVENTION = re.compile(
    r"never (?:read|used)|[Uu]nused|missing a (?:return )?type annotation|type-only import"
    r"|explicit file extension|comes from an index signature|exactOptional|Missing type param"
    r"|\btype is not allowed|Missing \w+ comment"
)
_NOISE = re.compile(r"Exit code -?\d+$|[$>] |\W*$|Traceback |exit status \d+$")
# A task runner's last words, which are the same whatever went wrong.
_EPILOGUE = re.compile(
    r"(?i)(?:exited with|failed(?: on line \d+)? with exit|returned non-zero exit)"
    r" (?:exit )?(?:code|status)"
    r"|ELIFECYCLE|\btask failed|\*\*\* \[.*\] Error|failed to push some refs|script failed \(code"
    r"|exited \(\d+\)|BUILD FAIL|Build failed with an exception|complete log of this run"
    r"| aborted!$|For a full report see|\[setup failed\]$|^FAIL$"
)
_COMPLAINT = re.compile(
    r"(?i)(?<!\b0 )(?:error|fail)|fatal|denied|cannot|can't|could not|unable|invalid|illegal"
    r"|refus|reject|abort|missing|unknown|forbid|block|timed"
)
# A preamble has these words too, so of such lines the last is the likeliest.
_MILD_COMPLAINT = re.compile(
    r"(?i)not |no |must|required|deprecated|unsupported|expect|lacks|already|pending|please|run `"
)
# For these, even a hint is seldom wrong: in any error, and in a command's output.
_OUTAGES = (Cause.DEADLINE_EXCEEDED, Cause.SERVER_ERROR, Cause.RATE_LIMITED)
_BUGS = (Cause.CODE_ERROR, Cause.MALFORMED_DATA)
# How pre-commit and its clones report each hook.
_FAILED_HOOK = re.compile(
    r"(?m)^([^\n.][^\n]{0,80}?)\.{3,}+Failed\n- hook id: (\S++)((?:\n(?![^\n]*?\.{3}[PFS(]).*+)*+)"
)
# Pydantic counts the errors in its first line, and names them below it.
_INVALID_FIELD = re.compile(r"\d validation errors? for .*+\n(\S++)\n +([^\n\[]*[^\s\[])")
_FORMAT_CHECK = re.compile(
    r"(?i)(?:fmt|(?<!-)format|spotless)(?:[:_-]?check|.* --?(?:check|verify|dry-run|diff|[dl]\b))"
    r"|check[:_-]?(?:fmt|format)"
)
_ABOUT_OPTIONS = re.compile(r"(?i)^option\b|\boption '|command.?line")
_PRINTERS = READERS | SEARCHERS | {"echo"}
_GENERAL_FIXER = re.compile(r"end-of-file|whitespace|line-ending|fmt|format|lint|pyupgrade")


class Findings(NamedTuple):
    reason: Diagnostic | None  # None if the rules are the reason.
    rules: list[Diagnostic]
    others: list[Diagnostic]


def findings_of(call: Call) -> Findings:
    error = call.error or ""
    if "\n- hook id: " in error:  # Some hook runners indent what each hook prints.
        error = error.replace("\n  ", "\n")
    found = find_diagnostics(error, call.context)
    # A linter's summary repeats `gosec G304` as `gosec`.
    linters = {each.subject.partition(" ")[0] for each in found if " " in each.subject}
    rules = [x for x in found if _is_rule(x) and (x.message or x.subject not in linters)]
    if hooks := list(_failed_hooks(error, call)):
        is_formatted = not any(hook.subject == "format" for hook in hooks)
        rules = [x for x in rules if not (is_formatted and x.subject == "format")]
        rules += [hook for hook in hooks if hook.subject != "format"]
    if (found and _is_rule(found[0])) or (hooks and rules):
        # Another step of the command line may not even have started.
        words = {word for step in steps_of(call) for word in step.words}
        refused = (x for x in found if x.kind in (Kind.PROGRAM, Kind.FLAG) and x.subject in words)
        return Findings(next(refused, None), rules[:MAX_RULES], [])
    reason = next((each for each in found if not _EPILOGUE.search(each.line)), None)
    reason = reason or _first_complaint(_own_words(call), call)
    if reason.kind in (Kind.ERROR, Kind.CHECK) and (unformatted := _unformatted(reason, call)):
        return Findings(None, [unformatted], [])
    if reason.kind == Kind.COMPILE and not reason.file and _ABOUT_OPTIONS.search(reason.message):
        reason = reason._replace(kind=Kind.ERROR, cause=Cause.TOOL_MISUSE)
    if reason.kind in (Kind.USAGE, Kind.INPUT) and reason.subject != "limit":
        reason = reason._replace(line=_usage_complaint(error) or reason.line)
    elif message := re.search(r'^[\[{].*?"message": ?"((?:[^"\\]|\\.)++)', reason.line):
        # Below its error, a database quotes the query, which differs each time.
        said = re.sub(r"\\n(?:LINE \d|HINT:|DETAIL:).*", "", message[1])
        reason = reason._replace(line=said.replace('\\"', '"'))
    # The body of a reply may end with no new line.
    reason = reason._replace(line=reason.line.lstrip("}] "))
    if not reason.cause:
        classified = classify(message=error, call=call.context)
        cause = cause_named(classified.root_cause)
        if not is_guess(classified.rule) or cause in _OUTAGES or (call.command and cause in _BUGS):
            reason = reason._replace(cause=cause)
    return Findings(reason, rules[:MAX_RULES], found[1:])


def _is_rule(found: Diagnostic) -> bool:
    if found.kind == Kind.COMPILE:
        return " " not in found.subject and bool(_CONVENTION.search(found.message))
    is_package = re.search(r"\.\w+/", found.subject)  # Go heads its compile errors with one.
    is_rule = found.kind == Kind.LINT and not (is_package or is_slip(found.message))
    return is_rule and bool(found.subject)


def _failed_hooks(error: str, call: Call) -> Iterator[Diagnostic]:
    """The commit hooks that are a rule by themselves, rather than run a linter or the tests."""
    for title, name, output in _FAILED_HOOK.findall(error) if "- hook id: " in error else ():
        has_rewritten = "files were modified by this hook" in output
        if has_rewritten and (FORMATTER.search(name) or _GENERAL_FIXER.search(name)):
            name = "format"
        elif not has_rewritten and _runs_a_checker(name, output, call):
            continue
        message = "files were modified by this hook" if has_rewritten else title
        yield Diagnostic(Kind.HOOK, name, f"{title}: Failed", Cause.LINT_FAILED, title, message)


def _runs_a_checker(hook: str, output: str, call: Call) -> bool:
    kinds = {each.kind for each in find_diagnostics(output, call.context)}
    is_named = re.search(r"ruff|lint|flake8|mypy|pyright|test\b|tsc|clippy", hook)
    return bool(is_named or kinds & {Kind.LINT, Kind.COMPILE, Kind.TEST, Kind.PROGRAM})


def _own_words(call: Call) -> str:
    """The output, less what readers and queries print. They sign their own errors."""
    error, steps = call.error or "", steps_of(call)
    is_long = error.count("\n") > MAX_MESSAGE_LINES
    is_printed = (step.program in _PRINTERS or (is_long and step.is_read_only) for step in steps)
    if not steps or not all(is_printed):
        return error
    return "\n".join(line for line in error.splitlines() if re.match(r"[a-z/()]+:(?:\d+:)? ", line))


def _is_all_error(call: Call) -> bool:
    """Whether the output can hold nothing but the error, as it can for one quiet command."""
    steps = steps_of(call)
    length = len(relevant_lines(call.error or "")) - 1
    if length == 1 and steps and not steps[-1].is_read_only and all(s.decides_exit for s in steps):
        return True
    is_short = length <= SHORT_LINES
    is_one = sum(not step.is_read_only and step.head != "git add" for step in steps) == 1
    return not steps or (is_short and is_one)


def _naming(lines: list[str], call: Call) -> Iterator[str]:
    """In any language, an error is signed by its program or repeats the option that it refuses."""
    steps = steps_of(call)
    options = {word.partition("=")[0] for step in steps for word in step.words if word[:2] == "--"}
    signs = tuple(f"{step.program}{colon}" for step in steps for colon in (": ", " : "))
    for line in lines if len(lines) <= SHORT_LINES else ():
        if line.startswith(signs) or not options.isdisjoint(re.findall(r"--\w[\w-]+", line)):
            yield line


def _unformatted(reason: Diagnostic, call: Call) -> Diagnostic | None:
    """A formatter's check that has no complaint has printed the files that it would change."""
    step = failing_step(call, line=reason.line)
    if not step or not _FORMAT_CHECK.search(" ".join(step.words[:8])) or not step.decides_exit:
        return None
    if reason.kind == Kind.ERROR and (_COMPLAINT.search(reason.line) or ": " in reason.line):
        return None
    return Diagnostic(Kind.LINT, "format", reason.line, Cause.LINT_FAILED, reason.title)


def _first_complaint(error: str, call: Call | None = None) -> Diagnostic:
    """With no call, the text is known to be all error."""
    lines = [line.strip()[:MAX_LINE_CHARS] for line in relevant_lines(error)]
    lines = [line for line in lines if not _NOISE.match(line) and not _EPILOGUE.search(line)]
    fullest = max(lines[:SHORT_LINES], key=lambda line: line.count(" "), default="")
    complaints = chain(
        filter(_COMPLAINT.search, lines),
        filter(_MILD_COMPLAINT.search, lines[::-1][:SHORT_LINES]),
        _naming(lines, call) if call else (),
    )
    line = next(complaints, fullest if not call or _is_all_error(call) else "")
    return Diagnostic(Kind.ERROR, "", line, None, line)


def _usage_complaint(error: str) -> str:
    """A usage error's own words, which come before its help text or after its heading."""
    text = re.split(r"(?im)^usage:", re.sub(r"\AExit code \d+\n", "", error))[0]
    if not text.strip():
        return next((line for line in error.splitlines() if ": error: " in line), "")
    text = re.sub(r"\A.* due to the following issues?:\n", "", text[:1000])
    if field := _INVALID_FIELD.search(text):
        return ": ".join(field.groups())
    if fields := re.findall(r'"(?:message|path)": (?:\[\s*)?"(.*?)"', text):
        return ": ".join(fields[:2])
    return _first_complaint(text).line
