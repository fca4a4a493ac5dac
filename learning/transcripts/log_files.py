"""A coding agent's log on disk: whose it is, its lines, and where an earlier import stopped."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from kilearn_core.errors import Invalid
from learning.importers.sources import bounded_lines
from learning.transcripts.readers import Format, claude, codex, parse_record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PLAIN, PACKED = ".jsonl", ".jsonl.zst"
LINES_TO_RECOGNISE = 200
FINGERPRINT_BYTES = 4096
BUFFER_BYTES = 2**16

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ReadPosition(NamedTuple):
    """How much of a file was imported. It fits any file with the same bytes before `size`."""

    size: int = 0
    fingerprint: str = ""
    lines: int = 0  # Without blank lines, as a hook counts them.
    line_number: int = 0


@dataclass(frozen=True)
class Log:
    path: Path
    format: str
    name: str  # The id that hooks send this log under, so that both add to one transcript.

    def bookmark_at(self, size: int, *, lines: int, line_number: int) -> ReadPosition:
        return ReadPosition(size, self._fingerprint(size), lines, line_number)

    def find_start(self, bookmarks: Iterable[ReadPosition]) -> ReadPosition:
        size = self.path.stat().st_size
        fitting = (
            bookmark
            for bookmark in sorted(bookmarks, reverse=True)
            if (bookmark.size == size or (bookmark.size < size and not is_packed(self.path)))
            and bookmark.fingerprint == self._fingerprint(bookmark.size)
        )
        return next(fitting, ReadPosition())

    def _fingerprint(self, size: int) -> str:
        with self.path.open("rb") as file:
            file.seek(max(0, size - FINGERPRINT_BYTES))
            return sha256(file.read(min(size, FINGERPRINT_BYTES))).hexdigest()[:32]


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith(PACKED)


@contextmanager
def opened(path: Path, start: int = 0) -> Iterator[tuple[IO[bytes], Iterator[bytes | None]]]:
    """The file on disk, and its lines from byte `start`. A line over the limit is None."""
    with path.open("rb", buffering=BUFFER_BYTES) as file:
        file.seek(start)
        try:
            unpacked = io.BufferedReader(zstd.ZstdFile(file)) if is_packed(path) else file
            yield file, bounded_lines(unpacked)
        except (zstd.ZstdError, EOFError) as error:
            raise Invalid(f"This is not a whole Zstandard file: {error}.") from None


def identify(path: Path) -> Log | None:
    if not path.name.lower().endswith((PLAIN, PACKED)) or not path.is_file():
        return None
    stem = path.name[: -len(PACKED if is_packed(path) else PLAIN)]
    try:
        return _read_header(path, stem)
    except Invalid:  # Only Codex packs its logs. The import will name the damage.
        return Log(path, Format.CODEX, stem)


def _read_header(path: Path, stem: str) -> Log | None:
    with opened(path) as (_, lines):
        sample = filter(None, islice(lines, LINES_TO_RECOGNISE))
        for record in filter(None, map(parse_record, sample)):
            if session := codex.session_of(record):
                return Log(path, Format.CODEX, session)
            if record.get("type") in claude.ROLES and (session := claude.session_of(record)):
                if record.get("isSidechain") and stem.startswith("agent-"):
                    return Log(path, Format.CLAUDE, f"{session}.{stem}")
                # A resumed session's log opens with lines that name the session before it.
                return Log(path, Format.CLAUDE, stem if _UUID.fullmatch(stem) else session)
    return None
