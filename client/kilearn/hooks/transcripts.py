"""Sends a session log's new lines, for repositories that were connected with `--transcripts`.

Each log has a bookmark on disk. It moves only when the server has the lines, so those written
during an outage go later, with any session's.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kilearn.api import Api
from kilearn.coding_agents.profiles import CODEX_CLI
from kilearn.errors import Refused
from kilearn.hooks.hook import Hook
from kilearn.storage import file_name_for, load_state, locked, save_state, state_folder

MAX_REQUEST_LINES = 1000
MAX_REQUEST_BYTES = 2 * 2**20
MAX_LINE_BYTES = 4 * 2**20
HEADER_BYTES = 2**16
UUID_CHARS = 36


def session_logs(hook: Hook) -> dict[str, Path]:
    """The session's log and its subagents', by the id that an import would give each."""
    if not (given := hook.payload.get("transcript_path")):
        return {}
    log = hook.folder / Path(given).expanduser()
    named = hook.payload.get("agent_transcript_path")
    subagents = [hook.folder / Path(named).expanduser()] if named else []
    if hook.agent is CODEX_CLI:  # Each thread has a log of its own, in the folder of its day.
        days = {log.parent, log.parent / time.strftime("../../../%Y/%m/%d")}
        found = (path for day in days for path in day.resolve().glob("rollout-*.jsonl"))
        subagents += _that_name_session(hook, found, b'"parent_thread_id":')
        logs = {path.stem[-UUID_CHARS:]: path for path in subagents}
        is_subagents = log.stem.startswith("rollout-") and hook.payload.get("agent_id")
        return logs | {log.stem[-UUID_CHARS:] if is_subagents else hook.session_id: log}
    subagents += (log.with_suffix("") / "subagents").rglob("agent-*.jsonl")
    # Claude Code 2.0 put them beside the session's log.
    subagents += _that_name_session(hook, log.parent.glob("agent-*.jsonl"), b'"sessionId":')
    return {hook.session_id: log} | {f"{hook.session_id}.{path.stem}": path for path in subagents}


def _that_name_session(hook: Hook, logs: Iterable[Path], field: bytes) -> Iterator[Path]:
    mark = re.compile(rb'%b ?"%b"' % (field, re.escape(hook.session_id.encode())))
    for path in logs:
        with suppress(OSError), path.open("rb") as log:
            if mark.search(log.readline(HEADER_BYTES)):
                yield path


def note_transcript(hook: Hook) -> None:
    for transcript_id, path in session_logs(hook).items():
        file = _bookmarks(hook) / f"{file_name_for(transcript_id)}.json"
        if not file.exists():
            save_state(file, {"id": transcript_id, "path": str(path), "bytes": 0, "lines": 0})


def send_transcripts(hook: Hook) -> None:
    with locked(_bookmarks(hook) / "lock"):
        for file in _bookmarks(hook).glob("*.json"):
            with suppress(Refused):  # One refused log must not block the others.
                try:
                    _send_new_lines(hook.server.api, file, hook.agent.name)
                except (FileNotFoundError, KeyError):
                    file.unlink()


def _send_new_lines(api: Api, file: Path, log_format: str) -> None:
    bookmark = load_state(file)
    with Path(bookmark["path"]).open("rb") as log:
        log.seek(bookmark["bytes"])
        while lines := _read_lines(log):
            try:
                api.send_log_lines(
                    bookmark["id"], lines, offset=bookmark["lines"], log_format=log_format
                )
            except Refused as refusal:
                if "next_offset" not in refusal.problem or not bookmark["lines"]:
                    raise
                # The server has fewer lines, as after a restore. Sending one twice is harmless.
                bookmark |= {"bytes": log.seek(0), "lines": 0}
            else:
                bookmark |= {"bytes": log.tell(), "lines": bookmark["lines"] + len(lines)}
            save_state(file, bookmark)


def _read_lines(log: BinaryIO) -> list[str]:
    lines, start = list[str](), log.tell()
    while len(lines) < MAX_REQUEST_LINES and log.tell() - start < MAX_REQUEST_BYTES:
        line = log.readline()
        if not line.endswith(b"\n"):  # The agent is still writing it.
            log.seek(-len(line), os.SEEK_CUR)
            break
        if len(line) > MAX_LINE_BYTES:  # An image. The empty record keeps the lines' numbers.
            lines.append("{}")
        elif text := line.decode("utf-8-sig", "replace").strip():
            lines.append(text)
    return lines


def _bookmarks(hook: Hook) -> Path:
    return state_folder("transcripts", file_name_for(hook.connection.key, hook.agent.name))
