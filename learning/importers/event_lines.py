"""JSON Lines of events: as the API and an export have them, or as KI Learning logs them."""

from collections.abc import Iterator
from pathlib import Path

from kilearn_core.models import Project
from kilearn_core.transfer import ImportRun, write_json_lines
from learning.importers.learning_db import from_layout_a
from learning.importers.sources import (
    EXPORT_NOTES,
    ContentIds,
    Record,
    SourceFile,
    first_records,
    importing,
)
from learning.models import Event
from learning.reports.times import parse_time

SUFFIXES = (".jsonl", ".ndjson")
EVENTS_PER_READ = 1000


def recognises(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    records = list(first_records(path))
    # A file with no readable line is taken too, so that the import can say what is wrong.
    is_unreadable = not records and path.stat().st_size > 0
    return is_unreadable or any("outcome" in each and "agent" in each for each in records)


def load(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        with importing(path, run) as source:
            source.store(_events(source))


def _events(source: SourceFile) -> Iterator[tuple[int, Record]]:
    ids = ContentIds()
    for line, event in source.json_lines():
        if not event.get("event_id"):
            if "meta" in event:
                event = from_layout_a(event)
            event["event_id"] = ids.for_event(event)
        yield line, event


def write_events(project: Project, path: Path) -> int:
    events = project.events.select_related("pattern").order_by("occurred_at", "pk")
    return write_json_lines(path, map(_as_line, events.iterator(EVENTS_PER_READ)))


def _as_line(event: Event) -> Record:
    line = event.as_report()
    # The event's time came from its arrival. Write it out, so that an import keeps that time.
    if parse_time(line.get("ts_end") or line.get("ts_start")) != event.occurred_at:
        if line.get("ts_end"):
            line["reported_ts_end"] = line["ts_end"]
        line["ts_end"] = event.occurred_at
    line[EXPORT_NOTES] = {
        "received_at": event.received_at,
        "bucket": event.bucket or None,
        "root_cause": event.cause or None,
        "pattern": event.pattern and event.pattern.title,
    }
    return line
