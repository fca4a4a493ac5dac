"""Proposes the skill folders that have changed, without undoing what was decided on the server."""

import re
import shlex
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from kilearn.api import Api, Document
from kilearn.errors import Refused
from kilearn.folders import (
    NOT_PART_OF_A_SKILL,
    SKILL_FILE,
    folder_digest,
    slugify_name,
)
from kilearn.plugins import read_skill
from kilearn.skills.git import CONFLICT_LABELS, Repository
from kilearn.skills.lineage import Lineage, Standing
from kilearn.skills.mirror import Mirror

MERGE_BY_HAND = "Merge the two, then push with --onto-live."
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


class LocalSkill(NamedTuple):
    name: str
    files: dict[str, bytes]
    left_out: list[str]
    digest: str
    pulled: Document  # What `skills pull` recorded of it, if it wrote the folder.


def read_local_skill(folder: Path) -> LocalSkill:
    pulled = Mirror(folder.parent).record_of(folder.name)
    files, left_out = read_skill(folder, pulled.get("including", ()))
    name = folder.name if pulled else _name_of(files, folder)
    return LocalSkill(name, files, left_out, folder_digest(files), pulled)


def find_skill_folders(root: Path) -> Iterator[Path]:
    """The folder itself if it is a skill, else the skills at any depth under it."""
    children = sorted(root.iterdir())
    if any(child.name.casefold() == SKILL_FILE.casefold() for child in children):
        yield root
        return
    for child in children:
        is_skipped = child.name in {*NOT_PART_OF_A_SKILL, ".kilearn"} or child.is_symlink()
        if child.is_dir() and not is_skipped:
            yield from find_skill_folders(child)


class Push:
    """One run of `kilearn skills push`."""

    def __init__(self, api: Api, root: Path, *, onto_live: bool, rationale: str) -> None:
        self.api, self.root, self.onto_live, self.rationale = api, root, onto_live, rationale
        self.live = {skill["name"]: skill for skill in api.list_skills()}
        self.repository = Repository.around(root)
        self.first_folders: dict[str, Path] = {}

    def push(self, folder: Path) -> PushResult:
        try:
            skill = read_local_skill(folder)
            return self._reason_not_to(skill, folder) or self._propose(skill, folder)
        except (Refused, OSError) as error:
            return PushResult(folder.name, Pushed.REFUSED, detail=str(error))

    def _reason_not_to(self, skill: LocalSkill, folder: Path) -> PushResult | None:
        name, current = skill.name, self.live.get(skill.name, {})
        first = self.first_folders.setdefault(name, folder)
        if skill.digest in (skill.pulled.get("digest"), current.get("digest")):
            return PushResult(name, Pushed.UNCHANGED)
        if (
            first != folder
        ):  # Such as a translation. The two would replace each other at every push.
            return _refused(name, f"{folder} has the same name as {first}.")
        if marked := [path for path, data in skill.files.items() if _CONFLICT_MARK.search(data)]:
            return _refused(name, f"{marked[0]} still holds the marks of a conflict.")
        if self.onto_live:
            return None
        if not skill.pulled:
            return self._compare(Lineage(self.api, self.repository, name, folder, skill.files))
        if current and skill.pulled["version"] != current["version"]:
            versions = f"version {skill.pulled['version']}, but {current['version']} is live"
            return _refused(name, f"edited from {versions}. {MERGE_BY_HAND}")
        return None

    def _compare(self, lineage: Lineage) -> PushResult | None:
        name, standing, canary = lineage.name, lineage.standing, lineage.history["canary"]
        if standing is Standing.SAME or canary == folder_digest(lineage.files):
            return PushResult(name, Pushed.UNCHANGED)
        if standing is Standing.AHEAD:
            ends_canary = "a canary is running. Push after it ends, or with --onto-live to end it."
            return _refused(name, ends_canary) if canary else None
        latest, sync = lineage.changes[-1], f"`kilearn skills sync {_as_argument(self.root)}`"
        moved = f"v{latest['version']} is live" if latest["is_offered"] else "it is withdrawn"
        if standing is Standing.BEHIND:
            way_on = f" To commit that here, run {sync}." if self.repository else ""
            return PushResult(name, Pushed.BEHIND, detail=f"on the server, {moved}.{way_on}")
        way_on = f"Run {sync}, and push again." if self.repository else MERGE_BY_HAND
        if self.repository and self.repository.is_shallow:
            way_on = f"This clone is shallow, so run `git fetch --unshallow` first. {way_on}"
        return _refused(name, f"changed both here and on the server, where {moved}. {way_on}")

    def _propose(self, skill: LocalSkill, folder: Path) -> PushResult:
        name, files, left_out, digest, pulled = skill
        current = self.live.get(name, {})
        commit = self.repository.last_commit(folder) if self.repository and not pulled else None
        rationale = self.rationale or (commit["message"] if commit else None)
        if base := current.get("version") or (None if self.onto_live else pulled.get("version")):
            reply = self.api.update_skill(
                name, files, base_version=base, rationale=rationale, commit=commit
            )
        else:
            reply = self.api.create_skill(
                files, name=folder.name, rationale=rationale, commit=commit
            )

        notes = [*(f"left out {path}" for path in left_out), *reply.get("warnings", [])]
        if reply.get("approval_required"):
            return PushResult(
                name, Pushed.PROPOSED, reply["url"], "; ".join([f"{reply['risk']} risk", *notes])
            )
        if reply["version"] == current.get("version"):  # As when SKILL.md is in lower case here.
            return PushResult(name, Pushed.UNCHANGED)
        if pulled:
            Mirror(folder.parent).adopt_edit(name, version=reply["version"], digest=digest)
        return PushResult(
            name, Pushed.APPLIED, detail="; ".join([f"version {reply['version']}", *notes])
        )


def _refused(name: str, detail: str) -> PushResult:
    return PushResult(name, Pushed.REFUSED, detail=detail)


def _as_argument(folder: Path) -> str:
    return shlex.quote(
        str(folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder)
    )


def _name_of(files: dict[str, bytes], folder: Path) -> str:
    """The server goes by the front matter's name, which often differs from the folder's."""
    text = (
        (files.get(SKILL_FILE) or files.get(SKILL_FILE.lower(), b""))
        .decode("utf-8-sig", "replace")
        .lstrip()
    )
    front_matter = text.partition("\n---")[0] if text.startswith("---") else ""
    written = re.search(r"(?m)^name:([^#\n]*)", front_matter)
    return slugify_name(written[1] if written else "") or slugify_name(folder.name)
