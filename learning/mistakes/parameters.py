"""The rule behind the difference between two inputs of one tool: `4812` and `ORD-4812`."""

import json
import re
from collections.abc import Iterator, Mapping
from string import digits
from typing import Any

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from learning.mistakes.calls import Call, Remedy, RemedyKind
from learning.mistakes.quoting import code, listed, without_root

MAX_VALUE_CHARS = 80
MAX_TEXT_CHARS = 2000
MAX_CHANGED_FIELDS = 3
FEWER = "fewer items"
IN_FULL = "in full, with its namespace prefix"
NAMING_TOOLS = frozenset({"Skill", "SlashCommand", "Task", "Agent"})
MIN_TEXT_SIMILARITY = 60  # Below it, the second text is a look around, not a correction.

# What these hold is prose, or says nothing of the tool's rules.
_PROSE = re.compile(r"(?:description|title|body|message|prompt|content|comment|text|element)$")
_PREFIXED = re.compile(r"(?<![\w-])[\w-]++(?::[\w-]++)++")
_NUMBERED = re.compile(r"[A-Za-z][A-Za-z_-]*\d{2,}")
_TOKEN = re.compile(r"-{0,2}\w[\w-]*+|\S")
_FORMS = {
    r"\d{4}-\d\d-\d\d": "as YYYY-MM-DD",
    r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?": "as an ISO 8601 time",
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}": "as a UUID, not a name or a key",
    r"(?:/|[A-Z]:\\)\S+": "as an absolute path",
    r"https?://\S+": "as a whole URL",
    r"[^@\s]+@[^@\s]+": "as an email address",
    r"[A-Z]{2}": "as a code of two capitals",
    r"[A-Z]{3}": "as a code of three capitals",
    r"\d+": "as digits only",
}
_TYPES = {bool: "a boolean", int: "a number", float: "a number", str: "a string", list: "a list"}


def fields_of(call: Call) -> dict[str, Any]:
    """The input by dotted names."""
    return dict(_flatten(call.input, ""))


def value_named_in(line: str, call: Call) -> str:
    """The longest value of the input that an error repeats."""
    values = [str(value) for value in fields_of(call).values() if isinstance(value, str | int)]
    values += re.findall(r"[\w-]*\d[\w-]*", str(call.input.get("intent", ""))[:MAX_VALUE_CHARS])
    return max((value for value in values if len(value) > 2 and value in line), key=len, default="")


def is_same_request(call: Call, retry: Call) -> bool:
    before, after = _comparable(call), _comparable(retry)
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    return len(changed) <= MAX_CHANGED_FIELDS


def input_changes(call: Call, retry: Call, error: str) -> list[Remedy]:
    """Each rule that could explain why `retry` worked. Those that the error names come first."""
    before, after = _comparable(call), _comparable(retry)
    # A changed value says more than a parameter that came or went.
    found = list(_rules(before, after, fields_of(call), fields_of(retry)))[::-1]
    said = f"{error} {(call.error or '')[:500]}"
    remedies = [
        remedy
        for name, old in before.items()
        if isinstance(old, str) and old.count(" ") > 2 and isinstance(new := after.get(name), str)
        if fuzz.ratio(old[:MAX_TEXT_CHARS], new[:MAX_TEXT_CHARS]) > MIN_TEXT_SIMILARITY
        for remedy in renamed_in_text(old, new, error, retry)
    ]
    for name, rule, shown, is_plain in found:
        is_named = bool(re.search(rf"\b{re.escape(name.rpartition('.')[2])}\b", said))
        is_named = is_named or str(before.get(name, "\0")) in said
        is_sure = is_plain and (is_named or len(found) == 1)
        remedies.append(Remedy(RemedyKind.INPUT, rule, shown, retry, name, is_sure))
    for name, old in before.items() if not any(each.is_sure for each in remedies) else ():
        asked = re.findall(r"""['"`]([\w.-]{3,40})['"`]""", error)
        added = [x for x in asked if x in str(after.get(name)) and x not in str(old)]
        remedies += [
            Remedy(RemedyKind.INPUT, f"Include {code(x)} in {code(name)}", "", retry, name, True)
            for x in added[:1]
        ]
    if not remedies and before != after:
        return [no_rule(retry)]
    return sorted(remedies, key=lambda remedy: not remedy.is_sure)


def bare_name(name: str) -> str:
    return name.lstrip("/").rpartition(":")[2]


def prefixed_names(call: Call) -> list[str]:
    """The skills or agents that the call names with a plugin's prefix."""
    values = (value for value in call.input.values() if isinstance(value, str))
    return [value for value in values if _PREFIXED.fullmatch(value)]


def full_name(call: Call, wrong: str, used: tuple[str, Call] | None) -> list[Remedy]:
    """The name that another call `used` for a skill or an agent, or that the error lists."""
    offered = (name for name in _PREFIXED.findall(call.error or "") if name != wrong)
    right = next((name for name in offered if bare_name(name) == bare_name(wrong)), "")
    right, working = used or (right, call)
    field = next((name for name, value in call.input.items() if value == wrong), "")
    if not (field and right) or right == wrong:
        return []
    rule, shown = f"Give {code(field)} {IN_FULL}", f": {code(right)}, not {code(wrong)}"
    return [Remedy(RemedyKind.INPUT, rule, shown, working, field, is_sure=True)]


def no_rule(retry: Call) -> Remedy:
    """Stands for a changed call that worked and shows no rule. It is never believed."""
    return Remedy(RemedyKind.INPUT, "", "", retry)


def renamed_in_text(old: str, new: str, error: str, retry: Call) -> list[Remedy]:
    """What became of a name that the error repeats from a query, a script or a command."""
    old, new = old[:MAX_TEXT_CHARS], new[:MAX_TEXT_CHARS]
    before, after = _TOKEN.findall(old), list(_TOKEN.finditer(new))
    kept = {token[0] for token in after}
    # An error ends with what it is about, as in "`body` has no argument `limit`".
    gone = [word for word in _TOKEN.findall(error) if len(word) > 2 and word in before]
    wrong = next((word for word in reversed(gone) if word not in kept), "")
    for edit in Levenshtein.opcodes(before, [token[0] for token in after]):
        removed, added = (
            before[edit.src_start : edit.src_end],
            after[edit.dest_start : edit.dest_end],
        )
        if wrong in removed and edit.tag == "delete":
            return [Remedy(RemedyKind.RENAME, "", "", retry, wrong, is_sure=True)]
        if removed == [wrong] and len(added) == 1 and len(right := added[0][0]) > 2:
            shown = re.search(rf"(?:--[\w-]+[ =]|\w+: ?)?[^\s(]*{re.escape(right)}[^\s,)]*", new)
            return [Remedy(RemedyKind.RENAME, right, shown[0] if shown else "", retry, wrong, True)]
    # The name may be right and its place wrong, as with an import from another module.
    quoted = re.findall(r"""['"`](\w{3,})['"`]""", error)[-1:]
    for line in map(str.strip, re.split(r"""[;\n]|-c ['"]""", new)):
        is_import = re.match(r"(?:from|import|use|require)\b", line) and line not in old
        if is_import and any(name in line for name in quoted):
            return [Remedy(RemedyKind.RENAME, line, "", retry, is_sure=True)]
    return []


def mended_text(old: str, new: str, retry: Call) -> list[Remedy]:
    """The one part of a filter or a pattern that was rewritten so that it parses."""
    before, after = old[:MAX_TEXT_CHARS].split(), new[:MAX_TEXT_CHARS].split()
    edits = [each for each in Levenshtein.opcodes(before, after) if each.tag != "equal"]
    if not edits:
        return []
    first, last = edits[0], edits[-1]
    # A word that was only added or left out is shown with the next.
    more = int(first.src_start == last.src_end or first.dest_start == last.dest_end)
    wrong = " ".join(before[first.src_start : last.src_end + more])
    right = " ".join(after[first.dest_start : last.dest_end + more])
    if (
        max(len(wrong), len(right)) > MAX_VALUE_CHARS
        or fuzz.ratio(wrong, right) < MIN_TEXT_SIMILARITY
    ):
        return []
    return [Remedy(RemedyKind.RENAME, right, "", retry, wrong, is_sure=True)]


def _flatten(fields: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict) and value and not prefix:
            yield from _flatten(value, f"{name}.")
        else:
            yield f"{prefix}{name}", value


def _comparable(call: Call) -> dict[str, Any]:
    return {
        name: "…" if isinstance(value, str) and _PROSE.search(name) else value
        for name, value in fields_of(call).items()
        if not (call.command and name in ("command", "cmd", "description", "intent"))
    }


def _rules(
    before: dict[str, Any], after: dict[str, Any], sent: dict[str, Any], resent: dict[str, Any]
) -> Iterator[tuple[str, str, str, bool]]:
    """Each as the field, the rule, an example, and whether the rule is plain to see."""
    gone = [name for name in before if name not in after]
    new = [name for name in after if name not in before]
    for old in gone:
        renamed = (n for n in new if resent[n] == sent[old] or fuzz.partial_ratio(n, old) > 80)
        if name := next(renamed, None):
            new.remove(name)
            yield old, f"Name the parameter {code(name)}, not {code(old)}", "", True
        else:
            yield old, f"Leave out {code(old)}", "", True
    for name in new:
        shown = "" if after[name] == "…" else f": {_pair(name, after[name])}"
        yield name, f"Pass {code(name)}", shown, True
    for name in before:
        if name in after and _differ(before[name], after[name]):
            old_part, new_part = _changed_word(before[name], after[name])
            shown = f": {_value(new_part)}, not {_value(old_part)}"
            if _is_another_record(name, before[name], after[name]):
                continue
            if form := _form(old_part, new_part):
                what = "the value" if name == "intent" else code(name)
                has_example = "UUID" not in form and form != FEWER
                yield name, f"Give {what} {form}", shown if has_example else "", True
            elif isinstance(after[name], str) and len(after[name]) <= MAX_VALUE_CHARS:
                is_respelled = fuzz.ratio(str(before[name]).lower(), after[name].lower()) > 60
                is_word = not re.search(r"[\d/]", after[name])
                rule = f"Use {_pair(name, after[name])}"
                yield name, rule, f", not {_value(before[name])}", is_respelled and is_word


def _changed_word(old: Any, new: Any) -> tuple[Any, Any]:
    """Of two texts that differ in how one word is written, those words. Else the values."""
    if isinstance(old, str) and isinstance(new, str):
        before, after = (re.split(r"""[\s(),="']""", text[:MAX_TEXT_CHARS]) for text in (old, new))
        changed = [pair for pair in zip(before, after, strict=False) if pair[0] != pair[1]]
        if len(before) == len(after) and len(changed) == 1 and _spelling(*changed[0]):
            return changed[0]
    return old, new


def _is_another_record(name: str, old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str):
        return bool(_NUMBERED.fullmatch(old)) and old.rstrip(digits) == new.rstrip(digits)
    return type(old) is type(new) is int and bool(re.search(r"(?i)id$|number|index|^pr$", name))


def _differ(old: Any, new: Any) -> bool:
    return bool(old != new or type(old) is not type(new))


def _form(old: Any, new: Any) -> str:
    """How the new value is written, where that is what changed."""
    if isinstance(old, list) and isinstance(new, list):
        if len(new) < len(old):
            return FEWER
        changed = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
        return _form(*changed[0]) if changed else ""
    if type(old) in (int, float) and type(new) in (int, float):
        return "a smaller value" if new < old else "a larger value"
    if isinstance(old, str | int) and isinstance(new, str) and (form := _spelling(str(old), new)):
        return form
    kinds = _TYPES.get(type(old), "an object"), _TYPES.get(type(new), "an object")
    return f"as {kinds[1]}" if kinds[0] != kinds[1] else ""


def _spelling(old: str, new: str) -> str:
    if old == new or not old or not new:
        return ""
    if new.endswith((f":{old}", f"/{old}")) and not re.match(r"/|https?:", new):
        return IN_FULL
    if new in (old.upper(), old.lower()):
        return "in upper case" if new == old.upper() else "in lower case"
    if new == old.zfill(len(new)):
        return f"padded with zeros to {len(new)} digits"
    if new.endswith(old) and len(prefix := new.removesuffix(old).rstrip("0")) <= 12:
        return f"with the prefix {code(prefix)}"
    if new.startswith(old) and len(suffix := new.removeprefix(old)) <= 12 and len(old) > 2:
        return f"with the suffix {code(suffix)}"
    if old.endswith(new) and len(prefix := old.removesuffix(new)) <= 12:
        return f"without the prefix {code(prefix)}"
    if re.sub(r"[\W_]", "", old).lower() == re.sub(r"[\W_]", "", new).lower():
        marks = set(re.findall(r"[\W_]", new))
        return (
            f"with {listed(sorted(marks), 'and')} as separator" if marks else "with no separators"
        )
    forms = (form for pattern, form in _FORMS.items() if _only_second_fits(pattern, old, new))
    return next(forms, "")


def _only_second_fits(pattern: str, old: str, new: str) -> bool:
    return bool(re.fullmatch(pattern, new)) and not re.fullmatch(pattern, old)


def _value(value: Any) -> str:
    return code(value if isinstance(value, str) else json.dumps(value, default=str))


def _pair(name: str, value: Any) -> str:
    return code(f"{name}={value if isinstance(value, str) else json.dumps(value, default=str)}")


def call_text(call: Call) -> str:
    """A tool call on one line, without its prose."""
    values = (f"{name}={value}" for name, value in _comparable(call).items() if value != "…")
    return without_root(" ".join([call.name, *values]), call)
