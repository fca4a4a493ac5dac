"""The server's HTTP API as methods. These wait for the answer, and raise `KilearnError`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from kilearn.errors import TimedOut
from kilearn.folders import encode_files
from kilearn.redaction import redact, redact_json, redact_json_line
from kilearn.reporting.encoding import read_redacted, to_json
from kilearn.transport import DEFAULT_TIMEOUT_SECONDS, Transport

Document = dict[str, Any]
Files = Mapping[str, str | bytes]

MAX_ENCODED_ERROR_CHARS = 12_000
POLL_SECONDS = 0.25


class Api:
    """A change that waits for a person returns `{"approval_required": True, "id", "url", ...}`."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        self.transport = Transport(url, key, timeout)
        self._call = self.transport.call

    def describe_key(self) -> Document:
        """The key's `project` and `role`."""
        return self._call("GET", "/api/key")

    def get_event(self, event_id: str) -> Document:
        return self._call("GET", api_path("events", event_id))

    def find_events(self, call_id: str) -> list[Document]:
        """The event of the tool call that has this id in the agent's own log."""
        return list(self._items("/api/events", call_id=call_id))

    def get_stats(self, days: int = 30, *, agent: str | None = None) -> Document:
        return self._call("GET", "/api/stats", days=days, agent=agent)

    def list_patterns(self, status: str | None = None) -> Iterator[Document]:
        return self._items("/api/patterns", status=status)

    def find_pattern(self, error: str) -> Document | None:
        """The recurring failure that this error text belongs to, with its fixes."""
        error = redact(error)
        while len(quote(error, errors="replace")) > MAX_ENCODED_ERROR_CHARS:  # It goes in a URL.
            error = error[: len(error) * 3 // 4]
        return next(self._items("/api/patterns", error=error), None) if error.strip() else None

    def list_fixes(self, pattern_id: int | str) -> Iterator[Document]:
        """All of a pattern's fixes. The pattern itself holds only the best."""
        return self._items(api_path("patterns", pattern_id, "fixes"))

    def list_skills(self, *, deprecated: bool = False) -> Iterator[Document]:
        """Every skill, without its files."""
        return self._items("/api/skills/deprecated" if deprecated else "/api/skills", files="false")

    def get_skills(self, names: Sequence[str], *, task_id: str | None = None) -> Iterator[Document]:
        """Those of up to 100 names that are on offer, with their files."""
        query = urlencode({"name": names, "task_id": task_id or ""}, doseq=True, errors="replace")
        return self._items(f"/api/skills?{query}")

    def get_manifest(self, *, task_id: str | None = None) -> Document:
        """As `skills`, the version and digest that each name stands for."""
        return self._call("GET", "/api/manifest", task_id=task_id)

    def find_skills(
        self,
        task: str,
        *,
        budget: int | None = None,
        files: bool = True,
        task_id: str | None = None,
    ) -> Document:
        """The skills that fit a task as `items`, best first, and how many were `left_out`."""
        query = _given(q=redact(task), budget=budget, files=str(files).lower(), task_id=task_id)
        return self._call("GET", "/api/skills", **query)

    def get_skill(
        self, name: str, *, version: int | None = None, task_id: str | None = None
    ) -> Document:
        """With a `task_id`, the task takes part in a canary, and always gets the same version."""
        return self._call("GET", api_path("skills", name), version=version, task_id=task_id)

    def list_versions(self, name: str) -> Iterator[Document]:
        return self._items(api_path("skills", name, "versions"))

    def list_tests(self, name: str, *, version: int | None = None) -> Iterator[Document]:
        return self._items(api_path("skills", name, "tests"), version=version)

    def get_changes(self, name: str) -> Document:
        """As `changes`, every release, rollback, deprecation and deletion, oldest first."""
        return self._call("GET", api_path("skills", name, "changes"))

    def get_folder(self, name: str, version: int) -> Document:
        """A version's `files` as a repository keeps them, with its tests in one of them."""
        return self._call("GET", api_path("skills", name, "versions", version, "folder"))

    def create_skill(
        self,
        files: Files,
        tests: Sequence[Document] | None = None,
        *,
        name: str | None = None,
        executable: Sequence[str] | None = None,
        rationale: str | None = None,
        commit: Document | None = None,
    ) -> Document:
        """`name` is used only where SKILL.md gives none. `rationale` tells the reviewer why."""
        why = redact_json(_given(rationale=rationale, commit=commit))
        body = _given(files=encode_files(files), tests=tests, name=name, executable=executable)
        return self._call("POST", "/api/skills", body | why)

    def update_skill(
        self,
        name: str,
        files: Files,
        tests: Sequence[Document] | None = None,
        *,
        base_version: int,
        executable: Sequence[str] | None = None,
        rationale: str | None = None,
        commit: Document | None = None,
    ) -> Document:
        """`files` is the whole folder. `tests` and `executable` default to the live version's."""
        why = redact_json(_given(rationale=rationale, commit=commit))
        body = _given(
            files=encode_files(files), tests=tests, base_version=base_version, executable=executable
        )
        return self._call("PUT", api_path("skills", name), body | why)

    def generate_skill(self, topic: str) -> Document:
        return self._call("POST", "/api/skills/generate", {"topic": redact(topic)})

    def improve_skill(self, name: str, guidance: str | None = None) -> Document:
        return self._act_on_skill(name, "improve", guidance=guidance)

    def deprecate_skill(self, name: str, reason: str) -> Document:
        return self._act_on_skill(name, "deprecate", reason=reason)

    def undeprecate_skill(self, name: str) -> Document:
        return self._act_on_skill(name, "undeprecate")

    def rollback_skill(
        self, name: str, *, version: int | None = None, reason: str | None = None
    ) -> Document:
        return self._act_on_skill(name, "rollback", version=version, reason=reason)

    def delete_skill(self, name: str, reason: str = "") -> Document:
        return self._call("DELETE", api_path("skills", name), reason=redact(reason))

    def restore_skill(self, name: str) -> Document:
        return self._act_on_skill(name, "restore")

    def get_proposal(self, proposal_id: int | str) -> Document:
        return self._call("GET", api_path("proposals", proposal_id))

    def stop_proposal(self, proposal_id: int | str) -> Document:
        return self._call("POST", api_path("proposals", proposal_id, "stop"), {})

    def evaluate_skill(self, name: str) -> Document:
        return self._act_on_skill(name, "evaluate")

    def evaluate_candidate(
        self,
        files: Files,
        tests: Sequence[Document] | None = None,
        *,
        name: str | None = None,
        executable: Sequence[str] | None = None,
    ) -> Document:
        """Test a folder against the live skill, and propose nothing. Or `{"unchanged": True}`."""
        body = _given(files=encode_files(files), tests=tests, name=name, executable=executable)
        return self._call("POST", "/api/evaluations", body)

    def get_evaluation(self, evaluation_id: int | str) -> Document:
        return self._call("GET", api_path("evaluations", evaluation_id))

    def list_evaluations(
        self, *, skill: str | None = None, approval_id: int | None = None
    ) -> Iterator[Document]:
        return self._items("/api/evaluations", skill=skill, approval=approval_id)

    def wait_for_evaluation(self, evaluation_id: int | str, timeout: float = 600) -> Document:
        deadline = time.monotonic() + timeout
        while (evaluation := self.get_evaluation(evaluation_id))["status"] in {"queued", "running"}:
            if time.monotonic() > deadline:
                status = evaluation["status"]
                raise TimedOut(f"Evaluation {evaluation_id} is still {status} after {timeout:g} s.")
            time.sleep(POLL_SECONDS)
        return evaluation

    def list_approvals(self, status: str | None = None) -> Iterator[Document]:
        return self._items("/api/approvals", status=status)

    def get_approval(self, approval_id: int | str) -> Document:
        return self._call("GET", api_path("approvals", approval_id))

    def withdraw_approval(self, approval_id: int | str) -> Document:
        return self._call("POST", api_path("approvals", approval_id, "withdraw"), {})

    def propose_again(self, approval_id: int | str) -> Document:
        """File a stale request again, on the skill's live version."""
        return self._call("POST", api_path("approvals", approval_id, "propose-again"), {})

    def remember(self, text: str, kind: str = "fact") -> Document:
        """`kind` is fact, decision, gotcha or command."""
        return self._call("POST", "/api/memory", {"text": redact(text), "kind": kind})

    def recall(
        self,
        query: str = "",
        *,
        budget: int | None = None,
        offset: int | None = None,
        repository: str | None = None,
    ) -> Document:
        """The project's memory as `items`, best first, within `budget` characters."""
        window = _given(budget=budget, offset=offset, repository=repository)
        return self._call("GET", "/api/memory", q=redact(query), **window)

    def list_lessons(
        self, *, status: str | None = None, repository: str | None = None
    ) -> Iterator[Document]:
        """The project's lessons, costliest first. An agent key gets only the approved ones."""
        return self._items("/api/lessons", status=status, repository=repository)

    def match_lessons(self, event: Mapping[str, Any], *, subagent: str | None = None) -> Document:
        """As `lessons`, the approved ones for a failed event. Its `task_id` gets each once."""
        return self._call(
            "POST", "/api/lessons/match", read_redacted(to_json(event)), subagent=subagent
        )

    def report_tellings(
        self, lessons: Sequence[int], *, task_id: str = "", occasion: str = "start"
    ) -> Document:
        """Count the lessons, by id, that an agent was given at its "start" or on "request"."""
        body = {"lessons": list(lessons), "task_id": task_id, "occasion": occasion}
        return self._call("POST", "/api/lessons/told", body)

    def send_messages(
        self,
        transcript_id: str,
        messages: Sequence[Document],
        *,
        offset: int = 0,
        agent: str | None = None,
    ) -> Document:
        body = _given(offset=offset, messages=redact_json(list(messages)), agent=agent)
        return self._call("POST", api_path("transcripts", transcript_id, "messages"), body)

    def send_log_lines(
        self, transcript_id: str, lines: Sequence[str], *, offset: int, log_format: str
    ) -> Document:
        """Lines of a `claude` or `codex` session log."""
        body = {"offset": offset, "lines": [redact_json_line(line) for line in lines]}
        path = api_path("transcripts", transcript_id, "lines")
        return self._call("POST", path, body | {"format": log_format})

    def read_messages(
        self, transcript_id: str, start: int = 0, stop: int | None = None
    ) -> Iterator[Document]:
        path = api_path("transcripts", transcript_id, "messages")
        return self._items(path, start=start, stop=stop)

    def compact(
        self, transcript_id: str, max_tokens: int, *, keep_latest: int | None = None
    ) -> Document:
        path = api_path("transcripts", transcript_id, "compact")
        return self._call("POST", path, _given(max_tokens=max_tokens, keep_latest=keep_latest))

    def _act_on_skill(self, name: str, action: str, **fields: Any) -> Document:
        return self._call("POST", api_path("skills", name, action), redact_json(_given(**fields)))

    def _items(self, path: str, **query: str | int | None) -> Iterator[Document]:
        page = self._call("GET", path, **query)
        yield from page["items"]
        while page.get("next"):
            page = self._call("GET", page["next"])
            yield from page["items"]


def api_path(*segments: int | str) -> str:
    return "/api/" + "/".join(quote(str(part), safe="", errors="replace") for part in segments)


def _given(**fields: Any) -> Document:
    return {name: value for name, value in fields.items() if value is not None}
