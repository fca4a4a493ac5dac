"""A skill's files: on disk, in JSON, and the hash by which server and client both know them."""

import binascii
import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kilearn.links import Links

SKILL_FILE = "SKILL.md"
# Where a repository keeps the tests that the server keeps beside a version's files.
TESTS_FILE = "evals/kilearn.json"
MAX_NAME_CHARACTERS = 64
# Caches and desktop metadata, which are safe to ignore.
JUNK_FILES = frozenset({"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"})
NOT_PART_OF_A_SKILL = frozenset({".git", ".venv", "node_modules"})


class LocalFolder(NamedTuple):
    files: dict[str, bytes]
    left_out: list[str]  # Links not followed, special files and NOT_PART_OF_A_SKILL; never junk.
    sources: dict[str, Path]  # Where each file really is.


def folder_digest(files: Mapping[str, bytes]) -> str:
    """Hash relative paths and exact bytes, in any order, to 64 hex digits."""
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(f"{path}\0{len(files[path])}\0".encode(errors="surrogatepass"))
        digest.update(files[path])
    return digest.hexdigest()


def executable_among(files: Mapping[str, bytes], paths: Iterable[str]) -> list[str]:
    """The modes that a version stores. A file that starts with `#!` is executable in any case."""
    marked = {path for path in paths if path in files and path.lower() != SKILL_FILE.lower()}
    return sorted(path for path in marked - {TESTS_FILE} if not files[path].startswith(b"#!"))


def merge_executable(base: Iterable[str], ours: Iterable[str], theirs: Iterable[str]) -> set[str]:
    old, own, new = set(base), set(ours), set(theirs)
    return (own & new) | ((own | new) - old)


def is_executable(mode: int) -> bool:
    """Windows has no such mode, and Python makes one up from the file's name."""
    return os.name != "nt" and bool(mode & 0o100)


def set_executable(file: Path, wanted: bool) -> None:
    """For all who may read it, as Git does."""
    mode = file.stat().st_mode
    if is_executable(mode) != wanted:
        file.chmod(mode | (mode & 0o444) >> 2 if wanted else mode & ~0o111)


def with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def digest_tests(tests: object) -> str:
    return hashlib.sha256(json.dumps(tests, sort_keys=True).encode()).hexdigest()


def write_tests(tests: list[Any]) -> bytes:
    return f"{json.dumps(tests, indent=2, ensure_ascii=False)}\n".encode()


def read_folder(
    root: Path, including: Collection[str] = (), *, follow_links: bool = False
) -> LocalFolder:
    """`including` names junk or other skipped entries that this skill really holds."""
    folder, unread = LocalFolder({}, [], {}), [(root, root)]
    links = Links(root) if follow_links else None
    while unread:
        parent, real_parent = unread.pop()
        for path in sorted(parent.iterdir()):
            relative, source = path.relative_to(root).as_posix(), real_parent / path.name
            if path.name in JUNK_FILES and path.name not in including:
                continue
            is_wanted = path.name not in NOT_PART_OF_A_SKILL or path.name in including
            if is_wanted and path.is_symlink():
                is_wanted, source = bool(links), links.follow(path) if links else source
            if is_wanted and path.is_dir():
                unread.append((path, source))
            elif is_wanted and path.is_file():
                folder.files[relative], folder.sources[relative] = path.read_bytes(), source
            else:
                folder.left_out.append(relative)
    return folder


def encode_files(files: Mapping[str, str | bytes]) -> dict[str, Any]:
    """Files as the API takes them: text, or `{"base64": ...}` for anything else."""
    return {path: _encode(content) for path, content in files.items()}


def decode_files(files: Mapping[str, Any]) -> dict[str, bytes]:
    return {
        path: content.encode()
        if isinstance(content, str)
        else binascii.a2b_base64(content["base64"])
        for path, content in files.items()
    }


def _encode(content: str | bytes) -> str | dict[str, str]:
    if isinstance(content, str):
        return content
    text = content.decode(errors="replace")
    if "\0" not in text and text.encode() == content:
        return text
    return {"base64": binascii.b2a_base64(content, newline=False).decode()}


def slugify_name(name: str) -> str:
    """Lower case with hyphens. Letters of any script stay, as the specification's tools allow."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())
    return "-".join(words)[:MAX_NAME_CHARACTERS].rstrip("-")
