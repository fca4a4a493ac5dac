"""The logger of one run, and its phases."""

import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from kilearn.client import LearningClient
from kilearn.reporting.events import now
from kilearn.storage import working_folder
from kilearn.workflow.events import PASSING, RunEvents
from kilearn.workflow.run_log import SCHEMA_VERSION, RunLog, clean

# The phase that the running code is in. Each thread and asyncio task has its own.
current_span: ContextVar[str] = ContextVar("current_span", default="")


class Phase:
    def __init__(self, name: str, inputs: dict[str, Any] | None = None) -> None:
        self.name = name
        self.inputs = dict(inputs or {})
        self.outputs: dict[str, Any] = {}
        self.metrics: dict[str, Any] = {}
        self.errors: list[dict[str, str]] = []
        self._started = time.monotonic()

    def set_input(self, key: str, value: Any) -> None:
        self.inputs[key] = value

    def set_output(self, key: str, value: Any) -> None:
        self.outputs[key] = value

    def add_metric(self, key: str, value: Any) -> None:
        self.metrics[key] = value

    def add_error(self, message: str, *, error_type: str = "Error") -> None:
        self.errors.append({"type": error_type, "message": message})

    def to_payload(self) -> dict[str, Any]:
        return {
            "phase_name": self.name,
            "status": "error" if self.errors else "ok",
            "duration_ms": round((time.monotonic() - self._started) * 1000),
            "inputs": self.inputs,
            "outputs": self.outputs,
            "metrics": self.metrics,
            "errors": self.errors,
        }


class WorkflowLogger:
    """Logs one run under `root`. With a `client`, or KILEARN_KEY set, it also reports events."""

    def __init__(
        self,
        agent: str,
        workflow: str = "",
        *,
        goal: str = "",
        acceptance_criteria: Sequence[str] = (),
        argv: Sequence[str] | None = None,
        root: Path | str = ".",
        client: LearningClient | None = None,
    ) -> None:
        self._log = RunLog(agent, workflow or agent, Path(root))
        self._client = client or (LearningClient() if os.environ.get("KILEARN_KEY") else None)
        self._events = RunEvents()
        self._lock = threading.RLock()
        self._run = Phase("run")
        self._span_count = 0
        self._disk_failed = False
        self._phases_passed: list[bool] = []
        self._verifications: dict[str, bool] = {}
        self._claim: dict[str, Any] = {}
        self.run_id = self._log.run_id
        self.stream_events = 0
        self.log("TASK_RECEIVED", {"goal": goal, "acceptance_criteria": list(acceptance_criteria)})
        process = {
            "pid": os.getpid(),
            "cwd": str(working_folder()),
            "schema_version": SCHEMA_VERSION,
        }
        self.log("RUN_START", process | {"argv": list(sys.argv[1:] if argv is None else argv)})

    def set_input(self, key: str, value: Any) -> None:
        self._set("RUN_INPUT_SET", self._run.inputs, key, value)

    def set_output(self, key: str, value: Any) -> None:
        self._set("RUN_OUTPUT_SET", self._run.outputs, key, value)

    def add_metric(self, key: str, value: Any) -> None:
        self._set("RUN_METRIC_SET", self._run.metrics, key, value)

    def log_tool_call(self, tool_name: str, *, args: Any = None, call_id: str = "") -> str:
        call_id = call_id or f"call_{self._log.line_count:04}_{uuid.uuid4().hex[:6]}"
        self.log_span("TOOL_CALL", {"tool_name": tool_name, "call_id": call_id, "args": args or {}})
        return call_id

    def log_tool_result(
        self,
        *,
        call_id: str,
        status: str,
        result: Any = None,
        duration_ms: float | None = None,
        error: Any = None,
    ) -> None:
        payload = {"call_id": call_id, "status": status, "duration_ms": duration_ms}
        self.log_span("TOOL_RESULT", payload | {"result": result} | _if_given("error", error))

    def record_verification(
        self, *, checks: Sequence[dict[str, Any]], passed: bool | None = None, evidence: Any = None
    ) -> str:
        """Return the id to cite in `claim`. Without `passed`, there must be checks, all passing."""
        if passed is None:
            passed = bool(checks) and all(map(_check_passed, checks))
        with self._lock:
            verification_id = f"verification_{len(self._verifications) + 1:03}"
            self._verifications[verification_id] = passed
        payload = {"verification_id": verification_id, "pass": passed, "checks": list(checks)}
        self.log_span("VERIFICATION_RUN", payload | _if_given("evidence", evidence))
        return verification_id

    def claim(
        self, message: str, *, evidence_refs: Sequence[str], claimed_success: bool = True
    ) -> None:
        if not evidence_refs:
            raise ValueError("A claim needs evidence_refs, such as a verification's id.")
        self._record_claim(message, list(evidence_refs), claimed_success)

    def write_artifact(
        self, artifact_name: str, content: Any, *, suffix: str = ""
    ) -> dict[str, Any]:
        with self._lock:
            artifact = self._log.write_artifact(artifact_name, content, suffix)
        self.log_span("ARTIFACT_WRITTEN", {"artifact": artifact, "kind": artifact_name})
        return artifact

    def end_phase(self, phase: Phase, span_id: str = "") -> None:
        """Log the end of the phase that began as `span_id`, or without one, a whole phase."""
        payload = phase.to_payload()
        self._phases_passed.append(payload["status"] in PASSING)
        if span_id:
            self.log("PHASE_END", payload, span_id)
        else:
            self.log_span("PHASE_DIRECT", payload)

    def finish(self) -> dict[str, Any]:
        """Write and return the summary, which keeps completed, claimed and verified apart."""
        verified, phases = list(self._verifications.values()), self._phases_passed
        if not self._claim:
            succeeded = all(phases) and any(verified)
            self._record_claim("run_summary_auto_claim", list(self._verifications), succeeded)
        run = self._run.to_payload()
        summary = {
            "schema_version": SCHEMA_VERSION,
            **self._log.identity,
            "started_at": self._log.started_at.isoformat(),
            "completed_at": now(),
            "total_duration_ms": run["duration_ms"],
            "log_path": self._log.log_path.as_posix(),
            "summary_path": self._log.summary_path.as_posix(),
            "artifacts_dir": self._log.artifacts_dir.as_posix(),
            "total_events": self._log.line_count + 1,
            "total_phases": len(phases),
            "passed_phases": phases.count(True),
            "failed_phases": phases.count(False),
            "final_status": "success" if all(phases) else "error",
            "claimed_success": self._claim["claimed_success"],
            "verified_success": bool(verified) and all(verified),
            "evidence_refs": self._claim["evidence_refs"],
            "verification": {
                "count": len(verified),
                "passed": verified.count(True),
                "failed": verified.count(False),
            },
            **{name: run[name] for name in ("inputs", "outputs", "metrics")},
            "stream_events": self.stream_events,
        }
        self.log_span("RUN_SUMMARY", summary)
        try:
            self._log.write_summary(clean(summary))
        except OSError as error:
            self._note_disk_failure(error)
        return summary

    def log_span(self, event_type: str, payload: dict[str, Any]) -> str:
        with self._lock:
            self._span_count += 1
            span_id = f"span_{self._span_count:05}"
            self.log(event_type, payload, span_id)
        return span_id

    def log(self, event_type: str, payload: dict[str, Any], span_id: str = "") -> None:
        with self._lock:
            parent_span_id = current_span.get() if span_id else ""
            line = self._log.next_line(event_type, payload, span_id, parent_span_id)
            if self._client and (event := self._events.read(line)):
                self._client.report_outcome(event)
            try:
                self._log.append(line)
            except OSError as error:
                self._note_disk_failure(error)

    def _set(self, event_type: str, values: dict[str, Any], key: str, value: Any) -> None:
        [values[key]] = clean({key: value}).values()  # Masked by its name, too.
        self.log(event_type, {"key": key, "value": values[key]})

    def _record_claim(self, message: str, evidence_refs: list[str], succeeded: bool) -> None:
        self._claim = {"claimed_success": succeeded, "evidence_refs": evidence_refs}
        self.log_span("CLAIM", {"message": message, **self._claim})

    def _note_disk_failure(self, error: OSError) -> None:
        if not self._disk_failed:
            self._disk_failed = True
            logging.getLogger("kilearn").warning("The run's log cannot be written: %s", error)


def _check_passed(check: dict[str, Any]) -> bool:
    if "pass" in check:
        return bool(check["pass"])
    return str(check.get("status")).upper() in {"PASS", "OK", "SUCCESS"}


def _if_given(name: str, value: Any) -> dict[str, Any]:
    return {} if value is None else {name: value}
