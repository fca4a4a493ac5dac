"""Which failures are one pattern, and what it is called.

A failure with a finding is grouped by that finding. Any other is grouped by its masked text.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from kilearn.text import cut_middle
from learning.classification.classifier import Classification, cause_named, is_output
from learning.classification.commands import cause_by_purpose, exit_code_in
from learning.classification.masking import mask, mask_name, readable, shape_of
from learning.classification.matching import first_rule
from learning.diagnostics import NO_CALL, CallContext, Diagnostic, Kind, find_diagnostics
from learning.diagnostics.calls import ABSOLUTE, name_of
from learning.diagnostics.finding import relevant_lines

MAX_TITLE_CHARS = 200
# A command's output is its own title only if it is this short.
MAX_TITLE_LINES = 3
MAX_TITLE_PROGRAMS = 3

_MAY_NAME_GENERATED = frozenset({Kind.PATH, Kind.DIRECTORY, Kind.PROGRAM, Kind.TEST, Kind.CHECK})
_TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/(?:tmp|folders))/|.*/AppData/Local/Temp/")


class _Group(NamedTuple):
    key: str
    title: str


def pattern_title(message: str, call: CallContext = NO_CALL) -> str:
    title = readable(_group(message, call).title)
    return cut_middle(title, MAX_TITLE_CHARS, " … ", kept=MAX_TITLE_CHARS // 2 - 2)


def message_fingerprint(message: str) -> str:
    """Equal for texts that tell of the same failure. Finds a pattern from its text alone."""
    return _group(message, NO_CALL).key


def fingerprint(
    *, message: str, classification: Classification, call: CallContext = NO_CALL
) -> str:
    """A pattern's identity: 32 hex digits. One message with two causes is two patterns."""
    cause = cause_named(classification.root_cause) or mask(classification.root_cause)
    text = _group(message, call).key if message else mask(classification.error_type)
    return _digest(text, classification.bucket, cause)


@lru_cache(maxsize=1024)  # A whole batch, whose failures are read again to name their patterns.
def _group(message: str, call: CallContext) -> _Group:
    findings = find_diagnostics(message, call)
    if findings and (group := _group_by_finding(findings[0], message, call)):
        return group
    if is_output(message, call):
        program = call.program() if len(call.commands) == 1 else ""
        return _group_by_text(_error_in(message, findings, call), program)
    return _group_by_text(message)


def _group_by_finding(finding: Diagnostic, message: str, call: CallContext) -> _Group | None:
    kind, title = finding.kind, finding.title
    if kind in (Kind.LINT, Kind.COMPILE):  # One rule words its message differently each time.
        return _Group(_digest(kind, finding.subject), title)
    if kind == Kind.HOOK:
        return _Group(_digest(kind, shape_of(mask(title))), mask(title))
    if kind == Kind.PATH and ABSOLUTE.match(finding.subject):
        if not call.tool:
            return None  # With no checkout to compare it to, the path is only data.
        if _TEMPORARY.match(finding.subject):
            title = title.replace(finding.subject, "A temporary file")
    # With no call and no name, the tool's own words say more than "The program failed".
    is_vague = kind == Kind.USAGE and not finding.subject
    if kind == Kind.ERROR or (is_vague and not is_output(message, call)):
        return None
    if kind in _MAY_NAME_GENERATED:
        title = mask_name(title)
    return _Group(_digest(kind, title), title)


def _group_by_text(text: str, program: str = "") -> _Group:
    masked, rule = mask(text), first_rule(text)
    title = masked if program.partition(" ")[0] in masked[:40] else f"{program}: {masked}"
    return _Group(_digest(shape_of(masked), rule.cause if rule else ""), title)


def _error_in(output: str, findings: list[Diagnostic], call: CallContext) -> str:
    code = exit_code_in(output)
    lines = relevant_lines(output)[code is not None :]
    if findings:
        errors = [finding.line for finding in findings]
        return next(filter(first_rule, errors), errors[0])
    is_short = 0 < len(lines) <= MAX_TITLE_LINES and not cause_by_purpose(call)
    if is_short:
        return "\n".join(lines)
    if not call.command:
        return output
    programs = ", ".join(list(dict.fromkeys(map(name_of, call.commands)))[:MAX_TITLE_PROGRAMS])
    return f"{programs or 'A command'} failed" + (f" with exit code {code}" if code else "")


def _digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
