"""The files of one run, under `_logs/autonomy/{agent}/{YYYYMMDD}/`."""

import hashlib
import json
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kilearn.redaction import MASK, redact
from kilearn.reporting.encoding import read_redacted, to_json
from kilearn.reporting.events import now
from kilearn.storage import is_valid_windows_name, retry_while_locked

SCHEMA_VERSION = "1.0"
LOG_FOLDER = Path("_logs", "autonomy")
LOG_MASK = "***REDACTED***"
MAX_INLINE_TEXT_CHARS = 2000
MAX_INLINE_JSON_CHARS = 8000
PREVIEW_CHARS = 200


class RunLog:
    """Writes redacted lines. It raises OSError where the disk refuses them."""

    def __init__(self, agent: str, workflow: str, root: Path) -> None:
        self.started_at = datetime.now(UTC)
        stamp = f"{self.started_at:%Y%m%d_%H%M%S}_{uuid.uuid4().hex[:8]}"
        self.run_id = f"{safe_name(agent)}_{safe_name(workflow)}_{stamp}"
        self.identity = {
            "run_id": self.run_id,
            "trace_id": f"trace_{uuid.uuid4().hex}",
            "agent": agent,
            "workflow": workflow,
        }
        self.root = root.absolute()  # The agent may change its working folder.
        day = LOG_FOLDER / safe_name(agent) / f"{self.started_at:%Y%m%d}"
        self.log_path = day / f"{self.run_id}.jsonl"
        self.summary_path = day / f"{self.run_id}_summary.json"
        self.artifacts_dir = day / "artifacts" / self.run_id
        self.line_count = 0
        self._artifact_count = 0

    def next_line(
        self, event_type: str, payload: dict[str, Any], span_id: str, parent_span_id: str
    ) -> dict[str, Any]:
        self.line_count += 1
        return {
            "schema_version": SCHEMA_VERSION,
            "ts": now(),
            "event_seq": self.line_count,
            "event_type": event_type,
            "span_id": span_id,
            "parent_span_id": parent_span_id,
            **self.identity,
            "payload": clean(payload),
        }

    def append(self, line: dict[str, Any]) -> None:
        payload = {
            name: self._inline_or_artifact(name, value) for name, value in line["payload"].items()
        }
        text = json.dumps(line | {"payload": payload}, ensure_ascii=False) + "\n"
        with self._prepare(self.log_path).open("ab") as file:
            file.write(_to_bytes(text))

    def write_artifact(self, name: str, content: Any, suffix: str = "") -> dict[str, Any]:
        if isinstance(content, bytes):
            data, text, usual_suffix = content, "", ".bin"
        else:
            is_text = isinstance(content, str)
            text = redact(content) if is_text else json.dumps(clean(content), ensure_ascii=False)
            data, usual_suffix = _to_bytes(text), ".txt" if is_text else ".json"
        self._artifact_count += 1
        artifact_id = f"artifact_{self._artifact_count:04}"
        file_name = safe_name(f"{artifact_id}_{name}.{(suffix or usual_suffix).lstrip('.')}")
        path = self.artifacts_dir / file_name
        self._prepare(path).write_bytes(data)
        return {
            "artifact_id": artifact_id,
            "path": path.as_posix(),
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_bytes": len(data),
            "preview": text[:PREVIEW_CHARS],
        }

    def write_summary(self, summary: dict[str, Any]) -> None:
        pointer_fields = (
            *("schema_version", "agent", "run_id", "log_path", "summary_path", "completed_at"),
            *("claimed_success", "verified_success", "final_status"),
        )
        latest = self.log_path.parent.with_name("latest.json")
        pointer = {name: summary[name] for name in pointer_fields}
        for path, document in ((self.summary_path, summary), (latest, pointer)):
            draft = self._prepare(path.with_name(f".{self.run_id}.tmp"))
            draft.write_bytes(_to_bytes(json.dumps(document, ensure_ascii=False, indent=2)))
            try:
                retry_while_locked(draft.replace, self.root / path)
            finally:
                draft.unlink(missing_ok=True)

    def _inline_or_artifact(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            fits = len(value) <= MAX_INLINE_TEXT_CHARS
        else:
            fits = len(json.dumps(value, ensure_ascii=False)) <= MAX_INLINE_JSON_CHARS
        return value if fits else self.write_artifact(name, value)

    def _prepare(self, path: Path) -> Path:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path


def safe_name(name: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("._") or "unknown"
    return safe if is_valid_windows_name(safe) else f"_{safe}"


def clean(value: Any) -> Any:
    """A redacted copy of any value, as JSON data."""
    return read_redacted(to_json(value))


def _to_bytes(text: str) -> bytes:
    return text.replace(MASK, LOG_MASK).encode(errors="replace")
