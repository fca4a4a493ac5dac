"""kilearn's own export: each live folder byte for byte, and a record of the rest beside it."""

from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from django.db.models import Max
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from kilearn.folders import set_executable
from kilearn_core.errors import Invalid, first_error
from kilearn_core.text import storable
from kilearn_core.transfer import ImportRun, file_stem, write_json
from learning.reports.schema import MAX_SKILL_VERSION
from skills.content.cases import read_cases
from skills.importers.agent_skills import read_folder
from skills.importers.found import ImportedHistory, ImportedSkill, SkillLocation
from skills.importers.trees import files_tree, folder_tree
from skills.models import Skill

SUFFIX = ".kilearn.json"


class Record(BaseModel):
    name: str
    version: int = Field(ge=1, le=MAX_SKILL_VERSION)
    highest_version: int = Field(0, ge=0, le=MAX_SKILL_VERSION)
    deprecated_at: AwareDatetime | None = None
    deprecation_reason: str = ""
    last_evaluation_score: float | None = Field(None, ge=0, le=1)
    pass_threshold: float = Field(1.0, gt=0, le=1)
    projects: list[str] | None = None  # None stands for all.
    owner: str | None = None  # Blank for none. Older exports do not say.
    files: list[str] = []
    executable: list[str] = []  # Here too, since a copy of the folder may lose its modes.
    tests: list[Any] = []


def write_skills(root: Path) -> int:
    skills = Skill.objects.existing().select_related("live").prefetch_related("projects")
    highest = dict(Skill.objects.values_list("pk").annotate(Max("versions__number")))
    names = list(skills.values_list("name", flat=True))
    for name in names:  # One at a time: each may hold 30 MB.
        skill, folder = skills.get(name=name), root / file_stem(name)
        for path, data in skill.live.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            set_executable(folder / path, data.startswith(b"#!") or path in skill.live.executable)
        write_json(record_beside(folder), _record_of(skill, highest[skill.pk]).model_dump())
    return len(names)


def _record_of(skill: Skill, highest_version: int) -> Record:
    return Record(
        name=skill.name,
        version=skill.live.number or 1,
        highest_version=max(highest_version, skill.numbers_reserved),
        deprecated_at=skill.deprecated_at,
        deprecation_reason=skill.deprecation_reason,
        last_evaluation_score=skill.last_evaluation_score,
        pass_threshold=skill.pass_threshold,
        projects=sorted(each.name for each in skill.projects.all()) if skill.is_limited else None,
        owner=skill.owner.name if skill.owner else "",
        files=sorted(skill.live.files),
        executable=skill.live.executable,
        tests=skill.live.tests,
    )


def record_beside(folder: Path) -> Path:
    return folder.parent / f"{folder.name}{SUFFIX}"


def folder_of(path: Path) -> Path | None:
    """The exported skill that this record or folder stands for, if it stands for one."""
    if path.name.endswith(SUFFIX):
        return path.parent / path.name.removesuffix(SUFFIX)
    return path if record_beside(path).is_file() else None


def source_of(folder: Path, run: ImportRun) -> SkillLocation:
    return SkillLocation(folder, (), partial(_read, folder, run))


def _read(folder: Path, run: ImportRun) -> ImportedSkill:
    record = _read_record(record_beside(folder))
    if folder.is_symlink():
        raise Invalid("Links are not followed. Import what it points to.")
    # What the skill itself holds stays, even under a name such as node_modules.
    held = {part for path in record.files for part in path.split("/")}
    tree = folder_tree(folder, run, including=held)
    files = read_folder(tree, PurePosixPath(), sorted(tree.entries), run).files
    history = ImportedHistory(
        number=record.version,
        last_evaluation_score=record.last_evaluation_score,
        deprecated_at=record.deprecated_at,
        deprecation_reason=storable(record.deprecation_reason),
        numbers_reserved=record.highest_version,
        pass_threshold=record.pass_threshold,
        projects=record.projects,
        owner=record.owner,
    )
    return ImportedSkill(
        files,
        folder_name=record.name,
        tests=read_cases(record.tests),
        history=history,
        executable=record.executable,
    )


def _read_record(path: Path) -> Record:
    try:
        return Record.model_validate_json(files_tree(path.parent, [path]).read_text(path.name))
    except ValidationError as error:
        raise Invalid(f"{path.name}: {first_error(error)}") from None
