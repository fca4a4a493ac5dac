"""Reads an output line by line, and returns its findings with the most telling first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import re2

from kilearn.excerpts import excerpt
from kilearn.text import cut_end, strip_colours
from learning.diagnostics.calls import CallContext
from learning.diagnostics.causes import Cause
from learning.diagnostics.shapes import REFUSALS, SHAPES, Kind, Shape

MAX_DIAGNOSTICS = 50
MAX_LINE_CHARS = 1000
MAX_TITLE_CHARS = 140
MAX_SUBJECT_CHARS = 200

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
_ASIDE = re.compile(r"[\d\[\] :.,/TZ+-]*+(?i:warn|warning|info|debug|hint|note)\b|[ >]*+\d++ +[|│]")
# A task runner's report that the tool which it ran has failed.
_RELAYED = re.compile(
    r"(?i)(?:task|command|script|recipe)\b.{0,60} (?:failed|exited)\b[\w .]{0,30}$"
)
_ARROW = re.compile(r" *+--> ([^\s:]++)")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’]*+’)""")
_CODE_NAME = re.compile(r"(?<!\S)\S*?(?:[\d_*\[/]|\.\w|(?<=[a-z])[A-Z])\S*+|^\S++(?= redeclared)")
_DETAILS = re.compile(r" \([^()]*+\)| \(.*|(?<=: ).*|(?<=\w)\. .*")
_CHECK_OF_A_LINTER = re.compile(r"([A-Z]{1,2}\d{3,4}|[a-z]++(?:[A-Z-][a-z]++)++): ")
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


class _Matcher:
    """All the patterns of some shapes in one automaton, so that a line is read once."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.patterns = [(shape, pattern) for shape in shapes for pattern in shape.patterns]

    @cached_property
    def automaton(self) -> re2.Set:
        options = re2.Options()
        options.max_mem = 32 << 20
        automaton = re2.Set.SearchSet(options)
        for _, pattern in self.patterns:
            automaton.Add(_unnamed(pattern))
        automaton.Compile()
        return automaton

    def match(self, line: str) -> tuple[Shape, dict[str, str]] | None:
        encoded = line.encode(errors="replace")
        if not (numbers := self.automaton.Match(encoded)):
            return None
        shape, pattern = self.patterns[min(numbers)]
        names, compiled = _compile(pattern)
        groups = zip(names, compiled.search(encoded).groups(), strict=True) if names else ()
        return shape, {name: text.decode().strip() for name, text in groups if text}


_REFUSALS, _SHAPES = _Matcher(REFUSALS), _Matcher(SHAPES)


def find_diagnostics(
    output: str, call: CallContext | Mapping[str, Any] | None = None
) -> list[Diagnostic]:
    """`call` is an event's `{tool, input, cwd, root}`. Equal findings are returned once."""
    context = call if isinstance(call, CallContext) else CallContext.from_details(call)
    return list(_find(excerpt(output), context))


@lru_cache(maxsize=512)
def _find(output: str, call: CallContext) -> tuple[Diagnostic, ...]:
    output = strip_colours(output).strip().removesuffix("</tool_use_error>")
    if opening := _OPENING.match(output):
        output = output[opening.end() :]
    first_line = output.partition("\n")[0][:MAX_LINE_CHARS].rstrip()
    if refusal := _REFUSALS.match(first_line):
        shape, parts = refusal
        if shape.kind == Kind.INPUT and (parameter := _PARAMETER.search(output)):
            parts["subject"] = parameter[1] or parameter[2]
        return (_diagnostic(shape, parts, first_line, call),)
    found: dict[tuple[Kind, str], Diagnostic] = {}
    for diagnostic in _read_lines(_PREFIX.sub("", output).splitlines(), call):
        found.setdefault((diagnostic.kind, diagnostic.subject or diagnostic.title), diagnostic)
    findings = list(found.values())
    if call.parameters and not any(each.cause for each in findings):
        findings += _refused_parameter(first_line, call)
    if "Traceback (most" in output:  # It ends with the error that stopped the program.
        findings.reverse()
    ranked = sorted(findings, key=lambda each: (_RANKS[each.kind], _is_summary(each)))
    return tuple(ranked[:MAX_DIAGNOSTICS])


def _refused_parameter(line: str, call: CallContext) -> Iterator[Diagnostic]:
    """A parameter of the call that the error names. An everyday word such as `url` is no sign."""
    for name in call.parameters:
        if not call.command and name in line and re.search(r"[a-z][_A-Z]", name):
            title = cut_end(f"{call.tool} refuses the value of {name}", MAX_TITLE_CHARS)
            yield Diagnostic(Kind.INPUT, name, line, Cause.TOOL_MISUSE, title)


def _is_summary(finding: Diagnostic) -> bool:
    return not finding.subject and not finding.message


def _read_lines(lines: list[str], call: CallContext) -> Iterator[Diagnostic]:
    seen = set()
    for number, line in enumerate(lines):
        line = line[:MAX_LINE_CHARS].rstrip()
        if not line or line in seen:
            continue
        seen.add(line)
        if not (matched := _SHAPES.match(line)) or _PASSED.match(line) or _ASIDE.match(line):
            continue
        shape, parts = matched
        if shape.kind == Kind.ERROR and _RELAYED.search(line):
            continue
        if shape.kind in (Kind.LINT, Kind.COMPILE):
            below = [text for text in lines[number + 1 : number + 3] if text.strip()]
            if below and (arrow := _ARROW.match(below[0])):
                parts.setdefault("file", arrow[1])
            elif below and line.endswith("━"):
                parts["message"] = below[0].strip(" ×!i")
        yield _diagnostic(shape, parts, line.strip(), call)


def _diagnostic(shape: Shape, parts: dict[str, str], line: str, call: CallContext) -> Diagnostic:
    kind, cause, title = shape.kind, shape.cause, shape.title
    subject, message = parts.get("subject", shape.subject), parts.get("message", "")
    argument = subject if kind in (Kind.FLAG, Kind.COMMAND) else ""
    if kind == Kind.COMPILE and not subject:
        subject = _wording(message)
    elif kind == Kind.LINT and (check := _CHECK_OF_A_LINTER.match(message)):
        subject, message = f"{subject} {check[1]}", message[check.end() :]
    elif kind == Kind.PROGRAM:
        subject = re.split(r"[/\\]", subject)[-1]
    elif kind == Kind.FLAG and "option" in title and not subject.startswith("-"):
        subject = argument = f"-{subject}" if len(subject) == 1 else f"--{subject}"
    elif kind in (Kind.USAGE, Kind.TIMEOUT):
        subject = call.program()
    elif kind == Kind.PATH:
        path = subject or call.path
        subject = call.relative(path, from_cwd=True) if path else ""
        if call.command and call.repeats_folder(path):
            kind, cause = Kind.DIRECTORY, Cause.WRONG_DIRECTORY
    elif kind == Kind.COMMAND and "script" in title and call.folder:
        kind, cause = Kind.DIRECTORY, Cause.WRONG_DIRECTORY
    if kind == Kind.DIRECTORY:
        subject = call.folder
        if subject or shape.kind != Kind.DIRECTORY:
            title = f"A command was run in {'{subject}' if subject else 'a subfolder'} by mistake"
    program = (call.program(argument) or "The program") if "{program}" in title else ""
    # The title stands for every finding of the rule, so it leaves out the names in this one.
    general = _wording(message) if kind in (Kind.LINT, Kind.COMPILE) else message
    title = title.format(
        subject=subject or ("A file" if kind == Kind.PATH else ""), message=general, program=program
    )
    return Diagnostic(
        kind,
        subject[:MAX_SUBJECT_CHARS],
        line,
        cause,
        cut_end(" ".join(title.split()).rstrip(":"), MAX_TITLE_CHARS),
        message,
        call.relative(parts["file"]) if "file" in parts else "",
    )


def _wording(message: str) -> str:
    """A compiler's or linter's message without the names in it: "undefined: …"."""
    wording = _QUOTED.sub("…", message[:300])
    wording = _DETAILS.sub(lambda part: "" if part[0].startswith((" (", ". ")) else "…", wording)
    return re.sub(r"…(?: …)++", "…", _CODE_NAME.sub("…", wording)).rstrip(".")


def _unnamed(pattern: str) -> str:
    """Alternatives each have their own `subject`, but re2 wants a name to be used once."""
    return re.sub(r"\(\?P<\w+>", "(", pattern)


@cache
def _compile(pattern: str) -> tuple[list[str], Any]:
    return re.findall(r"\(\?P<(\w+)>", pattern), re2.compile(_unnamed(pattern).encode())
