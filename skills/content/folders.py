"""A skill's files: which paths and sizes are allowed, and their shape in JSON."""

import base64
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from kilearn.folders import SKILL_FILE as SKILL_FILE
from kilearn.folders import encode_files as encode_files
from kilearn_core.errors import Invalid, TooLarge

MAX_FILES = 5_000
MAX_FOLDER_BYTES = 30_000_000
MAX_SKILL_FILE_BYTES = 1_000_000
MAX_PATH_BYTES = 1_000
MAX_SEGMENT_BYTES = 255

Files = Mapping[str, bytes]
EncodedFiles = Mapping[str, str | Mapping[str, str]]

_DRIVE = re.compile(r"[A-Za-z]:")
_UNPRINTABLE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def check_path(path: str) -> None:
    """Refuse a path that could land outside the skill's folder, on any system."""
    segments = path.split("/")
    if any(unicodedata.category(character) in _UNPRINTABLE_CATEGORIES for character in path):
        message = _("The path %(path)s holds an invisible character.")
    elif _DRIVE.match(path) or "\\" in path or {"", ".", ".."} & set(segments):
        message = _("The path %(path)s must stay inside the skill, with / between its parts.")
    elif ".git" in (segment.casefold() for segment in segments):
        message = _("The path %(path)s belongs to a git repository, not to a skill.")
    elif len(path.encode()) > MAX_PATH_BYTES or any(
        len(segment.encode()) > MAX_SEGMENT_BYTES for segment in segments
    ):
        message = _("The path %(path)s is too long.")
    else:
        return
    raise Invalid(message % {"path": repr(path[:200])}, field="files")


def check_size(*, file_count: int, size: int) -> None:
    if file_count > MAX_FILES:
        message = _("A skill can have at most %(limit)s files.")
        raise TooLarge(message % {"limit": f"{MAX_FILES:,}"}, field="files")
    if size > MAX_FOLDER_BYTES:
        message = _("A skill can hold at most %(limit)s MB.")
        raise TooLarge(message % {"limit": MAX_FOLDER_BYTES // 1_000_000}, field="files")


def check_folder(files: Files) -> None:
    check_size(file_count=len(files), size=sum(map(len, files.values())))
    for path in files:
        check_path(path)
    _check_clashes(files)


def _check_clashes(files: Files) -> None:
    """Windows and macOS ignore letter case, and no system lets a file be a folder too."""
    message = _("“%(first)s” and “%(second)s” cannot both be written to disk. Rename one.")
    paths: dict[str, str] = {}
    for path in files:
        first = paths.setdefault(unicodedata.normalize("NFC", path).casefold(), path)
        if first != path:
            raise Invalid(message % {"first": first, "second": path}, field="files")
    for folded, path in paths.items():
        while folded := folded.rpartition("/")[0]:
            if folded in paths:
                raise Invalid(message % {"first": paths[folded], "second": path}, field="files")


def paths_under(folder: str, ordered: Sequence[str]) -> Sequence[str]:
    """Those of the sorted paths that lie in the folder."""
    # "0" is the character after "/".
    return ordered[bisect_left(ordered, f"{folder}/") : bisect_left(ordered, f"{folder}0")]


def decode_files(encoded: EncodedFiles) -> dict[str, bytes]:
    """Stricter than the client's: it refuses bad base64 rather than drop characters."""
    files = {}
    for path, value in encoded.items():
        try:
            files[path] = (
                value.encode()
                if isinstance(value, str)
                else base64.b64decode("".join(value["base64"].split()), validate=True)
            )
        except (KeyError, ValueError, TypeError, AttributeError):
            message = _("%(path)s must be valid Unicode text, or an object with valid base64.")
            raise Invalid(message % {"path": repr(path[:200])}, field="files") from None
    return files


def text_files(files: Files) -> dict[str, str]:
    return {path: text for path, data in files.items() if (text := _as_text(data)) is not None}


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def decode_text(data: bytes, path: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        position = error.start
    else:
        if (position := data.find(b"\0")) < 0:
            return text
    message = _("%(path)s, line %(line)s: this is not UTF-8 text. Save the file as UTF-8.")
    line = data.count(b"\n", 0, position) + 1
    raise Invalid(message % {"path": path, "line": line}, field="files")
