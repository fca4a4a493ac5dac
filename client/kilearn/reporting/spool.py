"""Redacted events that wait on disk for the server.

A file holds one batch. It appears whole, is never changed, and is removed once the server has it.
So processes need no locks: if two deliver the same file, the server counts each `event_id` once.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from kilearn.errors import Refused, Unavailable, WrongKey
from kilearn.storage import (
    file_name_for,
    load_state,
    retry_while_locked,
    save_state,
    state_folder,
    write_atomically,
)
from kilearn.transport import Transport

MAX_SPOOL_BYTES = 100 * 2**20
MAX_PARTIAL_FILES = 100
MAX_BATCH_EVENTS = 500
MAX_BATCH_BYTES = 2**20

# In a key's folder: the server has taken events from this key, so it was not mistyped.
_HAS_WORKED = "has-worked"
_NO_PREFIX = "none"

_BAD_CONTENT = {HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY}


class Spool:
    """One key's waiting events, each a line of JSON. No other project's key ever sends them.

    A key also sends what an earlier key left at the same place (`origin`) for the same server, if
    that key was of the same project, or was never a key at all and this is the corrected one.
    """

    def __init__(self, transport: Transport, origin: Path, warn: Callable[[str], None]) -> None:
        self._transport = transport
        self._warn = warn
        place = file_name_for(transport.url, origin)
        # The note has the key's prefix, which is no secret. Version 0.1 left only an empty mark.
        self._key_note, self._refusal_mark = f"key-{place}", f"refused-{place}"
        self.folder = state_folder("spool", file_name_for(transport.key or self._refusal_mark))

    def add(self, events: list[bytes]) -> None:
        self._note_key()
        self._write(events)
        self._merge_partial_files()
        self._drop_overflow()

    def has_events(self) -> bool:
        return any(_batch_files(folder) for folder in self._folders())

    def deliver_batch(self) -> bool:
        """Send the oldest waiting events, and return whether any have left the spool."""
        files, events = [], list[bytes]()
        folders = (each for each in self._folders() if _batch_files(each) and self._may_send(each))
        for file in (file for folder in folders for file in _batch_files(folder)):
            files.append(file)
            events += _read_events(file)
            if _is_full(len(events), sum(map(len, events))):
                break
        if events:
            self.send(events)
        return _remove(files) > 0

    def send(self, events: list[bytes]) -> None:
        """Post events. Unless this raises, the server has each one or will never take it."""
        try:
            reply = self._transport.send("POST", "/api/events", b"[%b]" % b",".join(events)).json()
        except WrongKey:
            with suppress(OSError):
                self._note_key()
            raise
        except Refused as refusal:
            if refusal.status not in _BAD_CONTENT:
                raise
            if len(events) == 1:
                self._warn(f"kilearn refused an event: {refusal}")
            else:  # Halving finds the one bad event, so that it cannot hold up the rest.
                self.send(events[: len(events) // 2])
                self.send(events[len(events) // 2 :])
            return
        if "accepted" not in reply:
            raise Unavailable(f"What answered at {self._transport.url} is not kilearn.")
        for rejected in reply.get("rejected", []):
            self._warn(f"kilearn refused an event: {rejected['field']}: {rejected['message']}")
        with suppress(OSError):
            if not (self.folder / _HAS_WORKED).exists():
                write_atomically(self.folder / _HAS_WORKED, b"")

    def _note_key(self) -> None:
        if not (note := self.folder / self._key_note).exists():
            prefix = re.search(r"kil_[A-Za-z0-9]{8}", self._transport.key)
            save_state(note, {"prefix": prefix[0] if prefix else _NO_PREFIX})

    def _folders(self) -> list[Path]:
        """This key's, then those of earlier keys that are not known to be another project's."""
        earlier = [
            folder
            for folder in _entries(self.folder.parent)
            if folder != self.folder
            and ((folder / self._key_note).exists() or (folder / self._refusal_mark).exists())
            and not self._exclusion_mark(folder).exists()
        ]
        return [self.folder, *earlier]

    def _may_send(self, folder: Path) -> bool:
        if folder == self.folder:
            return True
        owner = self._transport.call("GET", "/api/key", earlier=self._prefix_of(folder))
        if "earlier" not in owner:  # An older server cannot say.
            return False
        is_mistyped = owner["earlier"] == "unknown" and not (folder / _HAS_WORKED).exists()
        if owner["earlier"] == "this_project" or is_mistyped:
            return True
        write_atomically(self._exclusion_mark(folder), b"")
        self._warn(f"The events in {folder} may be another project's, so this key leaves them.")
        return False

    def _prefix_of(self, folder: Path) -> str:
        return str(load_state(folder / self._key_note).get("prefix", ""))

    def _exclusion_mark(self, folder: Path) -> Path:
        """Saves asking the server again."""
        return folder / f"not-for-{file_name_for(self._transport.key, self._prefix_of(folder))}"

    def _write(self, events: list[bytes]) -> None:
        for batch in batches(events):
            content = b"\n".join(batch)
            kind = "full" if _is_full(len(batch), len(content)) else "partial"
            name = f"{time.time_ns()}-{os.urandom(4).hex()}-{len(content)}-{kind}.jsonl"
            write_atomically(self.folder / name, content)

    def _merge_partial_files(self) -> None:
        """In a long outage, a file for each event would make every write slower than the last."""
        partial = [file for file in _batch_files(self.folder) if file.stem.endswith("partial")]
        if len(partial) > MAX_PARTIAL_FILES:
            self._write([event for file in partial for event in _read_events(file)])
            _remove(partial)

    def _drop_overflow(self) -> None:
        size = 0
        for file in reversed(_batch_files(self.folder)):
            size += int(file.name.split("-")[2])
            if size > MAX_SPOOL_BYTES:
                _remove([file])
                self._warn(f"The spool {self.folder} is full, so its oldest events were dropped.")


def batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = list[bytes](), 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if _is_full(len(batch), size):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_full(count: int, size: int) -> bool:
    return count >= MAX_BATCH_EVENTS or size >= MAX_BATCH_BYTES


def _batch_files(folder: Path) -> list[Path]:
    return [
        file for file in _entries(folder) if file.name.endswith(("-full.jsonl", "-partial.jsonl"))
    ]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=str)
    except OSError:
        return []


def _read_events(file: Path) -> list[bytes]:
    try:
        return list(filter(_is_json, retry_while_locked(file.read_bytes).splitlines()))
    except FileNotFoundError:  # Another process has just delivered it.
        return []


def _remove(files: list[Path]) -> int:
    """Returns how many are gone. Windows keeps a file that is open elsewhere for a later round."""
    gone = 0
    for file in files:
        with suppress(*([PermissionError] if os.name == "nt" else [])):
            file.unlink(missing_ok=True)
            gone += 1
    return gone


def _is_json(line: bytes) -> bool:
    """A power cut can leave a file torn, and one bad line would spoil the whole request."""
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
