"""Why Codex would not load a SKILL.md, and the nearest text that it loads.

Claude Code loads whatever kilearn stores. These rules were found by running Codex 0.177.4.
"""

import json
import re
from collections.abc import Iterator

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn.folders import MAX_NAME_CHARACTERS
from kilearn.text import one_line, strip_colours
from skills.content.frontmatter import (
    MAX_YAML_CHARACTERS,
    load_yaml,
    read_key_lines,
    split_front_matter,
)

_BOM = gettext_noop("Codex does not load this skill: SKILL.md starts with a byte order mark.")
_BLANK = gettext_noop("Codex does not load this skill: SKILL.md starts with a blank line.")
_NO_FRONT = gettext_noop("Codex does not load this skill: it finds no front matter in SKILL.md.")
_NOT_YAML = gettext_noop("Codex does not load this skill: its front matter is not valid YAML.")
_CAPITALS = gettext_noop("Codex does not load this skill: the key “description” has capitals.")
_NO_DESCRIPTION = gettext_noop("Codex does not load this skill: it has no description.")
_LONG_NAME = gettext_noop("Codex does not load this skill: its name is over 64 characters.")
_METADATA = gettext_noop("Codex does not load this skill: its metadata is not a mapping.")

# Codex puts these values in quotes, and tries again.
_REPAIRED = re.compile(r"(?m)^([ \t]*[\w-]+: +)((?![\"'|>])(?:[\[{@`]|.*?: ).*?)\r?$")
_ENTRY_START = re.compile(r"(?m)^(?=[A-Za-z_][\w-]*[ \t]*:)")


def find_load_faults(text: str) -> list[Phrase]:
    return [Phrase(fault) for fault in _faults(text)]


def _faults(text: str) -> Iterator[str]:
    header, _body = split_front_matter(text)
    if "\n" not in header:
        yield _NO_FRONT
        return
    if text.startswith("\ufeff"):
        yield _BOM
    if not text.removeprefix("\ufeff").partition("\n")[0].strip():
        yield _BLANK
    if len(header) > MAX_YAML_CHARACTERS:
        return
    fields = load_yaml(header) or load_yaml(_REPAIRED.sub(r"\1'repaired'", header))
    if fields is None:
        yield _NOT_YAML
        return
    if "description" not in fields and "description" in map(str.lower, map(str, fields)):
        yield _CAPITALS
    elif not _is_text(fields.get("description")):
        yield _NO_DESCRIPTION
    if len(str(fields.get("name"))) > MAX_NAME_CHARACTERS:
        yield _LONG_NAME
    if not isinstance(fields.get("metadata") or {}, dict):
        yield _METADATA


def correct_skill_file(text: str, *, name: str, description: str) -> str:
    """Only the faulty entries of the front matter are rewritten."""
    header, body = split_front_matter(text)
    before_keys, *written = _ENTRY_START.split(re.sub(r"\r\n?", "\n", strip_colours(header)))
    entries = dict(map(_correct_entry, written))
    for key, value in (("name", name), ("description", description)):
        present = (load_yaml(entries.get(key, "")) or {}).get(key)
        if not _is_text(present) or (key == "name" and len(str(present)) > MAX_NAME_CHARACTERS):
            entries[key] = _entry(key, value)
    comments = [line for line in before_keys.splitlines(keepends=True) if line.startswith("#")]
    front = f"---\n{''.join([*comments, *entries.values()])}---\n"
    return (front.replace("\n", "\r\n") if "\r\n" in text else front) + body


def _correct_entry(entry: str) -> tuple[str, str]:
    key, _colon, rest = entry.partition(":")
    key = key.strip()
    if key.lower() in ("name", "description"):
        key = key.lower()
    kept = (f"{key}:{rest}", f"{key}:{rest}".replace("\n\t", "\n  "))
    entry = next(filter(load_yaml, kept), "") or _entry(key, read_key_lines(entry)[key.lower()])
    value = (load_yaml(entry) or {}).get(key)
    if key == "metadata" and value and not isinstance(value, dict):
        entry = f"metadata:\n  {_entry('note', str(value))}"
    return key, entry


def _entry(key: str, value: str) -> str:
    value = one_line(value)
    plain = f"{key}: {value}\n"
    if load_yaml(plain) == {key: value}:
        return plain
    return f"{key}: {json.dumps(value, ensure_ascii=False)}\n"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
