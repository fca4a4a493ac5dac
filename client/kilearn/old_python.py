"""Corrects `re` in Python 3.11.0 to 3.11.4, which includes Debian 12's.

There, `(?:ab)*+` keeps the part of a round that failed (CPython's gh-100061), and redaction and
the content scan would miss what they look for. A choice goes back to its start after each
alternative, so the group becomes a choice whose last alternative always fails. That gives the
documented result, for the host program's expressions too. These releases' internals cannot change.
"""

import re
from typing import Any

_compiler: Any = re._compiler  # type: ignore[attr-defined]
_compile = _compiler._compile


def correct_possessive_repeats() -> None:
    _compiler._compile = lambda code, items, flags: _compile(code, map(_corrected, items), flags)


def _corrected(item: tuple[Any, Any]) -> tuple[Any, Any]:
    kind, repeat = item
    if kind is not _compiler.POSSESSIVE_REPEAT or _compiler._simple(repeat[2]):
        return item
    least, most, group = repeat
    choice = (_compiler.BRANCH, (None, [group, [(_compiler.FAILURE, ())]]))
    return kind, (least, most, [choice])
