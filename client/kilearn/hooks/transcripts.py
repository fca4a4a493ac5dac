"""Sends a session log's new lines, for repositories that were connected with `--transcripts`.

Each log has a bookmark on disk. It moves only when the server has the lines, so those written
during an outage go later, with any session's.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kilearn.api import Api
from kilearn.errors import Refused
from kilearn.hooks.hook import Hook
from kilearn.storage import file_name_for, load_state, locked, save_state, state_folder

MAX_REQUEST_LINES = 1000
MAX_REQUEST_BYTES = 2 * 2**20
MAX_LINE_BYTES = 4 * 2**20


def note_transcript(hook: Hook) -> None:
    if not (path := hook.payload.get("transcript_path")):
        return
    log = hook.folder / Path(path).expanduser()
    logs = {hook.session_id: log}
    for subagent_log in (log.with_suffix("") / "subagents").glob("*.jsonl"):
        logs[f"{hook.session_id}.{subagent_log.stem}"] = subagent_log
    for transcript_id, path in logs.items():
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
