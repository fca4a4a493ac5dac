"""Which of the server's changes to a skill its folder has, worked out with no local state.

The newest change that was pushed from, or synced to, a commit of this branch is the start. From
there, each later state of the folder that holds a later change moves on to that one. Only a push
of uncommitted work leaves no trace in Git, so the machine that made it keeps a note.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property, lru_cache
from http import HTTPStatus
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from kilearn.api import Document
from kilearn.errors import Refused
from kilearn.folders import (
    TESTS_FILE,
    decode_files,
    digest_tests,
    executable_among,
    folder_digest,
    merge_executable,
    write_tests,
)
from kilearn.skills.git import merge_text
from kilearn.skills.local import NOTHING, LocalSkill, Snapshot
from kilearn.storage import file_name_for, load_state, save_state, state_folder

MAX_FOLDERS_KEPT = 16
MAX_PUSHES_NOTED = 20

Files = Mapping[str, bytes]
_STATE = itemgetter("digest", "executable", "tests_digest", "is_offered")


class ChangeSource(Protocol):
    def get_changes(self, name: str) -> Document: ...
    def get_folder(self, name: str, version: int) -> Document: ...


class Divergence(Enum):
    SAME = auto()
    AHEAD = auto()  # Only the folder has changed.
    BEHIND = auto()  # Only the server has.
    DIVERGED = auto()


class Base(NamedTuple):
    position: int  # In the server's changes, or -1 before the first.
    commit: str = ""  # The one that was pushed. The server may hold it edited or tidied.
    was_edited: bool = False  # Then the edit is the next change.


class Lineage:
    def __init__(self, server: ChangeSource, skill: LocalSkill) -> None:
        self.skill = skill
        self.repository, self.snapshot = skill.repository, skill.snapshot
        self._get_folder = lru_cache(MAX_FOLDERS_KEPT)(server.get_folder)
        try:
            self.history = server.get_changes(skill.name)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            self.history = {"changes": [], "canary": None, "is_own": False}
        self.changes: list[Document] = self.history["changes"]

    @property
    def divergence(self) -> Divergence:
        if not self.changes:
            return Divergence.AHEAD
        latest, ours = self.changes[-1], self.snapshot
        if is_state_of(ours, latest):
            return Divergence.SAME
        is_current = self.base.position == len(self.changes) - 1
        if self._is_unchanged_since(self.base):
            if self.repository is None and self._made_the_latest:
                return Divergence.AHEAD  # It returns to an older text.
            # The server may hold the pushed commit tidied.
            return Divergence.SAME if is_current and self.base.commit else Divergence.BEHIND
        if is_current or self._made_the_latest:
            return Divergence.AHEAD
        has_their_changes = self.base.position >= self._newest_mark and self._has(
            ours, self.base, len(self.changes) - 1
        )
        return Divergence.AHEAD if has_their_changes else Divergence.DIVERGED

    @property
    def is_namesake(self) -> bool:
        """Whether another project owns the skill, and the folder does not come from it."""
        return not self.history["is_own"] and self._traced[0].position < 0

    @cached_property
    def _traced(self) -> tuple[Base, str]:
        base, since = self._anchor()
        for state in self._states_since(since):
            later = range(base.position + 1, len(self.changes))
            found = next((at for at in later if is_state_of(state, self.changes[at])), None)
            if found is None and state.files and base.position >= 0:
                # Past a mark, its edits would pass for the folder's own, and outlive a rollback.
                near = [at for at in later if at <= self._newest_mark] or later
                found = next((at for at in reversed(near) if self._has(state, base, at)), None)
            # A folder that is not there yet has not followed a deletion.
            if found is not None and (state.files or base.position >= 0):
                base = Base(found)
        return base, since

    @cached_property
    def base(self) -> Base:
        base, since = self._traced
        if not self.snapshot.files or since or (base.position >= 0 and self._has_history):
            return base
        # With no history to read, a folder is taken to come from the last push.
        pushes = [at for at, change in enumerate(self.changes) if change["was_pushed"]]
        if self.repository:  # If commits were pushed, a push without one came from elsewhere.
            pushes = [at for at in pushes if self.changes[at]["commit"]] or pushes
        elif self.changes and not self.changes[0]["edited"]:
            pushes.append(0)
        return Base(max([base.position, *pushes]))

    def changes_since_base(self) -> list[Document]:
        """Without those that later ones have undone: they could only cause conflicts."""
        matches = [is_state_of(self.snapshot, change) for change in self.changes]
        if self.snapshot.files and matches[-1] and not any(matches[:-1]):
            return []  # As for most skills. Their history, which may be long, need not be read.
        position, states = self.base.position, list(map(_STATE, self.changes))
        if position >= max(self._newest_mark, 0) and not self.base.was_edited:
            position = max(at for at, state in enumerate(states) if state == states[position])
        return self.changes[position + 1 :]

    def snapshot_of(self, base: Base) -> Snapshot:
        if base.commit and (pushed := self._snapshot_at(base.commit)).files:
            return pushed
        return self.snapshot_after(self.changes[base.position]) if base.position >= 0 else NOTHING

    def snapshot_after(self, change: Document) -> Snapshot:
        """What a repository should hold after the change. Of a withdrawn skill, nothing."""
        if not change["is_offered"]:
            return NOTHING
        folder = self._get_folder(self.skill.name, change["version"])
        return Snapshot(decode_files(folder["files"]), folder["executable"])

    @property
    def _has_history(self) -> bool:
        return self.repository is not None and not self.repository.is_shallow

    def _has(self, state: Snapshot, base: Base, position: int) -> bool:
        """Whether the state holds that change beside edits of its own, as after a squash."""
        if not (change := self.changes[position])["is_offered"]:
            return False
        merged, conflicts = merge_folders(
            self.snapshot_of(base), state, self.snapshot_after(change)
        )
        # A push with no file of tests keeps the server's.
        missing = set(find_differences(state, merged)) - ({TESTS_FILE} - state.files.keys())
        return not (conflicts or missing)

    def _is_unchanged_since(self, base: Base) -> bool:
        if base.commit and self._snapshot_at(base.commit) == self.snapshot:
            return True
        if base.was_edited or (self._has_history and base.position == len(self.changes) - 1):
            return False
        earlier = self.changes[: base.position + 1]
        # Without history, an old text cannot be told from a return to it, and the decision stands.
        candidates = earlier[-1:] if self._has_history else earlier
        return any(is_state_of(self.snapshot, change) for change in candidates)

    @cached_property
    def _made_the_latest(self) -> bool:
        """Then this folder's further edits undo nobody else's, and no decision."""
        *earlier, latest = self.changes
        if latest["action"] not in ("Create", "Update") or latest["edited"]:
            return False
        # A change of the tests or the modes alone may be someone else's.
        is_of_files = not earlier or earlier[-1]["digest"] != latest["digest"]
        return is_of_files and latest["digest"] in _read_note(self.skill)

    @cached_property
    def _marks(self) -> list[tuple[Base, str]]:
        """The changes that were pushed from, or synced to, this branch, each with that commit."""
        if (repository := self.repository) is None:
            return []
        marks = []
        for position, change in enumerate(self.changes):
            if commits := repository.synced.get(change["id"]):
                marks += [(Base(position), commit) for commit in commits]
            elif (commit := change["commit"]) and commit in repository.ancestors:
                marks.append((Base(position - change["edited"], commit, change["edited"]), commit))
        return marks

    @property
    def _newest_mark(self) -> int:
        return self._marks[-1][0].position if self._marks else -1

    def _anchor(self) -> tuple[Base, str]:
        """The newest mark, unless an older one may have brought what was rolled back since."""
        anchor, marks = (Base(-1), ""), [*self._marks]
        marked = {base.position for base, _commit in marks}
        rollbacks = {at for at, each in enumerate(self.changes) if each["action"] == "Rollback"}
        while marks and self.repository:
            anchor = marks.pop()
            merged_late = self.repository.commits_not_in(anchor[1]) if marks else set()
            marks = [
                (base, commit)
                for base, commit in marks
                if commit in merged_late or base.position + 1 in rollbacks - marked
            ]
        return anchor

    def _states_since(self, commit: str) -> Iterator[Snapshot]:
        if self.repository:
            yield from map(
                self._snapshot_at, self.repository.commits_of(*self.skill.paths, since=commit)
            )
        yield self.snapshot

    def _snapshot_at(self, commit: str) -> Snapshot:
        if self.repository is None:
            return NOTHING
        found = self.repository.files_at(commit, self.skill.folder, self.skill.external)
        if found.keys() <= self.skill.external.keys() and self.snapshot.files:
            folder = self.repository.folder_at(commit, self.skill.folder)
            found = self.repository.files_at(commit, folder, self.skill.external)
        if found.keys() <= self.skill.external.keys():
            return NOTHING
        files = {path: file.content for path, file in found.items()}
        marked = (path for path, file in found.items() if file.is_executable)
        return Snapshot(files, executable_among(files, marked))


def note_uncommitted_push(skill: LocalSkill) -> None:
    digests = [*_read_note(skill), _digest_without_tests(skill.snapshot.files)]
    with suppress(OSError):  # Without the note, the next push is only more careful.
        save_state(_note_of(skill), {"digests": digests[-MAX_PUSHES_NOTED:]})


def _read_note(skill: LocalSkill) -> list[str]:
    return list(load_state(_note_of(skill)).get("digests", []))


def _note_of(skill: LocalSkill) -> Path:
    return state_folder("pushes", f"{file_name_for(skill.folder)}.json")


def _digest_without_tests(files: Files) -> str:
    return folder_digest({path: content for path, content in files.items() if path != TESTS_FILE})


def is_state_of(snapshot: Snapshot, change: Document) -> bool:
    """A folder with no file of tests says nothing about them."""
    files, executable = snapshot
    if not (files and change["is_offered"]):
        return not (files or change["is_offered"])
    return (
        _digest_without_tests(files) == change["digest"]
        and executable in (None, change["executable"])
        and (
            TESTS_FILE not in files
            or digest_tests(_tests_in(files[TESTS_FILE])) == change["tests_digest"]
        )
    )


def find_differences(old: Snapshot, new: Snapshot) -> list[str]:
    edited = {
        path for path in {*old.files, *new.files} if old.files.get(path) != new.files.get(path)
    }
    return sorted(edited | (set(old.executable or ()) ^ set(new.executable or ())))


def merge_folders(base: Snapshot, ours: Snapshot, theirs: Snapshot) -> tuple[Snapshot, list[str]]:
    """Both sides' changes, and the paths in conflict. There, text holds both between marks."""
    files, conflicts = _merge_files(base.files, ours.files, theirs.files)
    if ours.executable is None:
        return Snapshot(files, None), conflicts
    marked = merge_executable(base.executable or (), ours.executable, theirs.executable or ())
    return Snapshot(files, executable_among(files, marked)), conflicts


def _merge_files(base: Files, ours: Files, theirs: Files) -> tuple[Files, list[str]]:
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
