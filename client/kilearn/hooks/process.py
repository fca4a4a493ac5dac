"""A hook's process: reads the agent's payload, dispatches it and replies.

The process exits 0 on time, whatever the input or the server's state.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from kilearn.coding_agents.profiles import CODEX_CLI
from kilearn.errors import WrongKey
from kilearn.hooks import calls, skill_uses
from kilearn.hooks.detaching import MAX_PAYLOAD_BYTES
from kilearn.hooks.hook import Hook, warn

DEADLINE_SECONDS = 1.2  # Claude Code gives SessionEnd hooks 1.5 s, start-up included.
MAX_PAYLOAD_COMMAS = 1_000_000  # Parsing cannot be interrupted, and many values take long.
TURN_ENDS = frozenset({"Stop", "SessionEnd", "SubagentStop"})


def run_hook(
    arguments: list[str], given: bytes | None = None, *, is_awaited: bool = True
) -> NoReturn:
    """`given` is the payload, if it has been read already."""
    started: list[Hook] = []
    worker = threading.Thread(
        target=_work, args=(arguments, given, is_awaited, started), daemon=True
    )
    with suppress(BaseException):
        worker.start()
        seconds = float(os.environ.get("KILEARN_HOOK_SECONDS") or DEADLINE_SECONDS)
        worker.join(seconds if is_awaited else seconds + calls.LOG_WAIT_SECONDS)
        for hook in started:
            if reply := hook.reply():
                print(json.dumps(reply), flush=True)
            if worker.is_alive():
                hook.server.pause()
            if worker.is_alive() or hook.has_work_left:
                hook.continue_in_background()
    os._exit(0)  # The worker may be stuck, but its events are already on disk.


def _work(arguments: list[str], given: bytes | None, is_awaited: bool, started: list[Hook]) -> None:
    try:
        payload = _parse(sys.stdin.buffer.read(MAX_PAYLOAD_BYTES) if given is None else given)
        if hook := Hook.for_payload(payload, agent_name=arguments[0] if arguments else ""):
            hook.is_awaited = is_awaited
            started.append(hook)
            _handle(hook)
    except Exception as error:
        print(f"kilearn hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)


def _parse(given: bytes) -> dict[str, Any]:
    if given.count(b",") > MAX_PAYLOAD_COMMAS:
        raise ValueError("This event is too large to read in time.")
    payload = json.loads(given.decode("utf-8-sig", "replace"))
    if not (isinstance(payload, dict) and {"hook_event_name", "session_id"} <= payload.keys()):
        raise ValueError("Give it a JSON object with hook_event_name and session_id on stdin.")
    return payload


def _handle(hook: Hook) -> None:
    try:
        _dispatch(hook)
        if not hook.server.is_paused and hook.server.deliver_batch():
            hook.has_work_left |= hook.server.spool.has_events()
    except WrongKey as error:
        if hook.event == "SessionStart":
            hook.message_for_person = f"{error} Then run `kilearn connect {hook.agent.name}` again."
        raise


def _dispatch(hook: Hook) -> None:
    if hook.event in {"SessionStart", *TURN_ENDS}:
        _note_transcript(hook)
        if hook.agent is not CODEX_CLI:
            _read_local_log(hook)
    match hook.event:
        case "SessionStart":
            from kilearn.hooks.session_start import start_session

            start_session(hook)
        case "SubagentStart":
            from kilearn.hooks.session_start import start_subagent

            start_subagent(hook)
        case "UserPromptSubmit":
            skill_uses.read_prompt(hook)
        case "UserPromptExpansion":
            name, prompt_id = hook.payload["command_name"], hook.payload.get("prompt_id", "")
            skill_uses.note_named_skill(hook, str(name), str(prompt_id))
        case "PreToolUse":
            calls.before_call(hook)
        case "PostToolUse" | "PostToolUseFailure":
            calls.after_call(hook)
        case "PostToolBatch":
            calls.after_batch(hook)
        case "Stop" | "SessionEnd":
            if hook.agent is CODEX_CLI:
                calls.report_held_calls(hook, give_up=True)
            skill_uses.report_uses(hook)


def _read_local_log(hook: Hook) -> None:
    from kilearn.hooks import local_log

    if hook.event == "SessionStart":
        local_log.skip_earlier_history(hook)
    else:
        local_log.report_logged_calls(hook)


def _note_transcript(hook: Hook) -> None:
    if hook.connection.sends_transcripts(hook.agent.name):
        from kilearn.hooks.transcripts import note_transcript

        try:
            note_transcript(hook)
        except OSError as error:  # The agent is still to be told its lessons.
            warn(f"kilearn hook: the transcript will not be sent: {error}")
        hook.has_work_left |= hook.event in TURN_ENDS


def _finish_in_background(hook: Hook) -> None:
    """Do what the hook had no time for. `Hook.continue_in_background` runs this module."""
    from kilearn.hooks.session_start import sync_skills
    from kilearn.hooks.transcripts import send_transcripts

    hook.server.api.describe_key()
    hook.server.resume()  # The server answers, so hooks may call it again.
    if hook.event == "SessionStart":
        sync_skills(hook)
    while hook.server.deliver_batch():
        pass
    if hook.connection.sends_transcripts(hook.agent.name):
        send_transcripts(hook)


if __name__ == "__main__" and (
    unfinished := Hook.for_payload(json.loads(sys.argv[2]), sys.argv[1])
):
    _finish_in_background(unfinished)
