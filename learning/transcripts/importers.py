"""Import Claude Code and Codex logs a batch of lines at a time, so that size costs no memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from kilearn.coding_agents.checkouts import find_checkout
from kilearn_core.db.processes import map_in_processes
from kilearn_core.erased_text import Erased
from kilearn_core.errors import Refusal
from kilearn_core.transfer import Importer, ImportRun
from learning.importers.sources import LINE_TOO_LONG, SourceFile, importing
from learning.transcripts import exported, log_files
from learning.transcripts.annotator import CheckoutFinder
from learning.transcripts.log_files import Log, ReadPosition, identify
from learning.transcripts.models import DeletedTranscript, Transcript
from learning.transcripts.readers import LogLine, read_line
from learning.transcripts.services import Lines, append_lines, count_lines

BATCH_LINES = 1000
BATCH_BYTES = 4 << 20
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
    total = sum(each.size - each.start.size for files in sessions for each in files)
    if run.dry_run or total < MIN_PARALLEL_BYTES or len(sessions) == 1:
        for files in sessions:
            _load_transcript(run, files)
        return
    done, blank = 0, partial(_load_apart, ImportRun(run.project, run.actor))
    for files, report in map_in_processes(blank, sessions):
        run.counts.update(report.counts)
        run.warnings += report.warnings
        run.errors += report.errors
        done += sum(each.size - each.start.size for each in files)
        run.progress(files[0].log.path, done, total)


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


def _load_apart(blank: ImportRun, files: Sequence[_Unread]) -> ImportRun:
    """With a report of its own, which another process can hand back."""
    run = replace(blank, counts=Counter(), warnings=[], errors=[])
    _load_transcript(run, files)
    return run


def _load_transcript(run: ImportRun, files: Sequence[_Unread]) -> None:
    """One session may have several files, such as copies that were made at different times."""
    checkouts: CheckoutFinder = cache(find_checkout)
    counted: set[str] = set()
    for unread in files:
        log, added = unread.log, Counter[str]()
        with importing(log.path, run) as source:
            batches = _batches(unread, source)
            try:
                if run.dry_run:
                    added = count_lines(run.project.pk or 0, batches, counted)
                else:
                    for lines in batches:
                        added += append_lines(run.project.pk, lines, checkouts=checkouts).counts
            except Refusal as refusal:
                run.fail(log.path, str(refusal))
                if not added:
                    continue
        change = "added" if unread.is_new else "extended" if added["message_count"] else "unchanged"
        run.count(f"transcripts {change}")
        for counter, label in REPORTED_COUNTS.items():
            if added[counter]:
                run.count(label, added[counter])


def _batches(unread: _Unread, source: SourceFile) -> Iterator[Lines]:
    log, start, is_new, run = unread.log, unread.start, unread.is_new, source.run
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
                yield Lines(log.name, log.format, offset, batch, has_more=True, is_new=is_new)
                run.progress(log.path, file.tell(), unread.size)
                offset, batch, size, is_new = offset + len(batch), [], 0, False
        end = unread.size if log_files.is_packed(log.path) else file.tell() - cut_off
    # A file with faults is read again each time, so that its faults are named each time.
    bookmark = log.bookmark_at(end, lines=offset + len(batch), line_number=number)
    kept = None if source.faults else bookmark
    yield Lines(log.name, log.format, offset, batch, is_new=is_new, bookmark=kept)
    run.progress(log.path, unread.size, unread.size)


IMPORTERS = [
    Importer(lambda path: identify(path) is not None, load_logs),
    Importer(exported.recognises, exported.load),
]
