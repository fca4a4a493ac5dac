"""Memory files: one JSON array of entries for each project.

The shape is shiro-neko's. An export adds to each entry its status, its source and whether it is
pinned, and lists the digests of deleted entries.
"""

import json
import re
from datetime import datetime
from pathlib import Path

from django.utils import timezone

from approvals.errors import AlreadyRejected, ApprovalRequired
from kilearn_core.errors import Invalid, Refusal
from kilearn_core.models import Project
from kilearn_core.scan import scan_text
from kilearn_core.text import storable
from kilearn_core.transfer import Importer, ImportRun, write_json
from learning.memory.models import (
    LIFETIME,
    DeletedEntry,
    MemoryEntry,
    MemoryKind,
    MemorySource,
    Status,
)
from learning.memory.services import (
    EntryHistory,
    clean_text,
    entries_like,
    refuse_removed_text,
    remember,
)
from learning.transcripts.messages import Json, as_dict, as_text, time_or_none
from learning.transcripts.models import Transcript

GLOBAL_FILE = "_global.json"
OPENING_BYTES = 4096
MAX_RECALL_COUNT = 10**6

_PROJECT_FILE = re.compile(r"[0-9a-f]{16}\.json")
_SOURCES = [source for source in MemorySource.values if source != MemorySource.LESSON]
_DIGEST = re.compile(r"[0-9a-f]{64}")


def is_memory_file(path: Path) -> bool:
    name = path.name.lower()
    if not name.endswith(".json") or not path.is_file():
        return False
    if path.parent.name.lower() == "memory" and (
        name == GLOBAL_FILE or _PROJECT_FILE.fullmatch(name)
    ):
        return True
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES).lower()
    return b'"deleteddigest"' in opening or all(
        key in opening for key in (b'"kind"', b'"text"', b'"createdat"')
    )


def load_memory_files(paths: list[Path], run: ImportRun) -> None:
    project_files = [path for path in paths if path.name.lower() != GLOBAL_FILE]
    for path in paths:
        if path not in project_files:
            run.skip(path, "There is no global memory. To add it to this project, rename it.")
        elif len(project_files) > 1:
            run.fail(path, "Each memory file is another project's. Import them one at a time.")
        else:
            _load_file(path, run)


def _load_file(path: Path, run: ImportRun) -> None:
    try:
        items = json.loads(path.read_text(encoding="utf-8-sig"))
    except json.JSONDecodeError as error:
        run.fail(path, f"It is not valid JSON: {error.msg}.", line=error.lineno)
        return
    except (OSError, ValueError, RecursionError) as error:
        run.fail(path, f"It cannot be read as JSON in UTF-8: {error}")
        return
    if not isinstance(items, list):
        run.fail(path, "A memory file is a JSON array of entries.")
        return
    for number, item in enumerate(items, start=1):
        where = f"{path}, entry {number}"
        try:
            _load_entry({key.lower(): value for key, value in as_dict(item).items()}, where, run)
        except ApprovalRequired:
            run.count("memory entries waiting for review")
        except AlreadyRejected as rejection:
            run.skip(where, str(rejection))
        except Refusal as refusal:
            run.fail(where, str(refusal))
        run.progress(path, number, len(items))


def _load_entry(item: Json, where: str, run: ImportRun) -> None:
    if "deleteddigest" in item:
        _load_deletion(as_text(item["deleteddigest"]), where, run)
        return
    text, kind = clean_text(as_text(item.get("text"))), as_text(item.get("kind")).strip().lower()
    if kind not in MemoryKind.values:
        raise Invalid(f"Its kind must be one of {', '.join(MemoryKind.values)}.")
    history, status = _history_of(item), _status_of(item)
    is_expired = not history.pinned and history.recalled_at + LIFETIME <= timezone.now()
    if is_expired and status != Status.REJECTED:
        run.skip(where, f"It has expired: it was last used on {history.recalled_at:%Y-%m-%d}.")
        return
    if entries_like(run.project.pk or 0, text).exists():  # Keep this project's own decision.
        run.count("memory entries unchanged")
        return
    refuse_removed_text(run.project.pk or 0, text)
    if not run.dry_run:
        source = item.get("source")
        transcript_id, position = _place_of(item, run.project)
        remember(
            actor=run.actor,
            project_id=run.project.pk,
            text=text,
            kind=kind,
            source=MemorySource(source) if source in _SOURCES else MemorySource.IMPORT,
            transcript_id=transcript_id,
            position=position,
            status=status,
            history=history,
        )
    is_held = run.dry_run and status == Status.APPROVED and scan_text(text)
    waits = is_held or status == Status.PROPOSED
    run.count("memory entries waiting for review" if waits else "memory entries added")


def _load_deletion(digest: str, where: str, run: ImportRun) -> None:
    if not _DIGEST.fullmatch(digest):
        raise Invalid("Its deletedDigest must be 64 hexadecimal digits.")
    if MemoryEntry.objects.filter(project=run.project.pk or 0, digest=digest).exists():
        run.skip(where, "It was deleted in the export, but this project holds it.")
    elif not run.dry_run:
        DeletedEntry.objects.get_or_create(project=run.project, digest=digest)


def _status_of(item: Json) -> Status:
    if (status := item.get("status")) is None:
        is_inferred = item.get("source") in (MemorySource.LEARNER, MemorySource.CORRECTED_COMMAND)
        return Status.PROPOSED if is_inferred else Status.APPROVED
    if status not in Status.values:
        raise Invalid(f"Its status must be one of {', '.join(Status.values)}.")
    return Status(status)


def _place_of(item: Json, project: Project) -> tuple[int | None, int]:
    """Where it was learned, if that transcript is here too."""
    name, position = storable(as_text(item.get("transcript"))), item.get("position")
    transcript = name and Transcript.objects.filter(project=project, name=name).first()
    if transcript and isinstance(position, int) and 0 <= position <= transcript.message_count:
        return transcript.pk, position
    return None, 0


def _history_of(item: Json) -> EntryHistory:
    hits = str(item.get("hits") or 0).strip()
    count = min(int(hits[:9]), MAX_RECALL_COUNT) if hits.isdecimal() else 0
    created_at = _time(item, "createdAt")
    if item.get("lasthitat"):
        return EntryHistory(created_at, _time(item, "lastHitAt"), count, item.get("pinned") is True)
    # An entry that was recalled at an unknown time counts as recalled now.
    return EntryHistory(created_at, timezone.now() if count else created_at, count)


def _time(item: Json, field: str) -> datetime:
    if (time := time_or_none(item.get(field.lower()))) is None:
        raise Invalid(f"Its {field} must be an ISO 8601 time, such as 2026-12-01T10:00:00Z.")
    return min(time, timezone.now())


def write_memory(project: Project, path: Path) -> int:
    entries = (
        MemoryEntry.objects.without_lessons().filter(project=project).select_related("transcript")
    )
    kept = entries.current() | entries.filter(status=Status.REJECTED)
    items = [_as_item(entry) for entry in kept.order_by("pk")]
    deleted = DeletedEntry.objects.filter(project=project).order_by("pk")
    deletions = [{"deletedDigest": each.digest} for each in deleted]
    if items or deletions:
        write_json(path, [*items, *deletions])
    return len(items)


def _as_item(entry: MemoryEntry) -> Json:
    return {
        "kind": entry.kind,
        "createdAt": entry.created_at,
        "text": entry.text,
        "hits": entry.recall_count,
        "lastHitAt": entry.expires_at - LIFETIME,
        "status": entry.status,
        "pinned": entry.pinned,
        "source": entry.source,
        "author": entry.author_name,
        "transcript": entry.transcript and entry.transcript.name,
        "position": entry.position,
    }


IMPORTERS = [Importer(recognises=is_memory_file, load=load_memory_files)]
