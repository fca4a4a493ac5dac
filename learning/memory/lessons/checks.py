"""The checks that a model's advice must pass: those that the rules keep to as they write."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext_noop

from kilearn_core.scan import scan_text
from kilearn_core.search import fold
from learning.mistakes.bypasses import suggests_bypass
from learning.mistakes.quoting import sanitize
from learning.mistakes.wording import IN_ONE_FIX
from learning.transcripts.identifiers import is_path, split_code, words_in

MAX_ADVICE_CHARS = 400

WRONG_LENGTH = gettext_noop("The model's words were not used: they are empty or too long.")
SUGGESTS_BYPASS = gettext_noop("The model's words were not used: they suggest bypassing a check.")
ONE_OFF = gettext_noop("The model's words were not used: they hold an id or a home directory.")
TRIPS_SCAN = gettext_noop("The model's words were not used: the content scan flagged them.")
NAME_LOST = gettext_noop("The model's words were not used: they leave out the mistake or remedy.")
INVENTED = gettext_noop("The model's words were not used: they name a path that it was not shown.")

# "Never force-push" names a bypass in order to forbid it. An exception undoes that.
_PROHIBITION = re.compile(
    r"(?i)\b(?:never|do not|don't|avoid|instead of|rather than)\b"
    r"(?:(?![.,;:!?](?:\s|$)|\s[-–—]+\s|—|\b(?:but|then|just|so|and)\b).)*"
)
_EXCEPTION = re.compile(r"(?i)\b(?:unless|without|except|forget|hesitate|omit|leave out|remove)\b")
_SUPPRESSION = re.compile(
    r"(?i)\b(?:nolint|noqa|nosec|nosonar|nocheck|(?:type|pyright|mypy): ?ignore|\w+[-: ]+disable\w*"
    r"|(?:ts|biome|phpstan|lint)[-:](?:ignore|expect)|suppress\w*|warning disable)\b|#!?\[allow\("
)


def find_fault(advice: str, *, shown: str, names: Sequence[str] = ()) -> str:
    """Why a model's advice cannot be used, or "". `shown` is what the model read."""
    if not 0 < len(advice) <= MAX_ADVICE_CHARS:
        return WRONG_LENGTH
    told_to_do = _PROHIBITION.sub(lambda no: no[0] if _EXCEPTION.search(no[0]) else "", advice)
    if suggests_bypass(told_to_do) or _SUPPRESSION.search(told_to_do):
        return SUGGESTS_BYPASS
    if sanitize(advice) != advice.replace("`", "'"):
        return ONE_OFF
    if scan_text(advice):
        return TRIPS_SCAN
    if not holds_names(advice, names):
        return NAME_LOST
    uncommented = (word.removeprefix("//") for word in words_in(advice))
    paths = (word.strip("./") for word in uncommented if is_path(word))
    return INVENTED if any(path not in shown for path in paths) else ""


def names_to_keep(title: str, advice: str) -> list[str]:
    """What the rules' title quotes, which is the mistake, and the first other name: the remedy."""
    advice = advice.partition(IN_ONE_FIX)[0]  # A model may choose another example.
    mistake = [name for name in split_code(title)[1::2] if holds_names(advice, [name])]
    known = words_in(" ".join(mistake))
    others = [name for name in split_code(advice)[1::2] if words_in(name) - known]
    return mistake + others[:1]


def holds_names(advice: str, names: Sequence[str]) -> bool:
    """Word by word, so that a placeholder in a command may be written another way."""
    words, folded = words_in(re.sub(r"<\w+>", " ", " ".join(names))), fold(advice)
    return all(fold(word) in folded for word in words)
