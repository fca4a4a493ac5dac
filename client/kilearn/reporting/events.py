"""An event as an agent builds it, and its signature key."""

import hashlib
import re
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from kilearn.redaction import redact

MAX_SIGNATURE_CHARS = 150

# A UUID, a hash, or a number such as a count or a date.
_VARIABLE_PART = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?=[a-f]{0,63}\d)[0-9a-f]{8,64}\b"
    r"|(?<![a-z\d])\d++(?:[.,:/-]\d++)*+"
)


def build_signature_key(*parts: str) -> str:
    """A key for the place where a step happens, which stays the same from run to run.

    Give it an app, a window title, a URL or a role. Letter case, spacing, ids, counts, dates, and
    a URL's port and query do not change the key:

    >>> build_signature_key("Mail", "https://mail.example/drafts/4812?tab=2")
    'sig:mail/mail.example/drafts/*'
    """
    key = "sig:" + "/".join(_stable_form(part) for part in parts if part.strip())
    if len(key) <= MAX_SIGNATURE_CHARS:
        return key
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]
    return f"{key[: MAX_SIGNATURE_CHARS - len(digest) - 1]}~{digest}"


def _stable_form(part: str) -> str:
    host = ""
    if part.startswith(("http://", "https://")):
        url = urlsplit(part)
        route = url.fragment.partition("?")[0] if url.fragment.startswith("/") else ""
        host, part = url.hostname or "", unquote(url.path.rstrip("/") + route)
    # An event with a secret in its signature would be refused.
    words = _VARIABLE_PART.sub("*", redact(part).casefold()).split()
    return host + "-".join(words)


def now() -> str:
    return datetime.now(UTC).isoformat()


@dataclass
class AgentEvent:
    """One thing that an agent tried. It starts when it is made, and ends at `finish`."""

    agent: str
    intent_class: str
    signature_key: str
    intent: str | None = None
    task_id: str | None = None
    event_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    ts_start: str | datetime = field(default_factory=now)
    ts_end: str | datetime | None = None
    outcome: str = "UNKNOWN"
    confidence: float | None = None
    severity: str | None = None
    error_type: str | None = None
    root_cause: str | None = None
    error_message: str | None = None
    env: dict[str, Any] = field(default_factory=dict)
    target: dict[str, Any] = field(default_factory=dict)
    action_trace: list[dict[str, Any]] = field(default_factory=list)
    evidences: list[dict[str, Any]] = field(default_factory=list)
    fix: str | None = None
    fix_for: str | None = None
    tags: list[str] = field(default_factory=list)
    artifacts: dict[str, Any] = field(default_factory=dict)
    skill: dict[str, Any] | None = None
    repository: str | None = None
    call: dict[str, Any] | None = None  # {"tool", "input"}, which lessons compare.

    def finish(self, outcome: str, confidence: float | None = None, **fields: Any) -> Self:
        """Set the outcome (SUCCESS, FAILURE, PARTIAL or UNKNOWN), the end time and any field."""
        self.outcome, self.ts_end = outcome, now()
        if confidence is not None:
            self.confidence = confidence
        vars(self).update(fields)
        return self

    def to_dict(self) -> dict[str, Any]:
        """The event as the API takes it, without the fields that were never set."""
        return {name: value for name, value in vars(self).items() if value or value == 0}
