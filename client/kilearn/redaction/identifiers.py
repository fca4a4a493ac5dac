"""Secrets in the fields that statistics are keyed on.

Masking one would merge different things, so its event is refused. Names such as `#password` and
`reset_token:step` are usual in these fields, so fewer rules apply than to free text.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kilearn.redaction.names import NAME_RULES, SENSITIVE_NAME, SENSITIVE_NAME_HINTS
from kilearn.redaction.rule import SecretRule, is_generated, is_literal, is_mixed, secret_in
from kilearn.redaction.shapes import SHAPE_RULES
from kilearn.redaction.text import apply_rules, hinted_rules

IDENTIFIERS = ("event_id", "task_id", "agent", "intent_class", "signature_key", "fix_for")

_SURE_NAME_KINDS = {
    "bearer token",
    "HTTP header",
    "code in a URL",
    "generated value",
    "typed password",
}
_HIDDEN_INPUT = r"""(?:#|(?:type|name|id)=["']?)(?:password|passwd|pwd)["']?"""
_FIELD_VALUE = r"""@?value[*^$~]?=(?:"([^"\n]{1,256}+)"|'([^'\n]{1,256}+)'|([^\s"'\]]{1,256}+))"""
_AND = r"(?:\]?\[| and | )"


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tells `?password=letmein` from the selector `[data-password=toggle]`."""
    is_parameter = match["sign"] == "=" and not match.string.startswith("]", match.end())
    return is_mixed(match) or (is_parameter and match["name"].lower().startswith(("pass", "pwd")))


def _only_literals(rule: SecretRule) -> SecretRule:
    """What was masked before, as by `build_signature_key`, is no secret."""
    return rule._replace(
        confirms=lambda match: (
            rule.confirms(match)
            and is_literal(match)
            and not secret_in(match).lower().startswith("[redacted")
        )
    )


_RULES = [
    _only_literals(rule)
    for rule in (
        *SHAPE_RULES,
        *(rule for rule in NAME_RULES if rule.kind in _SURE_NAME_KINDS),
        *(rule._replace(confirms=is_generated) for rule in NAME_RULES if rule.kind == "signed URL"),
        SecretRule(
            "named secret",
            SENSITIVE_NAME_HINTS,
            rf"""(?P<name>{SENSITIVE_NAME})(?P<sign>(?:=|%3D|["']?: )["']?)"""
            r"""([^\s"'&;\]]{6,}+)""",
            _is_assigned_secret,
            re.IGNORECASE,
        ),
        SecretRule(
            "value of a password field",
            ("pass", "pwd"),
            rf"(?i){_HIDDEN_INPUT}{_AND}{_FIELD_VALUE}|{_FIELD_VALUE}{_AND}@?{_HIDDEN_INPUT}",
        ),
    )
]


def redact_identifier(text: str) -> str:
    return apply_rules(_RULES, text) if hinted_rules(text) else text


def find_secret_identifier(fields: Mapping[str, Any]) -> str | None:
    """The place of the first identifier that holds a secret, such as `action_trace.0.locator`."""
    texts = {place: value for place, value in _identifiers(fields) if isinstance(value, str)}
    return next((place for place, text in texts.items() if redact_identifier(text) != text), None)


def secret_refusal(place: str) -> str:
    return f"{place}: This holds a password or a token. Send it without the secret."


def _identifiers(fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((name, fields.get(name)) for name in (*IDENTIFIERS, "locator"))
    trace = fields.get("action_trace")
    for number, step in enumerate(trace if isinstance(trace, list) else [trace]):
        if isinstance(step, dict):
            yield f"action_trace.{number}.locator", step.get("locator")
