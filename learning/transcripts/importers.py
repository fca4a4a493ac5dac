"""Import Claude Code and Codex logs a batch of lines at a time, so that size costs no memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from django.db import IntegrityError

from kilearn.coding_agents.checkouts import find_checkout
from kilearn_core.db.processes import can_share_work, second_process
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Refusal
from kilearn_core.transfer import Importer, ImportRun
from learning.importers.sources import LINE_TOO_LONG, SourceFile, importing
from learning.transcripts import exported, log_files
from learning.transcripts.annotator import CheckoutFinder
from learning.transcripts.log_files import Log, ReadPosition, identify
from learning.transcripts.models import DeletedTranscript, Transcript
from learning.transcripts.readers import LogLine, read_line
from learning.transcripts.services import (
    Lines,
    NewTranscript,
    add_transcripts,
    append_lines,
    count_lines,
)

BATCH_LINES = 1000
BATCH_BYTES = 4 << 20
# Short logs share a transaction, since a commit for each would write the same index pages again.
TRANSACTION_MESSAGES = 1500
TRANSACTION_CHARS = 1 << 20
# With less to read, a second process would take longer to start than it saves.
MIN_PARALLEL_BYTES = 16 << 20
REPORTED_COUNTS = {
    "turn_count": "user turns in transcripts",
    "call_count": "tool calls in transcripts",
    "failure_count": "failed calls in transcripts",
    "rejection_count": "rejections in transcripts",
    "skill_use_count": "skill uses in transcripts",
    "command_count": "slash commands in transcripts",
    "interrupt_count": "interrupts in transcripts",
    "compaction_count": "compactions in transcripts",
    "duplicates": "events already stored, by a hook or from another log",
}


@dataclass(frozen=True)
class _Unread:
    log: Log
    start: ReadPosition
    size: int
    is_new: bool


def load_logs(paths: list[Path], run: ImportRun) -> None:
    sessions = _unread_by_transcript(paths, run)
    ends = list(accumulate(sum(each.size - each.start.size for each in f) for f in sessions))
    is_large = len(sessions) > 1 and ends[-1] >= MIN_PARALLEL_BYTES
    if run.dry_run or not (is_large and can_share_work()):
        _Loader(run).load(sessions)
        return

    def with_progress(taken: Iterable[list[_Unread]]) -> Iterator[list[_Unread]]:
        done = {files[0]: end for files, end in zip(sessions, ends, strict=True)}
        for files in taken:
            yield files
            run.progress(files[0].log.path, done[files[0]], ends[-1])

    here, there = (_Loader(ImportRun(run.project, run.actor)) for _ in range(2))
    with second_process(there.load, sessions) as (taken, other):
        reports = [here.load(with_progress(taken)), other.result()]
    for report in reports:
        run.counts.update(report.counts)
        run.warnings += report.warnings
        run.errors += report.errors


def _unread_by_transcript(paths: list[Path], run: ImportRun) -> list[list[_Unread]]:
    stored = Transcript.objects.filter(project=run.project.pk or 0)
    bookmarks = dict(stored.values_list("name", "bookmarks"))
    erased = Erased.from_project(run.project.pk or 0)
    deletions = DeletedTranscript.objects.filter(project=run.project.pk or 0)
    deleted = set(deletions.values_list("name", flat=True)) - bookmarks.keys()
    unread: defaultdict[str, list[_Unread]] = defaultdict(list)
    for path in paths:
        try:
            if (log := identify(path)) and erased.mask(log.name) in deleted:
                run.count("transcripts left out, since they were deleted")
            elif log:
                start = log.find_start(ReadPosition(*each) for each in bookmarks.get(log.name, ()))
                if (size := path.stat().st_size) == start.size:
                    run.count("transcripts unchanged")
                    continue
                is_new = log.name not in bookmarks and log.name not in unread
                unread[log.name].append(_Unread(log, start, size, is_new))
        except OSError as error:
            run.fail(path, error.strerror or str(error))
    return list(unread.values())


class _Loader:
    def __init__(self, run: ImportRun) -> None:
        self.run = run
        self.waiting: dict[Path, NewTranscript] = {}
        self.messages = self.chars = 0  # Of the waiting transcripts.

    def load(self, sessions: Iterable[Sequence[_Unread]]) -> ImportRun:
        """One session may have several files, such as copies made at different times."""
        for files in sessions:
            checkouts, counted = cache(find_checkout), set[str]()
            for unread in files:
                self._load_file(unread, checkouts, counted)
        self._flush()
        return self.run

    def _load_file(self, unread: _Unread, checkouts: CheckoutFinder, counted: set[str]) -> None:
        run, path, messages = self.run, unread.log.path, 0
        with importing(path, run) as source:
            batches = _batches(unread, source)
            try:
                if run.dry_run:
                    messages = self._count(count_lines(run.project.pk or 0, batches, counted))
                for lines in batches:  # A dry run has left none.
                    store = self._begin if unread.is_new and not lines.offset else self._append
                    messages += store(path, lines, checkouts)
            except Refusal as refusal:
                run.fail(path, str(refusal))
                if not messages:
                    return
        change = "added" if unread.is_new else "extended" if messages else "unchanged"
        run.count(f"transcripts {change}")

    def _begin(self, path: Path, lines: Lines, checkouts: CheckoutFinder) -> int:
        self.waiting[path] = new = NewTranscript(self.run.project.pk, lines, checkouts)
        self.messages += len(new.addition.rows)
        self.chars += sum(len(row[-1]) for row in new.addition.rows)
        if self.messages >= TRANSACTION_MESSAGES or self.chars >= TRANSACTION_CHARS:
            self._flush()
        return len(new.addition.rows)

    def _append(self, path: Path, lines: Lines, checkouts: CheckoutFinder) -> int:
        self._flush()
        return self._count(append_lines(self.run.project.pk, lines, checkouts=checkouts).counts)

    def _flush(self) -> None:
        waiting, self.waiting, self.messages, self.chars = self.waiting, {}, 0, 0
        try:
            if waiting:
                self._count(add_transcripts(self.run.project.pk, list(waiting.values())))
        except IntegrityError:  # A hook has sent one of them meanwhile.
            for path, new in waiting.items():
                try:
                    self._append(path, new.lines, cache(find_checkout))
                except Refusal as refusal:
                    self.run.fail(path, str(refusal))

    def _count(self, added: Counter[str]) -> int:
        """Returns how many messages were added."""
        for counter, label in REPORTED_COUNTS.items():
            if added[counter]:
                self.run.count(label, added[counter])
        return added["message_count"]


def _batches(unread: _Unread, source: SourceFile) -> Iterator[Lines]:
    log, start, run = unread.log, unread.start, source.run
    offset, number, batch, size, cut_off = start.lines, start.line_number, list[LogLine](), 0, 0
    with log_files.opened(log.path, start.size) as (file, raw_lines):
        for raw in raw_lines:
            number += 1
            if raw is not None and raw.isspace():
                continue
            line = LogLine(is_readable=False) if raw is None else read_line(raw, log.format)
            if raw is None:
                source.fail(number, LINE_TOO_LONG)
            elif not line.is_readable and not raw.endswith(b"\n"):
                run.warn(f"{log.path}:{number}", "The last line is cut off, so it was left out.")
                number, cut_off = number - 1, len(raw)
                break
            elif not line.is_readable:
                source.fail(number, "This line is not a JSON object in UTF-8.")
            elif line.unknown_kind:
                run.count(f"log records of the unknown kind {line.unknown_kind!r}, not read")
            batch.append(line)
            size += len(raw or b"")
            if len(batch) >= BATCH_LINES or size >= BATCH_BYTES:
                yield Lines(log.name, log.format, offset, batch, has_more=True)
                run.progress(log.path, file.tell(), unread.size)
                offset, batch, size = offset + len(batch), [], 0
        end = unread.size if log_files.is_packed(log.path) else file.tell() - cut_off
    # A file with faults is read again each time, so that its faults are named each time.
    bookmark = log.bookmark_at(end, lines=offset + len(batch), line_number=number)
    kept = None if source.faults else bookmark
    yield Lines(log.name, log.format, offset, batch, bookmark=kept)
    run.progress(log.path, unread.size, unread.size)


IMPORTERS = [
    Importer(lambda path: identify(path) is not None, load_logs),
    Importer(exported.recognises, exported.load),
]
