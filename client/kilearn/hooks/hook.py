import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kilearn.coding_agents.profiles import CLAUDE, CODEX_CLI, CODING_AGENTS, CodingAgent
from kilearn.connect.connection import Connection, agent_connection
from kilearn.hooks.server import Server
from kilearn.storage import file_name_for, load_state, locked, save_state, state_folder
from kilearn.text import wrap_context

MAX_CONTEXT_CHARS = 9000  # Claude Code takes 10,000.
MAX_QUOTED_CHARS = 800


class Hook:
    """One call of a hook: what the agent sent, and what it will be told."""

    def __init__(self, payload: dict[str, Any], agent: CodingAgent, connection: Connection) -> None:
        self.payload = payload
        self.agent = agent
        self.connection = connection
        self.server = Server(connection)
        self.event = str(payload["hook_event_name"])
        self.session_id = str(payload["session_id"])
        self.folder = _working_folder(payload)
        self.notes: list[str] = []
        self.message_for_person = ""
        self.changed_skills = False
        self.has_work_left = False

    @classmethod
    def for_payload(cls, payload: dict[str, Any], agent_name: str) -> "Hook | None":
        """None where kilearn is not connected, as in a teammate's clone."""
        connection = agent_connection(_working_folder(payload))
        if connection is None:
            return None
        agent = CODING_AGENTS.get(agent_name) or _guess_agent(payload, connection)
        return cls(payload, agent, connection)

    @contextmanager
    def session(self) -> Iterator[dict[str, Any]]:
        """What this session's hooks remember. Others wait meanwhile, so make no request in it."""
        file = state_folder("sessions", file_name_for(self.connection.key, self.session_id))
        with locked(file.with_suffix(".lock")):
            state = load_state(file)
            before = json.dumps(state)
            yield state
            if json.dumps(state) != before:
                save_state(file, state)

    def reply(self) -> dict[str, Any]:
        """As little as will do: Codex fails a hook for a field that it does not know."""
        output: dict[str, Any] = {}
        if self.notes:
            output["additionalContext"] = wrap_context("\n".join(self.notes)[:MAX_CONTEXT_CHARS])
        if self.changed_skills and self.agent.reloads_skills:
            output["reloadSkills"] = True
        reply: dict[str, Any] = {}
        if output:
            reply["hookSpecificOutput"] = {"hookEventName": self.event, **output}
        if self.message_for_person:
            reply["systemMessage"] = self.message_for_person
        return reply

    def continue_in_background(self) -> None:
        import subprocess

        payload = {"hook_event_name": self.event, "session_id": self.session_id}
        arguments = [self.agent.name, json.dumps(payload | {"cwd": str(self.folder)})]
        subprocess.Popen(
            [sys.executable, "-P", "-m", "kilearn.hooks.background", *arguments],
            # The agent waits until the hook's own pipes are closed.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def quoted(text: str) -> str:
    """Another agent's words, as one capped string that cannot pass for kilearn's own."""
    return json.dumps(text[:MAX_QUOTED_CHARS], ensure_ascii=False)


def _guess_agent(payload: dict[str, Any], connection: Connection) -> CodingAgent:
    """For a hook that was set up by hand, as a bare `kilearn hook`."""
    log_name = Path(payload.get("transcript_path") or "").name
    is_codex = "turn_id" in payload or log_name.startswith("rollout-")
    return CODEX_CLI if is_codex or list(connection.agents) == [CODEX_CLI.name] else CLAUDE


def _working_folder(payload: dict[str, Any]) -> Path:
    return Path(payload.get("cwd") or ".").resolve()
