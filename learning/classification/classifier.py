"""Weighs a failure's signals against each other and names its bucket and cause."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from learning.classification import commands
from learning.classification.assertions import has_assertion
from learning.classification.matching import first_rule
from learning.classification.rules import GUESSES, HINTS, SIGNATURES
from learning.classification.rules.rule import Rule
from learning.diagnostics import NO_CALL, CallContext, Diagnostic, Kind, find_diagnostics
from learning.diagnostics.causes import ALIASES, Bucket, Cause
from learning.diagnostics.finding import relevant_lines

NO_SIGNAL = "no-signal"
# Of the trace's errors, and of the evidence.
MAX_TEXTS_READ = 20
# An output this short is all message, though no line of it says "error".
MAX_MESSAGE_LINES = 6

_BY_PROGRAM = "program"
_HINT_RANKS = {name: rank for rank, name in enumerate([*(r.name for r in HINTS), _BY_PROGRAM])}
_BLANK = frozenset({"", "unknown", "none", "null", "na", "other", "undefined", "unspecified"})
# Another line may say more: that the path was a program's, or why the test could not run.
_OPEN_TO_EXPLANATION = frozenset({Kind.PATH, Kind.USAGE, Kind.TEST, Kind.CHECK, Kind.VCS})
_COMPARISON = re.compile(r"(?i)assert|expect|\bwant\b|--- FAIL")
_INLINE_SCRIPT = re.compile(r'File "<(?:string|stdin)>"|\[(?:eval|stdin)\]|(?:^|\s)-e:\d')
_BUGS = (Cause.COMPILE_ERROR, Cause.CODE_ERROR)
_JOBS = (Cause.TEST_FAILED, Cause.COMPILE_ERROR, Cause.LINT_FAILED)
_STATES_A_RULE = re.compile(r"(?i)\b(?:required?s?|must|only|invalid|allowed|without an?)\b")
_EXCEPTION = re.compile(r"\w(?:Error|Exception)\b|\bE[A-Z]{6,}\b|net::ERR")
# A coding agent's own tools, which reach no network and run no other agent.
_LOCAL_TOOL = re.compile(r"Read|Write|\w*Edit|Glob|Grep|Skill|Task[A-Z]\w+|\w+(?:Mode|Worktree)")


class Classification(NamedTuple):
    bucket: Bucket
    error_type: str
    """What the agent sent; where that was blank or "unknown", the cause's type or ""."""
    root_cause: str
    """What the agent sent; where that was blank or "unknown", a `Cause` or ""."""
    rule: str
    """Which signal and which rule decided, such as "message:dns"."""


class _Match(NamedTuple):
    cause: Cause
    name: str


def classify(
    *,
    error_type: str = "",
    root_cause: str = "",
    message: str = "",
    trace_errors: Iterable[str] = (),
    evidence: Iterable[str] = (),
    call: CallContext = NO_CALL,
) -> Classification:
    error_type = "" if _fold(error_type) in _BLANK else error_type
    root_cause = "" if _fold(root_cause) in _BLANK else root_cause
    if cause := _CAUSES_BY_NAME.get(_fold(root_cause)):
        reason = "root_cause:reported"
    else:
        if message and has_assertion(error_type):
            message = f"AssertionError: {message}"  # As the agent's runtime would print the two.
        signals = chain(
            [("root_cause", root_cause), ("message", message), ("error_type", error_type)],
            (("trace", text) for text in islice(trace_errors, MAX_TEXTS_READ)),
            (("evidence", text) for text in islice(evidence, MAX_TEXTS_READ)),
        )
        cause, reason = _weigh(signals, call)
    if cause is None:
        return Classification(Bucket.UNKNOWN, error_type, root_cause, reason)
    return Classification(
        cause.bucket, error_type or cause.error_type, root_cause or cause.value, reason
    )


def is_output(text: str, call: CallContext) -> bool:
    """Whether the text is all that a command printed, and not one error's message."""
    return bool(call.command) or commands.exit_code_in(text) is not None


def _weigh(signals: Iterable[tuple[str, str]], call: CallContext) -> tuple[Cause | None, str]:
    """The first signal that is specific decides; failing that, the strongest hint."""
    hints = []
    for signal, text in signals:
        if match := text and _read(text, call if signal == "message" else NO_CALL):
            found = match.cause, f"{signal}:{match.name}"
            if match.name not in _HINT_RANKS:
                return found
            hints.append((_HINT_RANKS[match.name], found))
    return min(hints, key=lambda hint: hint[0])[1] if hints else (None, NO_SIGNAL)


def _read(text: str, call: CallContext) -> _Match | None:
    findings = find_diagnostics(text, call)
    if findings and (cause := findings[0].cause):
        return _explanation(text, findings, call) or _Match(cause, f"finding-{findings[0].kind}")
    if is_output(text, call):
        return _read_output(text, findings, call)
    rule = first_rule(text)
    if _LOCAL_TOOL.fullmatch(call.tool) and (rule is None or rule in GUESSES):
        return _Match(Cause.TOOL_MISUSE, _BY_PROGRAM)
    if rule is None and call.tool.startswith("mcp__") and _STATES_A_RULE.search(text[:300]):
        return _Match(Cause.TOOL_MISUSE, _BY_PROGRAM)
    return _match(rule)


def _explanation(text: str, findings: list[Diagnostic], call: CallContext) -> _Match | None:
    """A fault of the network, the screen or the set-up that lies behind the first finding."""
    kind, from_command = findings[0].kind, is_output(text, call)
    if kind not in _OPEN_TO_EXPLANATION or _LOCAL_TOOL.fullmatch(call.tool):
        return None
    if kind == Kind.TEST and from_command and _COMPARISON.search(text):
        return None
    if kind == Kind.TEST or (from_command and "Traceback (most" not in text):
        errors = [each.line if each.kind == Kind.ERROR else each.message for each in findings]
        # Tests print errors on purpose, but seldom an exception.
        text = "\n".join(filter(_EXCEPTION.search, errors) if kind == Kind.TEST else errors)
    rule = first_rule(text)
    if rule is None or rule in GUESSES or rule.cause.bucket == Bucket.UNKNOWN:
        return None
    is_sure = rule in SIGNATURES and rule.cause.bucket in (Bucket.NETWORK, Bucket.CONFIG)
    return _match(rule) if is_sure or not from_command else None


def _read_output(text: str, findings: list[Diagnostic], call: CallContext) -> _Match | None:
    """The output's error if it is specific, or else what the call says."""
    rule = _rule_of_errors(text, findings)
    if rule and rule.cause in _BUGS and _INLINE_SCRIPT.search(text):
        return _Match(Cause.CODE_ERROR, "inline-script")
    is_slight = rule is None or (rule in HINTS and rule.cause.bucket == Bucket.UNKNOWN)
    is_sure = rule in SIGNATURES or (rule in HINTS and not is_slight)
    if rule and is_sure and rule.cause != Cause.CODE_ERROR:
        return _match(rule)
    if cause := commands.cause_by_exit_code(call, commands.exit_code_in(text)):
        return _Match(cause, "exit-code")
    if rule is None or (is_slight and rule.cause in _JOBS):
        if commands.refuses_arguments(call, _error_lines(text, findings)):
            return _Match(Cause.TOOL_MISUSE, _BY_PROGRAM)
    elif is_slight and commands.refuses_arguments(call, _error_lines(text, findings)):
        return _match(rule)
    if cause := commands.cause_by_purpose(call):
        return _Match(commands.cause_of_false_start(text) or cause, _BY_PROGRAM)
    cause = commands.cause_by_program(call, _error_lines(text, findings))
    if cause and (rule is None or (is_slight and cause == Cause.VERSION_CONTROL)):
        return _Match(cause, _BY_PROGRAM)
    if rule is None and _EXCEPTION.search("\n".join(each.line for each in findings)):
        return _Match(Cause.CODE_ERROR, "exception")
    return _match(rule)


def _error_lines(output: str, findings: list[Diagnostic]) -> list[str]:
    lines = relevant_lines(output)
    return lines if len(lines) <= MAX_MESSAGE_LINES else [each.line for each in findings]


def _rule_of_errors(output: str, findings: list[Diagnostic]) -> Rule | None:
    """Of a long output only the errors are read. The rest may be any file or log."""
    lines = relevant_lines(output)
    # What a program printed before its error is no part of it.
    starts = {"Traceback (most recent call last):", *(each.line for each in findings)}
    first = next((at for at, line in enumerate(lines) if line.strip() in starts), 0)
    lines = [line for at, line in enumerate(lines) if at >= first or line.startswith("Exit code")]
    if "Traceback (most" in output or len(lines) <= MAX_MESSAGE_LINES:
        rule = first_rule("\n".join(lines))
    elif findings:
        rule = first_rule("\n".join([lines[0], *(each.line for each in findings)]))
    else:
        rule = first_rule("\n".join([*lines[:3], *lines[-2:]]))
        return rule if rule in SIGNATURES else None
    # A command has no screen and awaits no confirmation, unless a tool's own words say so.
    if rule and rule.cause.bucket in (Bucket.UI, Bucket.NO_ACK) and rule not in SIGNATURES:
        return None
    return None if rule in GUESSES else rule


def _match(rule: Rule | None) -> _Match | None:
    return _Match(rule.cause, rule.name) if rule else None


def is_guess(rule: str) -> bool:
    """Whether a `Classification.rule` is only a hint. That may sort a failure, but not advise."""
    return rule.partition(":")[2] in _HINT_RANKS


def is_low_information(*, bucket: str, root_cause: str) -> bool:
    """Whether a classified failure has neither a bucket nor a cause."""
    return bucket == Bucket.UNKNOWN and not root_cause


@lru_cache(maxsize=1024)
def cause_named(root_cause: str) -> Cause | None:
    """The cause that an agent means by "WindowFocus", "window_focus" or "lost the focus"."""
    if cause := _CAUSES_BY_NAME.get(_fold(root_cause)):
        return cause
    rule = first_rule(root_cause)
    return rule.cause if rule and rule not in HINTS else None


@lru_cache(maxsize=1024)
def _fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


_CAUSES_BY_NAME = {
    _fold(name): cause for cause in Cause for name in (cause.value, *ALIASES.get(cause, ()))
}
