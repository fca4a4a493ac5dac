"""Running an import, and the databases of another system that it reads."""

import json
import sqlite3
from contextlib import closing

import pytest

from kilearn_core.transfer import ImportRun, import_path
from kilearn_site.importers import IMPORTERS
from tests.support.events import SIGNATURE, ago, report


def run_import(path, project, **options):
    run = ImportRun(project, **options)
    import_path(path, IMPORTERS, run)
    return run


def write_database(path, **tables):
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            values = ", ".join(f":{column}" for column in rows[0])
            database.executemany(f"INSERT INTO {table} VALUES ({values})", rows)
    return path


def counter_row(count, last_seen, **columns):
    blank = {"root_cause": "unknown", "error_type": None, "severity": "LOW"}
    given = {"count_30d": count, "last_seen_ts": last_seen, "suggested_fix": "Use UIA"}
    return SIGNATURE | blank | given | columns


@pytest.fixture
def layout_b(tmp_path):
    failed_at = ago(days=1)
    step = {"layer": "CDP", "locator_kind": "css", "locator": "#old", "ok": False}
    event = {
        **report("FAILURE", event_id="b-1", ts_start=failed_at, ts_end=None, severity="HIGH"),
        **{"target_app": "erp.exe", "target_screen": None, "env_os": "Windows 11"},
        **{"tags_json": '["経費"]', "evidences_json": b"not JSON", "artifacts_json": "{}"},
        "action_trace_json": json.dumps(["opened", {"locator": [4, 2]}, step]),
    }
    columns = "locator successes failures last_success_ts last_failure_ts cb_open_until"
    locators = [
        {**SIGNATURE, "layer": "CDP", "locator_kind": "css", "avg_latency_ms": 90.0}
        | dict(zip(columns.split(), values, strict=True))
        for values in [
            ("#old", 7, 5, ago(days=9), failed_at, "2999-01-01T00:00:00Z"),
            ("#good", 19, 1, ago(days=1), ago(days=9), None),
            ("#lapsed", 1, 3, ago(days=40), ago(days=30), ago(days=29)),
        ]
    ]
    tables = {"locator_stats": locators, "failure_patterns": [counter_row(5, failed_at)]}
    return write_database(tmp_path / "learning.db", events=[event], **tables)
