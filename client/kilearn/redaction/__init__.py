"""Removes secrets from text and JSON, by their shape or by the name that they are given."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, wraps
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, TypeVar, cast

from kilearn.redaction.names import NAME_RULES, SENSITIVE_NAME, SENSITIVE_NAME_HINTS
from kilearn.redaction.rule import SecretRule, is_generated, is_literal, is_mixed, secret_in
from kilearn.redaction.shapes import (
    OPTION_RULES,
    PRIVATE_KEY,
    PROVIDER_TOKENS,
    SHAPE_RULES,
    WORD_RULES,
)

MASK = "[REDACTED]"
RULES = (*SHAPE_RULES, *OPTION_RULES, *NAME_RULES)
MIN_WORD_CHARS = 15
MAX_NAME_CHARS = 40
MAX_CACHED_CHARS = 300

# Each hint, after the position of its rule.
HINTS = [(at, hint) for at, rule in enumerate(RULES) for hint in sorted(rule.hints)]
HintSearch = Callable[[str], Iterable[int]]  # From lower-case text to positions in HINTS.

_IN_WORDS = [(number, hint) for number, (at, hint) in enumerate(HINTS) if RULES[at] in WORD_RULES]
_ANYWHERE = [
    (number, hint) for number, (at, hint) in enumerate(HINTS) if RULES[at] not in WORD_RULES
]


def _cache_short_texts(work: Callable[[str], str]) -> Callable[[str], str]:
    """Roles, folders, tools' names and signatures repeat, and so does a command in its event."""
    cached = lru_cache(maxsize=2048)(work)

    @wraps(work)
    def call(text: str) -> str:
        return cached(text) if len(text) <= MAX_CACHED_CHARS else work(text)

    return call


@_cache_short_texts
def redact(text: str) -> str:
    """Return the text with each secret replaced by a mask. Redacting twice changes nothing."""
    lowered = text.lower()
    rules = _hinted_rules(lowered)
    return _apply_rules(rules, text, lowered) if rules else text


def _search_each_hint(lowered: str) -> list[int]:
    # Half of the hints are those of tokens, and need not be looked for in short words.
    long_words = " ".join([word for word in lowered.split() if len(word) >= MIN_WORD_CHARS])
    found = [number for number, hint in _ANYWHERE if hint in lowered]
    return found + [number for number, hint in _IN_WORDS if hint in long_words]


_search_hints: HintSearch = _search_each_hint


def search_hints_with(search: HintSearch) -> None:
    """The server has a library that finds all hints in one pass. The client must do without."""
    global _search_hints
    _search_hints = search


own_rules: list[SecretRule] = []  # An operator's, on the server. They have no hints to go by.


def _hinted_rules(lowered: str) -> Sequence[SecretRule]:
    """The rules that could match, in order, each with only those of its hints that are there."""
    found = _search_hints(lowered)
    rules = _rules_for(frozenset(found)) if found else ()
    return (*rules, *own_rules) if own_rules else rules


@lru_cache(maxsize=1024)
def _rules_for(hints: frozenset[int]) -> Sequence[SecretRule]:
    return tuple(
        RULES[position]._replace(hints=tuple(hint for _, hint in pairs))
        for position, pairs in groupby((HINTS[each] for each in sorted(hints)), key=itemgetter(0))
    )


def _apply_rules(rules: Iterable[SecretRule], text: str, lowered: str) -> str:
    for rule in rules:
        if matches := list(rule.find(text, lowered)):
            text = _mask_matches(matches, text)
            lowered = text.lower()
    return text


def _mask_matches(matches: Iterable[re.Match[str]], text: str) -> str:
    kept, position = [], 0
    for match in matches:
        start, end = match.span(match.lastindex or 0)
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])


# As in {"name": "Authorization", "value": ...} and {"locator": "#password", "text": ...}.
_LABELS = ("name", "key", "kind", "field", "locator", "selector")
_LABELLED = ("value", "text")

Json = TypeVar("Json")


def redact_json(value: Json) -> Json:
    """Redact every string in JSON data, and mask the value of a key such as `password`.

    The argument is never changed.
    """
    return cast(Json, _redact_node(value, IDENTIFIERS))


def redact_json_line(line: str) -> str:
    """Redact a line of a JSON log, so that it stays valid JSON if it was."""
    try:
        return json.dumps(redact_json(json.loads(line)), ensure_ascii=False)
    except (ValueError, RecursionError):
        return redact(line)


def _redact_node(node: Any, identifiers: tuple[str, ...] = ()) -> Any:
    if isinstance(node, str):
        return redact(node)
    if isinstance(node, list | tuple):
        return [
            MASK if _is_secret_argument(before, item) else _redact_node(item, identifiers)
            for before, item in pairwise([None, *node])
        ]
    if not isinstance(node, dict):
        return node
    redacted = {}
    for key, value in node.items():
        if (key in identifiers or key == "locator") and isinstance(value, str):
            redacted[key] = redact_identifier(value)
        elif _is_plain_name(key):
            redacted[key] = _redact_node(value)
        elif _is_secret_field(node, key):
            redacted[key] = MASK
        else:
            redacted[_redact_node(key)] = _redact_node(value)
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
        labels = (fields[label] for label in _LABELS if label in fields)
        return any(isinstance(label, str) and _names_a_secret(label) for label in labels)
    if key == "pass":  # Otherwise it is a test's result.
        return "user" in fields
    return _names_a_secret(str(key))


def _is_plain_name(key: Any) -> bool:
    return isinstance(key, str) and len(key) <= MAX_NAME_CHARS and _is_harmless(key)


@lru_cache(maxsize=1024)
def _is_harmless(name: str) -> bool:
    """The same few keys come in every record."""
    return name not in (*_LABELLED, "pass") and redact(name) == name and not _names_a_secret(name)


def _names_a_secret(name: str) -> bool:
    if not _hinted_rules(name.lower()):  # So that a hook seldom compiles the expression.
        return False
    ending = rf"""(?i)(?:{SENSITIVE_NAME}|passwords|authorization|cookies?)["'\]]{{0,2}}$"""
    return name != "PWD" and re.search(ending, name) is not None


# Statistics are keyed on these fields. Masking one would merge different things, so its event is
# refused. Names such as `#password` are usual here, so fewer rules apply than to free text.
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


_IDENTIFIER_RULES = [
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


@_cache_short_texts
def redact_identifier(text: str) -> str:
    found = _search_hints(lowered := text.lower())
    rules = _identifier_rules_for(frozenset(found)) if found else ()
    return _apply_rules((*rules, *own_rules), text, lowered)


@lru_cache(maxsize=1024)
def _identifier_rules_for(hints: frozenset[int]) -> Sequence[SecretRule]:
    found = {HINTS[each][1] for each in hints}
    return tuple(rule for rule in _IDENTIFIER_RULES if not found.isdisjoint(rule.hints))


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


MIN_ENTROPY_BITS = 3.2
MIN_PRIVATE_KEY_CHARS = 60

_SURE_KINDS = frozenset(rule.kind for rule in (PRIVATE_KEY, *PROVIDER_TOKENS))
_PLACEHOLDER = r"(?i)example|sample|dummy|fake|your|placeholder|redacted|xxxx|0000|123456|abcdef"


def find_sure_secrets(text: str) -> list[tuple[int, str]]:
    """Return (line, kind) for each whole private key and each provider token that looks random.

    A skill with a secret is refused, and real skills are full of placeholders. So this is strict.
    """
    lowered = text.lower()
    found = sorted(
        (match.start(), rule.kind)
        for rule in _hinted_rules(lowered)
        if rule.kind in _SURE_KINDS
        for match in rule.find(text, lowered)
        if (_is_whole_key(match[1]) if rule.kind == PRIVATE_KEY.kind else _looks_random(match[1]))
    )
    secrets, line, counted_to = [], 1, 0
    for start, kind in found:
        line += text.count("\n", counted_to, start)
        counted_to = start
        secrets.append((line, kind))
    return secrets


def _looks_random(token: str) -> bool:
    shares = [count / len(token) for count in Counter(token).values()]
    entropy = -sum(share * math.log2(share) for share in shares)
    is_prose = re.fullmatch(r"(?:[A-Za-z][a-z]*+\d{0,2}+[_-]?+){1,8}+|[A-Z_-]++", token[3:])
    return entropy >= MIN_ENTROPY_BITS and not is_prose and not re.search(_PLACEHOLDER, token)


def _is_whole_key(block: str) -> bool:
    body = "".join(re.findall(r"[A-Za-z0-9+/]{16,}+", block))
    is_cut = "..." in block or "-----END" not in block
    return not is_cut and len(body) >= MIN_PRIVATE_KEY_CHARS and len(set(body)) > 20
