"""Normalise an entry's text, so that duplicates get the same digest."""

import hashlib
import re

from kilearn_core.search import fold

_SHORT_FLAG = re.compile(r"`?-[A-Za-z]+\W*")
_OPENING = "\"'`“‘«「『【([¡¿*•· "
_CLOSING = "\"'`”’»」』】)]*!?;:,。、 "


def normalise(text: str) -> str:
    """Lose case, spacing and outer punctuation, but tell `git branch -d` from `-D`."""
    words = [
        word if _SHORT_FLAG.fullmatch(word) and not text.isupper() else fold(word)
        for word in text.split()
    ]
    trimmed = " ".join(words).removeprefix("- ").lstrip(_OPENING).rstrip(_CLOSING)
    sentence = trimmed.rstrip(".")
    # In `git add .` and `cd ..` the dots are an argument.
    return trimmed if sentence.endswith((" ", "/")) else sentence.rstrip(_CLOSING)


def digest_of(text: str) -> str:
    return hashlib.sha256(normalise(text).encode()).hexdigest()
