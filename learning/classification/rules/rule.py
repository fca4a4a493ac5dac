"""The notation that rules are written in.

Rules see a message as lower-case words without punctuation: `ERR_NAME_NOT_RESOLVED` and
`NameNotResolved` both read "name not resolved", and "didn't" reads "did not".

A *term* is a list of phrases, parted by commas or line ends, any of which may occur. In a phrase:

    time out     a space is optional, so this finds "timeout" too
    resolv*      any ending
    #            any number
    a[ ]b        a space that must be there
    a ~ b        up to one word between; with `...`, up to four
    ^ and $      the start and end of a sentence

`(a|b)`, `?` and `[0-9]` mean what they do in a regular expression. A phrase in Latin letters
matches whole words; one in Cyrillic, the start of a word (`>` ends it); any other, anywhere.
"""

from typing import NamedTuple

from learning.diagnostics.causes import Cause

Term = str | tuple[str, ...]


class Clause(NamedTuple):
    terms: tuple[Term, ...]
    unless: Term = ""
    """A term that must occur nowhere in the message."""
    one_sentence: bool = True


class Rule:
    """Names a cause when any of its clauses holds. A plain term is a clause of its own."""

    def __init__(self, name: str, cause: Cause, *clauses: Clause | str) -> None:
        self.name = name
        self.cause = cause
        self.clauses = [near(c) if isinstance(c, str) else c for c in clauses]


def near(*terms: Term, unless: Term = "") -> Clause:
    """All the terms occur in one sentence, in any order."""
    return Clause(terms, unless)


def anywhere(*terms: Term, unless: Term = "") -> Clause:
    """All the terms occur in the message."""
    return Clause(terms, unless, one_sentence=False)


def either(*terms: Term) -> tuple[str, ...]:
    """Any of the terms. Their lists stay apart, so a list that many rules share is built once."""
    return tuple(part for term in terms for part in ([term] if isinstance(term, str) else term))
