"""Spot what belongs to one project in a text that other projects will get."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import re2

MAX_MATCHES_SHOWN = 12
MAX_MATCHES_EXAMINED = 500

_PATTERNS = (
    r"\B/(?:home|Users|srv|mnt|opt|workspaces?)/[\w.-]+(?:/[\w.-]+)*",
    r"\b[A-Za-z]:\\[\w.-]+(?:\\[\w.-]+)+",
    r"\b(?:src|apps?|lib|packages|services|internal|cmd|config)/(?:[\w.-]+/)*[\w-]+\.[a-z]{1,5}\b",
    r"\b[\w.+-]+@[\w-]+(?:\.[a-z][\w-]+)+",
    r"\b[\w-]+(?:\.[\w-]+)*\.(?:internal|corp|lan|intra|intranet)\b",
    r"\b(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}\.\d{1,3}\b",
)
_PLACEHOLDER = re2.compile(rb"(?i)example|path/to|your[-_]|/user(?:name)?\b|^git@|noreply")


class ProjectDataMatch(NamedTuple):
    path: str
    text: str


def find_project_data(
    old: Mapping[str, bytes], new: Mapping[str, bytes], *, project_name: str = ""
) -> list[ProjectDataMatch]:
    """Paths, addresses, private hosts and the project's name, where the change brings them in."""
    names = [rf"(?i:{_as_word(project_name)})"] if project_name else []
    pattern = re2.compile("|".join([*_PATTERNS, *names]).encode())
    matches: Iterator[tuple[str, bytes]] = (
        (path, match.group().rstrip(b"."))
        for path, data in new.items()
        if data != old.get(path)
        for match in pattern.finditer(data)
    )
    sightings: dict[bytes, ProjectDataMatch] = {}
    for path, found in dict.fromkeys(islice(matches, MAX_MATCHES_EXAMINED)):
        text = found.decode(errors="replace")
        is_own_file = any(own.endswith(text) for own in new)
        if not (is_own_file or found in old.get(path, b"") or _PLACEHOLDER.search(found)):
            sightings.setdefault(found.lower(), ProjectDataMatch(path, text[:200]))
        if len(sightings) == MAX_MATCHES_SHOWN:
            break
    return list(sightings.values())


def _as_word(name: str) -> str:
    """re2 knows word boundaries only in ASCII."""
    return rf"\b{re2.escape(name)}\b" if name.isascii() else str(re2.escape(name))
