"""Proposes the skill folders that differ from what is live."""

import re
from collections.abc import Iterator
from enum import StrEnum
from http import HTTPStatus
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
from kilearn.skills.mirror import Mirror


class Pushed(StrEnum):
    PROPOSED = "proposed"
    APPLIED = "applied"
    UNCHANGED = "unchanged"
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


def push_skills(api: Api, folders: list[Path], *, onto_live: bool) -> Iterator[PushResult]:
    live = {skill["name"]: skill for skill in api.list_skills()}
    first_folders: dict[str, Path] = {}
    for folder in folders:
        try:
            yield _push(api, folder, live, first_folders, onto_live)
        except (Refused, OSError) as error:
            yield PushResult(folder.name, Pushed.REFUSED, detail=str(error))


def _push(
    api: Api,
    folder: Path,
    live: dict[str, Document],
    first_folders: dict[str, Path],
    onto_live: bool,
) -> PushResult:
    name, files, left_out, digest, pulled = read_local_skill(folder)
    current = live.get(name, {})
    first = first_folders.setdefault(name, folder)
    if digest in (pulled.get("digest"), current.get("digest")):
        return PushResult(name, Pushed.UNCHANGED)
    if first != folder:  # Such as a translation. The two would replace each other at every push.
        return PushResult(name, Pushed.REFUSED, detail=f"{folder} has the same name as {first}.")

    # An edit is proposed on the version it was made from, so it cannot undo a newer one unseen.
    base = (None if onto_live else pulled.get("version")) or current.get("version")
    if current and base != current["version"]:
        raise Refused(
            f"edited from version {base}, but {current['version']} is live. "
            "Merge the two, then push with --onto-live.",
            HTTPStatus.CONFLICT,
            {},
        )
    if base:
        reply = api.update_skill(name, files, base_version=base)
    else:
        reply = api.create_skill(files, name=folder.name)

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
