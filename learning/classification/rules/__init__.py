"""The ordered table of rules: the first that matches decides.

Tools' own signatures and codes come first, as they are sure. Compilers and interpreters follow,
because the names that they quote (`timeout`, `api_key`) would mislead the rules for prose. Those
pair a thing with what is wrong with it, in any order and language. Last come hints so slight that
any other signal of the same failure may overrule them.
"""

from learning.classification.rules.hints import slight
from learning.classification.rules.prose import config, network, no_ack, ui
from learning.classification.rules.rule import Rule
from learning.classification.rules.signatures import (
    access,
    browsers,
    code,
    codes,
    desktop,
    environment,
    models,
    packages,
    queues,
    requests,
    shells,
    transport,
)
from learning.diagnostics.causes import Bucket

HINTS: tuple[Rule, ...] = slight.RULES
RULES: tuple[Rule, ...] = (
    *browsers.CALL_LOGS,
    *code.QUOTING_DATA,
    *access.ACCOUNT_LIMITS,
    *queues.REASONS_FOR_CLOSING,
    *shells.MISLEADING,
    *models.MISLEADING,
    *transport.BEFORE_CONNECTING,
    *access.REFUSALS,
    *transport.RULES,
    *desktop.SYSTEM_CALLS,
    *environment.RULES,
    *browsers.RULES,
    *desktop.RULES,
    *codes.RULES,
    *models.RULES,
    *queues.RULES,
    *packages.RULES,
    *shells.RULES,
    *code.RULES,
    *config.RULES,
    *requests.RULES,
    *no_ack.UNCONFIRMED,
    *ui.RULES,
    *network.RULES,
    *no_ack.SILENT,
    *HINTS,
)
# One everyday word is enough for these, so it must not be a mere name, as in "no column 'proxy'".
SWAYED_BY_NAMES = frozenset(
    rule for rule in (*config.RULES, *network.RULES, *HINTS) if rule.cause.bucket != Bucket.UNKNOWN
)
GUESSES = frozenset(
    rule for rule in HINTS if rule.cause.bucket != Bucket.UNKNOWN and rule.name != "deadline"
)
SIGNATURES = frozenset(RULES[: RULES.index(config.RULES[0])])
