"""What every hook handler works with: the payload, the session's state and the server."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kilearn.api import Api
from kilearn.coding_agents.checkouts import Checkout, find_checkout
from kilearn.coding_agents.profiles import CLAUDE, CODEX_CLI, CODING_AGENTS, CodingAgent
from kilearn.connect.connection import Connection, agent_connection, require_agent_key
from kilearn.reporting.encoding import event_lines, to_json
from kilearn.reporting.spool import Spool
from kilearn.storage import (
    file_name_for,
    load_state,
    locked,
    save_state,
    state_folder,
    write_atomically,
)
from kilearn.text import wrap_context

MAX_CONTEXT_CHARS = 9000  # Claude Code takes 10,000.
MAX_QUOTED_CHARS = 800
PAUSE_SECONDS = 15.0


class Hook:
    """One call of a hook: what the agent sent, and what it will be told."""

    def __init__(self, payload: dict[str, Any], agent: CodingAgent, connection: Connection) -> None:
        self.payload = payload
        self.agent = agent
        self.connection = connection
        self.server = HookServer(connection)
        self.event = str(payload["hook_event_name"])
        self.session_id = str(payload["session_id"])
        self.folder = _working_folder(payload)
        self.notes: list[str] = []
        self.message_for_person = ""
        self.changed_skills = False
        self.has_work_left = False
        self.is_awaited = True  # False where the agent has gone on, and will read no reply.
        self._unsaved_state: dict[str, Any] = {}

    @classmethod
    def for_payload(cls, payload: dict[str, Any], agent_name: str) -> "Hook | None":
        """None where kilearn is not connected, as in a teammate's clone."""
        connection = agent_connection(_working_folder(payload))
        if connection is None:
            return None
        agent = CODING_AGENTS.get(agent_name) or _guess_agent(payload, connection)
        return cls(payload, agent, connection)

    @cached_property
    def checkout(self) -> Checkout:
        """Where the agent works, or its project while it is in a folder outside any repository."""
        found = find_checkout(str(self.payload.get("cwd") or self.folder))
        return found if found.repository else find_checkout(str(self.connection.repository.root))

    @contextmanager
    def session(self) -> Iterator[dict[str, Any]]:
        """The session's saved state. This holds a lock, so make no request inside the block."""
        file = state_folder("sessions", file_name_for(self.connection.key, self.session_id))
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(file.with_suffix(".lock")))
            except OSError:  # As in a read-only home. The state then lasts for this hook only.
                yield self._unsaved_state
                return
            state = load_state(file)
            before = json.dumps(state)
            yield state
            if json.dumps(state) != before:
                save_state(file, state)

    def reply(self) -> dict[str, Any]:
        """Only the fields that are needed: Codex fails a hook that sends an unknown field."""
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
            [sys.executable, "-P", "-m", "kilearn.hooks.process", *arguments],
            # The agent waits until the hook's own pipes are closed.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


class HookServer:
    """The server as a hook sees it: events go to the spool first, and a timeout pauses calls."""

    def __init__(self, connection: Connection) -> None:
        self._api = Api(connection.url, connection.key, timeout=PAUSE_SECONDS)
        self._is_checked = bool(connection.agents)  # `connect` has checked its key.
        self._pause_mark = state_folder("paused", file_name_for(self._api.transport.url))
        self.spool = Spool(self._api.transport, connection.repository.identity, warn)

    @property
    def api(self) -> Api:
        self.check_key()
        return self._api

    @property
    def is_paused(self) -> bool:
        try:
            return 0 <= time.time() - self._pause_mark.stat().st_mtime < PAUSE_SECONDS
        except OSError:
            return False

    def pause(self) -> None:
        """Skip the server for a while, so that the next tool calls do not time out too."""
        with suppress(OSError):
            write_atomically(self._pause_mark, b"")

    def resume(self) -> None:
        with suppress(OSError):
            self._pause_mark.unlink()

    def report(self, event: dict[str, Any]) -> None:
        lines = event_lines(to_json(event), warn)
        try:
            self.spool.add(lines)
        except OSError as error:
            warn(f"kilearn hook: the spool cannot be written: {error}")
            self.check_key()
            self.spool.send(lines)

    def deliver_batch(self) -> bool:
        """Send the oldest waiting events, and return whether there were any."""
        if not self.spool.has_events():
            return False
        self.check_key()
        return self.spool.deliver_batch()

    def check_key(self) -> None:
        if not self._is_checked:
            require_agent_key(self._api)
            self._is_checked = True


def quoted(text: str) -> str:
    """Quote and cut another agent's text, so that it cannot be mistaken for kilearn's."""
    return json.dumps(text[:MAX_QUOTED_CHARS], ensure_ascii=False)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _guess_agent(payload: dict[str, Any], connection: Connection) -> CodingAgent:
    """For a hook that was set up by hand, as a bare `kilearn hook`."""
    log_name = Path(payload.get("transcript_path") or "").name
    is_codex = "turn_id" in payload or log_name.startswith("rollout-")
    return CODEX_CLI if is_codex or list(connection.agents) == [CODEX_CLI.name] else CLAUDE


def _working_folder(payload: dict[str, Any]) -> Path:
    return Path(payload.get("cwd") or ".").resolve()
