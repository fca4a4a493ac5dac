"""Lays out an export, and keeps an import from mixing its projects. Each app writes its part."""

import json
import shlex
import tempfile
from collections import Counter
from pathlib import Path

from kilearn_core.errors import Conflict, Invalid
from kilearn_core.manage.audit import json_lines
from kilearn_core.models import AuditEntry, Project
from kilearn_core.transfer import Importer, ImportRun, file_stem, write_json
from kilearn_site.storage.copying import snapshot
from learning.importers.decisions import write_decisions
from learning.importers.event_lines import write_events
from learning.memory.importers import write_memory
from learning.memory.lessons.transfer import write_lessons
from learning.transcripts.exported import write_transcripts
from skills.importers.exported import write_skills

AUDIT_FILE = "audit.jsonl"
PROJECT_FILE = "kilearn-project.json"
PROJECTS = "projects"
SKILLS = "skills"


def export_database(folder: Path) -> Counter[str]:
    """Write one snapshot, which only its owner can read. A failure leaves no partial export."""
    if folder.exists() and any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty. Choose a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".kilearn-") as scratch:
        with snapshot():
            counts = _write_all(Path(scratch))
        for part in Path(scratch).iterdir():
            part.chmod(0o700 if part.is_dir() else 0o600)
            part.rename(folder / part.name)
    return counts


def _write_all(root: Path) -> Counter[str]:
    counts = Counter({"skills": write_skills(root / SKILLS)})
    for project in Project.objects.order_by("name"):
        folder = root / PROJECTS / file_stem(project.name)
        write_json(folder / PROJECT_FILE, {"name": project.name})
        counts["projects"] += 1
        counts["events"] += write_events(project, folder / "events.jsonl")
        counts["decisions"] += write_decisions(project, folder / "decisions.jsonl")
        counts["memory entries"] += write_memory(project, folder / "memory.json")
        counts["lessons"] += write_lessons(project, folder / "lessons.jsonl")
        counts["transcripts"] += write_transcripts(project, folder / "transcripts")
    with (root / AUDIT_FILE).open("x", encoding="utf-8", newline="") as file:
        file.writelines(json_lines(AuditEntry.objects.select_related("project")))
    counts["audit entries"] = AuditEntry.objects.count()
    return counts


def _is_part_of_the_layout(path: Path) -> bool:
    return path.name == PROJECT_FILE or (
        path.name == AUDIT_FILE and path.with_name(PROJECTS).is_dir()
    )


def _check_layout(paths: list[Path], run: ImportRun) -> None:
    projects = {path.parent: _name_in(path) for path in paths if path.name == PROJECT_FILE}
    if len(set(projects.values())) > 1:
        raise Invalid(_how_to_import(projects))
    for path in paths:
        if path.name == AUDIT_FILE:
            run.skip(path, "An audit log is not imported: each server keeps its own.")
        elif list(path.parent.iterdir()) == [path]:
            run.count("empty projects")  # It is still created: a skill may be limited to it.


def _name_in(path: Path) -> str:
    try:
        return str(json.loads(path.read_text(encoding="utf-8-sig"))["name"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Invalid(f'{path} must hold {{"name": ...}} as JSON in UTF-8.') from None


def _how_to_import(projects: dict[Path, str]) -> str:
    # Skills last: one that is limited to some projects needs those to exist.
    libraries = {folder.parent.parent / SKILLS: name for folder, name in projects.items()}
    folders = projects | {folder: name for folder, name in libraries.items() if folder.is_dir()}
    commands = (
        shlex.join(["kilearn", "import", str(folder), "--project", name])
        for folder, name in folders.items()
    )
    problem = "This holds several projects, and importing it would merge them. Import each folder:"
    return "\n  ".join([problem, *commands])


LAYOUT_CHECK = Importer(_is_part_of_the_layout, _check_layout)
