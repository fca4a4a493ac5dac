"""What kind of failure is this, and which others is it the same as? Pure functions, no model."""

from learning.classification.classifier import (
    Classification,
    cause_named,
    classify,
    is_guess,
    is_low_information,
)
from learning.classification.guards import Guard, guards_for
from learning.classification.masking import fingerprint, mask_message, message_fingerprint
from learning.diagnostics.causes import Bucket, Cause

# Stored with each event. Raise it when a rule or a mask changes what an old event would get.
RULES_VERSION = 3

__all__ = [
    "RULES_VERSION",
    "Bucket",
    "Cause",
    "Classification",
    "Guard",
    "cause_named",
    "classify",
    "fingerprint",
    "guards_for",
    "is_guess",
    "is_low_information",
    "mask_message",
    "message_fingerprint",
]
