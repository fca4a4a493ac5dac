import json
import shutil

import pytest

from kilearn.workflow.events import RunEvents
from kilearn_core.models import Project
from learning.events.rebuild import rebuild_statistics
from learning.models import Event, Signature
from learning.patterns.decisions import reset_breaker
from tests.support.events import ago, ask, failure, record, report, statistics
from tests.support.importing import run_import, write_database

LOGGED = {
    "ts_end": "2026-03-01T08:15:30+09:00",
    "agent": "/desktop",
    "intent": "経費を申請する",
    "intent_class": "submit",
    "outcome": "FAILURE",
    "signature_key": "",
    "error_type": "timeout",
    "root_cause": "no_ack",
    "fix": "",
    "confidence": 0.0,
}


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))
    return path


def test_layout_a_and_the_log_that_repeats_it_count_once(project, tmp_path):
    events = [LOGGED, LOGGED, {**LOGGED, "outcome": "done", "confidence": 1}]
    rows = [{"id": n, **event, "meta_json": '{"n": 1}'} for n, event in enumerate(events)]
    write_database(tmp_path / "learning.db", events=rows, failure_patterns=[{"count": 2}])
    lines = [{**event, "ts_start": "2026-02-28", "meta": {"n": 1}} for event in events]
    write_lines(tmp_path / "events.jsonl", lines)
    shown = []

    run = run_import(tmp_path, project, on_progress=lambda _, done, of: shown.append(done / of))

    assert (run.counts, run.errors) == ({"events added": 3, "events already stored": 3}, [])
    assert shown == [1, 1]
    first = Event.objects.filter(outcome="FAILURE").first()
    assert (first.occurred_at.day, first.bucket, first.confidence) == (28, "no_ack", None)
    assert (first.pattern.count, first.details["meta"]) == (2, {"n": 1})
    assert Event.objects.get(outcome="UNKNOWN").details["original_outcome"] == "done"


def test_layout_b_brings_its_locator_counters_and_breakers(api, project, layout_b):
    run = run_import(layout_b, project)
    imported = statistics()
    again = run_import(layout_b, project)
    rebuild_statistics()

    brought = {"events": 1, "locators": 3, "patterns": 1}
    assert (run.counts, run.errors) == ({f"{it} added": n for it, n in brought.items()}, [])
    assert +again.counts == {f"{it} already stored": n for it, n in brought.items()}
    assert statistics() == imported
    candidates = ask(api)["candidates"]
    assert [(c["locator"], c["successes"], c["failures"], c["cb_state"]) for c in candidates] == [
        ("#good", 19, 1, "CLOSED"),
        ("#lapsed", 1, 3, "HALF_OPEN"),
        ("#old", 7, 5, "OPEN"),
    ]
    assert candidates[-1]["cb_open_until"] < ago(days=-7)
    event = api.get("/api/events/b-1").json()
    assert (event["target"], event["env"]) == ({"app_name": "erp.exe"}, {"os": "Windows 11"})
    assert event["evidences_json"] == "not JSON"
    assert event["action_trace"][:2] == [{"raw": "opened"}, {"raw": {"locator": [4, 2]}}]


def test_a_success_or_a_reset_closes_an_imported_breaker(api, project, reviewer, layout_b):
    run_import(layout_b, project)

    record(project, report(locator="#lapsed"))
    which = {"layer": "CDP", "locator_kind": "css", "locator": "#old"}
    reset_breaker(actor=reviewer.actor, signature=Signature.objects.get(), **which)
    run_import(layout_b, project)

    assert {candidate["cb_state"] for candidate in ask(api)["candidates"]} == {"CLOSED"}


def test_a_dry_run_counts_and_stores_nothing(db, layout_b):
    run = run_import(layout_b, Project(name="new"), dry_run=True)

    assert run.counts == {"events added": 1, "locators added": 3, "patterns added": 1}
    assert not any(statistics().values())


def test_other_and_broken_databases_are_named(project, tmp_path):
    write_database(tmp_path / "learning.db", candidate_stats=[{"key": "a"}])
    (tmp_path / "torn.db").write_bytes(b"SQLite format 3\0" + b"?" * 200)

    other, torn = run_import(tmp_path, project).errors

    assert "desktop agent's own store" in other[1]
    assert "cannot be read" in torn[1]


def test_a_file_as_windows_saves_it_is_the_same_file(project, tmp_path):
    clean = write_lines(tmp_path / "a.jsonl", [failure(ts_end="2026-03-01T00:00:00Z"), report()])
    resaved = clean.read_text().replace("\n", "\r\n\r\n").replace("FAILURE", "failure")
    resaved = resaved.replace("T00:00:00Z", " 09:00+0900").replace('"agent"', '"Agent"')
    (tmp_path / "B.JSONL").write_text(resaved, encoding="utf-8-sig")

    run = run_import(tmp_path, project)

    assert (run.counts, run.errors) == ({"events added": 2, "events already stored": 2}, [])


def test_bad_lines_are_named_and_the_rest_is_imported(project, tmp_path):
    path = write_lines(tmp_path / "events.jsonl", [[], report(ts_end="01/02/2026"), report()])
    path.write_bytes(path.read_bytes() + b'{"agent": "caf\xe9"}\n{"agent": "cut o')

    run = run_import(path, project)

    reasons = {where.removeprefix(f"{path}:"): reason for where, reason in run.errors}
    causes = {"1": "JSON object", "2": "ts_end", "4": "UTF-8", "5": "not JSON"}
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[line] for line, cause in causes.items())
    assert Event.objects.count() == 1


@pytest.fixture
def workflow(tmp_path):
    names = {"run_id": "erp_file_1", "agent": "erp", "workflow": "file"}
    ended = "2026-03-01T00:00:09+00:00"
    summary = {**names, "completed_at": ended, "claimed_success": True, "verified_success": False}
    error = {"type": "PermissionError", "message": "Permission denied for api_key=abc123def456"}
    payloads = [
        ("PHASE_END", {"phase_name": "OPEN", "status": "ok"}),
        ("PHASE_END", {"phase_name": "SAVE", "status": "error", "errors": [error]}),
        ("RUN_SUMMARY", summary),
    ]
    lines = [{**names, "ts": ended, "event_type": kind, "payload": of} for kind, of in payloads]
    day = tmp_path / "_logs/autonomy/erp/20260301"
    write_lines(day / "artifacts/erp_file_1/rows.jsonl", [report()])
    write_lines(day / "erp_file_1_summary.json", [summary])
    write_lines(day.parent / "latest.json", [names])
    return write_lines(day / "erp_file_1.jsonl", lines)


def test_a_workflow_run_gives_its_phases_and_an_unverified_claim_is_partial(
    project, tmp_path, workflow
):
    live, first_line = RunEvents(), json.loads(workflow.read_text().split("\n")[0])
    record(project, live.read(first_line))

    run = run_import(tmp_path, project)

    assert (run.counts, run.errors) == ({"events added": 2, "events already stored": 1}, [])
    outcomes = dict(Event.objects.values_list("intent_class", "outcome"))
    assert outcomes == {"OPEN": "SUCCESS", "SAVE": "FAILURE", "run": "PARTIAL"}
    assert "abc123def456" not in repr(list(Event.objects.values()))


def test_a_summary_without_its_log_and_a_killed_run_give_what_they_hold(project, workflow):
    shutil.rmtree(workflow.parent / "artifacts")
    summary = workflow.with_name("erp_file_1_summary.json")
    workflow.write_text(workflow.read_text().split("\n")[0])

    assert "no summary" in run_import(workflow, project).warnings[0][1]
    assert run_import(summary, project).counts == {"events added": 1}
    assert set(Event.objects.values_list("intent_class", flat=True)) == {"OPEN", "run"}


def test_an_imported_use_counts_only_if_its_version_existed(project, skill, tmp_path):
    named = {"name": skill.name, "version": 1}
    uses = [report(skill=named, ts_end=at) for at in (ago(days=1), ago())]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, uses)))

    run_import(tmp_path / "events.jsonl", project)

    assert sorted(Event.objects.values_list("skill_version", flat=True)) == [0, 1]
