"""A skill's files: on disk, in JSON, and the hash by which server and client both know them."""

import binascii
import hashlib
import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

SKILL_FILE = "SKILL.md"
# Where a repository keeps the tests that the server keeps beside a version's files.
TESTS_FILE = "evals/kilearn.json"
MAX_NAME_CHARACTERS = 64
# Caches and desktop metadata, which are safe to ignore.
JUNK_FILES = frozenset({"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"})
NOT_PART_OF_A_SKILL = frozenset({".git", "node_modules"})


class LocalFolder(NamedTuple):
    files: dict[str, bytes]
    left_out: list[str]  # Links, special files and NOT_PART_OF_A_SKILL; never junk.


def folder_digest(files: Mapping[str, bytes]) -> str:
    """Hash relative paths and exact bytes, in any order, to 64 hex digits."""
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(f"{path}\0{len(files[path])}\0".encode(errors="surrogatepass"))
        digest.update(files[path])
    return digest.hexdigest()


def digest_tests(tests: object) -> str:
    return hashlib.sha256(json.dumps(tests, sort_keys=True).encode()).hexdigest()


def write_tests(tests: list[Any]) -> bytes:
    return f"{json.dumps(tests, indent=2, ensure_ascii=False)}\n".encode()


def read_folder(root: Path, including: Collection[str] = ()) -> LocalFolder:
    """`including` names junk or other skipped entries that this skill really holds."""
    folder, unread = LocalFolder({}, []), [root]
    while unread:
        for path in sorted(unread.pop().iterdir()):
            relative = path.relative_to(root).as_posix()
            if path.name in JUNK_FILES and path.name not in including:
                continue
            is_foreign = path.name in NOT_PART_OF_A_SKILL and path.name not in including
            is_wanted = not is_foreign and not path.is_symlink()
            if is_wanted and path.is_dir():
                unread.append(path)
            elif is_wanted and path.is_file():
                folder.files[relative] = path.read_bytes()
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
