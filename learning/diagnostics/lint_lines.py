"""Reads any linter's finding. Layouts differ, but each has a place, a message and often a rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_LINES_TO_PLACE = 6
MAX_LINES_TO_RULE = 40

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:]*?(?:\.[A-Za-z]\w*+|[A-Z][a-z]+file))"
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
_MAY_BE_FINDING = re.compile(r"[:|(✖×⚠]|^ *+[x!] ")  # Spares most lines the slower patterns.
_PLACE_BELOW = re.compile(rf"[^\w/.]{{0,20}}+(?:on |Location: )?{_FILE}(?::| line )\d")

_NAME = r"@?[A-Za-z][\w-]++(?:(?:[/.]|::?)@?[A-Za-z][\w-]*+)*+"
_RULE_FIRST = re.compile(
    rf"(?:(?P<code>{_CODE})(?:[/:][\w/-]++)?:?|\[(?P<bracketed>{_NAME})\]:?"
    r"|(?P<grouped>[A-Za-z]\w++(?:/[A-Za-z][\w-]++)++|[\w-]++\([\w/-]++\)):"
    r"|(?P<column>[A-Z][a-z]++(?:[A-Z][a-z]++)++|[a-z]++(?:[_-][a-z]++)++)(?::|(?=\t|  )))"
    rf"\s++{_FIXABLE}(?P<message>\S++ .+)"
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
    r"(?i)syntax ?error|invalid syntax|pars(?:e|ing) error|undefined(?::| (?:name|var|func|meth))"
    r"|not defined|undeclared|unresolved|cannot find|not assignable|incompatible type"
    r"|type mismatch|following properties|(?:enough|many) arguments in|does not exist on"
    r"|undefined property|has no (?:attribute|field|member|method)"
)
# With no rule's name beside them, these too are a compiler's words.
_BROKEN_CODE = re.compile(
    rf"{_SLIP.pattern}|^(?:un)?expected|^\W\s|unclosed|unterminated|undefined|mismatch|could not"
    r"|cannot|missing required|\berrors\b|\(typecheck\)"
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
    line: str

    @property
    def is_warning(self) -> bool:
        return self.severity.lower().startswith(("warn", "info", "⚠", "!"))


def read_lint_line(
    lines: Sequence[str], number: int, *, needs_place: bool = True
) -> LintLine | None:
    """The finding that begins in this line, if it has a linter's form."""
    line = lines[number]
    if not _MAY_BE_FINDING.search(line):
        return None
    below = lines[number + 1 : number + MAX_LINES_TO_RULE]
    if found := _IN_ONE_LINE.match(line):
        severity, file = found["severity"] or found["before"] or "", found["file"] or ""
        # Test runners log with an indented place, and other lines start with a time of day.
        rule, message = _split_rule(found["text"])
        is_log = found["indent"] and not found["column"] if file else not re.fullmatch(_CODE, rule)
        if (is_log and not severity) or rule.endswith("Warning"):  # Python's own warnings.
            return None
        if not rule:
            rule, message = _continued(message, below[:1] if file else below)
    elif found := _HEADLINE.match(line):
        severity, below = found["severity"], _own_lines(below)
        places = filter(None, map(_PLACE_BELOW.match, below[:MAX_LINES_TO_PLACE]))
        file = next((place["file"] for place in places), "")
        rule, message = (
            (found["rule"], found["text"]) if found["rule"] else _split_rule(found["text"])
        )
        rule = rule or _rule_below(below)
        if needs_place and not file and "(" not in rule:  # `plugin(rule)` is sign enough.
            return None
    else:
        return None
    if not rule and (" " not in message or _BROKEN_CODE.search(message)):
        return None
    return LintLine(rule, message, file, severity.strip("[]"), line.strip())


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


def _continued(message: str, below: Sequence[str]) -> tuple[str, str]:
    """The rule, where a message goes on over several lines."""
    for line in below:
        if _IN_ONE_LINE.match(line):
            break
        rule, _ = _split_rule(f" {line}".replace("|", " ").rstrip())
        if not rule and re.match(rf"\s+{_CODE}: ", line):
            return _split_rule(line.strip())
        if re.search(r"[a-z][/.-][A-Za-z]", rule):  # Quoted code may end in any word.
            return rule, message
    return "", message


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
