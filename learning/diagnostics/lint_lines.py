"""Reads a finding of any linter. Layouts differ, but each has a place, a message and often a rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_LINES_TO_PLACE = 6
MAX_LINES_TO_RULE = 40

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:]*?(?:\.[A-Za-z]\w*+|[A-Z][a-z]++file))"
_SEVERITY = (
    r"(?:\[?(?:(?i:error|warn(?:ing)?|info|style|performance)|ERR)\b\]?|[CWEFR](?=:)|[✖×⚠x!])"
)
_CODE = r"[A-Z]{1,5}\d{2,4}"
_FIXABLE = r"(?:\[(?:[*x ]|Correct\w++|Fixable)\] )?"
# `a.go:1:2:`, `a.ts(1,2):` and `A.java:[1,2]`. Under a heading with the file, `1:2` or `1 | ERROR`.
_PLACE = (
    rf"(?:{_FILE}(?::\d++(?P<column>[:.]\d++)?(?:-[\d:.]++)?|\(\d[\d,]*+\) ?|:\[\d++,\d++\])"
    r"|\d++: *+\d++(?![:.]\d)|\d++ \|(?= (?:ERROR|WARNING) ))"
)
_IN_ONE_LINE = re.compile(
    rf"(?P<indent>\s*+)(?:(?P<before>{_SEVERITY}):? ++)?{_PLACE}:?\s++(?:- )?"
    rf"(?:(?P<severity>{_SEVERITY})(?::| ++\||(?<=\])| |(?= {_CODE})) ++)?{_FIXABLE}(?P<text>\S.*)"
)
_HEADLINE = re.compile(
    rf" *+(?P<severity>{_SEVERITY}|>> Issue)(?:\[(?P<rule>[\w:/-]++)\])?"
    rf"(?::|(?<![A-Za-z]{{2}})) ++{_FIXABLE}(?P<text>.+)"
)
_PLACE_BELOW = re.compile(rf"[^\w/.]{{0,20}}+(?:on |Location: )?{_FILE}(?::| line )\d")

_NAME = r"@?[A-Za-z][\w-]++(?:(?:[/.]|::?)@?[A-Za-z][\w-]*+)*+"
_RULE_FIRST = re.compile(
    rf"""(?x) (?: (?P<code>{_CODE})(?:[/:][\w/-]++)?:?
                | \[(?P<bracketed>{_NAME})\]:?
                | (?P<grouped>[A-Za-z]\w++(?:/[A-Za-z][\w-]++)++ | [\w-]++\([\w/-]++\)):
                | (?P<column>[A-Z][a-z]++(?:[A-Z][a-z]++)++ | [a-z]++(?:[_-][a-z]++)++)(?::|\t|\ (?=\ ))
              ) \s*+ {_FIXABLE.replace(" ", "[ ]")} (?P<message>\S++\ .+)"""
)
_RULE_LAST = re.compile(
    rf"(?: [(\[](?:Error/|Warning/)?(?P<bracketed>{_NAME})[)\]](?: \[\d\])?|  (?P<column>{_NAME}))$"
)
# In the lines below a finding: the option that turned its rule on, or the rule's page.
_RULE_BELOW = re.compile(
    r"`(?:-[DW] |#\[(?:deny|warn|forbid)\()(?!warnings)([\w:-]++)"
    r"|https?://\S*?/(?:rules?|lints?|checks?)/(?:[\w-]++/)*?([\w-]++)(?:\.\w++|/)?$"
    r"|https?://\S*?clippy\S*?#(\w++)$"
)
_NO_RULE = re.compile(r".{1,2}$|\w*(?:Error|Exception)$|.*\.[a-z]{1,4}$|typecheck|syntax|compile")
# Code that cannot be read, resolved or typed is a slip, and breaks no rule.
_SLIP = re.compile(
    r"(?i)syntax ?error|invalid syntax|pars(?:e|ing) error|undefined|not defined|undeclared"
    r"|unresolved|cannot find|not assignable|incompatible type|mismatch|following properties"
    r"|(?:enough|many) arguments in|does not exist on|has no (?:attribute|field|member|method)"
)
_BROKEN_CODE = re.compile(
    rf"{_SLIP.pattern}|^(?:un)?expected|^\W\s|unclosed|unterminated|could not|cannot|\berrors\b"
    r"|\(typecheck\)"
)
_CONVENTION = re.compile(
    r"(?i)\b(?:unused|never used|not (?:allowed|permitted)|forbidden|disallowed|banned|should|must"
    r"|prefer|avoid|instead|do not|don't|too (?:long|many|large|complex)|missing)\b"
)


class LintLine(NamedTuple):
    rule: str  # Empty if the linter gives its rules no names.
    message: str
    file: str
    severity: str

    @property
    def is_warning(self) -> bool:
        return self.severity.lower().startswith(("warn", "info", "⚠", "!"))


def read_lint_line(line: str, below: Sequence[str]) -> LintLine | None:
    """The finding that begins in `line`, if it has a linter's form."""
    if found := _IN_ONE_LINE.match(line):
        severity, file = found["severity"] or found["before"] or "", found["file"] or ""
        # Test runners log with an indented place, and other lines start with a time of day.
        is_log = not severity and (found["indent"] and not found["column"] if file else True)
        rule, message = _split_rule(found["text"])
        if is_log and not (not file and re.fullmatch(_CODE, rule)):
            return None
    elif found := _HEADLINE.match(line):
        severity, below = found["severity"], _own_lines(below)
        places = filter(None, map(_PLACE_BELOW.match, below[:MAX_LINES_TO_PLACE]))
        file = next((place["file"] for place in places), "")
        rule, message = (
            (found["rule"], found["text"]) if found["rule"] else _split_rule(found["text"])
        )
        rule = rule or _rule_below(below)
        if not file:
            return None
    else:
        return None
    if not rule and (" " not in message or _BROKEN_CODE.search(message)):
        return None
    return LintLine(rule, message, file, severity.strip("[]"))


def is_slip(message: str) -> bool:
    return bool(_SLIP.search(message))


def states_convention(message: str) -> bool:
    """Whether it is worded as a rule on how code is written."""
    return bool(_CONVENTION.search(message)) and not _BROKEN_CODE.search(message)


def _split_rule(text: str) -> tuple[str, str]:
    first, last = _RULE_FIRST.match(text), _RULE_LAST.search(text)
    # In "G304: File inclusion (gosec)" the first is one check of the rule that follows.
    is_a_check = first and (first["column"] or text.startswith(f"{first['code']}:"))
    if last and (not first or is_a_check):
        rule, message = last["bracketed"] or last["column"], text[: last.start()].rstrip()
    elif first:
        rule, message = next(filter(None, first.groups())), first["message"]
    else:
        return "", text
    return ("", text) if _NO_RULE.match(rule) else (rule, message)


def _own_lines(below: Sequence[str]) -> list[str]:
    """Those before the next finding."""
    own = []
    for line in below:
        if _HEADLINE.match(line):
            break
        if line.strip():
            own.append(line.rstrip())
    return own


def _rule_below(lines: list[str]) -> str:
    named = (found for line in lines if (found := _RULE_BELOW.search(line)))
    # The page is named beside every finding, and the option only beside a rule's first.
    found = max(named, key=lambda each: each.lastindex or 0, default=None)
    if not found:
        return ""
    option, page, of_clippy = found.groups()
    return option.replace("-", "_") if option else page or f"clippy::{of_clippy}"
