"""Reads an output line by line, and returns its findings with the most telling first."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import re2

from kilearn.excerpts import excerpt
from kilearn.text import cut_end, strip_colours
from kilearn_core.db.batching import chunks
from learning.diagnostics.calls import CallContext
from learning.diagnostics.causes import Cause
from learning.diagnostics.lint_lines import (
    LintLine,
    read_lint_line,
    states_convention,
)
from learning.diagnostics.shapes import REFUSALS, SHAPES, Kind, Shape
from learning.diagnostics.shapes.checks import COMPILERS, LINT_RULE, UNNAMED_RULE
from learning.diagnostics.shapes.commands import MISSING_SCRIPT, UNKNOWN_OPTION

MAX_DIAGNOSTICS = 50
MAX_LINE_CHARS = 1000
MAX_LINES_UP = 30
MAX_TITLE_CHARS = 140
MAX_SUBJECT_CHARS = 200
# re2 builds a state for each mix of partial matches. One large automaton takes four times as long.
PATTERNS_PER_AUTOMATON = 40

_RANKS = {kind: rank for rank, kind in enumerate(Kind)}
_OPENING = re.compile(r"(?:<tool_use_error>|Exit code -?\d++\n)\s*+")
# What task runners, CI, Docker and test runners put before each line of another tool.
_PREFIX = re.compile(
    r"""^(?: (?:[^\t\n]++\t[^\t\n]++\t)?\d{4}-\d\d-\d\dT[\d:.]++Z\ (?:\#\#\[error\])?
           | \[(?!INFO|DEBUG|WARN)[\w:@/.-]++\]\  | │\x20
           | [\w.-]++\ ++\|\  | \#\d++\ [\d.]++\  | E\ {3,}+
           | npm\ (?:ERR!|error)\x20
           | [@a-z][\w@/.-]*+[:\ ](?:build|lint|test|type-?check|check)[\w-]*+(?::[\w-]++)*+:\x20
        )""",
    re.MULTILINE | re.VERBOSE,
)
_PASSED = re.compile(r" *+(?:✓|✔|√|\(pass\)|--- PASS|=== |ok |PASS)|.* PASSED")
# Remarks, quoted source code, and what a shell or a runtime prints whenever it starts.
_ASIDE = re.compile(
    r"""[\d\[\]\s:.,/TZ⚠+-]*+(?:(?:npm|yarn|mise|PHP)\ )?
        (?i:warn|warning|info(?!\ [-•]\ )|debug|hint|note|notice|deprecated(?=:))\b
      | [^\s:]++:\d++:\ (?:warning|\w+Warning): | \(node:\d++\) | \(Use\ `node\ --trace
      | [ >]*+\d++\ +[|│] | \ ++(?:throw|raise)\x20
      | \S*?(?:/shell-snapshots/|/\.(?:z|bash_?)?(?:shrc|rc|shenv|profile)[:\s])
      | \S*sh:.{0,80}/claude[\w-]*+/cwd- | direnv: | Picked\ up\ \w+_OPTIONS | .{0,40}setlocale:
    """,
    re.VERBOSE,
)
_FAILS_ON_WARNINGS = re.compile(
    r"warnings-as-errors|too many warnings|warnings found and -Werror|have [1-9]\d* \w+ violation"
)
_COUNTS_ERRORS = re.compile(r"(?i)\b[1-9]\d*+ (?:previous )?errors?\b")
# Gradle states its error below a heading, as a chain that ends with the cause. GitHub
# states the rule that refused a push below a heading too.
_CHAIN = re.compile(
    r"(?m)^(?:\* What went wrong:\n(?:(?:.++\n *+> )++)?"
    r"|remote: error: GH\d++: .*+\n(?:remote: *+(?:Review all .*+)?\n)*+remote: (?:-|error:) )"
)
_PLACE = re.compile(r"\.\w++(?:[:(]\d| \S++ ━)")
# A task runner's report that the tool which it ran has failed.
_RELAYED = re.compile(
    r"(?i)(?:task|command|script|recipe)\b.{0,60} (?:failed|exited)\b[\w .]{0,30}$"
)
_ARROW = re.compile(r" *+--> ([^\s:]++)")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’]*+’)""")
# A word that looks like code: it has a digit, an underscore, a path or camel case.
_CODE_NAME = re.compile(r"(?<!\S)\S*?(?:[\d_*\[/]|\.\w|(?<=[a-z])[A-Z])\S*+|^\S++(?= redeclared)")
# What stands in brackets, after a colon, or after the first sentence.
_DETAILS = re.compile(r" \([^()]*+\)| \(.*|(?<=: ).*|(?<=\w)\. .*")
# As in "G304: Potential file inclusion", under the linter `gosec`.
_CHECK_OF_A_LINTER = re.compile(r"([A-Z]{1,2}\d{3,4}|[a-z]++(?:[A-Z-][a-z]++)++): ")
_PROJECT_FILE = re.compile(r" \[[^\[\]]+\.\w\wproj\]$")
_PARAMETER = re.compile(r"""parameter `(\w++)`|"path": \[\s*+"(\w++)""")


class Diagnostic(NamedTuple):
    kind: Kind
    subject: str
    """What it is about; see `Kind`. With the kind, it is the same each time the mistake is made."""
    line: str
    """The line of the output that states it."""
    cause: Cause | None
    title: str
    message: str = ""
    """The tool's own words, without the place and the rule."""
    file: str = ""


class Matcher:
    """Finds the first pattern of some shapes that a line has, without trying each in turn."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.patterns = [(shape, pattern) for shape in shapes for pattern in shape.patterns]
        self.match = lru_cache(maxsize=2048)(self._match)  # A team's outputs share many lines.

    @cached_property
    def automata(self) -> list[tuple[re2.Set, list[tuple[Shape, str]]]]:
        parts = chunks(self.patterns, PATTERNS_PER_AUTOMATON)
        return [(_automaton(pattern for _, pattern in part), part) for part in parts]

    def _match(self, line: str) -> tuple[Shape, dict[str, str]] | None:
        encoded = line.encode(errors="replace")
        for automaton, patterns in self.automata:
            if numbers := automaton.Match(encoded):
                shape, pattern = patterns[min(numbers)]
                names, compiled = _compile(pattern)
                groups = zip(names, compiled.search(encoded).groups(), strict=True) if names else ()
                return shape, {name: text.decode().strip() for name, text in groups if text}
        return None


_REFUSALS, _SHAPES = Matcher(REFUSALS), Matcher(SHAPES)


def find_diagnostics(
    output: str, call: CallContext | Mapping[str, Any] | None = None
) -> list[Diagnostic]:
    """`call` is an event's `{tool, input, cwd, root}`. Equal findings are returned once."""
    context = call if isinstance(call, CallContext) else CallContext.from_details(call)
    return list(_find(excerpt(output), context))


@lru_cache(maxsize=1024)
def _find(output: str, call: CallContext) -> tuple[Diagnostic, ...]:
    output = strip_colours(output).strip().removesuffix("</tool_use_error>")
    has_exit_code = output.startswith("Exit code")
    if opening := _OPENING.match(output):
        output = output[opening.end() :]
    first_line = output.partition("\n")[0][:MAX_LINE_CHARS].rstrip()
    if refusal := _REFUSALS.match(first_line):
        shape, parts = refusal
        if shape.kind == Kind.INPUT and (parameter := _PARAMETER.search(output)):
            parts = parts | {"subject": parameter[1] or parameter[2]}
        return (_diagnostic(shape, parts, first_line, call),)
    found: dict[tuple[Kind, str], Diagnostic] = {}
    unprefixed = _CHAIN.sub("error: ", _PREFIX.sub("", output))
    for diagnostic in _read_lines(unprefixed, call, has_exit_code=has_exit_code):
        found.setdefault((diagnostic.kind, diagnostic.subject or diagnostic.title), diagnostic)
    findings = list(found.values())
    if call.parameters and not any(each.cause for each in findings):
        findings += _refused_parameter(first_line, call)
    if "Traceback (most" in output:  # It ends with the error that stopped the program.
        findings.reverse()
    ranked = sorted(findings, key=lambda each: (_RANKS[each.kind], _is_summary(each)))
    return tuple(ranked[:MAX_DIAGNOSTICS])


def relevant_lines(output: str) -> list[str]:
    """The lines of an output that may tell of its failure."""
    return [line for line in output.splitlines() if line.strip() and not _is_aside(line)]


def _is_aside(line: str) -> bool:
    """Whether the line says nothing of the failure, whatever its words."""
    return bool(_PASSED.match(line) or _ASIDE.match(line))


def _refused_parameter(line: str, call: CallContext) -> Iterator[Diagnostic]:
    """A parameter of the call that the error names. An everyday word such as `url` is no sign."""
    for name in call.parameters:
        if not call.command and name in line and re.search(r"[a-z][_A-Z]", name):
            title = cut_end(f"{call.tool} refuses the value of {name}", MAX_TITLE_CHARS)
            yield Diagnostic(Kind.INPUT, name, line, Cause.TOOL_MISUSE, title)


def _is_summary(finding: Diagnostic) -> bool:
    return not finding.subject and not finding.message


def _read_lines(output: str, call: CallContext, *, has_exit_code: bool) -> list[Diagnostic]:
    lines, seen = [line[:MAX_LINE_CHARS].rstrip() for line in output.splitlines()], set()
    found: list[Diagnostic] = []
    doubtful: list[LintLine] = []
    # A filter such as `grep ^error` leaves a linter's findings and their count, but no place.
    is_filtered = call.runs_linter and not _PLACE.search(output) and _COUNTS_ERRORS.search(output)
    for number, line in enumerate(lines):
        if not line or line in seen or _PASSED.match(line):
            continue
        seen.add(line)
        shape, parts = _SHAPES.match(line) or (None, {})
        # A linter may word a finding as a compiler does, but with no code: `a.rs:1:2: error: ...`.
        is_compilers = shape in COMPILERS and ("subject" in parts or not call.runs_linter)
        needs_place = bool(not is_filtered or (shape and shape.cause) or _RELAYED.search(line))
        lint = None if is_compilers else read_lint_line(lines, number, needs_place=needs_place)
        if lint and lint.rule and not lint.is_warning:
            found.append(_lint_finding(lint, call))
            continue
        if lint and (lint.rule or shape in COMPILERS):
            shape = None
        if lint and not (shape and shape.cause):
            doubtful.append(lint)
        if not shape or _ASIDE.match(line) or (shape.kind == Kind.ERROR and _RELAYED.search(line)):
            continue
        if shape.kind in (Kind.LINT, Kind.COMPILE):
            parts = parts | _parts_around(lines, number)
        found.append(_diagnostic(shape, parts, line.strip(), call))
    if doubtful:
        believed = _believed(doubtful, found, output, call, has_exit_code=has_exit_code)
        found += [_lint_finding(lint, call) for lint in believed]
    return found


def _believed(
    doubtful: list[LintLine],
    found: list[Diagnostic],
    output: str,
    call: CallContext,
    *,
    has_exit_code: bool,
) -> Iterator[LintLine]:
    """Warnings and findings with no rule count only if nothing else explains the failure."""
    is_explained = any(each.cause and each.kind != Kind.CHECK for each in found)
    is_open = not (is_explained or call.runs_tests or call.only_prints)
    has_errors = _COUNTS_ERRORS.search(output) or not all(each.cause for each in found)
    is_check = call.runs_linter or "check" in call.command
    has_only_warned = is_check and has_exit_code and not has_errors
    lines = {lint.line for lint in doubtful}
    has_other_error = any(not each.cause and each.line not in lines for each in found)
    is_strict = _FAILS_ON_WARNINGS.search(output)
    for lint in doubtful:
        is_rule = lint.rule or (states_convention(lint.message) and not has_other_error)
        counts = is_open and (is_rule or call.runs_linter)
        if lint.is_warning:
            counts = bool(is_strict or (counts and has_only_warned))
        if counts:
            yield lint


def _lint_finding(lint: LintLine, call: CallContext) -> Diagnostic:
    parts = {"subject": lint.rule, "message": lint.message, "file": lint.file}
    parts = {name: part for name, part in parts.items() if part}
    return _diagnostic(LINT_RULE if lint.rule else UNNAMED_RULE, parts, lint.line, call)


def _parts_around(lines: list[str], number: int) -> dict[str, str]:
    """The file or the message, where a finding has them in other lines."""
    line = lines[number]
    below = [text for text in lines[number + 1 : number + 3] if text]
    if below and (arrow := _ARROW.match(below[0])):
        return {"file": arrow[1]}
    if below and line.endswith("━"):
        return {"message": below[0].strip(" ×✖⚠!i")}
    if line.lstrip().startswith("🪪"):  # The rule's name follows its finding.
        above = "\n".join(lines[max(number - MAX_LINES_UP, 0) : number])
        messages = re.findall(r"(?m)^ +\d+ {2,}([A-Z].+)", above)
        return {"message": messages[-1]} if messages else {}
    return {}


def _diagnostic(shape: Shape, parts: dict[str, str], line: str, call: CallContext) -> Diagnostic:
    if shape.kind == Kind.PROGRAM and f"pnpm {parts.get('subject')}" in call.command:
        shape = MISSING_SCRIPT  # pnpm looks for a program when it has no such script.
    kind, cause, title = shape.kind, shape.cause, shape.title
    subject, message = parts.get("subject", shape.subject), parts.get("message", "")
    message = _PROJECT_FILE.sub("", message)
    if _is_misplaced(shape, subject, call):
        kind, cause, subject = Kind.DIRECTORY, Cause.WRONG_DIRECTORY, call.folder
        if subject or shape.kind != Kind.DIRECTORY:
            title = f"A command was run in {'{subject}' if subject else 'a subfolder'} by mistake"
    elif kind == Kind.LINT and (check := _CHECK_OF_A_LINTER.match(message)):
        subject, message = f"{subject} {check[1]}", message[check.end() :]
    else:
        subject = _subject(shape, subject, message, call)
    file = call.relative(parts["file"]) if "file" in parts else ""
    title = _title(title, kind, subject, message, call)
    return Diagnostic(kind, subject[:MAX_SUBJECT_CHARS], line, cause, title, message, file)


def _is_misplaced(shape: Shape, subject: str, call: CallContext) -> bool:
    """Whether the command would have worked further up in the checkout."""
    if shape.kind == Kind.PATH:
        return bool(call.command) and call.repeats_folder(subject)
    return shape.kind == Kind.DIRECTORY or (shape is MISSING_SCRIPT and bool(call.folder))


def _subject(shape: Shape, named: str, message: str, call: CallContext) -> str:
    """What the line names, in the form that is the same for every occurrence."""
    match shape.kind:
        case Kind.LINT if named and not message:
            return named.replace("-", "_")  # A Rust lint has hyphens only as an option.
        case Kind.COMPILE | Kind.LINT:
            return named or wording_of(message)
        case Kind.PROGRAM:
            return re.split(r"[/\\]", named)[-1]
        case Kind.USAGE | Kind.TIMEOUT:
            return call.program()
        case Kind.PATH if path := named or call.path:
            return call.relative(path, from_cwd=True)
    if shape is UNKNOWN_OPTION and not named.startswith("-"):
        return f"-{named}" if len(named) == 1 else f"--{named}"
    return named


def _title(template: str, kind: Kind, subject: str, message: str, call: CallContext) -> str:
    """A title stands for every occurrence, so it leaves out the names in this one."""
    if kind in (Kind.LINT, Kind.COMPILE):
        message = wording_of(message)
    elif kind == Kind.HOOK:  # After its reason, a hook often quotes the call.
        message = re.split(r"(?<=.{15})[:.] ", message, maxsplit=1)[0]
    argument = subject if kind in (Kind.FLAG, Kind.COMMAND) else ""
    title = template.format(
        subject=subject or ("A file" if kind == Kind.PATH else ""),
        message=message,
        program=(call.program(argument) or "The program") if "{program}" in template else "",
    )
    return cut_end(" ".join(title.split()).rstrip(":"), MAX_TITLE_CHARS)


def wording_of(message: str) -> str:
    """A compiler's or linter's message without the names in it: "undefined: …"."""
    wording = _QUOTED.sub("…", message[:300])
    wording = _DETAILS.sub(lambda part: "" if part[0].startswith((" (", ". ")) else "…", wording)
    return re.sub(r"…(?: …)++", "…", _CODE_NAME.sub("…", wording)).rstrip(".")


def _automaton(patterns: Iterable[str]) -> re2.Set:
    automaton = re2.Set.SearchSet()
    for pattern in patterns:
        automaton.Add(_unnamed(pattern))
    automaton.Compile()
    return automaton


def _unnamed(pattern: str) -> str:
    """Alternatives each have their own `subject`, but re2 wants a name to be used once."""
    return re.sub(r"\(\?P<\w+>", "(", pattern)


@cache
def _compile(pattern: str) -> tuple[list[str], Any]:
    return re.findall(r"\(\?P<(\w+)>", pattern), re2.compile(_unnamed(pattern).encode())
