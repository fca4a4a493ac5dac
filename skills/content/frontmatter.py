"""Read the front matter of a SKILL.md as leniently as agents do, and write it strictly."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kilearn.text import strip_colours
from kilearn_core.text import storable_line

# Real front matter is under 3 kB. The YAML parser is slow, so more is read line by line.
MAX_YAML_CHARACTERS = 20_000
MAX_YAML_TOKENS = 3_000

_OPENING = re.compile(r"\ufeff?\s*---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(?:\r\n?|\n|\Z)")
_KEY_LINE = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(.*)")
_BLOCK_MARKS = {"|", "|-", "|+", ">", ">-", ">+"}


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, Any]
    is_valid_yaml: bool

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return storable_line(value) if isinstance(value, str) else ""


def split_front_matter(text: str) -> tuple[str, str]:
    """Return the YAML between the `---` lines, empty if there is none, and the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return "", text.removeprefix("\ufeff")
    return text[opening.end() : closing.start()], text[closing.end() :]


def read_front_matter(header: str) -> FrontMatter:
    strict = load_yaml(header)
    fields = read_key_lines(header) if strict is None else strict
    return FrontMatter({str(key).lower(): value for key, value in fields.items()}, bool(strict))


@lru_cache(maxsize=16)  # A proposal asks about one header several times, and the parser is slow.
def load_yaml(header: str) -> Mapping[Any, Any] | None:
    from skills.content.yaml_reading import YamlReader

    if len(header) > MAX_YAML_CHARACTERS:
        return None
    try:
        # The base loader keeps every scalar a string, so `name: 1.10` stays as written.
        fields = YamlReader(MAX_YAML_TOKENS, "base").load(header)
    except ValueError:
        return None
    return fields if isinstance(fields, dict) else None


def read_key_lines(header: str) -> dict[str, str]:
    """Take `key: rest of line`; a line without a key continues the one before, unless a name."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in strip_colours(header).splitlines():
        if match := _KEY_LINE.match(line):
            value = match[2].strip()
            current = values[match[1].lower()] = [] if value in _BLOCK_MARKS else [value]
        else:
            current.append(line.strip())
    if "name" in values:
        values["name"] = list(filter(None, values["name"]))[:1]
    return {key: _unquote("\n".join(lines).strip()) for key, lines in values.items()}


def _unquote(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if is_quoted else value


def write_skill_md(
    *, name: str, description: str, body: str, triggers: Sequence[str] = ()
) -> bytes:
    from ruamel.yaml import YAML

    # Some readers end the front matter at `---` even in the middle of a line.
    fields: dict[str, Any] = {"name": name, "description": _without_rules(description)}
    if triggers:
        fields["metadata"] = {"triggers": _without_rules(", ".join(triggers))}
    yaml, header = YAML(), io.StringIO()
    yaml.width = MAX_YAML_CHARACTERS
    yaml.dump(fields, header)
    return f"---\n{header.getvalue()}---\n\n{body.strip()}\n".encode(errors="replace")


def _without_rules(text: str) -> str:
    return re.sub(r"-{3,}", "—", storable_line(text))
