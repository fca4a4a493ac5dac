from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from kilearn.redaction.logins import OPTION_RULES
from kilearn.redaction.names import NAME_RULES
from kilearn.redaction.rule import SecretRule
from kilearn.redaction.shapes import SHAPE_RULES, WORD_RULES

MASK = "[REDACTED]"
RULES = (*SHAPE_RULES, *OPTION_RULES, *NAME_RULES)
MIN_WORD_CHARS = 15

_WORD_HINTS = [(at, hint) for at, r in enumerate(RULES) if r in WORD_RULES for hint in r.hints]
_OTHER_HINTS = [(at, hint) for at, r in enumerate(RULES) if r not in WORD_RULES for hint in r.hints]


def redact(text: str) -> str:
    """Return the text with each secret replaced by a mask. Redacting twice changes nothing."""
    return apply_rules(hinted_rules(text), text)


def hinted_rules(text: str) -> list[SecretRule]:
    """The rules that could match, in order, each with only those of its hints that are there."""
    lowered = text.lower()
    # Half of the hints are those of tokens, and need not be looked for in short words.
    long_words = " ".join([word for word in lowered.split() if len(word) >= MIN_WORD_CHARS])
    found = [pair for pair in _OTHER_HINTS if pair[1] in lowered]
    found += [pair for pair in _WORD_HINTS if pair[1] in long_words]
    return [
        RULES[position]._replace(hints=tuple(hint for _, hint in pairs))
        for position, pairs in groupby(sorted(found), key=itemgetter(0))
    ]


def apply_rules(rules: Iterable[SecretRule], text: str) -> str:
    lowered = text.lower()
    for rule in rules:
        if any(map(lowered.__contains__, rule.hints)):
            text = _mask_matches(rule, text)
    return text


def _mask_matches(rule: SecretRule, text: str) -> str:
    kept, position = [], 0
    for match in rule.find(text):
        start, end = match.span(match.lastindex or 0)
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])
