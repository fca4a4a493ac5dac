"""A request that was understood and turned down: neither the wire nor silence is to blame."""

from learning.classification.rules.rule import Rule, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.classification.rules.words.statuses import http_status
from learning.diagnostics.causes import Cause

# WebDriver answers 400 for faults on the screen, and some gateways for a timeout.
_SAYS_MORE = either(the.ELEMENT_OR_WINDOW, is_.TIMED_OUT)

RULES = (
    Rule(
        "turned-down",
        Cause.BAD_REQUEST,
        near(http_status("400|40[56]|41[1-8]|42[2-8]|431"), unless=_SAYS_MORE),
        """
        bad request (error|exception), invalid parameter (value|exception),
        type invalid request error
        """,
    ),
)
