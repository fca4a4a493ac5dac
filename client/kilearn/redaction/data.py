"""In JSON, a secret's name may be its key, the item before it, or a field beside it."""

import json
import re
from itertools import pairwise
from typing import Any, TypeVar, cast

from kilearn.redaction.identifiers import IDENTIFIERS, redact_identifier
from kilearn.redaction.names import SENSITIVE_NAME
from kilearn.redaction.rule import SecretRule
from kilearn.redaction.text import MASK, apply_rules, hinted_rules, redact

# As in {"name": "Authorization", "value": ...} and {"locator": "#password", "text": ...}.
_LABELS = ("name", "key", "kind", "field", "locator", "selector")
_LABELLED = ("value", "text")

Json = TypeVar("Json")


def redact_json(value: Json) -> Json:
    """Redact every string in JSON data, and mask what stands under a key such as `password`.

    The argument is never changed; when it is clean, it may be returned itself.
    """
    rules = hinted_rules(repr(value))
    return cast(Json, _redact_node(value, rules, IDENTIFIERS)) if rules else value


def redact_json_line(line: str) -> str:
    """Redact a line of a JSON log, so that it stays valid JSON if it was."""
    try:
        return json.dumps(redact_json(json.loads(line)), ensure_ascii=False)
    except (ValueError, RecursionError):
        return redact(line)


def _redact_node(node: Any, rules: list[SecretRule], identifiers: tuple[str, ...] = ()) -> Any:
    if isinstance(node, str):
        return apply_rules(rules, node)
    if isinstance(node, list | tuple):
        return [
            MASK if _is_secret_argument(before, item) else _redact_node(item, rules, identifiers)
            for before, item in pairwise([None, *node])
        ]
    if not isinstance(node, dict):
        return node
    redacted = {}
    for key, value in node.items():
        if (key in identifiers or key == "locator") and isinstance(value, str):
            redacted[key] = redact_identifier(value)
        elif _is_secret_field(node, key):
            redacted[key] = MASK
        else:
            redacted[_redact_node(key, rules)] = _redact_node(value, rules)
    return redacted


def _is_secret_argument(before: Any, item: Any) -> bool:
    """As in ["--password", ...] and ["Authorization", ...], but not in a list of tags."""
    if not (isinstance(before, str) and isinstance(item, str)) or item.startswith("-"):
        return False
    is_option = before.startswith("-") and _names_a_secret(before)
    return is_option or (before.lower() == "authorization" and " " in item)


def _is_secret_field(fields: dict[Any, Any], key: Any) -> bool:
    value = fields[key]
    if not value or value is True:
        return False
    if key in _LABELLED:
        labels = (fields.get(label) for label in _LABELS)
        return any(isinstance(label, str) and _names_a_secret(label) for label in labels)
    if key == "pass":  # Otherwise it is a test's result.
        return "user" in fields
    return _names_a_secret(str(key))


def _names_a_secret(name: str) -> bool:
    ending = rf"""(?i)(?:{SENSITIVE_NAME}|passwords|authorization|cookies?)["'\]]{{0,2}}$"""
    return name != "PWD" and re.search(ending, name) is not None
