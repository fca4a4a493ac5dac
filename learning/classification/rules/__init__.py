"""The ordered table of rules, for errors with no finding. The first that matches decides.

Tools' own signatures and codes come first, as they are sure. Those of interpreters follow, because
the names that they quote (`timeout`, `api_key`) would mislead the rules for prose. Those pair a
thing with what is wrong with it, in any order and language. Last come hints so slight that any
other signal of the same failure may overrule them.
"""

from learning.classification.rules import access, bugs, network, screen, setup, silence
from learning.classification.rules.hints import HINTS
from learning.classification.rules.rule import Rule
from learning.diagnostics.causes import Bucket

_SIGNATURES = (
    *screen.CALL_LOGS,
    *access.LIMITS,
    *access.REASONS_FOR_CLOSING,
    *setup.MISLEADING,
    *bugs.MISLEADING,
    *silence.MISLEADING,
    *network.BEFORE_CONNECTING,
    *access.SIGNATURES,
    *network.SIGNATURES,
    *silence.SIGNATURES,
    *setup.SIGNATURES,
    *screen.SIGNATURES,
    *silence.DEADLINES,
    *bugs.SIGNATURES,
)
RULES: tuple[Rule, ...] = (
    *_SIGNATURES,
    *access.PROSE,
    *setup.PROSE,
    *bugs.TURNED_DOWN,
    *silence.UNCONFIRMED,
    *screen.PROSE,
    *network.PROSE,
    *silence.SILENT,
    *HINTS,
)
SIGNATURES = frozenset(_SIGNATURES)
# A command prints too many everyday words for a hint to choose its bucket.
GUESSES = frozenset(
    rule for rule in HINTS if rule.cause.bucket != Bucket.UNKNOWN and rule.name != "deadline"
)
# One everyday word is enough for these, so it must not be a mere name, as in "no column 'proxy'".
SWAYED_BY_NAMES = frozenset(
    rule
    for rule in (*access.PROSE, *setup.PROSE, *network.PROSE, *HINTS)
    if rule.cause.bucket != Bucket.UNKNOWN
)

__all__ = ["GUESSES", "HINTS", "RULES", "SIGNATURES", "SWAYED_BY_NAMES"]
