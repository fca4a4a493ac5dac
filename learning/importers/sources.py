"""One file on its way in: its lines, its errors and its events."""

import json
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, Any

from kilearn.text import MAX_JSON_VALUES, is_parsable_size
from kilearn_core.db.batching import chunks
from kilearn_core.erased_text import Erased
from kilearn_core.transfer import ImportRun
from learning.events.ingest import record_events
from learning.events.skill_versions import check_imported_versions
from learning.reports.times import parse_time

# Half of what the API takes, so that live reports get their turn at the database sooner.
EVENTS_PER_TRANSACTION = 500
MAX_FAULTS_NAMED = 50
MAX_LINE_BYTES = 32 * 2**20
LINE_TOO_LONG = "This line is over the limit of 32 MB, so it was left out."
LINES_SAMPLED = 20

# The key under which an exported event carries what kilearn made of it.
EXPORT_NOTES = "_kilearn"

Record = dict[str, Any]


@dataclass
class SourceFile:
    path: Path
    run: ImportRun
    faults: int = 0

    def fail(self, line: int, reason: str) -> None:
        self.faults += 1
        if self.faults <= MAX_FAULTS_NAMED:
            self.run.fail(self.path, reason, line=line)

    def json_lines(self) -> Iterator[tuple[int, Record]]:
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            for number, line in enumerate(bounded_lines(file), 1):
                if line is None:
                    self.fail(number, LINE_TOO_LONG)
                    continue
                try:
                    if (record := _parse_line(line)) is not None:
                        yield number, record
                except ValueError as error:
                    self.fail(number, str(error))
                if number % EVENTS_PER_TRANSACTION == 0:
                    self.run.progress(self.path, file.tell(), size)
        self.run.progress(self.path, size, size)

    def masked_lines(self) -> Iterator[tuple[int, Record]]:
        """Without erased texts. Events are masked later, since an id may come from their text."""
        erased = Erased.from_project(self.run.project.pk or 0)
        return ((number, erased.mask(record)) for number, record in self.json_lines())

    def store(self, events: Iterable[tuple[int, Record]]) -> None:
        """Each event comes with the line or row to name if it is refused."""
        for batch in chunks(events, EVENTS_PER_TRANSACTION):
            project_id, reports = self.run.project.pk or 0, [event for _, event in batch]
            check_imported_versions(project_id=project_id, events=reports)
            receipt = record_events(project_id=project_id, events=reports, dry_run=self.run.dry_run)
            self.run.count("events added", receipt.accepted)
            if receipt.duplicates:
                self.run.count("events already stored", receipt.duplicates)
            for rejection in receipt.rejected:
                self.fail(batch[rejection.index][0], rejection.message)


@contextmanager
def importing(path: Path, run: ImportRun) -> Iterator[SourceFile]:
    source = SourceFile(path, run)
    try:
        yield source
    except OSError as error:
        run.fail(path, error.strerror or str(error))
    if source.faults > MAX_FAULTS_NAMED:
        run.fail(path, f"{source.faults - MAX_FAULTS_NAMED:,} more lines could not be imported.")


def bounded_lines(file: IO[bytes]) -> Iterator[bytes | None]:
    """None stands for a line over the limit, which is never held in memory whole."""
    while line := file.readline(MAX_LINE_BYTES):
        is_too_long = len(line) == MAX_LINE_BYTES
        while is_too_long and line and not line.endswith(b"\n"):
            line = file.readline(2**20)
        yield None if is_too_long else line


def first_records(path: Path) -> Iterator[Record]:
    """Enough of a file to tell what it is, even if it starts with a broken line."""
    with path.open("rb") as file:
        lines = filter(None, bounded_lines(file))
        for line in islice(filter(bytes.strip, lines), LINES_SAMPLED):
            with suppress(ValueError):
                if record := _parse_line(line):
                    yield record


def opens_with_mark(path: Path, mark: str) -> bool:
    """An export's JSON Lines files say what they hold by a key of their first record."""
    is_lines = path.suffix.lower() == ".jsonl" and path.is_file()
    return is_lines and mark in next(first_records(path), {})


def _parse_line(line: bytes) -> Record | None:
    try:
        text = line.decode("utf-8-sig").strip()
        if not text:
            return None
        if not is_parsable_size(text):
            raise ValueError(f"This holds over {MAX_JSON_VALUES:,} JSON values.")
        record = json.loads(text, parse_constant=lambda _: None)
    except UnicodeDecodeError:
        raise ValueError("This is not UTF-8. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"This is not JSON: {error.msg} at column {error.colno}.") from None
    except RecursionError:
        raise ValueError("This is nested too deeply.") from None
    if not isinstance(record, dict):
        raise ValueError("Each line must be one JSON object.")
    if record.pop(EXPORT_NOTES, None):
        return record  # kilearn wrote these keys, so they need no normalising.
    return {name.lower(): value for name, value in record.items()}


RECORDS_REMEMBERED = 20_000


class ContentIds:
    """Ids for events that have none, the same each time that a file, or a longer copy, is read."""

    def __init__(self) -> None:
        # Equal records share their time, so they are adjacent and older hashes can go.
        self._seen: OrderedDict[str, int] = OrderedDict()

    def for_event(self, event: Record) -> str:
        """Equal records in one file are separate events, so the id holds a running number."""
        content = json.dumps(_essence(event), sort_keys=True, default=str)
        digest = sha256(content.encode()).hexdigest()[:32]
        number = self._seen[digest] = self._seen.get(digest, 0) + 1
        if len(self._seen) > RECORDS_REMEMBERED:
            self._seen.popitem(last=False)
        return f"{digest}-{number}"


def _essence(event: Record) -> Record:
    """What stays the same between a database and its log, or when a file is saved again."""
    essence = {name: value for name, value in event.items() if value and name != "ts_start"}
    essence["outcome"] = str(event.get("outcome")).strip().upper()
    with suppress(ValueError):  # Ingest will name the field.
        ended = parse_time(event.get("ts_end") or event.get("ts_start"))
        essence["ts_end"] = ended and ended.timestamp()
    if isinstance(essence.get("confidence"), int):
        essence["confidence"] = 1.0
    return essence
