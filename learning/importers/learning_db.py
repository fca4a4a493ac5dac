"""KI Learning's `learning.db`, in either of its two layouts."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any

from kilearn_core.transfer import ImportRun
from learning.importers.learning_db_counters import LocatorCounters, import_pattern_history
from learning.importers.sources import (
    EVENTS_PER_TRANSACTION,
    ContentIds,
    Record,
    SourceFile,
    importing,
)
from learning.models import Outcome

_JSON_COLUMNS = {"tags": list, "action_trace": list, "evidences": list, "artifacts": dict}
_STEP_TEXTS = ("action", "layer", "locator_kind", "locator", "error")


def from_layout_a(row: Record) -> Record:
    """A row of `events`, or the line of events.jsonl that repeats it."""
    event = {name: value for name, value in row.items() if name not in ("id", "meta_json")}
    if "meta_json" in row:
        event["meta"] = _parse_json(row["meta_json"])
    event["confidence"] = row.get("confidence") or None  # It writes 0.0 for "not given".
    return _with_required_fields(event)


def from_layout_b(row: Record) -> Record:
    event = dict(row)
    target = {"app_name": event.pop("target_app", ""), "screen_key": event.pop("target_screen", "")}
    event["target"] = {name: value for name, value in target.items() if value}
    event["env"] = {"os": system} if (system := event.pop("env_os", "")) else {}
    for name, kind in _JSON_COLUMNS.items():
        value = _parse_json(event.get(f"{name}_json"))
        if isinstance(value, kind):  # Anything else stays, as an unknown field.
            event[name] = value
            del event[f"{name}_json"]
    event["action_trace"] = [_step(attempt) for attempt in event.get("action_trace", [])]
    return _with_required_fields(event)


def _step(attempt: Any) -> Record:
    """The source never defined an attempt. Whatever does not fit a step is kept under `raw`."""
    if not isinstance(attempt, dict):
        return {"raw": attempt}
    fits = {name: isinstance(attempt.get(name), str | None) for name in _STEP_TEXTS}
    fits["latency_ms"] = isinstance(attempt.get("latency_ms"), int | float | None)
    fits["outcome"] = _is_outcome(attempt.get("outcome"))
    step = {name: value for name, value in attempt.items() if fits.get(name, True)}
    if len(step) < len(attempt):
        step["raw"] = {name: value for name, value in attempt.items() if name not in step}
    if isinstance(attempt.get("ok"), bool):
        step.setdefault("outcome", "SUCCESS" if attempt["ok"] else "FAILURE")
    return step


def _with_required_fields(event: Record) -> Record:
    """The source enforced none of these."""
    agent = event["agent"] = event.get("agent") or "unknown"
    intent_class = event["intent_class"] = event.get("intent_class") or "unknown"
    if not event.get("signature_key"):
        # The source's own default, so that an agent that still computes it finds this history.
        default = f"{agent}|{intent_class}|None|None".encode(errors="replace")
        event["signature_key"] = sha256(default).hexdigest()[:16]
    if not _is_outcome(event.get("outcome")):
        event |= {"outcome": "UNKNOWN", "original_outcome": event.get("outcome") or ""}
    return event


def _is_outcome(value: object) -> bool:
    return isinstance(value, str) and value.strip().upper() in Outcome.names


def _parse_json(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return text


SQLITE_HEADER = b"SQLite format 3\0"


def recognises(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def load(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        with importing(path, run) as source:
            try:
                uri = f"{path.resolve().as_uri()}?mode=ro"
                with closing(sqlite3.connect(uri, uri=True)) as database:
                    database.row_factory = sqlite3.Row
                    _load_database(database, source)
            except sqlite3.Error as error:
                run.fail(path, f"This database cannot be read: {error}.")


def _load_database(database: sqlite3.Connection, source: SourceFile) -> None:
    columns = _columns(database, "events")
    if "meta_json" in columns:
        source.store(_layout_a_events(database, source))
        if _columns(database, "failure_patterns"):
            where = f"{source.path} (failure_patterns)"
            source.run.skip(where, "It only counts the events, which were imported.")
    elif "event_id" in columns:
        history = LocatorCounters(source)
        rows = _event_rows(database, source)
        source.store((number, history.note(from_layout_b(row))) for number, row in rows)
        if "locator" in _columns(database, "locator_stats"):
            history.store(_rows(database, "locator_stats"))
        if _columns(database, "failure_patterns"):
            import_pattern_history(source, _rows(database, "failure_patterns"))
    elif _columns(database, "candidate_stats") or _columns(database, "candidate_cb"):
        source.run.fail(
            source.path,
            "This is the desktop agent's own store (candidate_stats, candidate_cb), which holds no "
            "events. Import knowledge/learning/learning.db instead.",
        )
    else:
        source.run.skip(source.path, "A SQLite database, but not a learning.db.")


def _layout_a_events(
    database: sqlite3.Connection, source: SourceFile
) -> Iterator[tuple[int, Record]]:
    ids = ContentIds()
    for number, row in _event_rows(database, source):
        event = from_layout_a(row)
        yield number, {**event, "event_id": ids.for_event(event)}


def _event_rows(database: sqlite3.Connection, source: SourceFile) -> Iterator[tuple[int, Record]]:
    total = database.execute("SELECT COUNT(*) FROM events").fetchone()[0]
    for number, row in _rows(database, "events"):
        yield number, row
        if number % EVENTS_PER_TRANSACTION == 0 or number == total:
            source.run.progress(source.path, number, total)


def _rows(database: sqlite3.Connection, table: str) -> Iterator[tuple[int, Record]]:
    for number, row in enumerate(database.execute(f"SELECT * FROM {table}"), start=1):  # noqa: S608
        yield number, {name.lower(): _as_text(value) for name, value in dict(row).items()}


def _as_text(value: object) -> object:
    """SQLite lets any column hold bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    rows = database.execute("SELECT lower(name) FROM pragma_table_info(?)", [table])
    return {name for (name,) in rows}
