"""Finds the words that every secret holds one of, in one pass over a text."""

import re2

from kilearn.redaction import HINTS, own_rules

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
