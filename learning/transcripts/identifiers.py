"""Find the paths, file names and code identifiers in a text."""

import re

_WORD = re.compile(r"[A-Za-z0-9_@~:./\\-]+")
_FILE_NAME = re.compile(r"\.?[\w-]{2,}(\.[\w-]+)*\.[a-z][a-z0-9]{0,5}|\.[a-z][\w.-]+")
_CODE_NAME = re.compile(r"[a-z0-9][A-Z][a-z]|[A-Za-z0-9]_[A-Za-z0-9]")
_SLASHED_PROSE = re.compile(r"[A-Za-z-]+/[A-Za-z-]+")


def words_in(text: str) -> set[str]:
    """Runs of the characters that paths and identifiers are made of."""
    return {word.rstrip(".:") for word in _WORD.findall(text) if len(word) <= 300} - {""}


def is_path(word: str) -> bool:
    """One slash between plain words is more often prose, as in "and/or"."""
    has_separator = "/" in word or "\\" in word
    return has_separator and any(map(str.isalpha, word)) and not _SLASHED_PROSE.fullmatch(word)


def is_file_name(word: str) -> bool:
    return bool(_FILE_NAME.fullmatch(word))


def is_code_name(word: str) -> bool:
    return bool(_CODE_NAME.search(word))


def split_code(text: str) -> list[str]:
    """Prose and `quoted code` in turn, prose first."""
    return re.split(r"`([^`\n]+)`", text)


def paths_and_names(text: str) -> set[str]:
    """What a rewording must keep: paths, file names, identifiers, options and quoted code."""
    quoted = set(split_code(text)[1::2])
    return quoted | {
        word
        for word in words_in(text)
        if "/" in word.strip("/")
        or word.startswith("--")
        or is_path(word)
        or is_file_name(word)
        or is_code_name(word)
    }
