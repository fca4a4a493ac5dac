"""What the server adds to the client's redaction: the operator's patterns, and a faster search.

re2 runs both, so neither can take more than linear time.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import re2

from kilearn.redaction import HINTS, MASK, own_rules
from kilearn.redaction.rule import SecretRule

_OPTIONS = re2.Options()
_OPTIONS.never_capture = True  # A rule masks its last group, and these mask the whole match.
_OPTIONS.log_errors = False


class OwnRule(SecretRule):
    def find(self, text: str, lowered: str) -> Iterator[Any]:
        # re2 takes no lone surrogates. Each becomes one character, so positions hold.
        matches = re2.compile(self.pattern, _OPTIONS).finditer(
            text.encode(errors="replace").decode()
        )
        return (match for match in matches if match.end() > match.start())


def parse_patterns(text: str) -> list[str]:
    """One a line."""
    patterns = [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]
    for number, pattern in enumerate(patterns, start=1):
        try:
            compiled = re2.compile(pattern, _OPTIONS)
        except re2.error as error:
            raise ValueError(
                f"pattern {number} is not valid re2: {error.args[0].decode()}"
            ) from None
        if compiled.search("") or compiled.search(MASK):
            raise ValueError(f"pattern {number} matches an empty text or the mask {MASK}")
    return patterns


def rules_for(patterns: Sequence[str]) -> list[SecretRule]:
    return [OwnRule("operator's pattern", ("",), pattern) for pattern in patterns]


# Every secret holds one of the words in `HINTS`. These sets find them in one pass over a text.
_EACH, _ANY = re2.Set.SearchSet(), re2.Set.SearchSet()
for _, hint in HINTS:
    _EACH.Add(re2.escape(hint))
_EACH.Compile()
_ANY.Add("(?i)" + "|".join(re2.escape(hint) for _, hint in HINTS))
_ANY.Compile()


def find_hints(lowered: str) -> list[int]:
    """Their positions in `HINTS`."""
    return _EACH.Match(lowered.encode(errors="replace")) or []


def may_hold_secret(text: str | bytes) -> bool:
    return bool(own_rules or _ANY.Match(text))
