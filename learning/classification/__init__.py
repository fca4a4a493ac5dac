"""What kind of failure is this, and which others is it the same as? Pure functions, no model."""

from learning.classification.classifier import (
    Classification,
    cause_named,
    classify,
    is_guess,
    is_low_information,
)
from learning.classification.grouping import fingerprint, message_fingerprint, pattern_title
from learning.classification.guards import Guard, guards_for
from learning.diagnostics.causes import ROUTINE_CAUSES, Bucket, Cause

# Stored with each event. Raise it when a rule or a mask changes what an old event would get.
RULES_VERSION = 5

__all__ = [
    "ROUTINE_CAUSES",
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
    "message_fingerprint",
    "pattern_title",
]
