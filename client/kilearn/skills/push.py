"""Proposes the skill folders that have changed, without undoing what was decided on the server."""

import re
import shlex
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kilearn.api import Api, Document
from kilearn.errors import Refused
from kilearn.folders import folder_digest
from kilearn.skills.git import CONFLICT_LABELS
from kilearn.skills.lineage import Divergence, Lineage, is_state_of, note_uncommitted_push
from kilearn.skills.local import LocalSkill, SkillReader
from kilearn.skills.mirror import Mirror

MERGE_BY_HAND = "Merge the two, then push with --onto-live."
RETURN = "To return to this older text, push with --onto-live."
_CONFLICT_MARK = re.compile(f"(?m)^<<<<<<< {CONFLICT_LABELS[0]}\\r?$".encode())


class Pushed(StrEnum):
    PROPOSED = "proposed"
    APPLIED = "applied"
    UNCHANGED = "unchanged"
    BEHIND = "behind"
    REFUSED = "refused"


class PushResult(NamedTuple):
    name: str
    status: Pushed
    url: str = ""
    detail: str = ""


class Push:
    """One run of `kilearn skills push`."""

    def __init__(self, api: Api, root: Path, *, onto_live: bool, rationale: str) -> None:
        self.api, self.root, self.onto_live, self.rationale = api, root, onto_live, rationale
        self.live = {skill["name"]: skill for skill in api.list_skills()}
        self.reader = SkillReader()
        self.first_folders: dict[str, Path] = {}

    def push(self, folder: Path) -> PushResult:
        try:
            skill = self.reader.read(folder)
            return self._reason_not_to(skill) or self._propose(skill)
        except (Refused, OSError) as error:
            return PushResult(folder.name, Pushed.REFUSED, detail=str(error))

    def _reason_not_to(self, skill: LocalSkill) -> PushResult | None:
        name, folder, current = skill.name, skill.folder, self.live.get(skill.name, {})
        is_unchanged = skill.equals_any(skill.pulled, current)
        # A pulled copy must not stand in for the repository's own folder of that skill.
        is_copy = is_unchanged and skill.pulled
        first = folder if is_copy else self.first_folders.setdefault(name, folder)
        if is_unchanged:
            return PushResult(name, Pushed.UNCHANGED)
        # Such as a translation. The two would replace each other at every push.
        if first != folder:
            return _refused(name, f"{folder} has the same name as {first}.")
        files = skill.snapshot.files
        if marked := [path for path, data in files.items() if _CONFLICT_MARK.search(data)]:
            return _refused(name, f"{marked[0]} still holds the marks of a conflict.")
        if self.onto_live:
            return None
        if not skill.pulled:
            return self._compare(Lineage(self.api, skill))
        if current and skill.pulled["version"] != current["version"]:
            versions = f"version {skill.pulled['version']}, but {current['version']} is live"
            return _refused(name, f"edited from {versions}. {MERGE_BY_HAND}")
        return None

    def _compare(self, lineage: Lineage) -> PushResult | None:
        name, repository = lineage.skill.name, lineage.skill.repository
        divergence, canary = lineage.divergence, lineage.history["canary"]
        if divergence is Divergence.SAME or (
            canary and is_state_of(lineage.skill.snapshot, canary)
        ):
            return PushResult(name, Pushed.UNCHANGED)
        if lineage.is_namesake:  # It becomes a request to the owner, so it undoes nothing.
            return None
        if divergence is Divergence.AHEAD:
            ends_canary = "a canary is running. Push after it ends, or with --onto-live to end it."
            return _refused(name, ends_canary) if canary else None
        latest, sync = lineage.changes[-1], f"`kilearn skills sync {_as_argument(self.root)}`"
        moved = f"v{latest['version']} is live" if latest["is_offered"] else "it is withdrawn"
        if divergence is Divergence.BEHIND:
            next_step = f"To commit that here, run {sync}." if repository else RETURN
            return PushResult(name, Pushed.BEHIND, detail=f"on the server, {moved}. {next_step}")
        next_step = f"Run {sync}, and push again." if repository else MERGE_BY_HAND
        if repository and repository.is_shallow:
            next_step = f"This clone is shallow, so run `git fetch --unshallow` first. {next_step}"
        return _refused(name, f"changed both here and on the server, where {moved}. {next_step}")

    @cached_property
    def _deprecated(self) -> dict[str, Document]:
        return {skill["name"]: skill for skill in self.api.list_skills(deprecated=True)}

    def _propose(self, skill: LocalSkill) -> PushResult:
        name, folder, repository, (files, executable), _external, left_out, pulled = skill
        current = self.live.get(name) or (self._deprecated.get(name, {}) if self.onto_live else {})
        commit = repository.last_commit(*skill.paths) if repository else None
        rationale = self.rationale or (commit["message"] if commit else None)
        if base := current.get("version") or (None if self.onto_live else pulled.get("version")):
            reply = self.api.update_skill(
                name,
                files,
                base_version=base,
                executable=executable,
                rationale=rationale,
                commit=commit,
            )
        else:
            reply = self.api.create_skill(
                files, name=folder.name, executable=executable, rationale=rationale, commit=commit
            )

        if not (commit or pulled):
            note_uncommitted_push(skill)
        notes = [*(f"left out {path}" for path in left_out), *reply.get("warnings", [])]
        if reply.get("approval_required"):
            return PushResult(
                name, Pushed.PROPOSED, reply["url"], "; ".join([f"{reply['risk']} risk", *notes])
            )
        if reply["version"] == current.get("version"):  # As when SKILL.md is in lower case here.
            return PushResult(name, Pushed.UNCHANGED)
        if pulled:
            edit = {key: reply[key] for key in ("version", "executable")}
            Mirror(folder.parent).adopt_edit(name, edit | {"digest": folder_digest(files)})
        return PushResult(
            name, Pushed.APPLIED, detail="; ".join([f"version {reply['version']}", *notes])
        )


def _refused(name: str, detail: str) -> PushResult:
    return PushResult(name, Pushed.REFUSED, detail=detail)


def _as_argument(folder: Path) -> str:
    return shlex.quote(
        str(folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder)
    )
