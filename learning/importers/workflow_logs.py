"""WorkflowLogger's folders: a log of lines for each run, with a summary beside it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from kilearn.workflow.events import RunEvents
from kilearn_core.transfer import ImportRun
from learning.importers.sources import Record, SourceFile, first_records, importing
from learning.reports.times import parse_time

SUMMARY_SUFFIX = "_summary.json"
HEAD_BYTES = 4096


def recognises(path: Path) -> bool:
    name = path.name.lower()
    if path.is_dir():
        return name == "artifacts" and any(map(_is_log, path.parent.glob("*.jsonl")))
    if name == "latest.json" or name.endswith(SUMMARY_SUFFIX):
        with path.open("rb") as file:
            return b'"run_id"' in file.read(HEAD_BYTES)
    return _is_log(path)


def load(paths: list[Path], run: ImportRun) -> None:
    logs = [path for path in paths if path.suffix.lower() == ".jsonl"]
    summarised = {log.with_name(log.stem + SUMMARY_SUFFIX) for log in logs}
    for path in paths:
        with importing(path, run) as source:
            if path.suffix.lower() == ".jsonl":
                source.store(_events(source, source.json_lines()))
            elif path.is_dir():
                run.skip(path, "Artifacts stay where they are.")
            elif path.name.lower() == "latest.json":
                run.skip(path, "It only points at the newest run.")
            elif path not in summarised:  # Otherwise it is the last line of its log.
                source.store(_events(source, _summary_as_line(source)))


def _is_log(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl" and any(
        "event_type" in record and "run_id" in record for record in first_records(path)
    )


def _events(
    source: SourceFile, lines: Iterable[tuple[int, Record]]
) -> Iterator[tuple[int, Record]]:
    events, has_ended = RunEvents(), False
    for number, line in lines:
        kind = str(line.get("event_type")).upper()
        has_ended |= kind == "RUN_SUMMARY"
        try:
            moment = parse_time(line.get("ts"))
        except ValueError as error:
            source.fail(number, f"ts: {error}.")
            continue
        try:
            event = events.read({**line, "event_type": kind, "ts": moment and moment.isoformat()})
        except KeyError as error:
            source.fail(number, f"This {kind} line has no {error}.")
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            source.fail(number, f"This {kind} line is malformed: {error}.")
        else:
            if event:
                yield number, event
    if not has_ended and not source.faults:
        source.run.warn(source.path, "The run has no summary, so only its phases were imported.")


def _summary_as_line(source: SourceFile) -> Iterator[tuple[int, Record]]:
    try:
        summary = json.loads(source.path.read_text(encoding="utf-8-sig"))
        line = {**summary, "ts": summary.get("completed_at"), "payload": summary}
    except (RecursionError, TypeError, ValueError) as error:
        source.fail(getattr(error, "lineno", 1), f"This is not a run's summary: {error}.")
    else:
        yield 1, {**line, "event_type": "RUN_SUMMARY"}
