"""Weighs a failure's signals against each other and names its bucket and cause."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from learning.classification.assertions import has_assertion
from learning.classification.matching import first_rule
from learning.classification.rules import HINTS
from learning.diagnostics.causes import ALIASES, Bucket, Cause

NO_SIGNAL = "no-signal"
# Of the trace's errors, and of the evidence.
MAX_TEXTS_READ = 20
_HINT_NAMES = frozenset(rule.name for rule in HINTS)
_BLANK = frozenset({"", "unknown", "none", "null", "na", "other", "undefined", "unspecified"})


class Classification(NamedTuple):
    bucket: Bucket
    error_type: str
    """What the agent sent; where that was blank or "unknown", the cause's type or ""."""
    root_cause: str
    """What the agent sent; where that was blank or "unknown", a `Cause` or ""."""
    rule: str
    """Which signal and which rule decided, such as "message:dns"."""


def classify(
    *,
    error_type: str = "",
    root_cause: str = "",
    message: str = "",
    trace_errors: Iterable[str] = (),
    evidence: Iterable[str] = (),
) -> Classification:
    error_type = "" if _fold(error_type) in _BLANK else error_type
    root_cause = "" if _fold(root_cause) in _BLANK else root_cause
    if cause := _CAUSES_BY_NAME.get(_fold(root_cause)):
        reason = "root_cause:reported"
    else:
        if message and has_assertion(error_type):
            message = f"AssertionError: {message}"  # As the agent's runtime would print the two.
        cause, reason = _weigh(
            chain(
                [("root_cause", root_cause), ("message", message), ("error_type", error_type)],
                (("trace", text) for text in islice(trace_errors, MAX_TEXTS_READ)),
                (("evidence", text) for text in islice(evidence, MAX_TEXTS_READ)),
            )
        )
    if cause is None:
        return Classification(Bucket.UNKNOWN, error_type, root_cause, reason)
    return Classification(
        cause.bucket, error_type or cause.error_type, root_cause or cause.value, reason
    )


def _weigh(signals: Iterable[tuple[str, str]]) -> tuple[Cause | None, str]:
    """The first signal that is specific decides; failing that, the strongest hint."""
    hints = []
    for signal, text in signals:
        if rule := text and first_rule(text):
            found = rule.cause, f"{signal}:{rule.name}"
            if rule not in HINTS:
                return found
            hints.append((HINTS.index(rule), found))
    return min(hints, key=itemgetter(0))[1] if hints else (None, NO_SIGNAL)


def is_guess(rule: str) -> bool:
    """Whether a `Classification.rule` is only a hint. That may sort a failure, but not advise."""
    return rule.partition(":")[2] in _HINT_NAMES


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
