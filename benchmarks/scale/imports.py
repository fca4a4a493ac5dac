"""Each importer, on a file that grows tenfold with the database, so that a growing peak shows."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from benchmarks.scale import data
from benchmarks.scale.commands import under_traffic
from benchmarks.scale.data import Event, Size, history, name_of
from benchmarks.scale.timing import Bench, Row

PHASES_PER_RUN = 100


def time_imports(bench: Bench, size: Size) -> Iterator[Row]:
    for number, (label, write) in enumerate(WRITERS.items()):
        folder = bench.scratch / f"import-{number}"
        folder.mkdir()
        write(folder, size)
        arguments = ("import", folder, "--project", folder.name)
        if write in (_event_lines, _claude_log, _skill_folders):
            yield from under_traffic(bench, size, label, *arguments)
            yield f"{label}, again", bench.time_command(*arguments)
        else:
            yield label, bench.time_command(*arguments)
        shutil.rmtree(folder)
        bench.site.finish_jobs()
    bench.time_command("export", "exported")
    for label, part in [("events", "import-0"), ("transcripts", "shop/transcripts")]:
        folder = bench.scratch / "exported/projects" / part
        figures = bench.time_command("import", folder, "--project", f"exported-{label}")
        yield f"an export's {label}", figures
    bench.site.finish_jobs()


def _events(size: Size) -> Iterator[Event]:
    tenth = replace(size, events=size.events // 10, signatures=size.signatures // 10)
    return (event for _, event in history(tenth, seed=4))


def _write_lines(path: Path, records: Iterable[object]) -> None:
    with path.open("w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)


def _event_lines(folder: Path, size: Size) -> None:
    _write_lines(folder / "events.jsonl", _events(size))


def _write_database(folder: Path, rows: Iterator[Event]) -> None:
    first = next(rows)
    with closing(sqlite3.connect(folder / "learning.db")) as database, database:
        database.execute(f"CREATE TABLE events ({', '.join(first)})")
        values = ", ".join(f":{column}" for column in first)
        database.executemany(f"INSERT INTO events VALUES ({values})", chain([first], rows))


def _columns(event: Event) -> Event:
    names = ("agent", "intent", "intent_class", "signature_key", "outcome", "ts_end")
    cause = {"root_cause": "selector_stale" if event["outcome"] == "FAILURE" else ""}
    return {name: event[name] for name in names} | cause


def _layout_a(folder: Path, size: Size) -> None:
    _write_database(folder, (_columns(event) | {"meta_json": "{}"} for event in _events(size)))


def _layout_b(folder: Path, size: Size) -> None:
    rows = (
        _columns(event)
        | {"event_id": event["event_id"], "action_trace_json": json.dumps(event["action_trace"])}
        for event in _events(size)
    )
    _write_database(folder, rows)


def _workflow_logs(folder: Path, size: Size) -> None:
    events = _events(size)
    while phases := list(islice(events, PHASES_PER_RUN)):
        run = {"run_id": phases[0]["event_id"], "agent": "erp", "workflow": "close"}
        lines = (
            run | {"ts": phase["ts_end"], "event_type": "PHASE_END", "payload": _phase(phase)}
            for phase in phases
        )
        _write_lines(folder / f"{run['run_id']}.jsonl", lines)


def _phase(event: Event) -> Event:
    errors = [{"type": "Error", "message": text} for text in [event.get("error_message")] if text]
    status = "error" if errors else "ok"
    return {"phase_name": event["signature_key"], "status": status, "errors": errors}


def _claude_log(folder: Path, size: Size) -> None:
    lines = data.claude_lines("imported", seed=-4)
    data.write_log(folder / "log.jsonl", lines, megabytes=size.transcript_mb)


def _codex_log(folder: Path, size: Size) -> None:
    lines = data.codex_lines("imported", seed=-5)
    data.write_log(folder / "log.jsonl", lines, megabytes=size.transcript_mb)


def _skill_folders(folder: Path, size: Size) -> None:
    for number in range(size.skills, size.skills * 2):
        for path, content in data.skill_files(number).items():
            (folder / name_of(number) / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / name_of(number) / path).write_bytes(content)


def _zipped_skills(folder: Path, size: Size) -> None:
    for number in range(size.skills * 5, size.skills * 5 + size.skills // 10):
        with ZipFile(folder / f"{name_of(number)}.zip", "w", ZIP_DEFLATED) as archive:
            for path, content in data.skill_files(number).items():
                archive.writestr(f"{name_of(number)}/{path}", content)


def _auto_skills(folder: Path, size: Size) -> None:
    for number in range(size.skills // 10):
        text = data.skill_files(number)["SKILL.md"].replace(b"name: ", b"name: auto-", 1)
        (folder / f"auto-{name_of(number)}.md").write_bytes(text)


def _hercules_skills(folder: Path, size: Size) -> None:
    for number in range(size.skills * 2, size.skills * 3):
        meta = {"id": f"{number:08x}", "name": name_of(number), "description": "A skill."}
        (folder / f"skill.{meta['id']}.meta.json").write_text(json.dumps(meta))
        (folder / f"skill.{meta['id']}.prompt.md").write_text(data.memory_text(number) * 30)


def _memory(folder: Path, size: Size) -> None:
    now = datetime.now(UTC).isoformat()
    texts = map(data.memory_text, range(size.memory_entries))
    entries = [{"kind": "fact", "text": text, "createdAt": now} for text in texts]
    (folder / "memory.json").write_text(json.dumps(entries))


WRITERS: dict[str, Callable[[Path, Size], None]] = {
    "event lines, a tenth of the database": _event_lines,
    "learning.db A, a tenth of the database": _layout_a,
    "learning.db B, a tenth of the database": _layout_b,
    "workflow logs, a tenth of the database": _workflow_logs,
    "a long Claude Code log": _claude_log,
    "a long Codex log": _codex_log,
    "skill folders, as many as the database has": _skill_folders,
    "zipped skills, a tenth as many": _zipped_skills,
    "`auto-*.md` skills, a tenth as many": _auto_skills,
    "Hercules skills, as many as the database has": _hercules_skills,
    "memory, as much as the database has": _memory,
}
