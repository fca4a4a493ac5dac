"""The lines of a run's log as events: one for each phase and one for the run.

A live run and a later import of its log both come through here, so they count once.
"""

from datetime import datetime, timedelta
from typing import Any

from kilearn.coding_agents.tool_calls import event_id_for

PASSING = frozenset({"ok", "success", "passed"})
CRASH_PHASE = "_ERROR"


class RunEvents:
    """Takes one run's lines in order."""

    def __init__(self) -> None:
        self._goal = ""
        self._phases_seen = 0
        self._calls: dict[str, dict[str, Any]] = {}
        self._trace: list[dict[str, Any]] = []
        self._last_error: dict[str, Any] = {}

    def read(self, line: dict[str, Any]) -> dict[str, Any] | None:
        """Return the event that this line completes, if any."""
        payload = line.get("payload") or {}
        match line.get("event_type"):
            case "TASK_RECEIVED":
                self._goal = payload.get("goal") or ""
            case "TOOL_CALL":
                self._calls[payload.get("call_id", "")] = payload
            case "TOOL_RESULT":
                call = self._calls.pop(payload.get("call_id", ""), {})
                self._trace.append(_trace_step(call, payload))
            case "PHASE_END" | "PHASE_DIRECT":
                return self._phase_event(line, payload)
            case "RUN_SUMMARY":
                return self._run_event(line, payload)
        return None

    def _phase_event(self, line: dict[str, Any], phase: dict[str, Any]) -> dict[str, Any] | None:
        self._phases_seen += 1
        trace, self._trace = self._trace, []
        passed = _passed(phase)
        errors = phase.get("errors")
        first = errors[0] if isinstance(errors, list) and errors else {}
        error = {"error_type": first.get("type", ""), "error_message": first.get("message", "")}
        if not passed:
            self._last_error = error
        name = phase.get("phase_name") or "phase"
        if name == CRASH_PHASE:  # The run's own event carries it.
            return None
        return self._event(line, f"phase/{self._phases_seen}", phase.get("duration_ms")) | {
            "intent_class": name,
            "outcome": "SUCCESS" if passed else "FAILURE",
            "action_trace": trace,
            **({} if passed else error),
        }

    def _run_event(self, line: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
        outcome = _run_outcome(summary)
        return self._event(line, "run", summary.get("total_duration_ms")) | {
            "intent_class": "run",
            "outcome": outcome,
            "artifacts": {"log": summary.get("log_path", "")},
            **(self._last_error if outcome == "FAILURE" else {}),
        }

    def _event(self, line: dict[str, Any], part: str, duration_ms: float | None) -> dict[str, Any]:
        ended = datetime.fromisoformat(line["ts"])
        return {
            "event_id": event_id_for(line["run_id"], part),
            "task_id": line["run_id"],
            "agent": line["agent"],
            "intent": self._goal,
            "signature_key": f"workflow:{line.get('workflow') or line['agent']}",
            "ts_start": (ended - timedelta(milliseconds=duration_ms or 0)).isoformat(),
            "ts_end": ended.isoformat(),
        }


def _run_outcome(summary: dict[str, Any]) -> str:
    if summary.get("claimed_success"):
        return "SUCCESS" if summary.get("verified_success") else "PARTIAL"
    was_verified = summary.get("evidence_refs") or (summary.get("verification") or {}).get("count")
    return "FAILURE" if was_verified or summary.get("final_status") == "error" else "UNKNOWN"


def _trace_step(call: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    arguments = call.get("args")
    locator = arguments.get("locator") if isinstance(arguments, dict) else None
    return {
        "action": call.get("tool_name", ""),
        "locator": locator or "",
        "outcome": "SUCCESS" if _passed(result) else "FAILURE",
        "latency_ms": result.get("duration_ms"),
        "error": str(result.get("error") or ""),
    }


def _passed(payload: dict[str, Any]) -> bool:
    return str(payload.get("status")).lower() in PASSING
