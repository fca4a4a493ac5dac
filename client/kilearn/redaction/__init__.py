"""Removes secrets from text and JSON, by their shape or by the name that they are given."""

from kilearn.redaction.data import redact_json, redact_json_line
from kilearn.redaction.identifiers import (
    IDENTIFIERS,
    find_secret_identifier,
    redact_identifier,
    secret_refusal,
)
from kilearn.redaction.sure_secrets import find_sure_secrets
from kilearn.redaction.text import MASK, RULES, redact

__all__ = [
    "IDENTIFIERS",
    "MASK",
    "RULES",
    "find_secret_identifier",
    "find_sure_secrets",
    "redact",
    "redact_identifier",
    "redact_json",
    "redact_json_line",
    "secret_refusal",
]
