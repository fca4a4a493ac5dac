"""Which of the server's changes to a skill its folder has, worked out with no local state.

The newest change that was pushed from, or synced to, a commit of this branch is the start. From
there, each later state of the folder that equals a later change moves on to that one.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from kilearn.api import Api, Document
from kilearn.errors import Refused
from kilearn.folders import TESTS_FILE, decode_files, digest_tests, folder_digest, write_tests
from kilearn.skills.git import Repository, merge_text

Files = Mapping[str, bytes]


class Standing(Enum):
    SAME = auto()
    AHEAD = auto()  # Only the folder has changed.
    BEHIND = auto()  # Only the server has.
    DIVERGED = auto()


class Base(NamedTuple):
    position: int  # In the server's changes, or -1 before the first.
    commit: str = ""  # Where its files are, if they are a text that a reviewer went on to edit.


class Lineage:
    def __init__(
        self, api: Api, repository: Repository | None, name: str, folder: Path, files: Files
    ) -> None:
        self.api, self.repository, self.name = api, repository, name
        self.folder, self.files = folder, files
        try:
            self.history = api.get_changes(name)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            self.history = {"changes": [], "canary": None, "is_own": False}
        self.changes: list[Document] = self.history["changes"]

    @property
    def standing(self) -> Standing:
        if not self.changes:
            return Standing.AHEAD
        latest, base = self.changes[-1], self.base
        if is_state_of(self.files, latest):
            return Standing.SAME
        if base.position == len(self.changes) - 1:
            return Standing.AHEAD
        if self._is_unchanged_since(base):
            return Standing.BEHIND
        if not latest["is_offered"]:
            return Standing.DIVERGED
        theirs = self.files_after(latest)
        if TESTS_FILE not in self.files:  # Then a push keeps the server's tests.
            theirs.pop(TESTS_FILE, None)
        has_their_changes = merge_folders(self.base_files(), self.files, theirs) == (self.files, [])
        return Standing.AHEAD if has_their_changes else Standing.DIVERGED

    @cached_property
    def base(self) -> Base:
        base, since = self._anchor()
        for files in self._states_since(since):
            later = range(base.position + 1, len(self.changes))
            found = next((at for at in later if is_state_of(files, self.changes[at])), None)
            # A folder that is not there yet has not followed a deletion.
            if found is not None and (files or base.position >= 0):
                base = Base(found)
        if not self.files or since or (base.position >= 0 and self._has_history):
            return base
        # With no history to read, a folder is taken to come from the last push.
        pushes = [at for at, change in enumerate(self.changes) if change["was_pushed"]]
        return Base(max([base.position, *pushes]))

    def base_files(self) -> dict[str, bytes]:
        if self.base.commit:
            return self._files_at(self.base.commit)
        return self.files_after(self.changes[self.base.position]) if self.base.position >= 0 else {}

    def files_after(self, change: Document) -> dict[str, bytes]:
        """What a repository should hold after the change. Of a withdrawn skill, nothing."""
        if not change["is_offered"]:
            return {}
        return decode_files(self.api.get_folder(self.name, change["version"])["files"])

    @property
    def _has_history(self) -> bool:
        return self.repository is not None and not self.repository.is_shallow

    def _is_unchanged_since(self, base: Base) -> bool:
        if base.commit:
            return self._files_at(base.commit) == self.files
        earlier = self.changes[: base.position + 1]
        # Without history, an old text cannot be told from a return to it, and the decision stands.
        candidates = earlier[-1:] if self._has_history else earlier
        return any(is_state_of(self.files, change) for change in candidates)

    def _anchor(self) -> tuple[Base, str]:
        if repository := self.repository:
            for position, change in reversed(list(enumerate(self.changes))):
                if commit := repository.synced.get(change["id"]):
                    return Base(position), commit
                if (commit := change["commit"]) and commit in repository.ancestors:
                    return Base(position - 1, commit) if change["edited"] else Base(
                        position
                    ), commit
        return Base(-1), ""

    def _states_since(self, commit: str) -> Iterator[Files]:
        if self.repository:
            yield from map(self._files_at, self.repository.commits_of(self.folder, since=commit))
        yield self.files

    def _files_at(self, commit: str) -> dict[str, bytes]:
        """Files that the folder only links to, or that its plugin lends it, count as unchanged."""
        own = self.repository.files_at(commit, self.folder) if self.repository else {}
        lent = {
            path: content
            for path, content in self.files.items()
            if not (file := self.folder / path).exists() or file.resolve() != file
        }
        return lent | own if own else {}


def is_state_of(files: Files, change: Document) -> bool:
    """A folder with no file of tests says nothing about them."""
    if not (files and change["is_offered"]):
        return not (files or change["is_offered"])
    rest = {path: content for path, content in files.items() if path != TESTS_FILE}
    return bool(folder_digest(rest) == change["digest"]) and (
        TESTS_FILE not in files
        or digest_tests(_tests_in(files[TESTS_FILE])) == change["tests_digest"]
    )


def merge_folders(base: Files, ours: Files, theirs: Files) -> tuple[dict[str, bytes], list[str]]:
    """Both sides' changes, and the paths in conflict. There, text holds both between marks."""
    merged, conflicts = dict(ours), []
    for path in sorted({*base, *theirs}):
        old, own, new = base.get(path), ours.get(path), theirs.get(path)
        if new in (old, own):
            continue
        if own == old or (path == TESTS_FILE and own is None):
            result, is_clean = new, True
        elif own is None or new is None:
            result, is_clean = own or new, False
        elif path == TESTS_FILE and (tests := _merge_tests(old or b"[]", own, new)):
            result, is_clean = tests, True
        else:
            result, is_clean = merge_text(old or b"", own, new)
        if result is None:
            merged.pop(path, None)
        else:
            merged[path] = result
        conflicts += [] if is_clean else [path]
    return merged, conflicts


def _merge_tests(*sides: bytes) -> bytes | None:
    """By name, since two tests that are added at the end would conflict as lines."""
    with suppress(KeyError, TypeError):
        old, own, new = ({test["name"]: test for test in _tests_in(side)} for side in sides)
        changed = [name for name in old | new if old.get(name) != new.get(name)]
        if all(own.get(name) in (old.get(name), new.get(name)) for name in changed):
            merged = own | {name: new.get(name) for name in changed}
            return write_tests([test for test in merged.values() if test])
    return None


def _tests_in(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None  # The server says what is wrong with it, at a push.
